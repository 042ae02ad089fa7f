import { Signal } from '../core/signal.js';
import { networkLimits } from '../net/limits.js';
import { HttpError } from './http/errors.js';

/** Bounds the queries that run at once. The rest wait in order. */
export class QueryGate {
  running = 0;
  private readonly waiting = new Set<() => void>();

  /** `sent` resolves when the work ends. Give it to the query, whose results then count as held until that time. */
  async run<T>(signal: AbortSignal, work: (sent: Promise<void>) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.running < networkLimits.runningQueries) this.running++;
    else await this.turn(signal);
    const sent = new Signal();
    try {
      return await work(sent.promise);
    } finally {
      sent.resolve();
      const [next] = this.waiting;
      if (next) next();
      else this.running--;
    }
  }

  private turn(signal: AbortSignal): Promise<void> {
    const { runningQueries, waitingQueries } = networkLimits;
    if (this.waiting.size >= waitingQueries)
      throw new HttpError(
        429,
        `The limit of ${runningQueries} running and ${waitingQueries} waiting queries is reached.`,
      );
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiting.delete(leave);
        signal.removeEventListener('abort', leave);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      this.waiting.add(leave);
      signal.addEventListener('abort', leave);
    });
  }
}
