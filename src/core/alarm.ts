import type { CancelTimer, Clock } from './clock.js';
import type { Ticks } from './types.js';

/** One timer of the clock, kept at or before the next deadline. */
export class Alarm {
  private armed: { readonly deadline: Ticks; readonly cancel: CancelTimer } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly ring: () => void,
  ) {}

  /** A later deadline leaves the timer as it is: it rings early, finds nothing due, and is set again. */
  setBy(deadline: Ticks): void {
    if (this.armed && this.armed.deadline <= deadline) return;
    this.cancel();
    const cancel = this.clock.at(deadline, () => {
      this.armed = undefined;
      this.ring();
    });
    this.armed = { deadline, cancel };
  }

  setWithin(delay: Ticks): void {
    this.setBy(this.clock.monotonic() + delay);
  }

  cancel(): void {
    this.armed?.cancel();
    this.armed = undefined;
  }
}
