import { Readable } from 'node:stream';
import { overLimit } from '../../core/errors.js';
import type { DropReason } from '../../net/counters.js';
import { networkLimits } from '../../net/limits.js';
import type { Publish, QoS } from '../../net/mqtt/packets.js';
import { overlaps, TopicCache } from '../../net/mqtt/topics.js';
import { tokenIdOf } from './session-key.js';

/** About what the objects around a kept message take. */
const OVERHEAD_BYTES = 128;

/** A message as aedes passes it around. Its broker and counter tell it from all others. */
export interface BrokerPacket {
  readonly cmd: 'publish' | 'pubrel';
  readonly topic: string;
  readonly payload: Buffer;
  readonly qos: QoS;
  readonly retain: boolean;
  readonly brokerId: string;
  readonly brokerCounter: number;
  readonly messageId?: number;
}

interface Subscription {
  readonly topic: string;
  readonly qos: QoS;
}

interface Named {
  readonly id: string;
}

interface StoredSession {
  readonly subscriptions: Map<string, QoS>;
  /** What the client has not acknowledged, in order, by counter. */
  readonly queue: Map<number, { packet: BrokerPacket; bytes: number }>;
  /** The counters of those that have been sent, by packet id. */
  readonly sent: Map<number | undefined, number>;
}

export interface StoreHost {
  isConnected(sessionKey: string): boolean;
  dropped(reason: Exclude<DropReason, 'disconnected'>, count: number): void;
}

/**
 * The embedded broker's retained messages and sessions, in memory and bounded, which aedes's own store is not.
 * The asynchronous methods are those that aedes calls on its `persistence`.
 */
export class BrokerStore {
  private readonly retained = new Map<string, BrokerPacket>();
  private retainedBytes = 0;
  /** By session key, in order of last connection. */
  private readonly sessions = new Map<string, StoredSession>();
  private queuedBytes = 0;
  private readonly listeners = new TopicCache((topic) => this.listenersOf(topic));

  constructor(private readonly host: StoreHost) {}

  /** Whether a persistent session has the message queued for it. */
  queues({ topic, qos }: Publish): boolean {
    return qos > 0 && this.sessions.size > 0 && this.listeners.get(topic).length > 0;
  }

  endSessionsUnless(mayRead: (tokenId: string) => boolean): void {
    for (const key of this.sessions.keys()) {
      if (!mayRead(tokenIdOf(key))) this.host.dropped('token_revoked', this.removeSession(key));
    }
  }

  /** Keeps a message for those who subscribe later or are away. */
  keep(packet: BrokerPacket): void {
    const listeners = packet.qos > 0 && this.sessions.size > 0 ? this.listeners.get(packet.topic) : [];
    if (!packet.retain && listeners.length === 0) return;
    // A payload is a view of all that was read with it, and a small copy would share a pool.
    const payload = Buffer.allocUnsafeSlow(packet.payload.length);
    payload.set(packet.payload);
    if (packet.retain) this.retain({ ...packet, payload });
    for (const { session, qos } of listeners)
      this.enqueue(session, { ...packet, payload, retain: false, qos: Math.min(qos, packet.qos) as QoS });
  }

  async setup(): Promise<void> {}

  createRetainedStreamCombi(filters: readonly string[]): Readable {
    const matches = ({ topic }: BrokerPacket): boolean => filters.some((filter) => overlaps(filter, topic));
    return Readable.from([...this.retained.values()].filter(matches));
  }

  async addSubscriptions({ id }: Named, added: readonly Subscription[]): Promise<void> {
    const { subscriptions } = this.sessions.get(id) ?? this.createSession(id);
    this.listeners.clear();
    for (const { topic, qos } of added) {
      checkSubscriptionCount(subscriptions.size + (subscriptions.has(topic) ? 0 : 1));
      subscriptions.set(topic, qos);
    }
  }

  async removeSubscriptions({ id }: Named, filters: readonly string[]): Promise<void> {
    for (const filter of filters) this.sessions.get(id)?.subscriptions.delete(filter);
    this.listeners.clear();
  }

  async subscriptionsByClient({ id }: Named): Promise<Subscription[]> {
    const session = this.sessions.get(id);
    if (!session) return [];
    this.sessions.delete(id);
    this.sessions.set(id, session);
    return [...session.subscriptions].map(([topic, qos]) => ({ topic, qos }));
  }

  async cleanSubscriptions({ id }: Named): Promise<void> {
    this.removeSession(id);
  }

  outgoingStream({ id }: Named): Readable {
    return Readable.from([...(this.sessions.get(id)?.queue.values() ?? [])].map(({ packet }) => packet));
  }

  /** A message has been given a packet id, or has become its release. */
  async outgoingUpdate({ id }: Named, { cmd, messageId, brokerCounter }: BrokerPacket): Promise<void> {
    const session = this.sessions.get(id);
    const entry = session?.queue.get(cmd === 'publish' ? brokerCounter : (session.sent.get(messageId) ?? 0));
    if (!session || !entry) return;
    entry.packet = { ...entry.packet, cmd, messageId };
    session.sent.set(messageId, entry.packet.brokerCounter);
  }

  async outgoingClearMessageId({ id }: Named, { messageId }: BrokerPacket): Promise<void> {
    const session = this.sessions.get(id);
    const counter = session?.sent.get(messageId);
    if (!session || counter === undefined) return;
    this.queuedBytes -= session.queue.get(counter)?.bytes ?? 0;
    session.queue.delete(counter);
    session.sent.delete(messageId);
  }

  /** A will stays with its connection. aedes stores wills only so that other brokers of a cluster can send them. */
  async putWill(): Promise<void> {}

  async delWill(): Promise<void> {}

  streamWill(): Readable {
    return Readable.from([]);
  }

  private retain(packet: BrokerPacket): void {
    const earlier = this.retained.get(packet.topic);
    if (earlier) this.retainedBytes -= bytesOf(earlier);
    this.retained.delete(packet.topic);
    if (packet.payload.length === 0) return;
    const { retainedMessages, retainedBytes } = networkLimits;
    if (this.retained.size >= retainedMessages || this.retainedBytes + bytesOf(packet) > retainedBytes) {
      this.host.dropped('retained_full', 1);
      return;
    }
    this.retained.set(packet.topic, packet);
    this.retainedBytes += bytesOf(packet);
  }

  private enqueue({ queue }: StoredSession, packet: BrokerPacket): void {
    const bytes = bytesOf(packet);
    if (queue.size >= networkLimits.queuedMessages || this.queuedBytes + bytes > networkLimits.queuedBytes) {
      this.host.dropped('queue_full', 1);
      return;
    }
    queue.set(packet.brokerCounter, { packet, bytes });
    this.queuedBytes += bytes;
  }

  private listenersOf(topic: string): { session: StoredSession; qos: QoS }[] {
    const all = [...this.sessions.values()].map((session) => ({
      session,
      qos: grantedQos(session.subscriptions, topic),
    }));
    return all.filter(({ qos }) => qos > 0);
  }

  private createSession(id: string): StoredSession {
    if (this.sessions.size >= networkLimits.sessions) this.evictSession();
    const session = { subscriptions: new Map(), queue: new Map(), sent: new Map() };
    this.sessions.set(id, session);
    return session;
  }

  /** The token with the most sessions loses the one that was longest away, so that it cannot crowd out another's. */
  private evictSession(): void {
    const keys = [...this.sessions.keys()];
    const counts = new Map<string, number>();
    for (const tokenId of keys.map(tokenIdOf)) counts.set(tokenId, (counts.get(tokenId) ?? 0) + 1);
    const most = Math.max(...counts.values());
    const evicted = keys.find((key) => counts.get(tokenIdOf(key)) === most && !this.host.isConnected(key));
    if (evicted !== undefined) this.host.dropped('session_evicted', this.removeSession(evicted));
  }

  /** Gives the number of messages that it held. */
  private removeSession(id: string): number {
    const session = this.sessions.get(id);
    if (!session) return 0;
    for (const { bytes } of session.queue.values()) this.queuedBytes -= bytes;
    this.sessions.delete(id);
    this.listeners.clear();
    return session.queue.size;
  }
}

/** The highest QoS of the subscriptions that match a topic. */
export function grantedQos(subscriptions: Iterable<readonly [string, QoS]>, topic: string): QoS {
  let highest: QoS = 0;
  for (const [filter, qos] of subscriptions) if (qos > highest && overlaps(filter, topic)) highest = qos;
  return highest;
}

export function checkSubscriptionCount(count: number): void {
  const { mqttSubscriptions } = networkLimits;
  if (count > mqttSubscriptions) throw overLimit('The number of its subscriptions', mqttSubscriptions);
}

function bytesOf({ topic, payload }: BrokerPacket): number {
  return topic.length + payload.length + OVERHEAD_BYTES;
}
