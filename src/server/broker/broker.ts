// The embedded MQTT broker, for versions 3.1, 3.1.1 and 5 over any stream of bytes.
//
// A `Client` is one connection, and its `Conversation` the packets after CONNECT. A `Session` outlives connections, with
// its subscriptions and its `Queue`. A message goes first to the sources that take its topic, then through the `Router`
// to the queues, all in the turn in which it is read. Its acknowledgement leaves once the engine has synced the rows and
// the `Store` has what the persistent sessions need. Nothing waits for a subscriber: each has its own bounds.

import type { Duplex } from 'node:stream';
import type { Moment } from '../../core/clock.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { TICKS_PER_DAY, TICKS_PER_SECOND } from '../../core/types.js';
import { networkLimits } from '../../net/limits.js';
import type { Pace } from '../../net/mqtt/channel.js';
import { Reason } from '../../net/mqtt/fields.js';
import type { Receipts } from '../../net/mqtt/memory.js';
import type { Publish } from '../../net/mqtt/packets.js';
import { covers } from '../../net/mqtt/topics.js';
import { ticksOf } from '../../rules/duration.js';
import { drained, untilTaking, whenClosed } from '../../runtime/flow.js';
import type { NetworkConfig } from '../../settings/listen.js';
import type { Access } from '../access.js';
import { ReservedTopics, TopicRights } from '../topic-rights.js';
import { Client, type ClientHost, type Peer } from './client.js';
import { ConnectionMemory } from './connection-memory.js';
import { BRIDGE_NOTICES } from './conversation.js';
import type { BrokerHost, Sources } from './host.js';
import { Losses } from './losses.js';
import type { Session } from './session.js';
import { Sessions } from './sessions.js';
import { Store } from './store.js';

const DEFAULT_SESSION_EXPIRY = 30n * TICKS_PER_DAY;

export interface BrokerSettings extends NonNullable<NetworkConfig['broker']> {
  readonly access: Access;
  /** The topics, with placeholders, on which actions and forwards publish here. */
  readonly ownTopics: readonly string[];
}

export class Broker implements ClientHost {
  readonly sessions: Sessions;
  readonly losses: Losses;
  readonly pace: Pace;
  readonly memory = new ConnectionMemory();
  access: Access;
  reserved = new ReservedTopics([]);
  maxKeepaliveSeconds: number | undefined;
  readonly moment = (): Moment => this.engine.moment();
  private readonly store: Store;
  private readonly clients = new Set<Client>();
  /** Those that their sources could not take yet. */
  private readonly waitingWills: Publish[] = [];
  /** A QoS 2 message was queued, and its receipt may still wait for its rows. */
  private hasPendingReceipt = false;
  private isClosed = false;

  /** It picks up the stored sessions. Call `reconfigure` before it takes a client or a message. */
  constructor(
    readonly engine: BrokerHost,
    private readonly sources: Sources,
    readonly receipts: Receipts,
    access: Access,
  ) {
    this.access = access;
    this.store = new Store(engine);
    this.losses = new Losses(engine);
    this.sessions = new Sessions(engine, this.store, this.losses, receipts);
    this.pace = {
      get refusal() {
        return engine.refusal;
      },
      get congestion() {
        return engine.congestion;
      },
      intake: engine.intake,
      durable: () => this.durable(),
    };
    this.addMetrics();
  }

  /** Also ends the connections and the sessions whose tokens no longer hold. */
  reconfigure({ access, ownTopics, sessionExpiry, maxKeepalive }: BrokerSettings): void {
    this.access = access;
    this.reserved = new ReservedTopics(ownTopics);
    this.maxKeepaliveSeconds = maxKeepalive ? Number(ticksOf(maxKeepalive) / TICKS_PER_SECOND) : undefined;
    for (const client of this.clients)
      if (client.grant && !access.upholds(client.grant))
        void client.dismiss(Reason.notAuthorized, 'The token no longer holds.');
    this.sessions.review(sessionExpiry ? ticksOf(sessionExpiry) : DEFAULT_SESSION_EXPIRY, ({ tokenId, clientId }) => {
      const grant = access.withId(tokenId);
      return grant && new TopicRights(grant, clientId);
    });
  }

  /** Takes a connection on which nothing has been read yet. */
  accept(socket: Duplex, peer: Peer): Client | undefined {
    if (this.isClosed) return void socket.destroy();
    const client = new Client(this, socket, peer);
    this.clients.add(client);
    socket.once('close', () => {
      this.clients.delete(client);
      this.memory.forget(client);
    });
    return client;
  }

  /**
   * Publishes for Edgehouse itself, and resolves once the message is safe with every source and persistent session that
   * took it. An error of the kind `unavailable` means that nobody has it, and that it is worth another try.
   */
  async publish(message: Publish): Promise<void> {
    const { engine, sources, sessions } = this;
    if (this.isClosed) throw new EdgehouseError('unavailable', 'The broker is stopping.');
    if (message.topic.startsWith('$SYS/')) throw invalid('Topics under $SYS/ are reserved.');
    if (!sources.offer(message))
      throw new EdgehouseError('unavailable', engine.refusal ?? 'Edgehouse is taking in more than it can store.');
    const isStored = sources.tablesOf(message.topic, message.origin).length > 0;
    const outcome = sessions.router.route(message);
    if (outcome?.missed && !outcome.isTaken && !isStored)
      throw new EdgehouseError('unavailable', `The queue of the MQTT client '${outcome.missed[0].clientId}' is full.`);
    if (message.retained && !outcome?.isTaken && !isStored)
      throw new EdgehouseError('unavailable', 'The broker is at its limit of retained messages.');
    if (outcome) sessions.router.noteMissed(outcome);
    if (isStored) await this.durable();
    else if (outcome?.needsStore) await this.store.safe();
    // A forward with a backlog could outrun a subscriber, until that was disconnected as slow.
    if (outcome?.behind) await drained(Promise.all(outcome.behind.map(({ queue }) => queue.untilCaughtUp())));
  }

  offer(message: Publish, sender: Session, stored?: () => void): boolean {
    const { topic, qos, retained } = message;
    const { router } = this.sessions;
    // A source would refuse it now in any case. This holds back what only the broker would write.
    if (qos > 0 && this.engine.congestion && (retained || router.reaches(message))) return false;
    // A bridge's notice is not data, so it is not counted when nobody wants it.
    const isNotice = topic.startsWith('$SYS/') && covers(BRIDGE_NOTICES, topic) && this.tablesOf(topic).length === 0;
    if (!isNotice && !this.sources.offer(message, stored)) return false;
    const outcome = router.route(message, sender);
    if (!outcome) return true;
    router.noteMissed(outcome);
    if (!stored || !outcome.needsStore) return true;
    if (this.tablesOf(topic).length === 0) stored();
    else this.hasPendingReceipt = true;
    return true;
  }

  /** Subscribers get it at once, so that it cannot come after what its client publishes on its return. */
  sendWill(will: Publish, sender: Session): void {
    const { router } = this.sessions;
    if (this.isClosed) return;
    const outcome = router.route(will, sender);
    if (outcome) router.noteMissed(outcome);
    if (will.topic.startsWith('$SYS/') && this.tablesOf(will.topic).length === 0) return;
    if (this.waitingWills.length === 0 && this.sources.offer(will)) return;
    if (this.waitingWills.length >= networkLimits.waitingWills) this.losses.add('disconnected', 1);
    else if (this.waitingWills.push(will) === 1) void this.storeWaitingWills();
  }

  tablesOf(topic: string): readonly string[] {
    return this.sources.tablesOf(topic);
  }

  /** Whether a subscriber gets the message, or would have it queued. */
  reaches(message: Publish): boolean {
    return this.sessions.router.reaches(message);
  }

  async close(): Promise<void> {
    const clients = [...this.clients];
    this.isClosed = true;
    const dismissed = clients.map((client) => client.dismiss(Reason.shuttingDown, 'Edgehouse is stopping.'));
    this.sessions.close();
    this.store.flush();
    const lostWills = this.waitingWills.splice(0).length;
    if (lostWills > 0) this.losses.add('disconnected', lostWills);
    await Promise.all(dismissed);
    await drained(Promise.all(clients.map(({ channel }) => whenClosed(channel.socket))));
    for (const { channel } of clients) channel.socket.destroy();
  }

  private async durable(): Promise<void> {
    // A crash must keep a QoS 2 message's rows, receipt and queue entries or none of them, so they share a turn.
    if (this.hasPendingReceipt) this.engine.intake.flush();
    this.hasPendingReceipt = false;
    await Promise.all([this.store.safe(), this.engine.durable()]);
  }

  private async storeWaitingWills(): Promise<void> {
    const wills = this.waitingWills;
    while (wills.length > 0) {
      await untilTaking(this.engine, () => this.isClosed);
      while (wills.length > 0 && this.sources.offer(wills[0])) wills.shift();
    }
  }

  private addMetrics(): void {
    const { sessions } = this;
    const { metrics } = this.engine;
    metrics.gauge('edgehouse_mqtt_connections', 'Connections to the embedded broker.', () => this.clients.size);
    metrics.gauge(
      'edgehouse_mqtt_sessions',
      'Persistent sessions of the embedded broker.',
      () => sessions.persistentCount,
    );
    metrics.gauge(
      'edgehouse_mqtt_queued_bytes',
      'The size of the messages that subscribers have not acknowledged.',
      () => sessions.usage.bytes,
    );
    metrics.gauge(
      'edgehouse_mqtt_retained_messages',
      'Retained messages of the embedded broker.',
      () => sessions.retained.count,
    );
  }
}
