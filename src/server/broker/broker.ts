import { createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import {
  Aedes,
  type AedesOptions,
  type AedesPublishPacket,
  type Client,
  type ConnectPacket,
  type PublishPacket,
} from 'aedes';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { throttled, type Warn } from '../../health/throttled-log.js';
import { droppedClients, droppedMessages } from '../../net/counters.js';
import { networkLimits } from '../../net/limits.js';
import { Dispatcher, type OpenSource, receiverFor } from '../../net/mqtt/dispatcher.js';
import { Link } from '../../net/mqtt/link.js';
import type { Receipts } from '../../net/mqtt/memory.js';
import { SlowClientError } from '../../net/mqtt/outflow.js';
import type { Publish, QoS } from '../../net/mqtt/packets.js';
import { isShared, overlaps, TopicCache } from '../../net/mqtt/topics.js';
import type { Engine } from '../../runtime/engine.js';
import { drained, whenClosed } from '../../runtime/flow.js';
import type { Access, Grant } from '../access.js';
import { type Endpoint, Listener } from '../listener.js';
import { clientIdOf, sessionKey } from './session-key.js';
import { type BrokerPacket, BrokerStore, checkSubscriptionCount, grantedQos } from './store.js';

const LONGEST_CLIENT_ID = 256;
const BAD_PASSWORD = 4;

const DROP_WARNINGS = {
  queue_full: 'A persistent MQTT session is at its limit of queued messages, so newer ones are not kept for it.',
  retained_full: 'The broker is at its limit of retained messages, so a new one was passed on but not retained.',
  session_evicted: 'The broker is at its limit of persistent sessions, so the one that was longest away was ended.',
  token_revoked: "A persistent MQTT session was ended, as its token was removed or lost the role 'read'.",
};

export interface BrokerContext {
  readonly engine: Engine;
  readonly receipts: Receipts;
  readonly access: Access;
}

/** What aedes has and its types leave out. */
interface AedesInternals {
  readonly clients: Readonly<Record<string, AedesClient | undefined>>;
  readonly mq: { emit(packet: BrokerPacket): void; readonly _matcher: { match(topic: string): unknown[] } };
}

interface AedesClient extends Client {
  readonly subscriptions: Readonly<Record<string, { readonly qos: QoS }>>;
  readonly connackSent: boolean;
}

/** The embedded broker. aedes keeps connections and subscriptions, and each client's `Link` brings its messages. */
export class Broker {
  private readonly aedes: Aedes & AedesInternals;
  private readonly store: BrokerStore;
  private readonly dispatcher: Dispatcher;
  private readonly warn: Warn;
  private readonly links = new Set<Link>();
  private readonly grants = new WeakMap<Duplex, Grant>();
  private readonly server: Server;
  private relayed = 0;
  private readonly isSubscribed = new TopicCache((topic) => this.hasConnectedSubscriber(topic));

  constructor(
    private readonly context: BrokerContext,
    private readonly endpoint: Endpoint,
  ) {
    const { engine } = context;
    this.warn = throttled(engine.log);
    this.dispatcher = new Dispatcher(engine, (message) => this.reachesSubscriber(message));
    this.store = new BrokerStore({
      isConnected: (id) => this.aedes.clients[id] !== undefined,
      dropped: (reason, count) => {
        droppedMessages(engine, reason).value += count;
        this.warn(DROP_WARNINGS[reason]);
      },
    });
    this.aedes = new Aedes(this.aedesOptions()) as Aedes & AedesInternals;
    // Messages and wills go through `offer`. All else that aedes publishes is for the other brokers of a cluster.
    this.aedes.publish = (...args: unknown[]): void => (args.at(-1) as () => void)();
    const subscribe = this.aedes.subscribe.bind(this.aedes);
    this.aedes.subscribe = (...args): void => {
      this.isSubscribed.clear();
      subscribe(...args);
    };
    const unsubscribe = this.aedes.unsubscribe.bind(this.aedes);
    this.aedes.unsubscribe = (filter, deliver, done): void =>
      unsubscribe(filter, deliver, (...outcome) => {
        this.isSubscribed.clear();
        done?.(...outcome);
      });
    this.aedes.on('clientReady', (client) => this.admit(client));
    this.aedes.on('clientError', (client, error) => this.report(client, error));
    this.aedes.on('connectionError', (client, error) => this.report(client, error));
    const handle = (socket: Socket): void => this.handle(socket);
    const options = { allowHalfOpen: true, handshakeTimeout: networkLimits.stallMilliseconds, ...endpoint.tls };
    this.server = endpoint.tls ? createTlsServer(options, handle) : createServer(options, handle);
    this.server.on('tlsClientError', (error: NodeJS.ErrnoException, socket: Socket) => {
      this.warn(`An MQTT client failed to start TLS: ${error.code}.`);
      socket.destroy();
    });
  }

  async listen(): Promise<Listener> {
    await this.aedes.listen();
    return Listener.open(this.server, this.endpoint, networkLimits.mqttConnections, this.context.engine.log);
  }

  /** Also ends the connections and the sessions whose tokens no longer hold. */
  reconfigure(sources: readonly OpenSource[]): void {
    const { access } = this.context;
    this.dispatcher.use(sources);
    for (const link of this.links) {
      const grant = this.grants.get(link);
      if (!grant || access.upholds(grant)) continue;
      // While its last acknowledgements wait for the disk, it gets no message, and it leaves no will.
      this.grants.delete(link);
      void link.finish().then(() => link.destroy(invalid('Its token no longer holds.')));
    }
    this.store.endSessionsUnless((tokenId) => access.allows(tokenId, 'read'));
  }

  /** Sources and subscribers get the message. False if the engine cannot take it now. */
  offer(message: Publish, stored?: () => void): boolean {
    if (message.topic.startsWith('$SYS/')) throw invalid('Topics under $SYS/ are reserved.');
    if (!this.dispatcher.offer(message, stored)) return false;
    if (!message.retained && !this.reachesSubscriber(message)) return true;
    // aedes's `publish` lets a QoS 0 message overtake a QoS 1 one, which it then drops as a duplicate.
    const { topic, payload, qos, retained: retain } = message;
    const packet = {
      cmd: 'publish',
      topic,
      payload,
      qos,
      retain,
      brokerId: 'edgehouse',
      brokerCounter: ++this.relayed,
    } as const;
    this.store.keep(packet);
    this.aedes.mq.emit(packet);
    return true;
  }

  /** Whether a source takes the messages of a topic. */
  stores(topic: string): boolean {
    return this.dispatcher.takes(topic);
  }

  async close(): Promise<void> {
    this.server.close();
    const links = [...this.links];
    await Promise.all(links.map((link) => link.finish()));
    await new Promise<void>((resolve) => this.aedes.close(resolve));
    for (const link of links) link.destroy();
    await drained(Promise.all(links.map(({ socket }) => whenClosed(socket))));
  }

  private reachesSubscriber(message: Publish): boolean {
    return this.isSubscribed.get(message.topic) || this.store.queues(message);
  }

  private hasConnectedSubscriber(topic: string): boolean {
    if (!topic.startsWith('$')) return this.aedes.mq._matcher.match(topic).length > 0;
    // The matcher lets a leading wildcard match such a topic, which MQTT does not.
    const filters = Object.values(this.aedes.clients).flatMap((client) => Object.keys(client?.subscriptions ?? {}));
    return filters.some((filter) => overlaps(filter, topic));
  }

  private aedesOptions(): AedesOptions {
    return {
      persistence: this.store,
      concurrency: 0,
      connectTimeout: networkLimits.stallMilliseconds,
      maxClientsIdLength: LONGEST_CLIENT_ID,
      maxTopicLevels: networkLimits.topicLevels,
      preConnect: (client, packet, done) => attempt(() => this.greet(client, packet), done),
      authenticate: (client, _, password, done) => {
        const grant = this.context.access.grantFor(password);
        if (grant) {
          this.grants.set(client.conn, grant);
          // From here on, aedes finds the stored session, and the connection to take over, by this id.
          client.id = sessionKey(grant, client.id);
          return done(null, true);
        }
        this.warn('An MQTT client was refused: its password is not a valid token.', fieldsOf(client, client.id));
        done(Object.assign(new Error('Bad password.'), { returnCode: BAD_PASSWORD }), false);
      },
      authorizeSubscribe: (client, subscription, done) =>
        attempt(() => (this.maySubscribe(client, subscription.topic) ? subscription : null), done),
      authorizeForward: (client, packet) =>
        this.grants.has(client.conn) ? forwarded(client as AedesClient, packet) : null,
      // Links take every message, so aedes asks this only of wills.
      authorizePublish: (client, will, done) => attempt(() => this.sendWill(client, will), done),
    };
  }

  private handle(socket: Socket): void {
    const link = new Link(this.context.engine, socket, { side: 'broker' });
    this.links.add(link);
    socket.once('close', () => this.links.delete(link));
    this.aedes.handle(link);
  }

  private greet(client: Client, packet: ConnectPacket): boolean {
    if (packet.protocolVersion === 5)
      this.warn(
        'An MQTT 5 client was refused: the embedded broker speaks MQTT 3.1.1. Set the client to 3.1.1, or use an outside broker.',
        fieldsOf(client),
      );
    if (packet.clientId.length > LONGEST_CLIENT_ID)
      throw invalid(`Its client id is over ${LONGEST_CLIENT_ID} characters.`);
    // aedes does not see a client's messages, so it would take a busy client for a silent one.
    if (packet.keepalive) watchKeepalive(client.conn as Link, packet.keepalive);
    packet.keepalive = 0;
    return true;
  }

  private admit(client: Client): void {
    const link = client.conn as Link;
    const { receipts } = this.context;
    const session = { name: `embedded/${client.id}`, isLasting: !client.clean };
    // Receipts that version 0.1.0 stored name no token. They pass to the first client that comes back with their id.
    receipts.move(`embedded ${clientIdOf(client.id)}`, session.name);
    if (client.clean) receipts.forget(session.name);
    const mayIngest = this.grants.get(link)?.roles.has('ingest');
    link.open(
      receiverFor(session, receipts, mayIngest ? (message, stored) => this.offer(message, stored) : refusePublish),
    );
  }

  private maySubscribe(client: Client, filter: string): boolean {
    const { subscriptions } = client as AedesClient;
    if (!(filter in subscriptions)) checkSubscriptionCount(Object.keys(subscriptions).length + 1);
    const mayRead = this.grants.get(client.conn)?.roles.has('read');
    if (mayRead && !isShared(filter)) return true;
    const cause = mayRead ? 'the embedded broker has no shared subscriptions' : "its token lacks the role 'read'";
    this.warn(`An MQTT client could not subscribe: ${cause}.`, fieldsOf(client));
    return false;
  }

  /** A client that Edgehouse leaves by stopping has not gone away. */
  private sendWill(client: Client | null, { topic, payload, qos, retain }: PublishPacket): void {
    const grant = client && this.grants.get(client.conn);
    if (!this.server.listening || !grant?.roles.has('ingest')) return;
    const isTaken = this.offer({ topic, payload: Buffer.from(payload), qos, retained: retain, id: 0 });
    if (!isTaken) droppedMessages(this.context.engine, 'disconnected').value++;
  }

  private report(client: Client, error: Error): void {
    if (error instanceof SlowClientError) droppedClients(this.context.engine, 'mqtt').value++;
    // Networks drop connections all the time, and a refused CONNECT has had its own line.
    const isRoutine = 'errno' in error || 'errorCode' in error || error.message === 'connection closed';
    if (!isRoutine) this.warn(`An MQTT client was disconnected. ${messageOf(error)}`, fieldsOf(client));
  }
}

function attempt<T>(work: () => T, done: (error: Error | null, result: T) => void): void {
  let result: T;
  try {
    result = work();
  } catch (error) {
    (done as (error: unknown) => void)(error);
    return;
  }
  done(null, result);
}

/**
 * aedes would send a returning client messages ahead of its CONNACK. Those of QoS 1 and 2 wait in its queue instead.
 * It also lowers the QoS only for a filter with no wildcard.
 */
function forwarded(client: AedesClient, packet: AedesPublishPacket): AedesPublishPacket | null {
  if (!client.connackSent) return null;
  if (packet.qos === 0) return packet;
  const subscriptions = Object.entries(client.subscriptions).map(([filter, { qos }]) => [filter, qos] as const);
  const qos = grantedQos(subscriptions, packet.topic);
  return qos < packet.qos ? { ...packet, qos } : packet;
}

function refusePublish(): never {
  throw invalid("It published, and its token lacks the role 'ingest'.");
}

function fieldsOf(
  client: Client,
  clientId = client.id ? clientIdOf(client.id) : undefined,
): { client: string | undefined; address: string | undefined } {
  return { client: clientId, address: (client.conn as Link).socket.remoteAddress };
}

/** MQTT allows a client one and a half times its keepalive. */
function watchKeepalive(link: Link, seconds: number): void {
  const timer = setInterval(() => {
    if (link.silentMilliseconds > seconds * 1500)
      link.destroy(new EdgehouseError('failed', 'It sent nothing for one and a half times its keepalive.'));
  }, seconds * 250).unref();
  link.once('close', () => clearInterval(timer));
}
