import type { Ledger } from '../../core/ledger.js';
import type { MqttHost } from './host.js';
import type { MqttSourceConfig } from './source.js';
import type { Subscription } from './subscription.js';

/** A new session works at once, so the loss of the old one is listed only for a moment. Its alert does not wait. */
const LOSS_MILLISECONDS = 10_000;

interface SessionState {
  /** Those of the current connection, by filter. */
  readonly subscriptions: ReadonlyMap<string, Subscription>;
  /** The sources that a filter serves or, without one, all of them. */
  sourcesOf(filter?: string): MqttSourceConfig[];
}

/** Shows all that is wrong with a session at an outside broker as one problem, so that a new cause keeps its age. */
export class SessionHealth {
  /** The sessions for which a broker should be queueing messages. */
  private readonly queueing: Ledger<true>;
  private isSubscribing = false;
  /** Why the last connection ended, until the next has been answered. */
  private outage: string | undefined;
  private lossTimer: NodeJS.Timeout | undefined;
  private lastLogged: string | undefined;
  private isClosed = false;

  constructor(
    private readonly engine: MqttHost,
    private readonly session: string,
    private readonly broker: string,
    private readonly state: SessionState,
  ) {
    this.queueing = engine.ledger('mqtt-sessions');
  }

  connected(isSessionPresent: boolean): void {
    if (isSessionPresent || !this.queueing.get(this.session)) return;
    const help = 'Times that an outside broker no longer had the session, with the messages queued in it.';
    this.engine.metrics.count('edgehouse_mqtt_lost_sessions_total', help, { broker: this.broker });
    this.queueing.delete(this.session);
    clearTimeout(this.lossTimer);
    this.lossTimer = setTimeout(() => {
      this.lossTimer = undefined;
      this.report();
    }, LOSS_MILLISECONDS).unref();
  }

  /** The connection has asked for all that the plan wants. */
  subscribing(): void {
    this.isSubscribing = true;
    if (this.state.subscriptions.size === 0) this.queueing.delete(this.session);
    this.report();
  }

  disconnected(cause: string): void {
    const pending = [...this.state.subscriptions.values()].find(({ isPending }) => isPending)?.request;
    const hint = pending && ` It had not answered the subscription to '${pending.filter}' at QoS ${pending.qos}.`;
    this.isSubscribing = false;
    this.outage = cause + (hint ?? '');
    this.report();
  }

  report(): void {
    if (this.isClosed) return;
    const { broker, state, queueing, session } = this;
    const subscriptions = [...state.subscriptions.values()];
    const faulty = subscriptions.filter(({ fault }) => fault !== undefined);
    const ungranted = subscriptions.filter(({ granted }) => granted === undefined);
    const sourcesOf = (some: Subscription[]): MqttSourceConfig[] =>
      some.flatMap(({ request }) => state.sourcesOf(request.filter));
    if (subscriptions.some(({ granted }) => granted) && !queueing.get(session)) queueing.set(session, true);

    if (!this.isSubscribing || (ungranted.length > 0 && faulty.length === 0)) {
      const unheard = this.isSubscribing ? sourcesOf(ungranted) : state.sourcesOf();
      const cause = this.outage ?? `The broker ${broker} has not answered yet.`;
      this.show(cause, unheard, unheard, this.outage === undefined);
      return;
    }
    this.outage = undefined;
    const causes = faulty.map(({ fault }) => `The broker ${broker} ${fault}.`);
    if (this.lossTimer)
      causes.push(
        `The broker ${broker} lost the session, and with it any messages that came while Edgehouse was away.`,
      );
    if (causes.length > 0)
      this.show(causes.join(' '), this.lossTimer ? state.sourcesOf() : sourcesOf(faulty), sourcesOf(ungranted));
    else {
      this.lastLogged = undefined;
      this.engine.problems.clear(session);
    }
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.lossTimer);
    this.engine.problems.clear(this.session);
  }

  private show(cause: string, affected: MqttSourceConfig[], unheard: MqttSourceConfig[], isRoutine = false): void {
    const sources = [...new Set(affected.map(({ name }) => name))];
    const names = sources.map((name) => `'${name}'`).join(', ');
    const text = `${cause} This affects the source${sources.length > 1 ? 's' : ''} ${names}.`;
    this.engine.problems.report(this.session, text, {
      sources,
      unheard: [...new Set(unheard.map(({ table }) => table))],
      isLoss: this.lossTimer !== undefined && this.outage === undefined && !isRoutine,
    });
    if (isRoutine || text === this.lastLogged) return;
    this.lastLogged = text;
    this.engine.log('warn', text);
  }
}
