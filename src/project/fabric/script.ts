import { EdgehouseError } from '../../core/errors.js';
import { executeCommand } from '../../engine/commands/execute.js';
import type { Database } from '../../engine/database/database.js';
import { prepareQuery } from '../../engine/query.js';
import { parseScriptFile } from '../../parser/parse.js';
import { quoteName } from '../../parser/quote.js';
import { withoutSecrets } from '../../parser/secrets.js';
import { commandNames } from '../../parser/vocabulary.js';
import { flattened } from '../script.js';
import type { Context } from './context.js';

const FENCED = '```[^]*?```';
const COMMAND_START = new RegExp(`${FENCED}|^[ \\t]*\\.(?:${commandNames.join('|')}|add)\\b`, 'gm');
const MAX_ROUNDS = 10;

export async function runScript(database: Database, text: string, name?: string): Promise<void> {
  for (const { command } of flattened(parseScriptFile({ text, name }).commands))
    await executeCommand(database, command);
}

/** By lines, and not by the parser, so that a command that does not parse costs no other. */
function commandsIn(script: string): string[] {
  const starts = [...script.matchAll(COMMAND_START)].flatMap((match) => (match[0].startsWith('`') ? [] : match.index));
  return [0, ...starts].map((start, index) => script.slice(start, starts[index]).trim()).filter(Boolean);
}

function asComment(text: string): string {
  return text
    .split(/[\n\r\u2028\u2029]/)
    .map((line) => `// ${line}`.trimEnd())
    .join('\n');
}

/** The script with its commands in an order that loads, and then, as comments, those that are refused. */
export async function importScript(script: string, { database, report }: Context): Promise<string> {
  if (!/^[ \t]*\./m.test(script)) report.add('To do', 'the script', 'It has no commands.');
  const kept: string[] = [];
  let waiting = commandsIn(script.replaceAll('\r\n', '\n')).map((text) => ({ text, reason: '' }));
  for (let round = 0, before = Infinity; round < MAX_ROUNDS && waiting.length < before; round++) {
    const due = waiting;
    [before, waiting] = [due.length, []];
    for (const { text, reason } of due) {
      try {
        await runScript(database, text);
        kept.push(text);
        if (round > 0) report.add('Changed', titleOf(text), `It is moved down, after what it needs. ${reason}`);
      } catch (error) {
        if (!(error instanceof EdgehouseError)) throw error;
        waiting.push({ text, reason: error.reason });
      }
    }
  }
  for (const { text, reason } of waiting)
    report.add('Left out', titleOf(text), `${reason} It stays in the script as a comment.`);
  for (const [name, { lambda }] of database.functions) {
    if (lambda.parameters.length === 0)
      report.checkRuns(`the function '${name}'`, () =>
        prepareQuery({ text: `${quoteName(name)}()` }, { catalog: database }),
      );
  }
  const refused = waiting.map(({ text, reason }) => asComment(`Left out: ${reason}\n${withoutSecrets(text)}`));
  return `${[...kept, ...refused].join('\n\n')}\n`;
}

function titleOf(command: string): string {
  const [start] = command.replace(/\s+with\s*\([^)]*\)/, '').split(/[\n({"@`]/);
  return `the command ${start.trim().slice(0, 100)}`;
}
