import type { Moment } from '../../core/clock.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import type { Publish, QoS } from '../../net/mqtt/packets.js';
import { propertyBytes } from '../../net/mqtt/properties.js';

/** About what the objects around a kept message take. */
const OVERHEAD_BYTES = 128;

export function ticksOfSeconds(seconds: number): Ticks {
  return BigInt(seconds) * TICKS_PER_SECOND;
}

/** This is also how a message is stored. */
export interface MessageContent {
  readonly topic: string;
  readonly payload: Uint8Array;
  readonly qos: QoS;
  /** The MQTT 5 properties that pass to subscribers as they are, encoded. */
  readonly properties?: Uint8Array;
  /** On both clocks: the date counts the time in which the gateway was off, and the uptime cannot be set back. */
  readonly expiresAt?: Moment;
}

/** A message on its way to subscribers. All the queues that hold it share this one. */
export class RelayedMessage {
  readonly bytes: number;
  /** The number of queues that hold it, and of those that have stored it. */
  holders = 0;
  storedHolders = 0;
  /** Its key in the store, while it is there. */
  key = '';
  /** When it was first queued, by `performance.now()`. */
  queuedAt = Number.NEGATIVE_INFINITY;

  constructor(
    public content: MessageContent,
    /** Whether the payload is a view of all that was read with it. */
    private isView = false,
  ) {
    const { topic, payload, properties } = content;
    this.bytes = topic.length + payload.length + (properties?.length ?? 0) + OVERHEAD_BYTES;
  }

  static of({ topic, payload, qos, properties }: Publish, moment: () => Moment): RelayedMessage {
    if (!properties) return new RelayedMessage({ topic, payload, qos }, true);
    const { payloadFormat, contentType, responseTopic, correlationData, userProperties, expirySeconds } = properties;
    const encoded = propertyBytes({ payloadFormat, contentType, responseTopic, correlationData, userProperties });
    const content = {
      topic,
      payload,
      qos,
      ...(encoded.length > 0 && { properties: new Uint8Array(encoded) }),
      ...(expirySeconds !== undefined && { expiresAt: after(moment(), ticksOfSeconds(expirySeconds)) }),
    };
    return new RelayedMessage(content, true);
  }

  /** Call it before keeping the message past this turn. A view, or a small copy from Node's pool, would hold far more. */
  keep(): this {
    if (!this.isView) return this;
    const payload = Buffer.allocUnsafeSlow(this.content.payload.length);
    payload.set(this.content.payload);
    this.content = { ...this.content, payload };
    this.isView = false;
    this.queuedAt = performance.now();
    return this;
  }

  /** Rounded up, and 0 once it has expired. Undefined if it never does. */
  secondsLeft(moment: () => Moment): number | undefined {
    const { expiresAt } = this.content;
    if (!expiresAt) return undefined;
    const { now, uptime } = moment();
    const ticks = Math.min(Number(expiresAt.now - now), Number(expiresAt.uptime - uptime));
    return Math.min(Math.max(0, Math.ceil(ticks / Number(TICKS_PER_SECOND))), 0xffff_ffff);
  }
}

function after({ now, uptime }: Moment, duration: Ticks): Moment {
  return { now: now + duration, uptime: uptime + duration };
}

/** How one session gets a message, by the subscriptions that match it. */
export interface Terms {
  readonly qos: QoS;
  readonly retain: boolean;
  readonly subscriptionIds: number[] | undefined;
  /** The shared subscription that chose this session. */
  readonly group: string | undefined;
}

/** A message in one session's queue. */
export interface QueueEntry extends Terms {
  readonly message: RelayedMessage;
  /** Its packet id, which is 0 at QoS 0. */
  readonly id: number;
  /** It rises from entry to entry, over all queues and all starts. */
  readonly sequence: number;
  /** `released` is QoS 2 after the client's PUBREC. */
  state: 'new' | 'sent' | 'released';
  isStored: boolean;
  /** It may not be sent before the disk has it. */
  isHeld: boolean;
}
