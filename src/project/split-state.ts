import { orElse } from '../core/errors.js';
import type { Database } from '../engine/database/database.js';
import type { Source } from '../engine/plan/source.js';
import { prepareQuery } from '../engine/query.js';
import { isShared } from '../net/mqtt/topics.js';
import type { RuleDefinition } from '../rules/definition.js';
import type { Trial } from './trial.js';

/** The conditions that judge each row by itself. */
const ROWWISE_CONDITION = /^(?:is[A-Z]|everyEvent$)/;
const KEYS_WITH_MEMORY = [
  'summarize',
  'recoversAt',
  'andStays',
  'everyNthTime',
  'suppressFor',
  'repeatEvery',
  'notifyResolved',
] as const;

/** A broker deals a shared subscription's messages out one by one, so no instance sees all of an object's rows. */
export function warnOfSplitState({ project, database, warnings }: Trial): void {
  for (const { name, mqtt, table } of project.config.sources ?? []) {
    if (!database.tables.has(table) || !mqtt || !isShared(mqtt.topic)) continue;
    const rules = project.rules.map(({ definition }) => definition);
    const split = stateFedBy(table, database, rules);
    if (split.length === 0) continue;
    warnings.push(
      `The source '${name}' has a shared subscription, so each instance sees only some of an object's messages. ` +
        `That splits the state of ${split.join(', ')}. Give each instance its own topics instead.`,
    );
  }
}

function stateFedBy(first: string, database: Database, rules: readonly RuleDefinition[]): string[] {
  const names = database.downstreamOf(first);
  const views = [...names].flatMap((name) => database.views.get(name) ?? []);
  const fed = new Set<Source>([...views, ...[...names].flatMap((name) => database.tables.get(name) ?? [])]);
  // Another check reports a query that does not bind.
  const readsFed = (sources: () => Iterable<Source>): boolean =>
    orElse(() => [...sources()].some((source) => fed.has(source)), false);
  const isSplit = ({ query, table = '', ...rule }: RuleDefinition): boolean =>
    query === undefined
      ? names.has(table) && remembers(rule)
      : readsFed(() => prepareQuery({ text: query }, { catalog: database }).session.sources);
  const policies = database.updatePolicies().filter((policy) => readsFed(() => policy.prepared().session.sources));
  return [
    ...rules.filter(isSplit).map(({ name }) => `the rule '${name}'`),
    ...views.map(({ name }) => `the view '${name}'`),
    ...policies.map(({ target }) => `the update policy of '${target.name}'`),
  ];
}

function remembers(rule: RuleDefinition): boolean {
  const isRowwise = Object.keys(rule.when ?? {}).every((condition) => ROWWISE_CONDITION.test(condition));
  return !isRowwise || KEYS_WITH_MEMORY.some((key) => rule[key] !== undefined && rule[key] !== false);
}
