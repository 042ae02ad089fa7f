import { hash } from 'node:crypto';
import { changesData } from '../engine/commands/changes-data.js';
import type { Command } from '../parser/ast.js';
import { tokenize } from '../parser/lexer.js';

/** A command of a project's scripts. */
export interface ScriptCommand {
  readonly command: Command;
  /** It stands in a script with `ContinueOnErrors`. */
  readonly mayFail: boolean;
}

/** A command, and how to know it again at the next start. */
export interface Step extends ScriptCommand {
  /** The tables, views or functions that it defines. */
  readonly names: readonly string[];
  /** What it sets, such as one policy of one table. A command that changes data is a part of its own. */
  readonly part: string;
  /** Those of every step of the part, in order. Later ones build on earlier. */
  readonly digests: readonly string[];
  /** Its place among them. */
  readonly place: number;
}

/** A project is a script already, so the commands inside `.execute database script` count one by one. */
export function flattened(commands: readonly Command[], mayFail = false): ScriptCommand[] {
  return commands.flatMap((command) => {
    if (command.kind !== 'execute-script') return [{ command, mayFail }];
    const goesOn = command.properties.some(
      ({ name, value }) => /^ContinueOnErrors$/i.test(name.text) && /^true$/i.test(String(value.value)),
    );
    return flattened(command.commands, mayFail || goesOn);
  });
}

/** A command that changes data and stands twice runs twice. */
export function stepsOf(commands: readonly ScriptCommand[]): Step[] {
  const occurrences = new Map<string, number>();
  const parts = new Map<string, string[]>();
  return commands.map(({ command, mayFail }) => {
    const digest = hash('sha256', fingerprintOf(command), 'base64url');
    occurrences.set(digest, (occurrences.get(digest) ?? 0) + 1);
    const { names, aspect } = subjectOf(command);
    const part = aspect === undefined ? `${digest}:${occurrences.get(digest)}` : partOf(names, aspect);
    const digests = parts.get(part) ?? [];
    parts.set(part, digests);
    return { command, mayFail, names, part, digests, place: digests.push(digest) - 1 };
  });
}

/** Layout and comments do not count, except in a function or a view, which keeps its text. */
function fingerprintOf(command: Command): string {
  if (command.kind === 'ingest-inline') {
    const records = command.data.split(/[ \t]*\r?\n/).filter((line) => line.trim() !== '');
    return JSON.stringify([command.table.text, ...records.map((line) => line.trim())]);
  }
  const { source, start, end } = command.span;
  const text = source.text.slice(start, end).replaceAll('\r\n', '\n');
  if (command.kind === 'define-function' || command.kind === 'define-view') return text;
  return JSON.stringify(tokenize({ text }).map(({ image }) => image));
}

function partOf(names: readonly string[], aspect: string): string {
  return JSON.stringify([names, aspect]);
}

type MappingCommand = Command & { kind: 'define-mapping' | 'drop-mapping' };

function mappingOf({ owner, name }: MappingCommand): { names: string[]; aspect: string } {
  return { names: owner.type === 'table' ? [owner.name.text] : [], aspect: `mapping ${name.text}` };
}

function subjectOf(command: Command): { names: string[]; aspect?: string } {
  if (changesData(command)) return { names: [] };
  switch (command.kind) {
    case 'define-tables':
      return { names: command.tables.map(({ name }) => name.text) };
    case 'define-function':
    case 'define-view':
      return { names: [command.name.text], aspect: 'definition' };
    case 'define-mapping':
      return mappingOf(command);
    case 'policy': {
      const isEntity = command.entity.type !== 'database' && command.entity.type !== 'cluster';
      const names = isEntity ? command.entity.names.map(({ text }) => text) : [];
      return { names, aspect: `policy ${command.policy.text}` };
    }
    case 'describe':
    case 'column-docstrings':
    case 'enable-view':
    case 'alter-view-setting':
      return { names: [command.name.text], aspect: command.kind };
    default:
      return { names: [] };
  }
}

/** The names and parts that a command does away with. */
export function removedBy(command: Command): string[] {
  if (command.kind === 'drop') return command.names.map(({ text }) => text);
  if (command.kind === 'rename') return command.renamings.map(({ from }) => from.text);
  if (command.kind !== 'drop-mapping') return [];
  const { names, aspect } = mappingOf(command);
  return [partOf(names, aspect)];
}
