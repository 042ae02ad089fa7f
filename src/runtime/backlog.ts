import { setImmediate } from 'node:timers/promises';
import { Signal } from '../core/signal.js';

/** Steps are taken for about this long, and then the event loop runs. */
const TURN_MILLISECONDS = 10;

export type Steps<T = void> = Generator<void, T, undefined>;

/** Ingestion that is too long for one turn of the event loop. It is done in order, while the ways in wait. */
export class Backlog {
  /** Resolves once it is empty. Absent while it is. */
  emptied: Signal | undefined = undefined;
  /** Of the messages in it. */
  bytes = 0;
  private readonly queue: { readonly steps: Iterator<void>; readonly bytes: number }[] = [];
  private isStepping = false;

  /** `congestion` is set while the disk is behind. */
  constructor(private readonly congestion: () => Promise<void> | undefined) {}

  add(steps: Iterator<void>, bytes: number): void {
    this.queue.push({ steps, bytes });
    this.bytes += bytes;
    if (this.emptied) return;
    this.emptied = new Signal();
    void this.workOff(this.emptied);
  }

  /** Makes the ways in wait for the next turn. */
  rest(): void {
    if (!this.emptied) this.add([].values(), 0);
  }

  /** Does all of it now, for a caller that cannot wait and must come after it. */
  finish(): void {
    while (this.emptied && !this.isStepping) this.step();
  }

  private async workOff(emptied: Signal): Promise<void> {
    // From a socket's callback, one `setImmediate` would go on before any other socket is read again.
    await setImmediate();
    while (this.emptied === emptied) {
      await setImmediate();
      await this.congestion();
      const end = performance.now() + TURN_MILLISECONDS;
      while (this.emptied === emptied) {
        this.step();
        if (performance.now() >= end) break;
      }
    }
  }

  private step(): void {
    const [{ steps, bytes }] = this.queue;
    this.isStepping = true;
    try {
      if (!steps.next().done) return;
    } finally {
      this.isStepping = false;
    }
    this.queue.shift();
    this.bytes -= bytes;
    if (this.queue.length > 0) return;
    this.emptied?.resolve();
    this.emptied = undefined;
  }
}
