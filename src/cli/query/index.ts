import { text as readAll } from 'node:stream/consumers';
import { invalid } from '../../core/errors.js';
import { isCommand } from '../../parser/is-command.js';
import { Client, type ServerOptions } from '../client.js';
import type { FileOptions } from '../file-options.js';
import { plainLog } from '../terminal.js';
import { type OutputFormat, printResults } from './output.js';
import { serverTarget, type Target } from './target.js';

export interface QueryFlags extends ServerOptions, FileOptions {
  readonly table?: readonly string[];
  readonly format: OutputFormat;
}

const NO_SERVER = "Start one with 'edgehouse serve', name one with --url, or query files with --table NAME=FILE.";

export async function queryCommand(argument: string | undefined, flags: QueryFlags): Promise<void> {
  // A list of files takes every word after it, and so a query that comes last.
  const { table: words = [] } = flags;
  const isLast = argument === undefined && words.length > 1 && !/^[\w. -]+=[^=|]*\.\w+$/.test(words[words.length - 1]);
  const given = isLast ? words.at(-1) : argument;
  const files = isLast ? words.slice(0, -1) : words;
  const open = (): Promise<Target> | Target =>
    files.length > 0 ? filesTarget(files, flags) : serverTarget(new Client(flags, NO_SERVER));
  if (given === undefined && process.stdin.isTTY)
    return (await import('./prompt.js')).runPrompt(await open(), flags.format);

  const text = given === undefined || given === '-' ? await readAll(process.stdin) : given;
  if (text.trim() === '') throw invalid("Give a query, as in: edgehouse query 'Readings | take 10'");
  const mayStandAlone = flags.url === undefined && files.length === 0;
  const results = mayStandAlone ? (await import('./standalone.js')).standaloneResults(text) : undefined;
  await printResults(results ?? (await (await open())(text)), flags.format);
}

async function filesTarget(files: readonly string[], options: FileOptions): Promise<Target> {
  const { Engine } = await import('../../runtime/engine.js');
  const { loadFileTables } = await import('../file-tables.js');
  const engine = new Engine({ log: plainLog }).start();
  await loadFileTables(engine, files, options);
  return (text, signal) =>
    isCommand(text)
      ? engine.execute({ text }, { signal })
      : engine.query({ text }, { signal, maxRows: Number.POSITIVE_INFINITY });
}
