import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { drained } from '../../runtime/flow.js';
import type { BrokerConfig } from '../../settings/listen.js';
import { Connection } from './connection.js';
import type { OpenSource } from './dispatcher.js';
import type { Publish } from './packets.js';
import { addressOf, identityOf, planRemote, type RemoteAddress, type RemotePlan, type SourcePlans } from './plan.js';
import { Subscriber, type SubscriberContext } from './subscriber.js';

/** How long a connection that only publishes stays open with nothing to send. */
const IDLE_MILLISECONDS = 300_000;

interface KnownAddress {
  readonly address: RemoteAddress;
  readonly identity: string;
  /** All its settings, as text. */
  readonly key: string;
}

/** The connections to outside brokers. */
export class Remotes {
  /** By identity. */
  private readonly subscribers = new Map<string, Subscriber>();
  /** To brokers that no source uses, by all their settings. Each is made when it is first needed. */
  private readonly publishers = new Map<string, { connection: Connection; idle: NodeJS.Timeout }>();
  /** Taking a broker's URL apart costs more than sending a message. */
  private readonly addresses = new WeakMap<BrokerConfig, KnownAddress>();

  constructor(private readonly context: SubscriberContext) {}

  /** Waits briefly for new subscriptions, so that a message published next is not missed. */
  async reconfigure(plans: SourcePlans['remotes'], sources: readonly OpenSource[]): Promise<void> {
    const { subscribers, context } = this;
    for (const [identity, subscriber] of subscribers) {
      const plan = plans.get(identity);
      if (plan && isSameConnection(plan, subscriber.plan)) continue;
      subscribers.delete(identity);
      if (!plan) await drained(subscriber.abandon());
      await subscriber.close();
    }
    const subscribing = [...plans].map(([identity, plan]) => {
      const own = sources.filter(({ config }) => plan.sources.includes(config));
      const known = subscribers.get(identity);
      if (known) return known.reconfigure(plan, own);
      const subscriber = new Subscriber(context, this.clientIdOf(plan.address, identity), plan, own);
      subscribers.set(identity, subscriber);
      return subscriber.tried.promise;
    });
    await drained(Promise.all(subscribing));
  }

  async publish(broker: BrokerConfig, message: Publish, signal?: AbortSignal, directory?: string): Promise<void> {
    const known = this.addresses.get(broker) ?? this.learn(broker);
    const { address, identity } = known;
    const subscriber = this.subscribers.get(identity);
    // A broker that hung up on one message is still there for the others.
    if (subscriber?.connection.hasHungUp) await subscriber.reconnecting.promise;
    const connection = subscriber?.connection ?? this.publisherFor(known, directory);
    await connection.opened;
    let hasEcho = false;
    for (const each of this.subscribers.values())
      if (each.plan.address.label === address.label && !connection.hasEnded && each.expectEcho(message)) hasEcho = true;
    // After a crash the broker still has the echo, so the note of it must last too.
    if (hasEcho) await this.context.engine.durable();
    await connection.publish(message, signal);
  }

  async close(abandonsSessions: boolean): Promise<void> {
    const subscribers = [...this.subscribers.values()];
    if (abandonsSessions) await drained(Promise.all(subscribers.map((subscriber) => subscriber.abandon())));
    const publishers = [...this.publishers.values()].map(({ connection }) => connection);
    await Promise.all([...subscribers, ...publishers].map((each) => each.close()));
  }

  private learn(broker: BrokerConfig): KnownAddress {
    const address = addressOf(broker);
    const known = { address, identity: identityOf(address), key: JSON.stringify(address) };
    this.addresses.set(broker, known);
    return known;
  }

  private publisherFor({ address, key }: KnownAddress, directory?: string): Connection {
    const known = this.publishers.get(key);
    known?.idle.refresh();
    if (known && !known.connection.hasEnded) return known.connection;
    const connection = new Connection(this.context.engine, planRemote(address, new Map(), directory), {
      clientId: this.clientIdOf(address, key),
      isClean: true,
      receiver: () => ({ publish: () => true, release: (): void => {} }),
    });
    const idle = setTimeout(() => void connection.close(), IDLE_MILLISECONDS).unref();
    this.publishers.set(key, { connection, idle });
    void connection.ended.then(() => {
      clearTimeout(idle);
      if (this.publishers.get(key)?.connection === connection) this.publishers.delete(key);
    });
    return connection;
  }

  /** 23 letters and digits, which every broker allows. The engine's origin sets apart gateways with the same project. */
  private clientIdOf({ clientId }: RemoteAddress, key: string): string {
    return clientId ?? `edgehouse${hash('sha256', this.context.engine.origin + key).slice(0, 14)}`;
  }
}

function isSameConnection(left: RemotePlan, right: RemotePlan): boolean {
  return isDeepStrictEqual([left.address, left.certificates], [right.address, right.certificates]);
}
