import { type Batch, batchOf } from '../columns/batch.js';
import { type Column, isNullAt } from '../columns/column.js';
import { grown } from '../columns/int-arrays.js';
import { rowRange } from '../columns/rows.js';
import { Vector } from '../columns/vector.js';
import type { ScalarType } from '../core/types.js';
import type { ColumnKernel } from '../engine/codegen/kernels.js';
import type { Run } from '../engine/plan/run.js';
import type { Scalar } from '../engine/plan/scalar.js';
import { ObjectRows } from './object-rows.js';
import type { Outlet } from './outlet.js';
import type { TablePlan } from './table-plan.js';
import { compileTolerantly } from './tolerant-kernel.js';

/** Each object's last value that was not null. */
export class PreviousValues {
  readonly stored: ObjectRows;
  /** The batch's values, and then the stored value of each row's object. */
  private readonly pool: Vector;
  private readonly result: Vector;
  private sources = new Int32Array(0);
  private lastRows = new Int32Array(0);
  private changedRows = new Int32Array(0);
  private changedIds = new Int32Array(0);

  constructor(type: ScalarType) {
    this.stored = new ObjectRows([{ name: 'value', type }]);
    this.pool = new Vector(type);
    this.result = new Vector(type);
  }

  /** Gives the value before each row's, and stores the new ones. */
  shift(values: Column, ids: Int32Array, count: number): Column {
    const { pool, stored } = this;
    const sources = (this.sources = grown(this.sources, count));
    // A row plus one, by object. All zero between calls.
    const lastRows = (this.lastRows = grown(this.lastRows, stored.length));
    for (let row = 0; row < count; row++) {
      const id = ids[row];
      sources[row] = lastRows[id] === 0 ? count + row : lastRows[id] - 1;
      if (!isNullAt(values, row)) lastRows[id] = row + 1;
    }
    pool.reset(2 * count);
    pool.appendRows(values, rowRange(count), count, 0);
    pool.appendRows(stored.column(0), ids, count, count);
    this.store(values, ids, count);
    return this.result.gather(pool, sources, count);
  }

  private store(values: Column, ids: Int32Array, count: number): void {
    const changedRows = (this.changedRows = grown(this.changedRows, count));
    const changedIds = (this.changedIds = grown(this.changedIds, count));
    let changed = 0;
    for (let row = 0; row < count; row++) {
      if (this.lastRows[ids[row]] !== row + 1) continue;
      this.lastRows[ids[row]] = 0;
      changedRows[changed] = row;
      changedIds[changed++] = ids[row];
    }
    this.stored.write(batchOf([values], count), changedRows, changedIds, changed);
  }
}

/** Works out a rule's values and verdicts. As a batch it is what the plan's `verdict` reads. */
export class Judge implements Batch {
  length = 0;
  private source: Batch = this;
  private readonly added: Column[] = [];
  private readonly firstAdded: number;
  private propertyKernel: ColumnKernel | undefined = undefined;
  private verdictKernel: ColumnKernel | undefined = undefined;

  constructor(
    private readonly plan: TablePlan,
    private readonly outlet: Outlet,
  ) {
    this.firstAdded = plan.group.schema.length + 1;
  }

  column(index: number): Column {
    return index < this.firstAdded ? this.source.column(index) : this.added[index - this.firstAdded];
  }

  /** Valid until the next call. */
  values(batch: Batch, run: Run): Column | undefined {
    const { property } = this.plan;
    return property && (this.propertyKernel ??= this.compile(property))(batch, run);
  }

  /** A `Verdict` for each row, valid until the next call. */
  verdicts(batch: Batch, run: Run, values?: Column, previous?: Column): Int32Array {
    this.source = batch;
    this.length = batch.length;
    if (values) this.added[0] = values;
    if (previous) this.added[1] = previous;
    this.verdictKernel ??= this.compile(this.plan.verdict);
    return this.verdictKernel(this, run).words;
  }

  private compile(scalar: Scalar): ColumnKernel {
    return compileTolerantly(scalar, (error) => this.outlet.fail(error));
  }
}
