import { withAliases } from '../../parser/aliases.js';
import type { Statement } from '../../parser/ast.js';
import type { Value } from '../../values/value.js';
import type { Step } from '../binder/trace.js';
import type { Database } from '../database/database.js';
import { Materialized } from '../operators/collect.js';
import { Filter } from '../operators/filter.js';
import { Projection } from '../operators/project.js';
import { rangesOf, Scan } from '../operators/scan.js';
import type { Plan, Work } from '../plan/plan.js';
import type { Scalar } from '../plan/scalar.js';
import { Feed } from '../plan/source.js';
import { bindStatements, Prepared, type ResultTable } from '../query.js';
import { runFor } from './gather.js';
import { resultOf } from './results.js';
import { columnList } from './schemas.js';

const LONGEST_STEP = 100;
const HOLDS_ALL = 'Holds all its input';
const HOLDS_GROUPS = 'Holds a row for each group';
const INDEXES_RIGHT = 'Holds an index of the side below, and streams its input past it';

/** What is worth knowing of each operator's cost. The others pass each batch on as it comes. */
const costs: Partial<Record<Step['node']['kind'], string>> = {
  summarize: HOLDS_GROUPS,
  distinct: HOLDS_GROUPS,
  'top-hitters': HOLDS_GROUPS,
  'sample-distinct': HOLDS_GROUPS,
  'make-series': 'Holds a row for each bin of each series',
  count: 'Counts rows',
  sort: HOLDS_ALL,
  'top-nested': HOLDS_ALL,
  top: 'Holds only the best rows so far',
  sample: 'Holds only the rows drawn so far',
  take: 'Stops its input once it has enough',
  join: INDEXES_RIGHT,
  lookup: INDEXES_RIGHT,
  partition: `${HOLDS_ALL}, and runs the steps below for each key`,
  'partition-query': 'Runs the steps below for each key',
  'mv-apply': "Runs the steps below on each row's items",
  union: 'Reads its tables one after another',
  search: 'Reads its tables one after another',
  find: 'Reads its tables one after another',
  getschema: 'Reads no rows',
  evaluate: 'Runs the plugin',
  invoke: 'Runs the steps below',
};

function scanUnder(plan: Plan | undefined): Scan | undefined {
  if (plan instanceof Filter || plan instanceof Projection) return scanUnder(plan.input);
  return plan instanceof Scan ? plan : undefined;
}

function scalarsOf(plan: Plan): Scalar[] {
  if (plan instanceof Filter) return [plan.predicate];
  return plan instanceof Projection ? plan.columns.map(({ scalar }) => scalar) : [];
}

/** The columns by which a filter has told the scan under it what to leave out. */
function skippingColumns(filter: Filter, input: Plan): string[] {
  const scan = scanUnder(filter);
  if (!scan || scan === scanUnder(input)) return [];
  const columns = new Set(rangesOf(filter.predicate, false).map(({ column }) => column));
  return [...columns].map((column) => scan.schema[column]?.name ?? 'ingestion_time()');
}

function costOf({ node, input, plan, inner }: Step, previous: Step | undefined, next: Step | undefined): string {
  if (node.kind === 'sort' && next?.node.kind === 'take' && next.input === plan) return costs.top as string;
  if (node.kind === 'take' && previous?.node.kind === 'sort' && previous.plan === input)
    return 'Runs with the sort, as top does';
  const stated = costs[node.kind];
  if (stated) return stated;
  if (plan instanceof Materialized) return 'Holds its rows, and works them out once';
  if (!input && inner.length > 0) return 'Stands for the steps below';
  if (!input) {
    const isStored = plan instanceof Scan && !(plan.source instanceof Feed);
    return isStored ? `Scans up to ${plan.source.snapshot().length.toLocaleString('en-US')} rows` : 'Streams';
  }
  if (scalarsOf(plan).some((scalar) => scalar.isWindowed)) return `${HOLDS_ALL}, for a window function`;
  const columns = plan instanceof Filter ? skippingColumns(plan, input) : [];
  return columns.length > 0 ? `Streams, and skips chunks by their range of ${columns.join(' and ')}` : 'Streams';
}

function textOf({ node, input }: Step): string {
  const { source, start, end } = node.span;
  const text = source.text.slice(start, Math.min(end, start + 10 * LONGEST_STEP)).replace(/\s+/g, ' ');
  return `${input ? '| ' : ''}${text.length > LONGEST_STEP ? `${text.slice(0, LONGEST_STEP)}...` : text}`;
}

interface PlanNode {
  readonly step: string;
  readonly work: string;
  readonly columns: string;
  readonly inner?: readonly PlanNode[];
}

function treeOf(steps: readonly Step[]): PlanNode[] {
  return steps.map((step, index) => ({
    step: textOf(step),
    work: costOf(step, steps[index - 1], steps[index + 1]),
    columns: columnList(step.plan.schema, ', '),
    inner: step.node.kind === 'evaluate' || step.inner.length === 0 ? undefined : treeOf(step.inner),
  }));
}

function rowsFor(nodes: readonly PlanNode[], depth: number): Value[][] {
  return nodes.flatMap(({ step, work, columns, inner = [] }) => [
    ['Step', 'text', '. '.repeat(depth) + step, work, columns],
    ...rowsFor(inner, depth + 1),
  ]);
}

/**
 * A row for each step, in the order in which rows pass them. Data is read only where the columns depend on it. The
 * first three columns are Kusto's, in which programs look for the whole plan as a `RelopTree`.
 */
export function* queryPlan(database: Database, statements: readonly Statement[]): Work<ResultTable> {
  const query = new Prepared({ catalog: database, isTraced: true }, (binder) =>
    bindStatements(binder, withAliases(statements)),
  );
  const { session } = yield* query.forRun(runFor(database, query));
  const tree = treeOf(session.trace?.steps ?? []);
  return resultOf('ResultType Format Content Work Columns', [
    ...rowsFor(tree, 0),
    ['RelopTree', 'json', JSON.stringify(tree), '', ''],
  ]);
}
