import type { Outbox } from '../../actions/outbox.js';
import { type Connector, chosenBy, type Registry } from '../../connector/connector.js';
import { attempt } from '../../core/errors.js';
import type { Database } from '../../engine/database/database.js';
import type { UpdatePolicy } from '../../engine/database/update-policy.js';
import { prepareQuery } from '../../engine/query.js';
import { forwardNameOf } from '../../forward/settings.js';
import type { Sample } from '../../health/metrics.js';
import type { Project } from '../../project/load.js';
import type { Config } from '../../project/schema.js';
import type { RuleDefinition } from '../../rules/definition.js';
import type { Engine } from '../../runtime/engine.js';
import type { KeyPath } from '../../settings/mistakes.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import type { DiskUse, Pipeline, PipelineNode } from './api.js';
import type { ConsoleHost } from './host.js';
import { problemsOf, withoutUrls } from './problems.js';
import { shownRule } from './written.js';

type Problems = ReadonlyMap<string, string>;
type Feed = Readonly<Record<'source' | 'table', string>>;
type Counts = (metric: string, label: string, value: string) => number;

/** The ways in that need no settings, by their names in `DeadLetters`. Each appears with its first message. */
export const CLIENT_SOURCES = new Map([
  ['http', 'posted by clients'],
  ['websocket', 'sent by clients'],
]);

/** It holds names and counts, and never an address or any other setting that could be a secret. */
export function pipelineOf({ engine, project, outbox, network }: ConsoleHost): Pipeline {
  const { config } = project;
  const feeds = feedsOf(engine, config);
  const counts = countsOf(engine);
  const problems = problemsOf(engine);
  const nodes = [
    ...sourceNodes(problems, project, counts),
    ...clientNodes(feeds, config, counts),
    ...referenceNodes(problems, project, counts),
    ...policyNodes(problems, engine.database, counts),
    ...viewNodes(problems, engine.database, counts),
    ...ruleNodes(problems, engine, project, counts),
    ...actionNodes(engine, outbox, counts),
    ...forwardNodes(problems, project, counts),
  ];
  const named = new Set(nodes.flatMap(({ inputs, lookups = [] }) => [...inputs, ...lookups]));
  const tables = tableNodes(engine.database, feeds, config, counts).filter(
    ({ id, name }) => named.has(id) || !engine.database.table(name).capacity,
  );
  return {
    now: Date.now(),
    problems: engine.problems.list().map((problem) => ({
      subject: withoutUrls(problem.name),
      cause: withoutUrls(problem.cause),
      ageSeconds: engine.problems.ageOf(problem),
    })),
    disk: diskOf(engine),
    milliseconds: performance.now(),
    nodes: [...tables, ...nodes],
    unmatched: network.unmatched.newestFirst(),
  };
}

function diskOf({ metrics }: Engine): DiskUse | undefined {
  const samplesOf = (name: string): Sample[] => [...(metrics.named(`edgehouse_${name}`)?.samples() ?? [])];
  const [[free], [data], [log]] = ['disk_free_bytes', 'disk_data_bytes', 'disk_log_bytes'].map(samplesOf);
  if (!free) return undefined;
  const seconds = samplesOf('seconds_until_full').find(({ labels }) => labels.room === 'disk')?.value;
  return {
    usedBytes: data.value + log.value,
    freeBytes: free.value,
    secondsLeft: Number.isFinite(seconds) ? seconds : undefined,
  };
}

function countsOf({ metrics }: Engine): Counts {
  const sums = new Map<string, number>();
  for (const metric of metrics.all()) {
    if (metric.type !== 'counter') continue;
    for (const { labels, value } of metric.samples()) {
      for (const [label, text] of Object.entries(labels)) {
        const key = `${metric.name} ${label} ${text}`;
        sums.set(key, (sums.get(key) ?? 0) + value);
      }
    }
  }
  return (metric, label, value) => sums.get(`edgehouse_${metric}_total ${label} ${value}`) ?? 0;
}

/** Tables and views share one set of names. */
function storeId(name: string): string {
  return `store:${name}`;
}

function policyId({ source, target, entry }: UpdatePolicy): string {
  return `policy:${JSON.stringify([source.name, target.name, target.settings.updatePolicy.indexOf(entry)])}`;
}

function storesAmong(names: Iterable<string>, { tables, views }: Database, except?: string): string[] {
  return [...names].filter((name) => name !== except && (tables.has(name) || views.has(name))).map(storeId);
}

/** Which source writes to which table. */
function feedsOf({ metrics }: Engine, { sources = [] }: Config): Feed[] {
  const messages = metrics.named('edgehouse_messages_total');
  const seen = Array.from(messages?.samples() ?? [], ({ labels: { source, table } }) => ({ source, table }));
  return [
    ...sources.map(({ name, table }) => ({ source: name, table })),
    ...seen.filter(({ source }) => CLIENT_SOURCES.has(source)),
  ];
}

function sourceNode(name: string, detail: string, counts: Counts): PipelineNode {
  const messages = counts('messages', 'source', name);
  const errors = counts('dead_letters', 'source', name);
  return { id: `source:${name}`, kind: 'source', name, detail, inputs: [], passed: messages, total: messages, errors };
}

/** A connector is given its settings as they were written, since the environment may hold secrets. */
function described({ configFile }: Project, registry: Registry<Connector>, path: KeyPath): string {
  const { kind, connector, settings } = chosenBy(registry, configFile.settingAt(path).written as object);
  return connector.describe?.(settings) ?? kind;
}

function sourceNodes(problems: Problems, project: Project, counts: Counts): PipelineNode[] {
  return (project.config.sources ?? []).map(({ name }, index) => {
    const node = sourceNode(name, described(project, project.connectors.sources, ['sources', index]), counts);
    return { ...node, problem: problems.get(`source ${name}`) };
  });
}

function clientNodes(feeds: readonly Feed[], { sources = [] }: Config, counts: Counts): PipelineNode[] {
  return [...CLIENT_SOURCES]
    .filter(([name]) => feeds.some(({ source }) => source === name) && !sources.some((source) => source.name === name))
    .map(([name, detail]) => sourceNode(name, detail, counts));
}

function referenceNodes(problems: Problems, project: Project, counts: Counts): PipelineNode[] {
  return (project.config.references ?? []).map(({ table }, index) => ({
    id: `reference:${table}`,
    kind: 'reference',
    name: table,
    detail: described(project, project.connectors.origins, ['references', index]),
    inputs: [],
    errors: counts('reference_failures', 'table', table),
    problem: problems.get(`reference ${table}`),
  }));
}

function tableNodes(
  database: Database,
  feeds: readonly Feed[],
  { references = [] }: Config,
  counts: Counts,
): PipelineNode[] {
  return Array.from(database.tables.values(), ({ name, settings, rows }) => ({
    id: storeId(name),
    kind: 'table',
    name,
    detail: settings.folder,
    inputs: [
      ...new Set(feeds.filter(({ table }) => table === name).map(({ source }) => `source:${source}`)),
      ...references.filter(({ table }) => table === name).map(() => `reference:${name}`),
      ...database
        .updatePolicies()
        .filter(({ target }) => target.name === name)
        .map(policyId),
    ],
    passed: counts('rows', 'table', name),
    total: rows.length,
    errors: counts('misfit_values', 'table', name),
  }));
}

function policyNodes(problems: Problems, database: Database, counts: Counts): PipelineNode[] {
  return database.updatePolicies().map((policy) => {
    const { source, target, entry } = policy;
    const prepared = attempt(() => policy.prepared());
    const failure = database.failures.findLast((each) => each.table === target.name && each.source === source.name);
    return {
      id: policyId(policy),
      kind: 'policy',
      name: /^\s*(\w+)\s*(\(\s*\))?\s*$/.exec(entry.Query)?.[1] ?? `Into ${target.name}`,
      detail: entry.IsTransactional ? 'transactional' : '',
      inputs: [storeId(source.name)],
      lookups: prepared instanceof Error ? [] : storesAmong(prepared.session.names, database, source.name),
      passed: counts('rows', 'table', source.name),
      errors: counts('policy_failures', 'table', target.name),
      lastError: failure && { reason: failure.details, time: formatIsoDatetime(failure.failedOn) },
      problem: prepared instanceof Error ? prepared.message : problems.get(`policy ${target.name}`),
    };
  });
}

function viewNodes(problems: Problems, database: Database, counts: Counts): PipelineNode[] {
  return Array.from(database.views.values(), (view) => ({
    id: storeId(view.name),
    kind: 'view',
    name: view.name,
    detail: view.settings.folder,
    inputs: [storeId(view.sourceName)],
    lookups: storesAmong(view.names, database, view.sourceName),
    passed: database.tables.has(view.sourceName) ? counts('rows', 'table', view.sourceName) : undefined,
    total: view.length,
    problem: view.fault ?? problems.get(`view ${view.name}`),
    isStopped: !view.definition.isEnabled,
  }));
}

/** Binding a rule's query for every request would cost far more than all the counting. */
const ruleInputs = new WeakMap<RuleDefinition, string[]>();

function inputsOf(definition: RuleDefinition, database: Database): string[] {
  const { table, query = '' } = definition;
  if (table !== undefined) return [storeId(table)];
  const known = ruleInputs.get(definition);
  if (known) return known;
  const prepared = attempt(() => prepareQuery({ text: query }, { catalog: database }));
  const inputs = prepared instanceof Error ? [] : storesAmong(prepared.session.names, database);
  ruleInputs.set(definition, inputs);
  return inputs;
}

function ruleNodes(problems: Problems, { rules, database }: Engine, project: Project, counts: Counts): PipelineNode[] {
  return rules.list().map((rule) => {
    const { name, definition, status, problem, rows, alerts } = shownRule(project, rule);
    return {
      id: `rule:${name}`,
      kind: 'rule',
      name,
      detail: definition.property ?? (definition.query === undefined ? '' : `every ${definition.every ?? '5m'}`),
      inputs: inputsOf(rule.definition, database),
      passed: rows,
      total: alerts,
      errors: counts('rule_failures', 'rule', name),
      problem: problem ?? problems.get(`rule ${name}`),
      isStopped: status === 'stopped',
    };
  });
}

function actionNodes(engine: Engine, outbox: Outbox, counts: Counts): PipelineNode[] {
  const rules = engine.rules.list();
  return outbox.actions().map(({ name, kind = 'removed', delivered, problem, lastError }) => ({
    id: `action:${name}`,
    kind: 'action',
    name,
    detail: kind,
    inputs: rules.filter(({ definition }) => definition.actions?.includes(name)).map((rule) => `rule:${rule.name}`),
    passed: delivered,
    total: delivered,
    errors: counts('delivery_errors', 'action', name),
    lastError: lastError === undefined ? undefined : { reason: withoutUrls(lastError) },
    problem: problem && withoutUrls(problem),
  }));
}

function forwardNodes(problems: Problems, project: Project, counts: Counts): PipelineNode[] {
  return (project.config.forward ?? []).map((config, index) => {
    const name = forwardNameOf(config);
    const sent = counts('forward_rows', 'forward', name);
    return {
      id: `forward:${name}`,
      kind: 'forward',
      name,
      detail: described(project, project.connectors.targets, ['forward', index]),
      inputs: [storeId(config.table)],
      passed: sent,
      total: sent,
      errors: counts('forward_failures', 'forward', name),
      problem: problems.get(`forward ${name}`),
    };
  });
}
