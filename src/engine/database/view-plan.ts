import { invalid, unknownName } from '../../core/errors.js';
import { seededRandom } from '../../core/random.js';
import type { Schema, Ticks } from '../../core/types.js';
import type { Body, Call, Expression, NamedExpression } from '../../parser/ast.js';
import type { Catalog } from '../binder/catalog.js';
import type { Session } from '../binder/session.js';
import type { AggregateFunction } from '../functions/record.js';
import { functions } from '../functions/registry.js';
import { Grouping } from '../operators/aggregation.js';
import { Filter } from '../operators/filter.js';
import { Projection } from '../operators/project.js';
import { Scan } from '../operators/scan.js';
import { Summarize } from '../operators/summarize.js';
import { finish, type Plan, storedFields } from '../plan/plan.js';
import { type Reads, Run } from '../plan/run.js';
import { columnAt, nodesOf, type Scalar, Varies } from '../plan/scalar.js';
import { Feed } from '../plan/source.js';
import { bindBody, Prepared } from '../query.js';
import { bodyOf } from './definition-text.js';
import { Dependencies } from './dependencies.js';
import { ViewRules } from './view-rules.js';

/** What a command says of a view. It is plain data. */
export interface ViewDefinition {
  readonly name: string;
  readonly sourceName: string;
  readonly sourceType: 'table' | 'materialized-view';
  /** With its braces. */
  readonly query: string;
  readonly lookback?: Ticks;
  readonly lookbackColumn?: string;
  readonly autoUpdateSchema: boolean;
  readonly dimensionTables: readonly string[];
  readonly effectiveDateTime: Ticks;
  readonly isEnabled: boolean;
}

/** What the columns of a view's state mean. */
export interface ViewLayout {
  readonly keys: Schema;
  readonly aggregates: readonly { readonly function: string; readonly outputs: Schema }[];
}

export interface ViewPlan {
  readonly feed: Feed;
  /** The rows to aggregate. */
  readonly input: Plan;
  /** With a lookback, it has one more key than the layout: the era, which is the column after those of `input`. */
  readonly grouping: Grouping;
  readonly layout: ViewLayout;
  readonly lookback?: { readonly period: Ticks; readonly time: Scalar };
  /** For each key of the layout that is a `bin()` of a datetime, the size. */
  readonly binSizes: readonly (Ticks | undefined)[];
  /** It is a `take_any(*)`: a row never changes once it is there, so other views can build on it. */
  readonly deduplicates: boolean;
  /** False when nothing that it computes can throw. */
  readonly canFail: boolean;
  /** Whether adding a row later gives the same as adding it now: nothing counts but the rows and their order. */
  readonly canWait: boolean;
  /** The stored things that it names. */
  readonly names: ReadonlySet<string>;
  readonly dependencies: Dependencies;
}

/** The aggregates that keep one row of each group. */
export const ROW_KEEPERS: readonly string[] = ['arg_max', 'arg_min', 'take_any'];

export function schemaOf({ keys, aggregates }: ViewLayout): Schema {
  return [...keys, ...aggregates.flatMap((aggregate) => aggregate.outputs)];
}

/** Throws if the query does not bind, or is not one that a view can keep. */
export function planView(stored: Catalog, definition: ViewDefinition, body: Body = bodyOf(definition)): ViewPlan {
  const dependencies = new Dependencies(stored);
  const { catalog } = dependencies;
  const { sourceName, sourceType } = definition;
  const sources = sourceType === 'table' ? catalog.tables : catalog.views;
  const source = sources.get(sourceName);
  if (!source) throw unknownName(sourceType, sourceName, sources.keys());
  const feed = new Feed(source.schema, true);
  // A call, unlike a bare name, leaves the plan unwrapped.
  const { result } = body;
  const isFunction = result.kind === 'name' && catalog.functions.has(result.text);
  const called: Expression = isFunction ? { kind: 'call', name: result, arguments: [], span: result.span } : result;
  const { fixed: plan, session } = new Prepared({ catalog, feeds: new Map([[sourceName, feed]]) }, (binder) =>
    bindBody(binder, { ...body, result: called }),
  );
  if (!plan) throw invalid('The columns of a materialized view cannot depend on the data.', body.span);
  const calls = new ViewRules(catalog, sourceName).check(body).aggregates.map(aggregateCall);
  if (!(plan instanceof Summarize)) throw invalid('A materialized view must end with plain aggregates.', body.span);
  checkOtherReads(stored, session, feed, body);

  const hasStar = calls.some(({ call }) => call.arguments.some(({ expression }) => expression.kind === 'star'));
  if (definition.autoUpdateSchema && !hasStar) {
    throw invalid('autoUpdateSchema needs a view of arg_max(Column, *), arg_min(Column, *) or take_any(*).');
  }
  const deduplicates = hasStar && calls.length === 1 && calls[0].record.name === 'take_any';
  const { input } = plan;
  const { keys, aggregates } = plan.grouping;
  let place = keys.length;
  const layout: ViewLayout = {
    keys: plan.schema.slice(0, keys.length),
    aggregates: aggregates.map(({ outputs }, index) => ({
      function: calls[index].record.name,
      outputs: outputs.map(() => plan.schema[place++]),
    })),
  };
  const period = definition.lookback;
  const lookback = period === undefined ? undefined : { period, time: lookbackTime(plan, layout, definition) };
  const era = lookback ? [columnAt(storedFields(input).length, 'int')] : [];
  const grouping = new Grouping([...keys, ...era], aggregates);
  const canFail = !(input instanceof Scan) || hasCall(grouping.scalars) || collectsDynamics(grouping);
  return {
    feed,
    input,
    grouping,
    layout,
    lookback,
    binSizes: keys.map((key) => binSizeOf(key, input)),
    deduplicates,
    canFail,
    canWait: !canFail && !lookback && !deduplicates && grouping.scalars.every(({ varies }) => varies === Varies.never),
    names: session.names,
    dependencies,
  };
}

function aggregateCall({ expression: call, span }: NamedExpression): { call: Call; record: AggregateFunction } {
  const record = call.kind === 'call' ? functions.get(call.name.text) : undefined;
  if (call.kind !== 'call' || record?.kind !== 'aggregate') {
    throw invalid('A materialized view cannot compute with its aggregates. Do that when you read it.', span);
  }
  if (!record.inViews) throw invalid(`The aggregate '${call.name.text}' cannot be used in a materialized view.`, span);
  return { call, record };
}

function checkOtherReads(catalog: Catalog, { sources, subqueries }: Session, feed: Feed, { span }: Body): void {
  for (const [name, view] of catalog.views) {
    if (sources.has(view)) throw invalid(`A materialized view can join tables, but not the view '${name}'.`, span);
  }
  const reads: Reads = { snapshots: new Map(), isVolatile: false, firstRow: 0 };
  const run = new Run(0n, seededRandom(0));
  run.reads = reads;
  for (const subquery of subqueries) finish(subquery.get(run));
  if (reads.snapshots.has(feed)) throw invalid('A materialized view cannot read its source in a subquery.', span);
}

function lookbackTime({ input, grouping }: Summarize, layout: ViewLayout, { lookbackColumn }: ViewDefinition): Scalar {
  if (layout.keys.length === 0) throw invalid("A lookback needs a view with keys after 'by'.");
  if (lookbackColumn === undefined) {
    const keepsRows = layout.aggregates.every((aggregate) => ROW_KEEPERS.includes(aggregate.function));
    if (keepsRows && input.stamped) return columnAt(input.schema.length, 'datetime');
    throw invalid('This lookback needs a lookback_column. Only arg_max, arg_min and take_any keep ingestion_time().');
  }
  const names = schemaOf(layout).map((field) => field.name);
  const origins = layout.aggregates.flatMap((aggregate, index) => {
    const { args } = grouping.aggregates[index];
    return aggregate.outputs.map((_, output) => args[ROW_KEEPERS.includes(aggregate.function) ? output : 0]);
  });
  if (!names.includes(lookbackColumn)) throw unknownName('lookback_column', lookbackColumn, names);
  const time: Scalar | undefined = [...grouping.keys, ...origins][names.indexOf(lookbackColumn)];
  if (time?.type !== 'datetime') throw invalid(`The lookback_column '${lookbackColumn}' must be a datetime.`);
  return time;
}

/** It follows a column back through `where`, `extend` and `project`. */
function binSizeOf(scalar: Scalar | undefined, input: Plan): Ticks | undefined {
  if (scalar?.kind !== 'column') return scalar?.binSize;
  if (input instanceof Filter) return binSizeOf(scalar, input.input);
  return input instanceof Projection ? binSizeOf(input.columns[scalar.index]?.scalar, input.input) : undefined;
}

function hasCall(scalars: readonly Scalar[]): boolean {
  return nodesOf(scalars).some(({ kind }) => kind === 'call' || kind === 'columnwise' || kind === 'perRun');
}

/** One dynamic value can be too large to become objects. */
function collectsDynamics({ aggregates, keepsObjects }: Grouping): boolean {
  return aggregates.some(({ args }, place) => keepsObjects[place] && args.some(({ type }) => type === 'dynamic'));
}
