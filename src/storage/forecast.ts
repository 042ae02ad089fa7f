import { MEBIBYTE, megabytes } from '../core/limits.js';
import { TICKS_PER_DAY, TICKS_PER_HOUR, TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import type { StorageHost } from './host.js';
import type { Level, Room } from './room.js';

/** The rate is that of the last day, or of as much of it as the process has seen. */
const RATE_PERIOD = TICKS_PER_DAY;
const SAMPLE_INTERVAL = 10n * TICKS_PER_MINUTE;
const SHORTEST_RATE_PERIOD = 2n * TICKS_PER_SECOND;
/** A rate over less than this may be a burst. It is shown, and decides nothing. */
const TRUSTED_RATE_PERIOD = TICKS_PER_HOUR;
const DAY_SECONDS = 86_400;
/** So little time is worth a warning at any level. */
const SOON_SECONDS = 3 * DAY_SECONDS;
/** So much is worth none, as when retention holds the level. */
const FAR_SECONDS = 30 * DAY_SECONDS;
/** The room is low when the data has four times what is left, or when so little is left of a large disk. */
const LOW_SHARE = 0.25;
const LOW_BYTES = 256 * MEBIBYTE;
/** A warning ends only this far beyond where it began. */
const HYSTERESIS = 1.25;
const LISTED_TABLES = 3;

interface Sample {
  readonly uptime: Ticks;
  readonly left: number;
}

/** Tells when a room will be full at its present rate. */
export class Forecast {
  private readonly samples: Sample[] = [];
  private roomiest: Sample | undefined;
  private isWarning = false;

  constructor(
    private readonly engine: StorageHost,
    private readonly room: Room,
  ) {}

  /** Infinite while the room is not filling. */
  secondsLeft(): number {
    const level = this.room.level();
    return level ? this.project(level).seconds : Number.POSITIVE_INFINITY;
  }

  /** To be asked now and then. `outcome` says what happens once it is full. */
  warning(outcome: string): string | undefined {
    const { room } = this;
    const level = room.level();
    if (!level) return undefined;
    const { used, total } = level;
    const left = Math.max(0, level.left);
    const { seconds, period } = this.project(level);
    const margin = this.isWarning ? HYSTERESIS : 1;
    const isTrusted = period >= TRUSTED_RATE_PERIOD;
    const isLow = left < margin * Math.max(LOW_SHARE * used, Math.min(LOW_BYTES, total / 20));
    this.isWarning = isTrusted ? seconds < margin * (isLow ? FAR_SECONDS : SOON_SECONDS) || left === 0 : isLow;
    if (!this.isWarning) return undefined;
    const time = Number.isFinite(seconds) && left > 0 ? `, which is ${roughly(seconds)} at the present rate` : '';
    return `${room.name} has room for ${megabytes(left)} more${time}. Then ${outcome}.${this.largest()} ${room.remedy}`;
  }

  private project(level: Level): { seconds: number; period: Ticks } {
    const { samples } = this;
    const left = level.left + level.passing;
    const { uptime } = this.engine.moment();
    const last = samples.at(-1);
    const isDue = !last || uptime - last.uptime >= SAMPLE_INTERVAL;
    if (isDue) samples.push({ uptime, left });
    while (samples.length > 1 && uptime - samples[1].uptime >= RATE_PERIOD) samples.shift();
    if (isDue || (this.roomiest?.uptime ?? 0n) < samples[0].uptime) this.roomiest = undefined;
    // Room that was freed, or a higher cap, must not hide the growth since.
    const roomiest = (this.roomiest ??= samples.reduce((best, sample) => (sample.left > best.left ? sample : best)));
    const start = left < samples[0].left || uptime - roomiest.uptime < TRUSTED_RATE_PERIOD ? samples[0] : roomiest;
    const period = uptime - start.uptime;
    const filled = start.left - left;
    const isFilling = filled > 0 && period >= SHORTEST_RATE_PERIOD;
    const seconds = isFilling
      ? (Math.max(0, level.left) / filled) * (Number(period) / Number(TICKS_PER_SECOND))
      : Number.POSITIVE_INFINITY;
    return { seconds, period };
  }

  private largest(): string {
    const { tables, views } = this.engine.database;
    const sizes = [...tables.values(), ...views.values()]
      .map((entity) => ({ name: entity.name, bytes: this.room.bytesOf(entity) }))
      .filter(({ bytes }) => bytes >= MEBIBYTE / 2)
      .sort((left, right) => right.bytes - left.bytes)
      .slice(0, LISTED_TABLES)
      .map(({ name, bytes }) => `'${name}' ${megabytes(bytes)}`);
    return sizes.length > 0 ? ` Largest: ${sizes.join(', ')}.` : '';
  }
}

function roughly(seconds: number): string {
  if (seconds < 120) return 'under 2 minutes';
  if (seconds < 7200) return `about ${Math.round(seconds / 60)} minutes`;
  if (seconds < 2 * DAY_SECONDS) return `about ${Math.round(seconds / 3600)} hours`;
  return `about ${Math.round(seconds / DAY_SECONDS).toLocaleString('en-US')} days`;
}
