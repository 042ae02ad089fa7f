import type { Ticks } from '../core/types.js';

/** `owed`: the rule held back an alert that would have blamed a device, and has yet to say so. */
type Notice = 'unneeded' | 'owed' | 'sent';

export interface SavedOutage {
  readonly cause?: string;
  readonly since: string;
  readonly endedAt?: string;
  readonly notice: Notice;
}

/** The latest time in which the gateway could not hear what a rule reads. Times are uptimes. */
export class Outage {
  /** Set while it lasts. */
  cause: string | undefined = undefined;
  since: Ticks = 0n;
  endedAt: Ticks | undefined = undefined;
  notice: Notice = 'unneeded';

  /** Whether any time since this uptime went unheard. */
  touches(start: Ticks): boolean {
    return this.cause !== undefined || (this.endedAt !== undefined && this.endedAt > start);
  }

  save(): SavedOutage {
    return { cause: this.cause, since: String(this.since), endedAt: this.endedAt?.toString(), notice: this.notice };
  }

  load({ cause, since, endedAt, notice }: SavedOutage): void {
    this.cause = cause;
    this.since = BigInt(since);
    this.endedAt = endedAt === undefined ? undefined : BigInt(endedAt);
    this.notice = notice;
  }
}
