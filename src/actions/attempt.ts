import type { CancelTimer, Clock } from '../core/clock.js';
import { EdgehouseError } from '../core/errors.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import type { Action, Parcel } from './action.js';

/**
 * Attempts that start in one turn, with one timer and one signal between them.
 * Each ends at the time-out or when aborted, even if the action takes no notice of its signal.
 */
export class Attempts {
  private readonly controller = new AbortController();
  private readonly unanswered = new Set<(reason: unknown) => void>();
  private cancelTimer: CancelTimer | undefined;

  constructor(
    private readonly action: Action,
    private readonly clock: Clock,
  ) {}

  async send(parcel: Parcel): Promise<void> {
    const { action, clock, controller, unanswered } = this;
    if (unanswered.size === 0) this.cancelTimer = clock.at(clock.monotonic() + action.timeout, () => this.timeOut());
    let fail: (reason: unknown) => void = () => {};
    try {
      await new Promise<void>((resolve, reject) => {
        unanswered.add((fail = reject));
        action.send(parcel, controller.signal).then(resolve, reject);
      });
    } finally {
      unanswered.delete(fail);
      if (unanswered.size === 0) this.cancelTimer?.();
    }
  }

  abort(reason?: EdgehouseError): void {
    this.controller.abort(reason);
    for (const fail of this.unanswered) fail(this.controller.signal.reason);
    this.unanswered.clear();
  }

  private timeOut(): void {
    const seconds = Number(this.action.timeout) / Number(TICKS_PER_SECOND);
    this.abort(new EdgehouseError('unavailable', `There was no answer within ${seconds} s.`));
  }
}
