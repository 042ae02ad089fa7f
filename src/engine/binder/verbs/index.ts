import { invalid, located, overLimit } from '../../../core/errors.js';
import type { AsOperator, Expression, Operator, Source } from '../../../parser/ast.js';
import { consumed } from '../../operators/consume.js';
import { Filter } from '../../operators/filter.js';
import { ordered } from '../../operators/label.js';
import { Take } from '../../operators/take.js';
import type { Plan } from '../../plan/plan.js';
import type { Binder } from '../binder.js';
import { rowOf } from '../row.js';
import { bindEvaluate } from './evaluate.js';
import { bindFind } from './find.js';
import { bindGetSchema } from './getschema.js';
import { bindInvoke, shareable } from './invoke.js';
import { bindJoin } from './join.js';
import { bindMakeSeries } from './make-series.js';
import { bindMvApply } from './mv-apply.js';
import { bindMvExpand } from './mv-expand.js';
import { bindParse, bindParseKv } from './parse.js';
import { bindPartition, bindPartitionQuery } from './partition.js';
import {
  bindExtend,
  bindProject,
  bindProjectByNames,
  bindProjectRename,
  bindProjectReorder,
  bindProjectSubset,
} from './project.js';
import { bindSample, bindSampleDistinct } from './sample.js';
import { bindScan } from './scan.js';
import { bindSearch } from './search.js';
import { bindSort } from './sort.js';
import { bindDatatable, bindPrint, bindRange } from './sources.js';
import { bindCount, bindDistinct, bindSummarize } from './summarize.js';
import { bindTopHitters, bindTopNested } from './top-nested.js';
import { bindUnion } from './union.js';

/** Operators call one another as they run, so their number is bounded by the stack. */
const MAX_OPERATORS = 400;

type Verb = Exclude<Operator, AsOperator>;
type Verbs = {
  readonly [Kind in Verb['kind']]: (binder: Binder, input: Plan, operator: Verb & { kind: Kind }) => Plan;
};
type Sources = { readonly [Kind in Source['kind']]: (binder: Binder, source: Source & { kind: Kind }) => Plan };

const verbs: Verbs = {
  where: (binder, input, { predicate }) => new Filter(input, binder.condition(predicate, rowOf(input))),
  project: bindProject,
  'project-away': bindProjectSubset,
  'project-keep': bindProjectSubset,
  'project-rename': bindProjectRename,
  'project-reorder': bindProjectReorder,
  'project-by-names': bindProjectByNames,
  extend: bindExtend,
  parse: bindParse,
  'parse-where': bindParse,
  'parse-kv': bindParseKv,
  join: bindJoin,
  lookup: bindJoin,
  summarize: bindSummarize,
  distinct: bindDistinct,
  count: bindCount,
  sort: bindSort,
  top: bindSort,
  take: (binder, input, { count }) => new Take(input, binder.rowCount(count)),
  union: bindUnion,
  'mv-expand': bindMvExpand,
  'make-series': bindMakeSeries,
  'mv-apply': bindMvApply,
  search: bindSearch,
  find: () => {
    throw invalid('find starts a query. After a |, write search or where.');
  },
  // bindStatements takes the one that ends a query.
  fork: () => {
    throw invalid('fork gives several results, so it can only be the last operator of a query.');
  },
  serialize: (binder, input, operator) => bindExtend(binder, ordered(input), operator),
  scan: bindScan,
  partition: bindPartition,
  'partition-query': bindPartitionQuery,
  'top-nested': bindTopNested,
  'top-hitters': bindTopHitters,
  getschema: bindGetSchema,
  sample: bindSample,
  'sample-distinct': bindSampleDistinct,
  evaluate: bindEvaluate,
  consume: (_binder, input) => consumed(input),
  invoke: bindInvoke,
  // The query passes a chart's settings on to the client.
  render: (_binder, input) => input,
};

const sources: Sources = {
  print: bindPrint,
  range: bindRange,
  datatable: bindDatatable,
  search: (binder, source) => bindSearch(binder, undefined, source),
  find: bindFind,
  evaluate: (binder, source) => bindEvaluate(binder, undefined, source),
  union: (binder, source) => bindUnion(binder, undefined, source),
};

export function isSource(expression: Expression): expression is Source {
  return Object.hasOwn(sources, expression.kind);
}

export function bindSource(binder: Binder, source: Source): Plan {
  const bind = sources[source.kind] as (binder: Binder, source: Source) => Plan;
  return bind(binder, source);
}

export function bindPipeline(outer: Binder, input: Plan, operators: readonly Operator[]): Plan {
  let binder = outer;
  let plan = input;
  for (const operator of operators) {
    if (++binder.session.operatorCount > MAX_OPERATORS)
      throw overLimit('The number of operators', MAX_OPERATORS, operator.span);
    if (operator.kind === 'as') {
      const use = shareable(plan, operator.name.text);
      binder = binder.with(operator.name.text, { kind: 'table', plan: use });
      plan = use();
      continue;
    }
    const bind = verbs[operator.kind] as (binder: Binder, input: Plan, operator: Verb) => Plan;
    const bindStep = (): Plan => located(operator.span, () => bind(binder, plan, operator));
    plan = binder.session.trace?.note(operator, plan, bindStep) ?? bindStep();
  }
  return plan;
}
