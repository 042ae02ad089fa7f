import { sleep } from '../../connector/deadline.js';
import { type Backoff, backoffDelay } from '../../connector/retry.js';
import { systemClock } from '../../core/clock.js';
import type { Connection, SubscribeAnswer } from './connection.js';
import type { QoS } from './packets.js';

const WHILE_REFUSED: Backoff = { firstSeconds: 1, longestSeconds: 30 };
/** Asking again for what was granted in part brings the retained messages again, so it is done seldom. */
const WHILE_DOWNGRADED: Backoff = { firstSeconds: 1, longestSeconds: 300 };

export interface SubscriptionRequest {
  readonly filter: string;
  readonly qos: QoS;
  /** A grant below this is a fault. */
  readonly leastQos: QoS;
}

/** One filter on one connection. It asks again until the broker grants what is wanted, or the connection ends. */
export class Subscription {
  /** Resolves once the first attempt has an outcome. */
  readonly tried: Promise<void>;
  granted: QoS | undefined;
  /** What the broker did wrong, as the rest of a sentence that starts with its name. */
  fault: string | undefined;
  private readonly stopping = new AbortController();

  constructor(
    private readonly connection: Connection,
    readonly request: SubscriptionRequest,
    private readonly onChange: () => void,
  ) {
    this.tried = new Promise((resolve) => {
      // It rejects when it is stopped or the connection ends, and the next connection asks afresh.
      this.run(resolve).catch(() => resolve());
    });
  }

  get isPending(): boolean {
    return this.granted === undefined && this.fault === undefined;
  }

  stop(): void {
    this.stopping.abort();
  }

  private async run(tried: () => void): Promise<void> {
    for (let failures = 1; ; failures++) {
      this.take(await this.negotiate());
      tried();
      if (this.fault === undefined) return;
      const backoff = this.granted === undefined ? WHILE_REFUSED : WHILE_DOWNGRADED;
      await sleep(systemClock, backoffDelay(backoff, failures), this.stopping.signal);
    }
  }

  /** A broker that has no QoS 2, such as AWS IoT, leaves a request for it unanswered. */
  private async negotiate(): Promise<SubscribeAnswer> {
    const { qos } = this.request;
    let wasOnlySlow = false;
    const answer = await this.ask(qos, () => (wasOnlySlow = true));
    if (answer.kind !== 'unanswered' || qos < 2) return answer;
    this.take(answer);
    const fallback = await this.ask(1);
    return wasOnlySlow ? this.ask(qos) : fallback;
  }

  private async ask(qos: QoS, onLateAnswer?: () => void): Promise<SubscribeAnswer> {
    const answer = await this.connection.subscribe(this.request.filter, qos, onLateAnswer);
    this.stopping.signal.throwIfAborted();
    return answer;
  }

  private take(answer: SubscribeAnswer): void {
    const { filter, qos, leastQos } = this.request;
    if (answer.kind === 'granted') {
      const risk = answer.qos === 0 ? 'lost' : 'stored twice';
      const downgrade = `granted only QoS ${answer.qos} of ${qos} for '${filter}', so messages can be ${risk}`;
      this.granted = answer.qos;
      this.fault = answer.qos < leastQos ? `${downgrade}. To accept that, set qos: ${answer.qos}` : undefined;
    } else if (answer.kind === 'refused') {
      this.granted = undefined;
      this.fault = `refused the subscription to '${filter}': ${answer.reason}`;
    } else if (this.granted === undefined) this.fault = `has not answered the subscription to '${filter}'`;
    this.onChange();
  }
}
