import { isDeepStrictEqual } from 'node:util';
import { invalid } from '../../core/errors.js';
import { type RuleDefinition, ruleSchema } from '../../rules/definition.js';
import { spelledOut } from '../../rules/shorthand.js';
import type { RuleStatus } from '../../rules/status.js';
import { dataIn, listIn, literally, withSetting } from '../../settings/edit.js';
import { checked } from '../../settings/json.js';
import type { KeyPath } from '../../settings/mistakes.js';
import { HttpError } from '../http/errors.js';
import type { ConsoleHost } from './host.js';
import { replaceFile, requireUnchanged, settingsText } from './project-edits.js';
import { shownRule } from './written.js';

type Keys = Record<string, unknown>;

/** Adds a rule to the project's file and starts it. Like the others here, it gives the file's name. */
export async function addRule(host: ConsoleHost, rule: RuleDefinition): Promise<string> {
  const { files, configFile } = host.project;
  const { name } = configFile;
  checkRule(host, rule);
  const original = settingsText(files, name);
  const path = ['rules', listIn(name, original, ['rules']).length];
  await replaceFile(host, name, original, withSetting(name, original, path, literally(rule)));
  return name;
}

/** Writes only the keys that differ. */
export async function changeRule(host: ConsoleHost, running: RuleStatus, rule: RuleDefinition): Promise<string> {
  checkRule(host, rule, running.name);
  const { name, original, path, written } = locate(host, running);
  const [before, after]: Keys[] = [running.definition, rule];
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const changes = Object.fromEntries(
    changed.map((key) => [key, after[key] === undefined ? undefined : literally(after[key])]),
  );
  const changedIn = (keys: unknown): Keys =>
    Object.fromEntries(Object.entries({ ...(keys as Keys), ...changes }).filter(([, value]) => value !== undefined));
  // Shorthand stays, unless a key that has changed is written inside another.
  const [short, long] = [changedIn(written), changedIn(spelledOut(written))];
  const entry = isDeepStrictEqual(spelledOut(short), long) ? short : long;
  await replaceFile(host, name, original, withSetting(name, original, path, entry));
  return name;
}

export async function removeRule(host: ConsoleHost, running: RuleStatus): Promise<string> {
  const { name, original, path } = locate(host, running);
  await replaceFile(host, name, original, withSetting(name, original, path, undefined));
  return name;
}

/** What a client means by a rule that it was shown and has edited. A withheld key that it left alone keeps its value. */
export function editedRule({ project }: ConsoleHost, running: RuleStatus, sent: Keys): RuleDefinition {
  const { definition, withheld } = shownRule(project, running);
  const [shown, used]: Keys[] = [definition, running.definition];
  const rule = spelledOut({ name: running.name, ...sent }) as Keys;
  for (const key of withheld) {
    if (isDeepStrictEqual(rule[key], shown[key])) rule[key] = used[key];
    else if (JSON.stringify(rule[key] ?? '').includes('${'))
      throw invalid(`'${key}' reads the environment. Change it in the project's file, or give it a plain value.`);
  }
  return checked(rule, ruleSchema, 'The request');
}

function checkRule({ engine }: ConsoleHost, rule: RuleDefinition, ownName?: string): void {
  if (rule.name !== ownName && engine.rules.list().some(({ name }) => name === rule.name))
    throw invalid(`Another rule is named '${rule.name}'.`);
  engine.rules.check(rule);
}

/** Where a rule is in its file now. Others may have come or gone around it. */
function locate(
  { project }: ConsoleHost,
  running: RuleStatus,
): { name: string; original: string; path: KeyPath; written: unknown } {
  const origin = project.rules.find(({ definition }) => definition.name === running.name);
  if (!origin) throw new HttpError(409, 'The last reload stopped half way. Reload the project first.');
  const { file } = origin;
  const loaded = dataIn(file.name, file.text, origin.path) as Keys;
  const original = settingsText(project.files, file.name);
  const listPath = origin.path.slice(0, -1);
  const list = listIn(file.name, original, listPath);
  const place = list.findIndex((entry) => entry?.name === loaded.name);
  requireUnchanged(`The rule '${running.name}'`, file, loaded, list[place]);
  return { name: file.name, original, path: [...listPath, place], written: loaded };
}
