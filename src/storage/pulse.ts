import { Alarm } from '../core/alarm.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import type { StorageHost } from './host.js';

const SHORTEST_PAUSE = 2n * TICKS_PER_SECOND;
const LONGEST_PAUSE = 10n * TICKS_PER_MINUTE;
/** A crash puts the next timer off by at most this part of the time that it had left. */
const PARTS = 8n;

/** Logs the uptime while nothing else does, as seldom as the timers allow: each time costs flash memory a write. */
export class Pulse {
  private readonly alarm: Alarm;

  constructor(private readonly engine: StorageHost) {
    this.alarm = new Alarm(engine.clock, () => {
      const moment = engine.moment();
      if (moment.uptime >= this.due()) engine.record({ kind: 'pulse', moment });
      this.schedule();
    });
  }

  schedule(): void {
    const { engine } = this;
    this.alarm.setBy(engine.clock.monotonic() + this.due() - engine.moment().uptime);
  }

  cancel(): void {
    this.alarm.cancel();
  }

  private due(): Ticks {
    const { lastUptime, rules } = this.engine;
    const deadline = rules.nextDeadline();
    const part = deadline === undefined ? LONGEST_PAUSE : (deadline - lastUptime) / PARTS;
    return lastUptime + (part < SHORTEST_PAUSE ? SHORTEST_PAUSE : part < LONGEST_PAUSE ? part : LONGEST_PAUSE);
  }
}
