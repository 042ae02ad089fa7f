import { overLimit } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import type { Silence } from './status.js';

const MAX_SILENCES = 100_000;

export type SavedSilences = readonly { readonly object?: string; readonly until: string }[];

/** The silence of a whole rule, and those of its objects. Each ends by itself, at a date. */
export class Silences {
  /** No silence ends before this. Absent when none is left to end. */
  nextEnd: Ticks | undefined = undefined;
  /** The whole rule's has the key `undefined`. */
  private readonly ends = new Map<string | undefined, Ticks>();

  checkRoom(object?: string): void {
    if (this.ends.size >= MAX_SILENCES && !this.ends.has(object))
      throw overLimit('The number of silences of a rule', MAX_SILENCES);
  }

  set(until: Ticks, object?: string): void {
    this.ends.set(object, until);
    this.reviewBy(until);
  }

  /** Brings the end forward, so that what it holds is released as at any other end. */
  end(now: Ticks, object?: string): void {
    if (this.covers(now, object)) this.set(now, object);
  }

  /** Has the held alerts looked at by this date, as if a silence ended then. */
  reviewBy(date: Ticks): void {
    if (this.nextEnd === undefined || date < this.nextEnd) this.nextEnd = date;
  }

  /** Whether the silence of just this object, or without one that of the rule, is on at a date. */
  covers(date: Ticks, object?: string): boolean {
    return date < (this.ends.get(object) ?? date);
  }

  dropEndedBy(date: Ticks): void {
    const left = this.activeAt(date);
    this.ends.clear();
    this.nextEnd = undefined;
    for (const { until, object } of left) this.set(until, object);
  }

  activeAt(date: Ticks): Silence[] {
    const active: Silence[] = [];
    for (const [object, until] of this.ends) if (until > date) active.push({ object, until });
    return active;
  }

  save(): SavedSilences {
    return Array.from(this.ends, ([object, until]) => ({ object, until: String(until) }));
  }

  load(saved: SavedSilences): void {
    for (const { object, until } of saved) this.set(BigInt(until), object);
  }
}
