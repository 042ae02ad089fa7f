/**
 * A window function reads other rows than its own, so the whole input is collected first. Each function is then worked
 * out for all the rows, with pauses, and becomes one more column. The operator that uses it takes ordinary batches.
 */
import { type Batch, batchOf, pieces } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { type Column, columnByteLength } from '../../columns/column.js';
import { invalid } from '../../core/errors.js';
import { Computed } from '../codegen/kernels.js';
import { narrowed, PAUSE, type Plan, type Work } from '../plan/plan.js';
import { Holding, type Run } from '../plan/run.js';
import { columnsReadBy, type Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';
import { Blanks } from './blanks.js';
import { collect, holdingWhile } from './collect.js';

type WindowScalar = Extract<Scalar, { kind: 'window' }>;

/** The input as expressions need it: with a column for each of their window functions. */
export function inputFor(input: Plan, scalars: readonly Scalar[]): Plan {
  if (!scalars.some((scalar) => scalar.isWindowed)) return input;
  if (!input.serialized) throw invalid('A window function needs ordered rows. Put sort or serialize before it.');
  return withWindows(input, windowsIn(scalars));
}

/** `read` has the columns that anything reads, the functions' arguments among them. Without it, all are read. */
function withWindows(input: Plan, scalars: readonly WindowScalar[], read?: ReadonlySet<number>): Plan {
  const windows = scalars.map((scalar) => new Window(scalar));
  const source = narrowed(input, read);

  function* batches(run: Run, holding: Holding): Iterable<Batch> {
    const collected = yield* collect(source, run, holding, new Blanks(input, read));
    const added = new Map<number, Column>();
    const rows: Batch = { length: collected.length, column: (index) => added.get(index) ?? collected.column(index) };
    let bytes = collected.byteLength();
    for (const window of windows) {
      const column = yield* window.over(rows, run);
      added.set(window.scalar.index, column);
      holding.resize((bytes += columnByteLength(column, !window.sharesDictionary(column, rows))));
    }
    yield* pieces(rows);
  }

  const { schema, stamped } = input;
  return {
    schema,
    stamped,
    serialized: true,
    batches: (run) => holdingWhile(run, (held) => batches(run, held)),
    narrowedTo: (columns) => withWindows(input, scalars, new Set([...columns, ...columnsReadBy(scalars)])),
  };
}

/** Each comes after those in its arguments. */
function windowsIn(scalars: readonly Scalar[], seen = new Set<Scalar>()): WindowScalar[] {
  return scalars.flatMap((scalar) => {
    if (!scalar.isWindowed || seen.has(scalar)) return [];
    seen.add(scalar);
    const inner = windowsIn(scalar.args, seen);
    return scalar.kind === 'window' ? [...inner, scalar] : inner;
  });
}

class Window {
  /** The arguments that are not columns already. */
  private readonly expressions: readonly Scalar[];
  private readonly values: Computed;
  private readonly slicer: Slicer;

  constructor(readonly scalar: WindowScalar) {
    this.expressions = scalar.args.filter((arg) => !('index' in arg));
    this.values = new Computed(this.expressions);
    this.slicer = new Slicer(this.expressions);
  }

  *over(rows: Batch, run: Run): Work<Column> {
    const { scalar, expressions } = this;
    const holding = new Holding(run);
    try {
      const values = new BatchBuilder(expressions.map(({ type }) => ({ name: '', type })));
      values.reserve(rows.length);
      for (const piece of this.slicer.over(pieces(rows), run)) {
        holding.resize(values.append(this.values.over(piece, run)).byteLength());
        yield PAUSE;
      }
      const args = scalar.args.map((arg) =>
        'index' in arg ? rows.column(arg.index) : values.column(expressions.indexOf(arg)),
      );
      return yield* scalar.compute(batchOf(args, rows.length));
    } finally {
      holding.release();
    }
  }

  /** As the result of `prev(column)` does, whose texts are then counted with the input. */
  sharesDictionary({ dictionary }: Column, rows: Batch): boolean {
    return this.scalar.args.some((arg) => 'index' in arg && rows.column(arg.index).dictionary === dictionary);
  }
}
