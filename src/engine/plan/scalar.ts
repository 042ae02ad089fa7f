import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import type { Dictionary } from '../../columns/dictionary.js';
import type { Code } from '../../core/codegen.js';
import { overLimit } from '../../core/errors.js';
import type { ScalarType, Ticks } from '../../core/types.js';
import { missingValue, type Value } from '../../values/value.js';
import type { Run } from './run.js';

/** A typed scalar expression over the columns of a batch. A node may have several parents. */
export type Scalar = ScalarNode & Traits;

export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';

export type ScalarNode =
  | { readonly kind: 'literal'; readonly value: Value }
  | { readonly kind: 'column'; readonly index: number }
  | { readonly kind: 'perRun'; readonly read: (run: Run) => Value }
  | ({ readonly kind: 'call' } & Callee)
  | ({ readonly kind: 'inline' } & Inline)
  /** Both sides have one type, which is not `dynamic`. */
  | { readonly kind: 'compare'; readonly operator: Comparison }
  | { readonly kind: 'and' | 'or' | 'isNull' }
  /** Condition, result, condition, result and so on, and last the result for when none holds. */
  | { readonly kind: 'choice' }
  /** Its operator's input works it out ahead, and gives it as the column `index`. See operators/windows.ts. */
  | { readonly kind: 'window'; readonly compute: WindowFunction; readonly index: number }
  /** Worked out for a whole batch, from the bytes of its arguments. Each use makes its own function. */
  | { readonly kind: 'columnwise'; readonly create: () => ColumnFunction };

export interface Callee {
  readonly run: (...args: never[]) => unknown;
  /** Without it, a null argument gives null, or '' for a string, and `run` is not called. */
  readonly acceptsNulls?: boolean;
  /** `run` takes the Run before its arguments, and is called for each row even where they are the same. */
  readonly isVolatile?: boolean;
  /** Gives the same, for a first argument that is a text in a dictionary. It knows the others, which are constants. */
  readonly runPacked?: (dictionary: Dictionary, code: number) => unknown;
}

/** Code written into the loop. A null argument gives null, though the code still runs on a placeholder. */
export interface Inline {
  readonly value: (...args: Code[]) => Code;
  /** Makes something for the code to keep from row to row. It comes after the arguments. */
  readonly createMemory?: () => unknown;
  /** It gives zero for zero, as a cast does. */
  readonly keepsZero?: boolean;
  readonly nullIf?: (result: Code, ...args: Code[]) => Code;
}

/** Takes a batch of the arguments. */
export type ColumnFunction = (args: Batch) => Column;

/** Takes the arguments for all the rows of a serialized input. It is a `Work`, and so can pause. */
export type WindowFunction = (args: Batch) => Generator<Batch, Column, void>;

export const NO_COLUMN = -1;
export const MANY_COLUMNS = -2;
const MAX_DEPTH = 1000;

/** How often a value can change while its columns do not. */
export const Varies = { never: 0, perRun: 1, perRow: 2 } as const;

interface Traits {
  readonly type: ScalarType;
  readonly args: readonly Scalar[];
  /** The one column that it reads, `NO_COLUMN` or `MANY_COLUMNS`. */
  readonly soleColumn: number;
  readonly varies: number;
  /** It has a window function, and needs its whole input before its first row. */
  readonly isWindowed: boolean;
  readonly depth: number;
  /** Set for a datetime that is the start of a bin of this size. */
  readonly binSize?: Ticks;
  /** The time that is binned, where the bins start at multiples of their size. */
  readonly binned?: Scalar;
}

function node(description: ScalarNode, type: ScalarType, args: readonly Scalar[] = []): Scalar {
  let soleColumn = description.kind === 'column' ? description.index : NO_COLUMN;
  let varies: number = description.kind === 'perRun' ? Varies.perRun : Varies.never;
  let isWindowed = description.kind === 'window';
  let depth = 1;
  if (isWindowed || (description.kind === 'call' && description.isVolatile)) varies = Varies.perRow;
  for (const arg of args) {
    if (soleColumn === NO_COLUMN) soleColumn = arg.soleColumn;
    else if (arg.soleColumn !== NO_COLUMN && arg.soleColumn !== soleColumn) soleColumn = MANY_COLUMNS;
    varies = Math.max(varies, arg.varies);
    isWindowed ||= arg.isWindowed;
    depth = Math.max(depth, arg.depth + 1);
  }
  if (depth > MAX_DEPTH) throw overLimit('The depth of an expression', MAX_DEPTH);
  return { ...description, type, args, soleColumn, varies, isWindowed, depth };
}

export function literal(type: ScalarType, value: Value): Scalar {
  return node({ kind: 'literal', value: value ?? missingValue(type) }, type);
}

export function columnAt(index: number, type: ScalarType): Scalar {
  return node({ kind: 'column', index }, type);
}

/** A value that is fixed for a run, such as `now()`. */
export function perRun(type: ScalarType, read: (run: Run) => Value): Scalar {
  return node({ kind: 'perRun', read }, type);
}

/** A call of a plain function on values. It may return null or undefined for a missing result. */
export function call(type: ScalarType, callee: Callee | Callee['run'], args: readonly Scalar[]): Scalar {
  const { run, runPacked, acceptsNulls, isVolatile }: Callee = typeof callee === 'function' ? { run: callee } : callee;
  return node({ kind: 'call', run, runPacked, acceptsNulls, isVolatile }, type, args);
}

export function inline(type: ScalarType, code: Inline | Inline['value'], args: readonly Scalar[]): Scalar {
  return node({ kind: 'inline', ...(typeof code === 'function' ? { value: code } : code) }, type, args);
}

export function compare(operator: Comparison, left: Scalar, right: Scalar): Scalar {
  return node({ kind: 'compare', operator }, 'bool', [left, right]);
}

export function and(left: Scalar, right: Scalar): Scalar {
  return node({ kind: 'and' }, 'bool', [left, right]);
}

export function or(left: Scalar, right: Scalar): Scalar {
  return node({ kind: 'or' }, 'bool', [left, right]);
}

export function isNull(operand: Scalar): Scalar {
  return node({ kind: 'isNull' }, 'bool', [operand]);
}

/** Only the chosen result is worked out. The results have one type, and a null condition does not hold. */
export function choice(branches: readonly (readonly [Scalar, Scalar])[], otherwise: Scalar): Scalar {
  return node({ kind: 'choice' }, otherwise.type, [...branches.flat(), otherwise]);
}

/** Each window function gets a column number of its own, far past those of any schema. */
let nextWindowIndex = 1_000_000;

export function windowed(type: ScalarType, compute: WindowFunction, args: readonly Scalar[]): Scalar {
  return node({ kind: 'window', compute, index: nextWindowIndex++ }, type, args);
}

/** An argument must read a column. It is worked out for every row, even in a branch that few rows take. */
export function columnwise(type: ScalarType, create: () => ColumnFunction, args: readonly Scalar[]): Scalar {
  return node({ kind: 'columnwise', create }, type, args);
}

/** These and every node within them, each once. The arguments of a node that `isLeaf` are left out. */
export function nodesOf(scalars: readonly Scalar[], isLeaf?: (scalar: Scalar) => boolean): Scalar[] {
  const nodes = new Set(scalars);
  for (const each of nodes) if (!isLeaf?.(each)) for (const arg of each.args) nodes.add(arg);
  return [...nodes];
}

/** Whether its values lie in a column already, and need not be made into objects to be read. */
export function isInColumn({ kind }: Scalar): boolean {
  return kind === 'column' || kind === 'columnwise' || kind === 'window';
}

/** The columns that expressions read. */
export function columnsReadBy(scalars: readonly Scalar[]): Set<number> {
  return new Set(nodesOf(scalars).flatMap((part) => (part.kind === 'column' ? part.index : [])));
}

/** The tests that must all hold, each once. */
export function conjunctsOf(predicate: Scalar): Scalar[] {
  const isConjunct = ({ kind }: Scalar): boolean => kind !== 'and';
  return nodesOf([predicate], isConjunct).filter(isConjunct);
}

export interface ColumnBound {
  readonly column: Scalar;
  /** With the column on its left. */
  readonly operator: Exclude<Comparison, '!='>;
  /** It is uniform. */
  readonly value: Scalar;
}

const MIRRORED = { '==': '==', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;

/** A test as a bound on a column, if it is one. */
export function boundOf(test: Scalar): ColumnBound | undefined {
  if (test.kind !== 'compare' || test.operator === '!=') return undefined;
  const [left, right] = test.args;
  if (left.kind === 'column' && isUniform(right)) return { column: left, operator: test.operator, value: right };
  if (right.kind === 'column' && isUniform(left))
    return { column: right, operator: MIRRORED[test.operator], value: left };
  return undefined;
}

/** Whether it has one value for all the rows of a run. */
export function isUniform(scalar: Scalar): boolean {
  return scalar.soleColumn === NO_COLUMN && scalar.varies !== Varies.perRow;
}
