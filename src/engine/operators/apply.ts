import { type Batch, Selection, slice } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { grown } from '../../columns/int-arrays.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { PAUSE, type Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import type { Feed } from '../plan/source.js';
import type { Expand, ExpandedRows } from './expand.js';
import { Pairs } from './pairs.js';
import { withNullStamp } from './union.js';

export interface Subquery {
  /** It has the columns of the expansion. */
  readonly feed: Feed;
  readonly plan: Plan;
  /** Whether `plan` comes from `inOneRun`. */
  readonly takesManyRows: boolean;
}

/** `mv-apply`. Each row is an input row beside one of the rows that the subquery makes of its items. */
export class Apply implements Plan {
  readonly schema: Schema;
  readonly stamped = false;
  readonly serialized = false;
  private readonly pairs: Pairs;
  private readonly inputRows = new Selection();
  private readonly results: BatchBuilder;
  private parents = new Int32Array(0);

  constructor(
    private readonly expansion: Expand,
    private readonly subquery: Subquery,
  ) {
    const [outer, inner] = [expansion.input.schema, subquery.plan.schema];
    this.schema = [...outer, ...inner];
    this.pairs = new Pairs(outer.length, inner.length);
    this.results = new BatchBuilder(inner);
  }

  *batches(run: Run): Iterable<Batch> {
    for (const batch of this.expansion.inputBatches(run)) {
      if (batch.length === 0) {
        yield batch;
        continue;
      }
      for (const items of this.expansion.expand(batch, run)) {
        if (items.length === 0) yield PAUSE;
        else yield* this.subquery.takesManyRows ? this.together(batch, items, run) : this.oneByOne(batch, items, run);
      }
    }
  }

  private *together(input: Batch, items: ExpandedRows, run: Run): Iterable<Batch> {
    const { feed, plan } = this.subquery;
    feed.set(items);
    for (const rows of plan.batches(run)) {
      if (rows.length > 0) {
        const { words } = rows.column(plan.schema.length);
        this.parents = grown(this.parents, rows.length);
        for (let row = 0; row < rows.length; row++) this.parents[row] = words[2 * row];
      }
      yield this.beside(input, rows);
    }
  }

  private *oneByOne(input: Batch, items: ExpandedRows, run: Run): Iterable<Batch> {
    const { feed, plan } = this.subquery;
    const results = this.results.clear();
    for (let start = 0, end = 0; start < items.length; start = end) {
      const parent = items.parents[start];
      while (end < items.length && items.parents[end] === parent) end++;
      feed.set(withNullStamp(slice(items, start, end), feed.schema.length));
      for (const rows of plan.batches(run)) {
        if (results.length + rows.length > limits.batchRows) {
          yield this.beside(input, results);
          results.clear();
        }
        this.parents = grown(this.parents, results.length + rows.length);
        this.parents.fill(parent, results.length, results.length + rows.length);
        results.append(rows);
        yield PAUSE;
      }
    }
    yield this.beside(input, results);
  }

  private beside(input: Batch, results: Batch): Batch {
    return this.pairs.of(this.inputRows.of(input, this.parents, results.length), results);
  }
}
