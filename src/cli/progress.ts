import { type FileInput, watched } from '../formats/files/input.js';

const REDRAW_MILLISECONDS = 100;
const BAR_WIDTH = 30;
const CLEAR_LINE = '\r\x1b[K';

/** A bar for how much of some files has been read. It shows only on a terminal, and only if the work takes a while. */
export class Progress {
  private total = 0;
  private done = 0;
  private lastDrawn = performance.now();
  private isShown = false;

  constructor(private readonly terminal: Pick<NodeJS.WriteStream, 'isTTY' | 'write'> = process.stderr) {}

  /** The same input, counted as it is read. A second reading starts its part of the bar again. */
  watch(input: FileInput): FileInput {
    this.total += input.size;
    let counted = 0;
    return watched(input, (position) => {
      this.done += position - counted;
      counted = position;
      this.draw();
    });
  }

  /** For work that counts its own bytes. */
  show(done: number, total: number): void {
    this.done = done;
    this.total = total;
    this.draw();
  }

  /** Call it before anything else is printed. */
  clear(): void {
    if (this.isShown) this.terminal.write(CLEAR_LINE);
    this.isShown = false;
  }

  private draw(): void {
    if (!this.terminal.isTTY || performance.now() - this.lastDrawn < REDRAW_MILLISECONDS) return;
    const share = Math.min(1, this.done / this.total);
    const bar = '█'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    this.terminal.write(`${CLEAR_LINE}${bar} ${Math.floor(share * 100)}% of ${(this.total / 1e6).toFixed(1)} MB`);
    this.lastDrawn = performance.now();
    this.isShown = true;
  }
}
