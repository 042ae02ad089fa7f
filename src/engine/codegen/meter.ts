import { Dictionary } from '../../columns/dictionary.js';
import type { Vector } from '../../columns/vector.js';
import { startCall } from '../plan/call-time.js';
import type { Run } from '../plan/run.js';

/** A loop stops to `check` whenever the costs of its calls add up to this. A character costs one. */
export const COST_BETWEEN_CHECKS = 8192;
export const CALL_COST = 32;

/** Effort is in milliseconds, and this many bytes of output count as one. */
const BYTES_PER_EFFORT = 256 * 1024;
const OVERRUN_EFFORT = 60;
/** One long wait may be the garbage collector or another process, so it takes three to overrun. */
const LONGEST_COUNTED_WAIT = 25;
/** What is kept only to save time is given up past this size, while memory is short. */
export const SPARE_BYTES = 256 * 1024;

/** An array or a bag may hide anything, and is slow enough to be worth a look at the clock. */
export function costOfDynamic(value: unknown): number {
  if (typeof value === 'string') return value.length;
  return typeof value === 'object' && value !== null ? COST_BETWEEN_CHECKS / 2 : 0;
}

/** Watches the time and the output of one costly loop, for whoever limits the run and for its slices. */
export class Meter {
  private lastTime = 0;
  private lastBytes = 0;
  private startBytes = 0;
  private effort = 0;

  constructor(
    /** What the loop works out, by which its `Slicer` knows it. */
    private readonly subject: object,
    /** Where the loop writes, if that is a coded column. */
    private readonly output?: Vector,
  ) {}

  /** Call it before the loop takes the output's dictionary. */
  start({ task }: Run): void {
    const { output } = this;
    if (output && task?.memory.isShort && this.bytes() > SPARE_BYTES) output.dictionary = new Dictionary(output.type);
    this.startBytes = this.bytes();
    if (!task) return;
    this.lastBytes = this.startBytes;
    this.lastTime = performance.now();
    this.effort = 0;
  }

  check(run: Run): void {
    if (run.task) {
      this.stop(run);
      if (this.effort > OVERRUN_EFFORT) for (const slicer of run.slicers ?? []) slicer.overran(this.subject);
    } else if (this.bytes() - this.startBytes > SPARE_BYTES) run.holdingOf(this).resize(this.bytes() - this.startBytes);
    run.check();
    startCall(run);
  }

  stop(run: Run): void {
    const { task } = run;
    if (!task) return;
    const [now, bytes] = [performance.now(), this.bytes()];
    const [waited, written] = [now - this.lastTime, (bytes - this.lastBytes) / BYTES_PER_EFFORT];
    task.effort += waited + written;
    this.effort += Math.min(waited, LONGEST_COUNTED_WAIT) + written;
    this.lastTime = now;
    this.lastBytes = bytes;
    if (this.output) run.holdingOf(this).resize(bytes);
  }

  private bytes(): number {
    return this.output?.dictionary.byteLength() ?? 0;
  }
}
