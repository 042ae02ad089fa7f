import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../runtime/engine.js';
import type { Ledger } from '../../runtime/ledger.js';
import { Connection } from './connection.js';
import type { Receipts } from './memory.js';
import type { QoS } from './packets.js';
import type { RemotePlan } from './plan.js';
import { Dispatcher, type OpenSource, receiverFor } from './sources.js';

const FIRST_RETRY_MILLISECONDS = 250;
const LONGEST_RETRY_MILLISECONDS = 5000;

export interface SubscriberContext {
  readonly engine: Engine;
  readonly receipts: Receipts;
}

/** The sources of one outside broker: a persistent session, to which it connects again for as long as it runs. */
export class Subscriber {
  /** Resolves once the first attempt has subscribed or failed. */
  readonly tried: Promise<void>;
  /** The newest, which may have ended or still be opening. */
  connection: Connection;
  private readonly dispatcher: Dispatcher;
  /** The filters that each session holds at its broker, so that those which leave the project can be ended. */
  private readonly held: Ledger<readonly string[]>;
  private readonly session: string;
  /** What the current connection has asked for. */
  private readonly asked = new Map<string, QoS>();
  private readonly reported = new Set<string>();
  private readonly closing = new AbortController();

  constructor(
    private readonly context: SubscriberContext,
    private readonly clientId: string,
    public plan: RemotePlan,
    sources: readonly OpenSource[],
  ) {
    this.session = `${plan.address.label} ${clientId}`;
    this.held = context.engine.ledger('mqtt-subscriptions');
    this.dispatcher = new Dispatcher(context.engine);
    this.dispatcher.use(sources);
    this.connection = this.connect();
    this.tried = new Promise((resolve) => void this.run(resolve));
  }

  /** The plan differs at most in its subscriptions. */
  reconfigure(plan: RemotePlan, sources: readonly OpenSource[]): Promise<void> {
    this.plan = plan;
    this.dispatcher.use(sources);
    return this.subscribe();
  }

  /** Ends the subscriptions, so that the broker does not queue messages for a session that nobody comes back to. */
  async abandon(): Promise<void> {
    await this.connection.finish();
    this.plan = { ...this.plan, subscriptions: new Map() };
    await this.subscribe();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.connection.close();
    for (const subject of this.reported) this.context.engine.problems.clear(subject);
  }

  private connect(): Connection {
    const { engine, receipts } = this.context;
    this.asked.clear();
    return new Connection(engine, this.plan, {
      clientId: this.clientId,
      isClean: false,
      receiver: (isSessionPresent) => {
        if (!isSessionPresent) receipts.forget(this.session);
        engine.log('info', `Connected to the broker ${this.plan.address.label}.`, {
          session: isSessionPresent ? 'resumed' : 'new',
        });
        this.report(this.session, undefined);
        const session = { name: this.session, isLasting: true };
        return receiverFor(session, receipts, (message, stored) => this.dispatcher.offer(message, stored));
      },
    });
  }

  private async run(tried: () => void): Promise<void> {
    const { signal } = this.closing;
    for (let delay = FIRST_RETRY_MILLISECONDS; ; delay = Math.min(2 * delay, LONGEST_RETRY_MILLISECONDS)) {
      const start = performance.now();
      void this.subscribe().then(tried);
      const { message } = await this.connection.ended;
      if (signal.aborted) return;
      this.report(this.session, message);
      if (performance.now() - start > LONGEST_RETRY_MILLISECONDS) delay = FIRST_RETRY_MILLISECONDS;
      await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      this.connection = this.connect();
    }
  }

  /** Brings the broker's subscriptions in line with the plan. If the connection ends first, the next one does. */
  private async subscribe(): Promise<void> {
    const { connection, held, session, asked } = this;
    try {
      await connection.opened;
      const { subscriptions } = this.plan;
      const stale = held.get(session)?.filter((filter) => !subscriptions.has(filter)) ?? [];
      const fresh = [...subscriptions].filter(([filter, qos]) => asked.get(filter) !== qos);
      for (const filter of stale) {
        asked.delete(filter);
        this.report(`${session} ${filter}`, undefined);
      }
      held.set(session, [...stale, ...subscriptions.keys()]);
      const ending = stale.length > 0 ? connection.unsubscribe(stale) : undefined;
      await Promise.all([ending, ...fresh.map(([filter, qos]) => this.ask(filter, qos))]);
      if (ending) held.set(session, [...this.plan.subscriptions.keys()]);
    } catch {
      await connection.ended;
    }
  }

  private async ask(filter: string, qos: QoS): Promise<void> {
    this.asked.set(filter, qos);
    const refusal = await this.connection.subscribe(filter, qos);
    const problem = `The broker ${this.plan.address.label} refused the subscription to '${filter}': ${refusal}.`;
    this.report(`${this.session} ${filter}`, refusal && problem);
  }

  private report(subject: string, problem: string | undefined): void {
    const { problems, log } = this.context.engine;
    if (problem === undefined) problems.clear(subject);
    else if (problems.causeOf(subject) !== problem) {
      log('warn', problem);
      problems.report(subject, problem);
      this.reported.add(subject);
    }
  }
}
