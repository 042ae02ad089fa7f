import { type Batch, pieces, Selection } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { Vector } from '../../columns/vector.js';
import { limits } from '../../core/limits.js';
import type { ScalarType, Schema } from '../../core/types.js';
import { type ColumnKernel, compileColumn } from '../codegen/kernels.js';
import { type Plan, soleBatch } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import { Slicer } from '../plan/slices.js';
import { Items, itemCount } from './items.js';
import { inputFor } from './windows.js';

/** What a row of the expansion takes before any of its columns is read. */
const BYTES_PER_ITEM = 32;

export interface Expanded {
  /** A dynamic value. */
  readonly container: Scalar;
  readonly itemType: ScalarType;
}

export interface ExpandOptions {
  /** Whether a bag's entry becomes `[key, value]`, and not a bag with one key. */
  readonly pairsAsArrays: boolean;
  readonly limitOf?: (run: Run) => number;
}

/** Rows that came from whole input rows. Columns: the input's, the items, each item's index, and its input row. */
export class ExpandedRows implements Batch {
  length = 0;
  /** The input row of each row. */
  parents = new Int32Array(0);
  readonly items: Column[] = [];
  private readonly selection = new Selection();
  private readonly indexes = new Vector('long');
  private readonly parentColumn = new Vector('datetime');
  /** Whether those two are filled. Most queries read neither. */
  private isNumbered = false;

  constructor(private readonly inputWidth: number) {}

  /** Gives each of the input rows from `start` to `end` as many rows as `counts` says. */
  layOut(input: Batch, counts: Int32Array, start: number, end: number, length: number): void {
    this.length = length;
    const parents = (this.parents = grown(this.parents, length));
    for (let parent = start, row = 0; parent < end; parent++) {
      for (const last = row + counts[parent]; row < last; row++) parents[row] = parent;
    }
    this.isNumbered = false;
    this.selection.of(input, parents, length);
  }

  column(index: number): Column {
    if (index < this.inputWidth) return this.selection.column(index);
    const item = index - this.inputWidth;
    if (item < this.items.length) return this.items[item];
    if (!this.isNumbered) this.number();
    return item === this.items.length ? this.indexes : this.parentColumn;
  }

  private number(): void {
    const { parents, length, indexes, parentColumn } = this;
    indexes.reset(length);
    parentColumn.reset(length);
    for (let row = 0, first = 0; row < length; row++) {
      if (parents[row] !== parents[first]) first = row;
      parentColumn.words[2 * row] = parents[row];
      indexes.words[2 * row] = row - first;
    }
    this.isNumbered = true;
  }
}

/** `mv-expand`. The columns after the input's have no names: project them. */
export class Expand implements Plan {
  readonly schema: Schema;
  readonly stamped = false;
  readonly serialized = false;
  readonly input: Plan;
  private readonly kernels: readonly ColumnKernel[];
  private readonly items: readonly Items[];
  private readonly output: ExpandedRows;
  private readonly slicer: Slicer;
  /** Of the batch at hand: what is expanded, each row's number of items, and the first row that is still to come. */
  private readonly containers: Column[] = [];
  private counts = new Int32Array(0);
  private nextRow = 0;

  constructor(
    input: Plan,
    expanded: readonly Expanded[],
    private readonly options: ExpandOptions,
  ) {
    const containers = expanded.map(({ container }) => container);
    const itemTypes = expanded.map(({ itemType }) => itemType);
    this.input = inputFor(input, containers);
    this.schema = [...input.schema, ...[...itemTypes, 'long' as const].map((type) => ({ name: '', type }))];
    this.kernels = containers.map(compileColumn);
    this.items = itemTypes.map((type) => new Items(type, options.pairsAsArrays));
    this.slicer = new Slicer(containers);
    this.output = new ExpandedRows(input.schema.length);
  }

  batches(run: Run): Iterable<Batch> {
    const input = this.input.batches(run);
    const batch = soleBatch(input, run);
    if (!batch) return this.stream(input, run);
    if (batch.length === 0) return input;
    const first = this.firstRows(batch, run);
    return this.nextRow === batch.length && first.length <= limits.batchRows ? [first] : this.onFrom(first, batch, run);
  }

  inputBatches(run: Run): Iterable<Batch> {
    return this.slicer.over(this.input.batches(run), run);
  }

  /** No input row is split, so a result is longer than `limits.batchRows` where one array is. */
  *expand(batch: Batch, run: Run): Iterable<ExpandedRows> {
    yield this.firstRows(batch, run);
    while (this.nextRow < batch.length) yield this.nextRows(batch, run);
  }

  private *stream(input: Iterable<Batch>, run: Run): Iterable<Batch> {
    for (const batch of this.slicer.over(input, run)) {
      if (batch.length === 0) yield batch;
      else yield* this.onFrom(this.firstRows(batch, run), batch, run);
    }
  }

  private *onFrom(first: Batch, batch: Batch, run: Run): Iterable<Batch> {
    for (let rows = first; ; rows = this.nextRows(batch, run)) {
      yield* rows.length > limits.batchRows ? pieces(rows) : [rows];
      if (this.nextRow === batch.length) return;
    }
  }

  private firstRows(batch: Batch, run: Run): ExpandedRows {
    const { kernels, containers } = this;
    for (let index = 0; index < kernels.length; index++) containers[index] = kernels[index](batch, run);
    this.countItems(batch.length, this.options.limitOf?.(run));
    this.nextRow = 0;
    return this.nextRows(batch, run);
  }

  private nextRows(batch: Batch, run: Run): ExpandedRows {
    const { counts, items, output, nextRow: start } = this;
    let end = start;
    let length = counts[end++];
    while (end < batch.length && length + counts[end] <= limits.batchRows) length += counts[end++];
    if (length > limits.batchRows) run.holdingOf(this).resize(length * BYTES_PER_ITEM);
    output.layOut(batch, counts, start, end, length);
    for (let index = 0; index < items.length; index++)
      output.items[index] = items[index].of(this.containers[index], counts, start, end, length);
    this.nextRow = end;
    return output;
  }

  private countItems(length: number, limit = Number.POSITIVE_INFINITY): void {
    const counts = (this.counts = grown(this.counts, length));
    for (let row = 0; row < length; row++) counts[row] = 0;
    for (const { words, dictionary } of this.containers) {
      const { starts, arena } = dictionary;
      for (let row = 0, count = 0; row < length; row++) {
        const at = starts[words[row]];
        if (row === 0 || at !== starts[words[row - 1]]) count = Math.min(limit, itemCount(arena.view, at));
        if (count > counts[row]) counts[row] = count;
      }
    }
  }
}
