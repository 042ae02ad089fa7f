import { type Batch, pieces, Selection } from '../../columns/batch.js';
import { grown } from '../../columns/int-arrays.js';
import type { Plan } from '../plan/plan.js';
import type { Holding, Run } from '../plan/run.js';
import { columnAt } from '../plan/scalar.js';
import type { Feed } from '../plan/source.js';
import { Aggregation, Grouping } from './aggregation.js';
import { holdingWhile } from './collect.js';
import { Expand } from './expand.js';
import { Filter } from './filter.js';
import { compileOrdering } from './ordering.js';
import { Pairs } from './pairs.js';
import { Projection } from './project.js';
import { Sort } from './sort.js';
import { aggregateInto, Summarize } from './summarize.js';
import { Take } from './take.js';

/**
 * A plan that does the subquery of `mv-apply` for many input rows in one run, if there is one. Each item must then
 * know its input row. That number is its "stamp": it travels in the hidden column that otherwise has the time of
 * ingestion, because every operator passes that column on. Stamps never go down from row to row.
 */
export function inOneRun(plan: Plan, feed: Feed): Plan | undefined {
  if (plan.stamped && plan.rowwiseOver === feed) return plan;
  const over = (input: Plan, rebuild: (input: Plan) => Plan): Plan | undefined => {
    const stampedInput = inOneRun(input, feed);
    return stampedInput && rebuild(stampedInput);
  };
  if (plan instanceof Projection) return over(plan.input, (input) => new Projection(input, plan.columns));
  if (plan instanceof Filter) return over(plan.input, (input) => new Filter(input, plan.predicate, true));
  if (plan instanceof Summarize) return over(plan.input, (input) => summarizedByStamp(input, plan, feed));
  if (plan instanceof Sort) return over(plan.input, (input) => sortedByStamp(input, plan, feed));
  if (plan instanceof Take) return over(plan.input, (input) => takenByStamp(input, plan.countOf));
  return plan instanceof Expand ? over(plan.input, (input) => expandedWithStamp(input, plan)) : undefined;
}

function stampedPlan({ schema, serialized }: Plan, batches: Plan['batches']): Plan {
  return { schema, stamped: true, serialized, batches };
}

/** Without keys, every input row gets a result, even if none of its items is left. */
function summarizedByStamp(input: Plan, summarize: Summarize, feed: Feed): Plan {
  const { grouping, schema } = summarize;
  const widened = new Grouping([columnAt(input.schema.length, 'datetime'), ...grouping.keys], grouping.aggregates);
  function* batches(run: Run, holding: Holding): Iterable<Batch> {
    const aggregation = new Aggregation(widened);
    for (const rows of grouping.keys.length === 0 ? feed.snapshot().batches(0, []) : []) {
      aggregation.open([rows.column(feed.schema.length)], rows.length);
    }
    yield* aggregateInto(aggregation, input, run, holding);
    const results = aggregation.results();
    yield* pieces({ length: results.length, column: (index) => results.column((index + 1) % (schema.length + 1)) });
  }
  return stampedPlan(summarize, (run) => holdingWhile(run, (holding) => batches(run, holding)));
}

/** Up to this many items for each input row are sorted by insertion. */
const FEW_ITEMS = 32;

/**
 * Sorts each batch by itself, so that columns which nothing reads later are never copied. That is right only while all
 * the items of an input row are in one batch. A query cannot promise that, as it cuts batches into slices.
 */
function sortedInPlace(whole: Sort, feed: Feed): Plan {
  const ordering = compileOrdering(whole.keys);
  const selection = new Selection();
  let order = new Int32Array(0);
  return stampedPlan(whole, function* (run) {
    const [items, ...more] = feed.snapshot().batches(0, []);
    if (run.task || more.length > 0 || hasLongRun(items.column(feed.schema.length).words, items.length)) {
      yield* whole.batches(run);
      return;
    }
    for (const batch of whole.input.batches(run)) {
      order = grown(order, batch.length);
      if (batch.length > 0) ordering.insertionSort(batch, order);
      yield selection.of(batch, order, batch.length);
    }
  });
}

function hasLongRun(stamps: Int32Array, length: number): boolean {
  for (let row = FEW_ITEMS; row < length; row++) if (stamps[2 * row] === stamps[2 * (row - FEW_ITEMS)]) return true;
  return false;
}

function sortedByStamp(input: Plan, { keys, countOf }: Sort, feed: Feed): Plan {
  const column = input.schema.length;
  const whole = new Sort(input, [{ column, type: 'datetime', descending: false, nullsFirst: false }, ...keys]);
  const sort = input.rowwiseOver === feed ? sortedInPlace(whole, feed) : whole;
  return countOf ? takenByStamp(sort, countOf) : sort;
}

function takenByStamp(input: Plan, countOf: (run: Run) => number): Plan {
  const column = input.schema.length;
  const selection = new Selection();
  let chosen = new Int32Array(0);
  return stampedPlan(input, function* (run) {
    const count = countOf(run);
    let [parent, rank] = [-1, 0];
    for (const batch of input.batches(run)) {
      const stamps = batch.length > 0 ? batch.column(column).words : chosen;
      chosen = grown(chosen, batch.length);
      let length = 0;
      for (let row = 0; row < batch.length; row++) {
        rank = stamps[2 * row] === parent ? rank + 1 : 0;
        parent = stamps[2 * row];
        if (rank < count) chosen[length++] = row;
      }
      yield selection.of(batch, chosen, length);
    }
  });
}

function expandedWithStamp(input: Plan, expansion: Expand): Plan {
  const width = input.schema.length;
  const pairs = new Pairs(width, expansion.schema.length - width);
  const selection = new Selection();
  return stampedPlan(expansion, function* (run) {
    for (const batch of input.batches(run)) {
      if (batch.length === 0) yield batch;
      for (const rows of batch.length > 0 ? expansion.expand(batch, run) : []) {
        const items: Batch = { length: rows.length, column: (index) => rows.column(width + index) };
        yield* pieces(pairs.of(selection.of(batch, rows.parents, rows.length), items));
      }
    }
  });
}
