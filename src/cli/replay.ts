import { pieces } from '../columns/batch.js';
import { invalid } from '../core/errors.js';
import type { FileOptions } from '../formats/files/options.js';
import { prepareReadingAhead } from '../formats/files/reader-thread.js';
import { jsonLines } from '../formats/text-encoders.js';
import { loadProject } from '../project/load.js';
import { AlertLines } from '../project/replay/alert-lines.js';
import { Replay } from '../project/replay/replay.js';
import { checkReferences } from '../references/check.js';
import { defaultMemoryBytes } from '../storage/memory.js';
import { namedFiles } from './file-tables.js';
import { paceCollections } from './lean-start.js';
import { Progress } from './progress.js';
import { projectFolder } from './project-folder.js';
import { printableLines } from './terminal.js';

const WRITE_BYTES = 256 * 1024;
const WRITE_MILLISECONDS = 50;

export interface ReplayFlags extends FileOptions {
  readonly time?: string;
  readonly query?: string;
}

export async function replayCommand(directory: string, inputs: readonly string[], flags: ReplayFlags): Promise<void> {
  // Tables grow outside the heap, and V8 would stop to collect it for each few megabytes that they take.
  paceCollections(defaultMemoryBytes());
  const progress = new Progress();
  const output = new Output(progress);
  const tell = (message: string): void => {
    progress.clear();
    process.stderr.write(`${printableLines(message)}\n`);
  };
  const folder = projectFolder(directory);
  const files = await namedFiles(inputs, progress);
  prepareReadingAhead(files.map(({ input }) => input));
  const replay = await Replay.open(loadProject(folder, { isOffline: true }), files, {
    ...flags,
    checks: [checkReferences],
    log: (level, message) => level !== 'info' && tell(message),
  });
  const { engine } = replay;
  const alerts = new AlertLines();
  try {
    if (flags.query === undefined) engine.events.on('alerts', (raised, rows) => alerts.add(raised, rows));
    for await (const _ of replay.steps()) {
      if (output.isDue(alerts.byteLength) && !(await output.write(alerts.take()))) return;
    }
    for (const { schema, rows } of await replay.results()) {
      for (const batch of pieces(rows)) if (!(await output.write(jsonLines(schema, batch)))) return;
    }
  } finally {
    await output.write(alerts.take());
    progress.clear();
    for (const line of replay.summary()) tell(line);
    await engine.close();
  }
}

/** Standard output, written no faster than its reader takes it. */
class Output {
  private isOpen = true;
  private lastWritten = Number.NEGATIVE_INFINITY;

  constructor(private readonly progress: Progress) {}

  /** Each write has a cost of its own, so lines wait a little for more. */
  isDue(waitingBytes: number): boolean {
    return (
      waitingBytes >= WRITE_BYTES || (waitingBytes > 0 && performance.now() - this.lastWritten >= WRITE_MILLISECONDS)
    );
  }

  /** False once the reader has gone, as `head` does when it has enough. */
  async write(text: string | Buffer): Promise<boolean> {
    if (text.length === 0 || !this.isOpen) return this.isOpen;
    this.lastWritten = performance.now();
    if (process.stdout.isTTY) this.progress.clear();
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      process.stdout.write(text, resolve),
    );
    this.isOpen = !error;
    if (error && error.code !== 'EPIPE') throw invalid(`Cannot write the output: ${error.message}.`);
    return this.isOpen;
  }
}
