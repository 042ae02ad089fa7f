import type { Batch } from '../../columns/batch.js';
import { type Column, columnByteLength, layoutOf } from '../../columns/column.js';
import type { Dictionary } from '../../columns/dictionary.js';
import { grown } from '../../columns/int-arrays.js';
import { PerDictionary } from '../../columns/per-dictionary.js';
import { rowRange } from '../../columns/rows.js';
import { Vector } from '../../columns/vector.js';
import { compileRowLoop, js } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import type { Run } from '../plan/run.js';
import { isInColumn, type Scalar, Varies } from '../plan/scalar.js';
import type { ColumnKernel } from './emitter.js';
import { SPARE_BYTES } from './meter.js';

const soleInputs = new WeakMap<Scalar, Scalar | undefined>();

/** The one column, read or worked out, of which an expression is a function. */
function soleInput(scalar: Scalar): Scalar | undefined {
  if (isInColumn(scalar)) return scalar;
  if (soleInputs.has(scalar)) return soleInputs.get(scalar);
  const [first, ...others] = scalar.args.filter((arg) => arg.soleColumn >= 0).map(soleInput);
  const isSame = (other: Scalar | undefined): boolean =>
    other === first || (other?.kind === 'column' && first?.kind === 'column');
  const input = others.every(isSame) ? first : undefined;
  soleInputs.set(scalar, input);
  return input;
}

/** The coded column, if an expression is a function of that and of nothing else. */
export function soleCodedInput(scalar: Scalar): Scalar | undefined {
  if (scalar.kind === 'column' || scalar.soleColumn < 0 || scalar.varies !== Varies.never) return undefined;
  const input = soleInput(scalar);
  return input && layoutOf[input.type] === 'coded' ? input : undefined;
}

/** `found` gets a count, and then each code that is not marked yet. */
const markNew = compileRowLoop<(codes: Int32Array, length: number, isKnown: Int32Array, found: Int32Array) => void>(
  js`codes, length, isKnown, found`,
  js`const code = codes[row];
    if (isKnown[code] === 0) { isKnown[code] = 1; found[++found[0]] = code; }`,
);

/** Every dictionary has the missing value, and few batches do. Marking it from the start lets a memo be complete. */
const MISSING_CODE = new Int32Array(1);

/** Past this, and twice the size of the dictionary at hand, what is remembered is dropped and worked out again. */
const MEMO_BYTES = 8 * 1024 * 1024;

interface Memo {
  known: number;
  isKnown: Int32Array<ArrayBuffer>;
  readonly results: Vector;
  bytes: number;
}

function createMemos(type: ScalarType): PerDictionary<Memo> {
  return new PerDictionary(() => ({ known: 0, isKnown: new Int32Array(0), results: new Vector(type), bytes: 0 }));
}

/**
 * Runs a kernel on one row for each dictionary entry that it has not met before.
 * The column that results has a row for each code.
 */
export function oncePerEntry(
  type: ScalarType,
  kernel: ColumnKernel,
): (input: Column, length: number, run: Run) => Column {
  let memos = createMemos(type);
  /** Of all the memos since the last were dropped. */
  let bytes = 0;
  let found = new Int32Array(0);
  const size = {
    get byteLength(): number {
      return bytes;
    },
  };

  /** Dropping would not free the arrays for the dictionary at hand, which are needed again at once. */
  function areTooLarge(memo: Memo, dictionary: Dictionary, run: Run): boolean {
    const spare = bytes - memo.isKnown.byteLength - memo.results.values.byteLength;
    if (spare <= SPARE_BYTES) return false;
    return spare > MEMO_BYTES + 2 * dictionary.byteLength() || run.task?.memory.isShort === true;
  }

  return ({ dictionary, words }, length, run) => {
    let memo = memos.get(dictionary);
    if (memo.known === dictionary.size) return memo.results;
    if (bytes > SPARE_BYTES && areTooLarge(memo, dictionary, run)) {
      memos = createMemos(type);
      memo = memos.get(dictionary);
      bytes = 0;
    }
    memo.isKnown = grown(memo.isKnown, dictionary.size);
    memo.results.reserve(dictionary.size);
    found = grown(found, length + 2);
    found[0] = 0;
    markNew(MISSING_CODE, 1, memo.isKnown, found);
    markNew(words, length, memo.isKnown, found);
    const count = found[0];
    if (count === 0) return memo.results;
    const codes = found.subarray(1, count + 1);
    try {
      memo.results.scatter(kernel(entriesOf(dictionary, codes), run), rowRange(count), codes, count);
    } catch (error) {
      for (const code of codes) memo.isKnown[code] = 0;
      throw error;
    }
    memo.known += count;
    bytes -= memo.bytes;
    bytes += memo.bytes = memo.isKnown.byteLength + columnByteLength(memo.results);
    if (run.task) run.holdingOf(kernel).resize(bytes);
    else if (bytes > SPARE_BYTES) run.kept?.add(size);
    return memo.results;
  };
}

/** Some entries of a dictionary as a batch. It is for code that reads one column, so any index gives them. */
export function entriesOf(dictionary: Dictionary, codes: Int32Array): Batch {
  const column: Column = {
    type: dictionary.type,
    layout: 'coded',
    values: codes,
    words: codes,
    validity: null,
    dictionary,
  };
  return { length: codes.length, column: () => column };
}
