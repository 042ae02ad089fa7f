import { setImmediate } from 'node:timers/promises';
import { Signal } from '../storage/signal.js';

/** Steps are taken for about this long, and then the event loop runs. */
const TURN_MILLISECONDS = 10;

export type Steps<T = void> = Generator<void, T, undefined>;

export interface BacklogHost {
  /** Set while the disk is behind. */
  congestion(): Promise<void> | undefined;
  /** Told when the last step has been taken. */
  emptied(): void;
}

/** Ingestion that is too long for one turn of the event loop. It is done in order, while the ways in wait. */
export class Backlog {
  private readonly queue: Steps[] = [];
  private empty: Signal | undefined;
  private isStepping = false;

  constructor(private readonly host: BacklogHost) {}

  /** Resolves once it is empty. Absent while it is. */
  get done(): Promise<void> | undefined {
    return this.empty?.promise;
  }

  add(steps: Steps): void {
    this.queue.push(steps);
    if (this.empty) return;
    this.empty = new Signal();
    void this.workOff(this.empty);
  }

  /** Does all of it now, for a caller that cannot wait and must come after it. */
  finish(): void {
    while (this.empty && !this.isStepping) this.step();
  }

  private async workOff(empty: Signal): Promise<void> {
    while (this.empty === empty) {
      await setImmediate();
      await this.host.congestion();
      const end = performance.now() + TURN_MILLISECONDS;
      while (this.empty === empty && performance.now() < end) this.step();
    }
  }

  private step(): void {
    this.isStepping = true;
    try {
      if (this.queue[0].next().done) this.queue.shift();
    } finally {
      this.isStepping = false;
    }
    if (this.queue.length > 0) return;
    this.empty?.resolve();
    this.empty = undefined;
    this.host.emptied();
  }
}
