import { TICKS_PER_MILLISECOND, type Ticks, UNIX_EPOCH } from './types.js';

export type CancelTimer = () => void;

export interface Clock {
  /** The date and time. It can step either way, as when a gateway first reaches a time server. */
  now(): Ticks;
  /** Time since an arbitrary origin. It never steps, so every duration is measured on it. */
  monotonic(): Ticks;
  /** Calls back once, when `monotonic()` has reached the deadline. A timer does not keep the process alive. */
  at(deadline: Ticks, callback: () => void): CancelTimer;
}

/** When something happened. It is all that a commit or a rule knows of time, so the log can repeat it exactly. */
export interface Moment {
  /** The date and time, as `now()` gives it. */
  readonly now: Ticks;
  /** How long the engine has run, over all its starts. It never steps, and stands still while the engine is off. */
  readonly uptime: Ticks;
}

const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** Making a bigint of a number costs more than reading the clock, so it is done once a millisecond. */
const lastDate = { milliseconds: 0, ticks: UNIX_EPOCH };

export const systemClock: Clock = {
  now() {
    const milliseconds = Date.now();
    if (milliseconds !== lastDate.milliseconds) {
      lastDate.milliseconds = milliseconds;
      lastDate.ticks = UNIX_EPOCH + BigInt(milliseconds) * TICKS_PER_MILLISECOND;
    }
    return lastDate.ticks;
  },
  monotonic: () => process.hrtime.bigint() / 100n,
  at(deadline, callback) {
    const arm = (): NodeJS.Timeout => {
      const milliseconds = Number((deadline - systemClock.monotonic()) / TICKS_PER_MILLISECOND) + 1;
      return setTimeout(wake, Math.max(0, Math.min(milliseconds, LONGEST_TIMEOUT))).unref();
    };
    const wake = (): void => {
      if (systemClock.monotonic() >= deadline) callback();
      else timeout = arm();
    };
    let timeout = arm();
    return () => clearTimeout(timeout);
  },
};

interface VirtualTimer {
  readonly deadline: Ticks;
  readonly callback: () => void;
}

/** A clock that moves only when told to, for replay and tests. */
export class VirtualClock implements Clock {
  private elapsed: Ticks = 0n;
  /** In order of deadline, then of creation. */
  private timers: VirtualTimer[] = [];

  constructor(private origin: Ticks) {}

  now(): Ticks {
    return this.origin + this.elapsed;
  }

  monotonic(): Ticks {
    return this.elapsed;
  }

  at(deadline: Ticks, callback: () => void): CancelTimer {
    const timer = { deadline, callback };
    this.timers.splice(this.timers.findLastIndex((other) => other.deadline <= deadline) + 1, 0, timer);
    return () => {
      this.timers = this.timers.filter((other) => other !== timer);
    };
  }

  /** Moves to a time and fires the timers before it. Those at that very time wait, so that its rows come first. */
  approach(time: Ticks): void {
    const target = time - this.origin;
    this.fireThrough(target - 1n);
    if (target > this.elapsed) this.elapsed = target;
  }

  /** Moves on and fires every timer that is then due. */
  advance(duration: Ticks): void {
    const target = this.elapsed + duration;
    this.fireThrough(target);
    this.elapsed = target;
  }

  /** Sets the date without any time passing, as a time server does. */
  step(offset: Ticks): void {
    this.origin += offset;
  }

  private fireThrough(last: Ticks): void {
    while (this.timers.length > 0 && this.timers[0].deadline <= last) {
      const [timer] = this.timers.splice(0, 1);
      if (timer.deadline > this.elapsed) this.elapsed = timer.deadline;
      timer.callback();
    }
  }
}

export function clamped(pause: Ticks, shortest: Ticks, longest: Ticks): Ticks {
  return pause < shortest ? shortest : pause < longest ? pause : longest;
}
