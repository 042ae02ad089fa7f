import { changesData } from '../engine/commands/changes-data.js';
import type { Database } from '../engine/database/database.js';
import type { Command, DefineTablesCommand } from '../parser/ast.js';
import { removedBy, type Step } from './script.js';

/** What has run of one part of a project. */
export interface Done {
  readonly digests: readonly string[];
  readonly changesData: boolean;
}

/**
 * The steps that bring a database in line with a project. One that changes data runs once, ever. A definition runs
 * when it or an earlier one of its part has changed, or when what it defines has gone missing.
 * Each step must be run before the next is asked for.
 */
export function* pendingSteps(
  steps: readonly Step[],
  history: ReadonlyMap<string, Done>,
  database: Database,
): Generator<Step> {
  const lastRemoval = new Map(steps.flatMap(({ command }, index) => removedBy(command).map((key) => [key, index])));
  const shapings = shapingCounts(steps);
  /** Names and parts that start afresh in this run. */
  const lost = new Set<string>();
  /** Names and parts that the project has defined so far. A second `.create` of one does what it does in Kusto. */
  const created = new Set<string>();
  for (const [index, step] of steps.entries()) {
    const { command, names, part } = step;
    const keys = [...names, part];
    const isRemovedLater = keys.some((key) => (lastRemoval.get(key) ?? -1) > index);
    for (const name of names) if (!exists(database, name) && !isRemovedLater) lost.add(name);
    const own = ['define-tables', 'define-function', 'define-view'].includes(command.kind) ? names : [part];
    const isFirst = !own.some((key) => created.has(key));
    for (const key of own) created.add(key);
    for (const key of removedBy(command)) created.delete(key);
    if (!keys.some((key) => lost.has(key)) && !hasChanged(step, history.get(part)?.digests ?? [])) continue;
    for (const key of removedBy(command)) lost.add(key);
    const isSole = names.every((name) => shapings.get(name) === 1);
    if (!isFirst) yield step;
    else if (command.kind === 'define-tables') yield { ...step, command: reshaping(command, database, isSole) };
    else yield { ...step, command: asUpdate(command) };
  }
}

export function doneBy({ command, digests, place }: Step): Done {
  return { digests: digests.slice(0, place + 1), changesData: changesData(command) };
}

function exists({ tables, views, functions }: Database, name: string): boolean {
  return tables.has(name) || views.has(name) || functions.has(name);
}

/** How many commands list the columns of each table. */
function shapingCounts(steps: readonly Step[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { command, names } of steps) {
    if (command.kind === 'define-tables') for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return counts;
}

function hasChanged({ command, digests, place }: Step, done: readonly string[]): boolean {
  if (done.every((digest, index) => digest === digests[index])) return place >= done.length;
  // Only the last text of a function or view counts, and a view taken through an older one could lose columns.
  const isWhole = command.kind === 'define-function' || command.kind === 'define-view';
  return !isWhole || place === digests.length - 1;
}

/** Update policies go by position, so a new column must stand where a fresh load would put it. None is dropped. */
function reshaping(command: DefineTablesCommand, database: Database, isSole: boolean): Command {
  if (!command.action.startsWith('create') || command.tables.some(({ basedOn }) => basedOn)) return command;
  const listsAll = command.tables.every(({ name, columns }) => {
    const listed = new Set(columns.map((column) => column.name.text));
    return database.tables.get(name.text)?.schema.every((field) => listed.has(field.name));
  });
  return { ...command, action: isSole && listsAll ? 'alter' : 'create-merge' };
}

/** `.create` in a project means "let it be so", also where an earlier version of the project made it otherwise. */
function asUpdate(command: Command): Command {
  switch (command.kind) {
    case 'define-function':
    case 'define-view':
      return command.action === 'create' ? { ...command, action: 'create-or-alter', ifNotExists: false } : command;
    case 'define-mapping':
      return command.action === 'create' ? { ...command, action: 'create-or-alter' } : command;
    case 'policy': {
      const wouldAppendAgain = command.action === 'alter-merge' && command.policy.text === 'update';
      return wouldAppendAgain ? { ...command, action: 'alter' } : command;
    }
    default:
      return command;
  }
}
