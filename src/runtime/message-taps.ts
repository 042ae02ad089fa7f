import type { Moment } from '../core/clock.js';
import { TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import type { Message } from '../formats/decoder.js';

export const tapLimits = { messages: 20, bytes: 2048, lasts: 10n * TICKS_PER_SECOND } as const;

export interface TappedMessage {
  readonly time: Ticks;
  readonly topic: string;
  readonly size: number;
  /** The start of the payload. */
  readonly start: Buffer;
}

interface Tap {
  until: Ticks;
  /** Oldest first. */
  readonly messages: TappedMessage[];
}

/** Copies a source's latest messages while someone keeps asking for them. At other times it costs one test a message. */
export class MessageTaps {
  private readonly bySource = new Map<string, Tap>();

  constructor(private readonly moment: () => Moment) {}

  /** Newest first. The first call starts the copying, and so gives none. */
  latest(source: string): TappedMessage[] {
    const tap = this.bySource.get(source) ?? { until: 0n, messages: [] };
    tap.until = this.moment().uptime + tapLimits.lasts;
    this.bySource.set(source, tap);
    return tap.messages.toReversed();
  }

  note(source: string, { topic = '', payload }: Message): void {
    const tap = this.bySource.size > 0 ? this.bySource.get(source) : undefined;
    if (!tap) return;
    const { now, uptime } = this.moment();
    if (uptime > tap.until) {
      this.bySource.delete(source);
      return;
    }
    const start = Buffer.from(payload.subarray(0, tapLimits.bytes));
    if (tap.messages.push({ time: now, topic, size: payload.length, start }) > tapLimits.messages) tap.messages.shift();
  }
}
