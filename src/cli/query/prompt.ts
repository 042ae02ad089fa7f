import { once } from 'node:events';
import { createInterface, type Interface } from 'node:readline';
import { EdgehouseError, messageOf } from '../../core/errors.js';
import { isCommand } from '../../parser/is-command.js';
import { tokenize } from '../../parser/lexer.js';
import { parseQuery, parseScript } from '../../parser/parse.js';
import { counted } from '../grid.js';
import { plainLog } from '../terminal.js';
import { complete, type Names, namesIn } from './completion.js';
import { HISTORY_LINES, readHistory, saveHistory } from './history.js';
import { type OutputFormat, printResults } from './output.js';
import type { Target } from './target.js';

/** Lines that come this close together were pasted, and are one query. */
const PASTE_MILLISECONDS = 20;

function hasOpenBracket(text: string): boolean {
  const tokens = tokenize({ text });
  const count = (bracket: RegExp): number => tokens.filter(({ image }) => bracket.test(image)).length;
  return count(/^[([{]$/) > count(/^[)\]}]$/);
}

/** Whether more text could make it whole. */
export function isUnfinished(text: string): boolean {
  try {
    if (hasOpenBracket(text)) return true;
    if (!isCommand(text)) return !parseQuery({ text }).some(({ kind }) => kind === 'expression');
    parseScript({ text });
    return false;
  } catch (error) {
    return error instanceof EdgehouseError && (error.span?.start ?? 0) >= text.trimEnd().length;
  }
}

class Prompt {
  readonly terminal: Interface;
  private lines: string[] = [];
  /** The last query that worked. A text that starts with a pipe goes on from it. */
  private previous = '';
  private running: AbortController | undefined;
  private pause: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly target: Target,
    private readonly format: OutputFormat,
    private names: Names,
  ) {
    this.terminal = createInterface({
      input: process.stdin,
      output: process.stderr,
      history: readHistory(),
      historySize: HISTORY_LINES,
      removeHistoryDuplicates: true,
      completer: (line: string) => complete(this.wholeText([...this.lines, line]), this.names),
    });
    this.terminal.on('history', saveHistory);
    this.terminal.on('line', (line) => {
      this.lines.push(line);
      clearTimeout(this.pause);
      this.pause = setTimeout(() => void this.proceed(), PASTE_MILLISECONDS);
    });
    this.terminal.on('SIGINT', () => this.interrupt());
    this.terminal.on('close', () => {
      this.isClosed = true;
      this.running?.abort();
    });
    this.ask();
  }

  private wholeText(lines: readonly string[]): string {
    const text = lines.join('\n');
    return /^\s*\|/.test(text) ? `${this.previous}\n${text}` : text;
  }

  private ask(): void {
    if (this.isClosed) return;
    this.terminal.setPrompt(this.lines.length > 0 ? '...> ' : 'kql> ');
    this.terminal.prompt(true);
  }

  private interrupt(): void {
    this.lines = [];
    if (this.running) {
      this.running.abort(new EdgehouseError('failed', 'The query was cancelled.'));
      return;
    }
    this.terminal.write(null, { ctrl: true, name: 'e' });
    this.terminal.write(null, { ctrl: true, name: 'u' });
    this.ask();
  }

  /** An empty line sends even an unfinished text, which shows what is wrong with it. */
  private async proceed(): Promise<void> {
    if (this.running) return;
    const text = this.wholeText(this.lines);
    if (['exit', 'quit'].includes(text.trim())) return this.terminal.close();
    // The rest of a paste, with no line break after it, is still being edited.
    const waits = this.terminal.line !== '' || (this.lines.at(-1)?.trim() !== '' && isUnfinished(text));
    if (text.trim() !== '' && waits) return this.ask();
    this.lines = [];
    if (text.trim() !== '') await this.run(text);
    if (this.lines.length > 0) await this.proceed();
    else this.ask();
  }

  private async run(text: string): Promise<void> {
    this.running = new AbortController();
    const started = performance.now();
    try {
      const results = await this.target(text, this.running.signal);
      const milliseconds = Math.round(performance.now() - started);
      await printResults(results, this.format);
      plainLog('info', `${counted(results.at(-1)?.rows.length ?? 0, 'row')} in ${milliseconds} ms\n`);
      if (isCommand(text)) this.names = await namesIn(this.target);
      else this.previous = text;
    } catch (error) {
      if (!this.isClosed) plainLog('error', messageOf(error));
    } finally {
      this.running = undefined;
    }
  }
}

export async function runPrompt(target: Target, format: OutputFormat): Promise<void> {
  const names = await namesIn(target);
  plainLog('info', `Tables: ${[...names.tables.keys()].join(', ')}`);
  plainLog('info', 'Tab completes, a line that starts with | goes on from the last query, and Ctrl-D leaves.');
  await once(new Prompt(target, format, names).terminal, 'close');
  process.stderr.write('\n');
}
