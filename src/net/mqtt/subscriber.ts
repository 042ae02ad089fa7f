import { isDeepStrictEqual } from 'node:util';
import { type Backoff, backoffDelay } from '../../connector/retry.js';
import { systemClock } from '../../core/clock.js';
import type { Ledger } from '../../core/ledger.js';
import { Routine } from '../../core/routine.js';
import { Signal } from '../../core/signal.js';
import type { Ticks } from '../../core/types.js';
import { Connection } from './connection.js';
import { Dispatcher, type OpenSource, receiverFor } from './dispatcher.js';
import { Echoes } from './echoes.js';
import type { MqttHost } from './host.js';
import type { Receipts } from './memory.js';
import type { Publish, QoS } from './packets.js';
import type { RemotePlan } from './plan.js';
import { SessionHealth } from './session-health.js';
import { Subscription, type SubscriptionRequest } from './subscription.js';
import { overlaps, unshared } from './topics.js';
import type { UnmatchedTopics } from './unmatched.js';

const BACKOFF: Backoff = { firstSeconds: 0.25, longestSeconds: 5 };

export interface SubscriberContext {
  readonly engine: MqttHost;
  readonly receipts: Receipts;
  readonly unmatched: UnmatchedTopics;
}

/** The sources of one outside broker: a persistent session, to which it connects again for as long as it runs. */
export class Subscriber {
  /** Resolves once the first attempt has subscribed or failed. */
  readonly tried = new Signal();
  /** The newest, which may have ended or still be opening. */
  connection!: Connection;
  /** Resolves once there is a newer one, or will be none. */
  reconnecting = new Signal();
  private readonly dispatcher: Dispatcher;
  private readonly echoes: Echoes;
  /** The filters that each session holds at its broker, so that those which leave the project can be ended. */
  private readonly held: Ledger<readonly string[]>;
  private readonly session: string;
  private readonly health: SessionHealth;
  /** Those of the current connection, by filter. */
  private readonly subscriptions = new Map<string, Subscription>();
  private readonly routine = new Routine(systemClock, () => this.run());
  private failures = 0;

  constructor(
    private readonly context: SubscriberContext,
    private readonly clientId: string,
    public plan: RemotePlan,
    private sources: readonly OpenSource[],
  ) {
    this.session = `${plan.address.label} ${clientId}`;
    this.held = context.engine.ledger('mqtt-subscriptions');
    this.health = new SessionHealth(context.engine, this.session, plan.address.label, {
      subscriptions: this.subscriptions,
      sourcesOf: (filter) => this.sourcesOf(filter),
    });
    this.echoes = new Echoes(context.engine, this.session);
    this.dispatcher = new Dispatcher(context.engine, context.unmatched, ({ origin }) => origin !== undefined);
    this.dispatcher.use(sources);
    this.health.report();
    void this.routine.run();
  }

  /** The plan differs at most in its subscriptions. */
  reconfigure(plan: RemotePlan, sources: readonly OpenSource[]): Promise<void> {
    this.plan = plan;
    this.sources = sources;
    this.dispatcher.use(sources);
    this.health.report();
    return this.subscribe();
  }

  /** Call it before publishing on this broker. Gives whether the message will come back, and be passed over. */
  expectEcho(message: Publish): boolean {
    const { topic, origin } = message;
    if (origin === undefined || !this.dispatcher.wouldLoop(topic, origin)) return false;
    this.echoes.expect(message, origin);
    return true;
  }

  /** Ends the subscriptions, so that the broker does not queue messages for a session that nobody comes back to. */
  async abandon(): Promise<void> {
    await this.connection.finish();
    this.plan = { ...this.plan, subscriptions: new Map() };
    await this.subscribe();
  }

  async close(): Promise<void> {
    this.health.close();
    this.reconnecting.resolve();
    await Promise.all([this.routine.close(), this.connection.close()]);
  }

  private offer(message: Publish, stored?: () => void): boolean {
    const { dispatcher, echoes } = this;
    const origin = echoes.originOf(message);
    if (origin === undefined) return dispatcher.offer(message, stored);
    if (!dispatcher.offer({ ...message, origin }, stored)) return false;
    dispatcher.notePassedOver(message, origin);
    echoes.taken(message);
    return true;
  }

  private connect(): Connection {
    const { engine, receipts } = this.context;
    return new Connection(engine, this.plan, {
      clientId: this.clientId,
      isClean: false,
      receiver: (isSessionPresent) => {
        if (!isSessionPresent) receipts.forget(this.session);
        engine.log('info', `Connected to the broker ${this.plan.address.label}.`, {
          session: isSessionPresent ? 'resumed' : 'new',
        });
        this.health.connected(isSessionPresent);
        const session = { name: this.session, isLasting: true };
        return receiverFor(session, receipts, (message, stored) => this.offer(message, stored));
      },
    });
  }

  /** Holds one connection until it ends, and gives the pause before the next. */
  private async run(): Promise<Ticks> {
    const start = performance.now();
    this.connection = this.connect();
    this.reconnecting.resolve();
    this.reconnecting = new Signal();
    void this.subscribe().then(this.tried.resolve);
    const { message } = await this.connection.ended;
    this.health.disconnected(message);
    for (const filter of [...this.subscriptions.keys()]) this.forget(filter);
    if (performance.now() - start > BACKOFF.longestSeconds * 1000) this.failures = 0;
    return backoffDelay(BACKOFF, ++this.failures);
  }

  /** Brings the broker's subscriptions in line with the plan. If the connection ends first, the next one does. */
  private async subscribe(): Promise<void> {
    const { connection, held, session, subscriptions, health } = this;
    try {
      await connection.opened;
      if (connection.hasEnded) return;
      const wanted = this.plan.subscriptions;
      const stale = held.get(session)?.filter((filter) => !wanted.has(filter)) ?? [];
      for (const filter of stale) this.forget(filter);
      held.set(session, [...stale, ...wanted.keys()]);
      const ending = stale.length > 0 ? connection.unsubscribe(stale) : undefined;
      for (const [filter, qos] of wanted) {
        const request = this.requestFor(filter, qos);
        if (isDeepStrictEqual(subscriptions.get(filter)?.request, request)) continue;
        this.forget(filter);
        subscriptions.set(filter, new Subscription(connection, request, () => health.report()));
      }
      health.subscribing();
      await Promise.all([ending, ...Array.from(subscriptions.values(), ({ tried }) => tried)]);
      if (ending) held.set(session, [...this.plan.subscriptions.keys()]);
    } catch {
      await connection.ended;
    }
  }

  private forget(filter: string): void {
    this.subscriptions.get(filter)?.stop();
    this.subscriptions.delete(filter);
  }

  /** Many brokers have no QoS 2, and QoS 1 loses nothing, so it will do unless a source asks for more. */
  private requestFor(filter: string, qos: QoS): SubscriptionRequest {
    const leastQos = Math.max(...this.sourcesOf(filter).map(({ mqtt }) => mqtt.qos ?? 1)) as QoS;
    return { filter, qos, leastQos };
  }

  private sourcesOf(filter?: string): OpenSource['config'][] {
    const configs = this.sources.map(({ config }) => config);
    return configs.filter(({ mqtt }) => filter === undefined || overlaps(unshared(mqtt.topic), unshared(filter)));
  }
}
