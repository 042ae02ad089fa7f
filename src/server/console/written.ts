// What `${NAME}` reads may be a secret, so replies give such settings as they were written.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { WITHHELD_REASON } from '../../health/rule-checkup.js';
import type { Project } from '../../project/load.js';
import type { RuleDefinition } from '../../rules/definition.js';
import { spelledOut } from '../../rules/shorthand.js';
import type { RuleStatus } from '../../rules/status.js';

type Keys = Readonly<Record<string, unknown>>;

/** These name things that every reader sees anyway, and the console needs them. */
const NAMING_KEYS = ['name', 'table', 'splitColumn', 'timeColumn', 'context', 'actions'];

/** What to show in place of those of a rule's keys that may hold a secret. */
function standIns({ rules }: Project, running: RuleDefinition): [key: string, shown: unknown][] {
  const keys = Object.keys(running).filter((key) => !NAMING_KEYS.includes(key));
  const origin = rules.find(({ definition }) => definition.name === running.name);
  // A reload is under way, or has failed, so how this rule was written is not known.
  if (!origin || !isDeepStrictEqual(origin.definition, running)) return keys.map((key) => [key, undefined]);
  const setting = origin.file.settingAt(origin.path);
  const [written, used] = [setting.written, setting.used].map(spelledOut) as Keys[];
  return keys.filter((key) => !isDeepStrictEqual(written[key], used[key])).map((key) => [key, written[key]]);
}

interface ShownRule extends RuleStatus {
  /** The keys that are not as the rule runs them. */
  readonly withheld: readonly string[];
  /** It changes with the definition. */
  readonly version: string;
}

/** A rule with nothing from the environment in it. */
export function shownRule(project: Project, rule: RuleStatus): ShownRule {
  const replaced = standIns(project, rule.definition);
  const mayQuoteSecret = rule.problem !== undefined && replaced.length > 0;
  const definition = { ...rule.definition, ...Object.fromEntries(replaced) };
  return {
    ...rule,
    definition,
    version: createHash('sha256').update(JSON.stringify(definition)).digest('hex').slice(0, 16),
    problem: mayQuoteSecret ? WITHHELD_REASON : rule.problem,
    withheld: replaced.map(([key]) => key),
  };
}
