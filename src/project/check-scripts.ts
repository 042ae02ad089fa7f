import { attempt, EdgehouseError, invalid, positionOf, type Span } from '../core/errors.js';
import { executeCommand } from '../engine/commands/execute.js';
import type { Database } from '../engine/database/database.js';
import type { EntitySettings } from '../engine/database/table.js';
import type { Command } from '../parser/ast.js';
import { quoteName } from '../parser/quote.js';
import type { Engine } from '../runtime/engine.js';
import { commandLedger } from './apply.js';
import { pendingSteps } from './pending.js';
import { type Step, stepsOf } from './script.js';
import type { Trial } from './trial.js';

/** Runs what is new in the scripts on the trial's database. */
export async function checkScripts(engine: Engine, { project, database, errors, warnings }: Trial): Promise<void> {
  const steps = stepsOf(project.commands);
  warnings.push(...project.passedOver.map(passedOverNote));
  const history = commandLedger(engine).entries;
  const knownFaults = new Set(faultsOf(database).map(({ name }) => name));
  for (const { command, mayFail } of pendingSteps(steps, history, database)) {
    try {
      await executeCommand(database, command);
      warnings.push(...surprisesOf(command, engine.database));
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      if (mayFail) warnings.push(error.at(command.span).message);
      else errors.push(error.at(command.span));
    }
  }
  if (errors.length > 0) return;
  warnings.push(...leftoversOf(steps, database));
  for (const { name, kind, reason } of faultsOf(database)) {
    const step = steps.findLast(({ command, names }) => kindOf(command) === kind && names.includes(name));
    if (!knownFaults.has(name)) errors.push(invalid(reason, step?.command.span));
  }
}

function passedOverNote(queries: readonly Span[]): string {
  const lines = queries.map((span) => {
    const [first, last] = [span.start, span.end - 1].map((start) => positionOf({ ...span, start }).line);
    return first === last ? first : `${first}-${last}`;
  });
  const where = `${lines.length > 1 || typeof lines[0] === 'string' ? 'lines' : 'line'} ${lines.join(', ')}`;
  return `${queries[0].source.name}: Passed over the queries on ${where}. Only the commands of a script run.`;
}

function kindOf(command: Command): string {
  return command.kind === 'policy' ? command.policy.text : command.kind;
}

/** Each command is checked as it runs, but a later one can break what an earlier one made. */
function faultsOf(database: Database): { name: string; kind: string; reason: string }[] {
  const policies = database.updatePolicies().flatMap((policy) => {
    const { name } = policy.target;
    const error = attempt(() => policy.prepared());
    if (!(error instanceof EdgehouseError)) return [];
    return { name, kind: 'update', reason: `The update policy of '${name}' would no longer run. ${error.reason}` };
  });
  const views = [...database.views.values()].flatMap(({ name, stall }) =>
    stall === undefined
      ? []
      : { name, kind: 'define-view', reason: `The view '${name}' would no longer run. ${stall}` },
  );
  return [...policies, ...views];
}

/** Where a command does something else to stored data than it would in a fresh load. */
function surprisesOf(command: Command, stored: Database): string[] {
  const { name = '' } = command.span.source;
  const at = (message: string): string => `${name}:${positionOf(command.span).line}: ${message}`;
  if (command.kind === 'ingest-inline' && stored.tables.get(command.table.text)?.rows.length) {
    return [at(`This command is new or edited, so all its rows are added to those that '${command.table.text}' has.`)];
  }
  if (command.kind !== 'define-tables' || command.action !== 'create-merge') return [];
  return command.tables.flatMap(({ name: { text: table }, columns }) => {
    const listed = new Set(columns.map((column) => column.name.text));
    const kept = (stored.tables.get(table)?.schema ?? []).filter((field) => !listed.has(field.name));
    return kept.map((field) => at(`'${table}' keeps its column '${field.name}'. Only .drop column removes one.`));
  });
}

/**
 * Warnings for what goes on working in a database, though a project's scripts do not define it: update policies, views
 * and retention. Tables, functions and mappings do nothing by themselves.
 */
function leftoversOf(steps: readonly Step[], database: Database): string[] {
  // A database that is managed by hand has no scripts to differ from.
  if (steps.length === 0) return [];
  const commands = steps.map(({ command }) => command);
  // What was defined under an earlier name has moved along.
  const renamed = commands.flatMap((each) => (each.kind === 'rename' ? each.renamings.map(({ to }) => to.text) : []));
  const defines = (what: string, name?: string): boolean =>
    renamed.includes(name ?? '') ||
    steps.some(
      ({ command, names }) =>
        kindOf(command) === what && (name === undefined ? names.length === 0 : names.includes(name)),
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
