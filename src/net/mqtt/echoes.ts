import { createHash } from 'node:crypto';
import type { Ledger } from '../../core/ledger.js';
import { record } from '../../core/shape.js';
import { TICKS_PER_DAY, type Ticks } from '../../core/types.js';
import { networkLimits } from '../limits.js';
import type { MqttHost } from './host.js';
import type { Publish } from './packets.js';

/** A message that was sent in vain has no echo, and must not be waited for for ever. */
const LONGEST_WAIT = TICKS_PER_DAY;

interface Awaited {
  readonly origin: string;
  readonly count: number;
  /** The engine's uptime when the last was sent. */
  readonly since: Ticks;
}

const AWAITED = record<Awaited>({ origin: 'origin', count: 'count', since: 'since' });

/**
 * The gateway's own messages that an outside broker will send back to one session. MQTT 3.1.1 cannot mark a message,
 * so each is known by a digest. They are counted, so that an equal message from another client is still stored, and
 * kept in a ledger, as the broker holds them over a restart.
 */
export class Echoes {
  private readonly ledger: Ledger<Awaited>;

  constructor(
    private readonly engine: MqttHost,
    private readonly session: string,
  ) {
    this.ledger = engine.ledger('mqtt-echoes', AWAITED);
  }

  expect(message: Publish, origin: string): void {
    const { ledger } = this;
    const { uptime } = this.engine.moment();
    const key = this.keyOf(message);
    const count = (ledger.get(key)?.count ?? 0) + 1;
    // The entries stay in order of age.
    ledger.delete(key);
    ledger.set(key, { origin, count, since: uptime });
    for (const [oldest, { since }] of ledger.entries) {
      if (ledger.entries.size <= networkLimits.awaitedEchoes && uptime - since < LONGEST_WAIT) break;
      ledger.delete(oldest);
    }
  }

  /** Gives nothing unless the message is an echo. */
  originOf(message: Publish): string | undefined {
    const awaited = this.ledger.entries.size > 0 ? this.ledger.get(this.keyOf(message)) : undefined;
    return awaited && this.engine.moment().uptime - awaited.since < LONGEST_WAIT ? awaited.origin : undefined;
  }

  /** An echo that has been taken is no longer awaited. */
  taken(echo: Publish): void {
    const { ledger } = this;
    const key = this.keyOf(echo);
    const awaited = ledger.get(key);
    if (awaited && awaited.count > 1) ledger.set(key, { ...awaited, count: awaited.count - 1 });
    else ledger.delete(key);
  }

  private keyOf({ topic, payload }: Publish): string {
    return createHash('sha256').update(`${this.session}\0${topic}\0`).update(payload).digest('base64').slice(0, 22);
  }
}
