import { pieces } from '../columns/batch.js';
import { invalid } from '../core/errors.js';
import type { FileOptions } from '../formats/files/options.js';
import { jsonLines } from '../formats/text-encoders.js';
import { loadProject } from '../project/load.js';
import { Replay } from '../project/replay/replay.js';
import { checkReferences } from '../references/check.js';
import { alertJson } from '../rules/alert.js';
import { namedFiles } from './file-tables.js';
import { Progress } from './progress.js';
import { projectFolder } from './project-folder.js';
import { printableLines } from './terminal.js';

export interface ReplayFlags extends FileOptions {
  readonly time?: string;
  readonly query?: string;
}

export async function replayCommand(directory: string, inputs: readonly string[], flags: ReplayFlags): Promise<void> {
  const progress = new Progress();
  const output = new Output(progress);
  const tell = (message: string): void => {
    progress.clear();
    process.stderr.write(`${printableLines(message)}\n`);
  };
  const project = loadProject(projectFolder(directory), { isOffline: true });
  const replay = await Replay.open(project, await namedFiles(inputs, progress), {
    ...flags,
    checks: [checkReferences],
    log: (level, message) => level !== 'info' && tell(message),
  });
  const { engine } = replay;
  try {
    if (flags.query === undefined) {
      engine.events.on('alerts', (alerts) => output.add(alerts.map((alert) => `${alertJson(alert)}\n`).join('')));
    }
    for await (const _ of replay.steps()) if (!(await output.drained())) return;
    for (const { schema, rows } of await replay.results()) {
      for (const batch of pieces(rows)) if (!(await output.add(jsonLines(schema, batch)).drained())) return;
    }
  } finally {
    await output.drained();
    progress.clear();
    for (const line of replay.summary()) tell(line);
    await engine.close();
  }
}

/** Standard output, written no faster than its reader takes it. */
class Output {
  private waiting: string[] = [];
  private isOpen = true;

  constructor(private readonly progress: Progress) {}

  add(text: string): this {
    this.waiting.push(text);
    return this;
  }

  /** False once the reader has gone, as `head` does when it has enough. */
  async drained(): Promise<boolean> {
    const text = this.waiting.join('');
    this.waiting = [];
    if (text === '' || !this.isOpen) return this.isOpen;
    if (process.stdout.isTTY) this.progress.clear();
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      process.stdout.write(text, resolve),
    );
    this.isOpen = !error;
    if (error && error.code !== 'EPIPE') throw invalid(`Cannot write the output: ${error.message}.`);
    return this.isOpen;
  }
}
