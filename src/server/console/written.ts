// What `${NAME}` reads may be a secret, so replies give such settings as they were written.
import { isDeepStrictEqual } from 'node:util';
import { visit } from 'yaml';
import { WITHHELD_REASON } from '../../health/rule-checkup.js';
import type { Project } from '../../project/load.js';
import type { RuleDefinition } from '../../rules/definition.js';
import { spelledOut } from '../../rules/shorthand.js';
import type { RuleStatus } from '../../rules/status.js';
import type { KeyPath } from '../../settings/mistakes.js';
import type { SettingsFile } from '../../settings/settings-file.js';

type Keys = Readonly<Record<string, unknown>>;

/** These name things that every reader sees anyway, and the console needs them. */
const NAMING_KEYS = ['name', 'table', 'splitColumn', 'timeColumn', 'context', 'actions'];
const READS_ENVIRONMENT = /(?<!\$)\$\{[A-Za-z_]\w*\}/;

const contents = new WeakMap<SettingsFile, { written: unknown; used: unknown }>();

function unsubstituted({ document }: SettingsFile): unknown {
  const copy = document.clone();
  visit(copy, {
    Scalar(_, node) {
      if (READS_ENVIRONMENT.test(node.source ?? '')) node.value = node.source;
    },
  });
  return copy.toJS();
}

/** A setting before and after the environment was put into it. */
export function settingAt(file: SettingsFile, path: KeyPath): { written: unknown; used: unknown } {
  const whole = contents.get(file) ?? { written: unsubstituted(file), used: file.document.toJS() };
  contents.set(file, whole);
  const part = (data: unknown): unknown =>
    path.reduce((outer, key) => (outer as Keys | undefined)?.[String(key)], data);
  return { written: part(whole.written), used: part(whole.used) };
}

/** What to show in place of those of a rule's keys that may hold a secret. */
function standIns({ rules }: Project, running: RuleDefinition): [key: string, shown: unknown][] {
  const keys = Object.keys(running).filter((key) => !NAMING_KEYS.includes(key));
  const origin = rules.find(({ definition }) => definition.name === running.name);
  // A reload is under way, or has failed, so how this rule was written is not known.
  if (!origin || !isDeepStrictEqual(origin.definition, running)) return keys.map((key) => [key, undefined]);
  const setting = settingAt(origin.file, origin.path);
  const [written, used] = [setting.written, setting.used].map(spelledOut) as Keys[];
  return keys.filter((key) => !isDeepStrictEqual(written[key], used[key])).map((key) => [key, written[key]]);
}

/** A rule with nothing from the environment in it. `withheld` has the keys that are not as the rule runs them. */
export function shownRule(project: Project, rule: RuleStatus): RuleStatus & { withheld: string[] } {
  const replaced = standIns(project, rule.definition);
  const mayQuoteSecret = rule.problem !== undefined && replaced.length > 0;
  return {
    ...rule,
    definition: { ...rule.definition, ...Object.fromEntries(replaced) },
    problem: mayQuoteSecret ? WITHHELD_REASON : rule.problem,
    withheld: replaced.map(([key]) => key),
  };
}
