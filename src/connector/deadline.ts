import type { CancelTimer, Clock } from '../core/clock.js';
import { secondsIn, type Ticks } from '../core/types.js';
import { retryLater } from './retry.js';

export interface DeadlineOptions {
  readonly clock: Clock;
  readonly timeout: Ticks;
  /** The error's message at the time-out. */
  readonly reason?: string;
}

/**
 * A time limit for work that starts in one turn, with one timer and one signal for all of it.
 * Each piece ends at the time-out or when aborted, even if it takes no notice of the signal.
 */
export class Deadline {
  private readonly controller = new AbortController();
  private readonly unanswered = new Set<(reason: unknown) => void>();
  private cancelTimer: CancelTimer | undefined;

  constructor(private readonly options: DeadlineOptions) {}

  async run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { controller, unanswered } = this;
    const { clock, timeout } = this.options;
    if (unanswered.size === 0) this.cancelTimer = clock.at(clock.monotonic() + timeout, () => this.timeOut());
    let fail: (reason: unknown) => void = () => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        unanswered.add((fail = reject));
        work(controller.signal).then(resolve, reject);
      });
    } finally {
      unanswered.delete(fail);
      if (unanswered.size === 0) this.cancelTimer?.();
    }
  }

  abort(reason?: unknown): void {
    this.controller.abort(reason);
    for (const fail of this.unanswered) fail(this.controller.signal.reason);
    this.unanswered.clear();
  }

  private timeOut(): void {
    const { timeout, reason = `There was no answer within ${secondsIn(timeout)} s.` } = this.options;
    this.abort(retryLater(reason));
  }
}

/** Runs one piece of work under a deadline, which `signal` cuts short. */
export function withDeadline<T>(
  options: DeadlineOptions & { readonly signal?: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new Deadline(options);
  return whileWatching(
    options.signal,
    (reason) => deadline.abort(reason),
    () => deadline.run(work),
  );
}

/** Rejects when the signal aborts. Like every timer of a clock, it does not keep the process alive. */
export function sleep(clock: Clock, duration: Ticks, signal: AbortSignal): Promise<void> {
  let cancel: CancelTimer | undefined;
  const rung = new Promise<void>((resolve) => (cancel = clock.at(clock.monotonic() + duration, resolve)));
  return unlessAborted(rung, signal).finally(cancel);
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => void whileWatching(signal, reject, () => work).then(resolve, reject));
}

/** `AbortSignal.any` would leave a trace of each call on a signal that lives as long as the gateway. */
async function whileWatching<T>(
  signal: AbortSignal | undefined,
  onAbort: (reason: unknown) => void,
  work: () => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const listener = (): void => onAbort(signal?.reason);
  signal?.addEventListener('abort', listener);
  try {
    return await work();
  } finally {
    signal?.removeEventListener('abort', listener);
  }
}
