import { Alarm } from '../core/alarm.js';
import { clamped } from '../core/clock.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import type { StorageHost } from './host.js';

const SHORTEST_PAUSE = 2n * TICKS_PER_SECOND;
const LONGEST_PAUSE = 10n * TICKS_PER_MINUTE;
/** A crash puts the next timer off by at most this part of the time that it had left. */
const PARTS = 8n;
/** After a start the pauses grow from this, so that rows age even on a gateway that never stays up for long. */
const FIRST_PAUSE = TICKS_PER_SECOND / 2n;

/** Logs the uptime while nothing else does, as seldom as the timers allow: each time costs flash memory a write. */
export class Pulse {
  private readonly alarm: Alarm;
  private readonly uptimeAtStart: Ticks;
  /** Whether any table or view has a retention period. Unset until it is next needed. */
  private hasRetention: boolean | undefined;

  constructor(private readonly engine: StorageHost) {
    this.uptimeAtStart = engine.lastUptime;
    engine.events.on('restructured', () => {
      this.hasRetention = undefined;
    });
    this.alarm = new Alarm(engine.clock, () => {
      const moment = engine.moment();
      if (moment.uptime >= this.due()) {
        engine.record({ kind: 'pulse', moment });
        // A failure is the journal's to report.
        engine.durable().catch(() => {});
      }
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
    const { lastUptime, rules, database } = this.engine;
    const deadline = rules.nextDeadline();
    const part = deadline === undefined ? LONGEST_PAUSE : (deadline - lastUptime) / PARTS;
    const longest = clamped(part, SHORTEST_PAUSE, LONGEST_PAUSE);
    this.hasRetention ??= [...database.tables.values(), ...database.views.values()].some(
      (entity) => (database.softDeletePeriodOf(entity) ?? 0n) > 0n,
    );
    if (!this.hasRetention) return lastUptime + longest;
    return lastUptime + clamped((lastUptime - this.uptimeAtStart) / 2n, FIRST_PAUSE, longest);
  }
}
