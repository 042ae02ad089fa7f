import type { Database } from '../engine/database/database.js';
import type { EntitySettings } from '../engine/database/table.js';
import { quoteName } from '../parser/quote.js';
import type { Step } from './script.js';

/**
 * Warnings for what goes on working in a database, though a project's scripts do not define it: update policies, views
 * and retention. Tables, functions and mappings do nothing by themselves.
 */
export function leftoversOf(steps: readonly Step[], database: Database): string[] {
  // A database that is managed by hand has no scripts to differ from.
  if (steps.length === 0) return [];
  const commands = steps.map(({ command }) => command);
  // What was defined under an earlier name has moved along.
  const renamed = commands.flatMap((each) => (each.kind === 'rename' ? each.renamings.map(({ to }) => to.text) : []));
  const defines = (what: string, name?: string): boolean =>
    renamed.includes(name ?? '') ||
    steps.some(
      ({ command, names }) =>
        (command.kind === 'policy' ? command.policy.text : command.kind) === what &&
        (name === undefined ? names.length === 0 : names.includes(name)),
    );

  const warnings: string[] = [];
  const warn = (subject: string, effect: string, remedy: string): void =>
    void warnings.push(`${subject} is not in the project, and still ${effect}. To remove it, write: ${remedy}`);
  const checkRetention = ({ softDeletePeriod }: EntitySettings, type: string, name?: string): void => {
    if (softDeletePeriod === undefined || defines('retention', name)) return;
    const subject = `The retention policy of ${name === undefined ? 'the database' : `'${name}'`}`;
    warn(subject, 'applies', `.delete ${type} ${quoteName(name ?? 'db')} policy retention`);
  };
  for (const { name, settings, capacity } of database.tables.values()) {
    if (capacity) continue;
    if (settings.updatePolicy.some(({ IsEnabled }) => IsEnabled) && !defines('update', name))
      warn(`The update policy of '${name}'`, 'runs', `.delete table ${quoteName(name)} policy update`);
    checkRetention(settings, 'table', name);
  }
  for (const { name, settings } of database.views.values()) {
    if (defines('define-view', name)) checkRetention(settings, 'materialized-view', name);
    else warn(`The materialized view '${name}'`, 'runs', `.drop materialized-view ${quoteName(name)}`);
  }
  checkRetention(database.settings, 'database');
  return warnings;
}
