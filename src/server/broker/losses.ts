import { throttled, type Warn } from '../../health/log.js';
import type { Sample } from '../../health/metrics.js';
import { type DropReason, droppedMessages } from '../../net/counters.js';
import type { BrokerHost } from './host.js';

const WARNINGS: Partial<Record<DropReason, string>> = {
  queue_full: 'An MQTT session is at its limit of queued messages, so newer ones are not kept for it.',
  retained_full: 'The broker is at its limit of retained messages, so a new one was passed on but not retained.',
  session_evicted: 'The broker is at its limit of persistent sessions, so the one that was longest away was ended.',
  session_expired: 'A persistent MQTT session expired with messages in its queue.',
  token_revoked: 'A persistent MQTT session was ended, as its token was removed or may no longer subscribe as it did.',
  too_large: "A message was not sent to an MQTT client, as it is over that client's Maximum Packet Size.",
};

/** Counts and logs the messages that the broker does not pass on. */
export class Losses {
  readonly warn: Warn;
  private readonly samples: Partial<Record<DropReason, Sample>> = {};

  constructor(private readonly host: Pick<BrokerHost, 'log' | 'metrics'>) {
    this.warn = throttled(host.log);
  }

  add(reason: DropReason, count: number, client?: string): void {
    (this.samples[reason] ??= droppedMessages(this.host, reason)).value += count;
    const warning = WARNINGS[reason];
    if (warning) this.warn(warning, { client });
  }
}
