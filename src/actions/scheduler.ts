import { Deadline } from '../connector/deadline.js';
import { TokenBucket } from '../connector/rate-limit.js';
import { type Backoff, backoffDelay, outcomeOf, retryAfterOf } from '../connector/retry.js';
import type { CancelTimer, Clock } from '../core/clock.js';
import { messageOf } from '../core/errors.js';
import { Fifo } from '../core/fifo.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_DAY, type Ticks } from '../core/types.js';
import type { Engine } from '../runtime/engine.js';
import { type Action, type Notification, notificationOf } from './action.js';
import { unpackAlert } from './backlog.js';
import type { Delivery } from './delivery.js';

export const MAX_PARALLEL = 16;
export const MAX_PIPELINED = 1024;
const BACKOFF: Backoff = { firstSeconds: 4, longestSeconds: 300 };
const GIVE_UP_AFTER = TICKS_PER_DAY;
const MAX_DIGEST = 10_000;
const LISTED_IN_DIGEST = 20;
const MAX_ERROR_LENGTH = 500;
const EXPIRED = 'It expired before it could be delivered.';

/** Hears how each attempt ended. */
export interface AttemptListener {
  delivered(deliveries: readonly Delivery[], notificationId: string): void;
  failed(deliveries: readonly Delivery[], error: string, isFinal: boolean): void;
}

/** Deliveries that go in order. At any time a lane is in `ready`, under way, or waiting on a timer. */
interface Lane {
  readonly key: string;
  readonly waiting: Fifo<Delivery>;
  /** The notification at the front, which stays the same until it is delivered, given up or withdrawn. */
  front: readonly Delivery[];
  refusals: number;
  cancelTimer: CancelTimer | undefined;
}

/** The first of each rule and then the oldest, in their order, so that a noisy rule does not hide another's alert. */
function listedAmong(deliveries: readonly Delivery[]): readonly Delivery[] {
  if (deliveries.length <= LISTED_IN_DIGEST) return deliveries;
  const firstOfRule = new Map<string, Delivery>();
  for (const delivery of deliveries)
    if (!firstOfRule.has(delivery.note.rule)) firstOfRule.set(delivery.note.rule, delivery);
  const preferred = new Set([...firstOfRule.values(), ...deliveries.slice(0, LISTED_IN_DIGEST)]);
  const listed = new Set([...preferred].slice(0, LISTED_IN_DIGEST));
  return deliveries.filter((delivery) => listed.has(delivery));
}

function pack(deliveries: readonly Delivery[]): Notification {
  const alerts = listedAmong(deliveries).map(({ alert, note }) => alert ?? unpackAlert(note.alert));
  const count = deliveries.length;
  if (count === 1) return notificationOf(alerts[0]);
  const countByRule = new Map<string, number>();
  for (const { note } of deliveries) countByRule.set(note.rule, (countByRule.get(note.rule) ?? 0) + 1);
  return { id: `${alerts[0].id}-digest-${count}`, alerts, count, countByRule };
}

export function reasonOf(error: unknown, { redact = String }: Action): string {
  return redact(messageOf(error)).slice(0, MAX_ERROR_LENGTH);
}

/** Decides when each of one action's deliveries is tried. It stores nothing, so a new one can take over. */
export class Scheduler {
  private readonly clock: Clock;
  private readonly bucket: TokenBucket | undefined;
  private readonly lanes = new Map<string, Lane>();
  private readonly ready = new Fifo<Lane>();
  /** Under way from the next turn. */
  private starting: Lane[] = [];
  private readonly underWay = new Map<Lane, Deadline>();
  private idleness: Signal | undefined;
  private pause: { readonly until: Ticks; readonly cancel: CancelTimer } | undefined;
  private isStopped = false;

  constructor(
    readonly action: Action,
    private readonly engine: Pick<Engine, 'clock' | 'moment'>,
    private readonly listener: AttemptListener,
  ) {
    this.clock = engine.clock;
    this.bucket = action.rateLimit && new TokenBucket(action.rateLimit, engine.clock);
  }

  add(deliveries: Iterable<Delivery>): void {
    for (const delivery of deliveries) this.laneOf(this.keyOf(delivery)).waiting.push(delivery);
    this.dispatch();
  }

  /** Takes a delivery back, if it has it. An attempt that is under way goes on, but its outcome leaves this one out. */
  withdraw(delivery: Delivery): void {
    const lane = this.lanes.get(this.keyOf(delivery));
    if (!lane) return;
    if (!lane.waiting.remove(delivery)) lane.front = lane.front.filter((other) => other !== delivery);
    if (lane.front.length > 0) return;
    // A lane that is under way moves on when its attempt ends.
    if (!lane.cancelTimer && !this.ready.remove(lane)) return;
    lane.cancelTimer?.();
    lane.cancelTimer = undefined;
    this.advance(lane);
    this.dispatch();
  }

  /** Cuts short every wait for a retry. */
  hurry(): void {
    for (const lane of this.lanes.values()) if (lane.front.length > 0 && lane.cancelTimer) this.wake(lane);
  }

  /** Resolves once nothing is under way. */
  async idle(): Promise<void> {
    if (this.busyLanes > 0) await (this.idleness ??= new Signal()).promise;
  }

  /** Starts no more attempts. */
  stop(): void {
    this.isStopped = true;
    this.pause?.cancel();
    for (const lane of this.lanes.values()) lane.cancelTimer?.();
  }

  /** Breaks off the attempts under way. They count as neither delivered nor failed. */
  abort(): void {
    this.stop();
    for (const deadline of new Set(this.underWay.values())) deadline.abort();
  }

  private get busyLanes(): number {
    return this.starting.length + this.underWay.size;
  }

  /** A digest spans objects, so an action that may send one has a single lane. */
  private keyOf({ note }: Delivery): string {
    return this.bucket ? '' : note.object;
  }

  private laneOf(key: string): Lane {
    let lane = this.lanes.get(key);
    if (!lane) {
      lane = { key, waiting: new Fifo(), front: [], refusals: 0, cancelTimer: undefined };
      this.lanes.set(key, lane);
      this.ready.push(lane);
    }
    return lane;
  }

  private dispatch(): void {
    if (this.isStopped || this.pause) return;
    const most = this.action.isPipelined ? MAX_PIPELINED : MAX_PARALLEL;
    for (const lane of this.ready.take(most - this.busyLanes)) {
      if (lane.front.length === 0 && this.bucket?.isEmpty) this.sleep(lane, this.bucket.readyAt());
      else this.launch(lane);
    }
  }

  private launch(lane: Lane): void {
    if (lane.front.length === 0) {
      this.bucket?.take();
      // The last message that the limit allows carries all that is waiting.
      lane.front = lane.waiting.take(this.bucket?.isEmpty ? MAX_DIGEST : 1);
    }
    // Attempts start in a turn of their own, so that an action which answers at once does not starve the rest.
    if (this.starting.push(lane) === 1) setImmediate(() => this.start());
  }

  private start(): void {
    const { action, clock } = this;
    const { timeout } = action;
    const lanes = this.isStopped ? [] : this.starting;
    this.starting = [];
    const shared = action.isPipelined && action.expiry === undefined ? new Deadline({ clock, timeout }) : undefined;
    for (const lane of lanes) {
      const deadline = shared ?? new Deadline({ clock, timeout: this.beforeExpiry(lane, timeout) });
      this.underWay.set(lane, deadline);
      void this.send(lane, deadline).then(() => {
        this.underWay.delete(lane);
        this.proceed();
      });
    }
    this.proceed();
  }

  private async send(lane: Lane, deadline: Deadline): Promise<void> {
    if (lane.front.length === 0) return this.advance(lane);
    const timeLeft = this.timeLeft(lane);
    if (timeLeft === 0n) return this.expire(lane, lane.front[0].error);
    for (const delivery of lane.front) {
      delivery.attempts++;
      delivery.retryAt = undefined;
    }
    try {
      const notification = timeLeft === undefined ? pack(lane.front) : { ...pack(lane.front), timeLeft };
      await deadline.run((signal) => this.action.send(notification, signal));
      this.listener.delivered(lane.front, notification.id);
      this.advance(lane);
    } catch (error) {
      if (lane.front.length === 0) this.advance(lane);
      else if (this.timeLeft(lane) === 0n) this.expire(lane, reasonOf(error, this.action));
      else if (!this.isStopped) this.onFailure(lane, error);
    }
  }

  private proceed(): void {
    this.dispatch();
    if (this.busyLanes > 0) return;
    this.idleness?.resolve();
    this.idleness = undefined;
  }

  private onFailure(lane: Lane, error: unknown): void {
    const { maxRefusals } = outcomeOf(error);
    const { front } = lane;
    const newest = front[front.length - 1];
    const isRefused = maxRefusals !== undefined && ++lane.refusals >= maxRefusals;
    const isFinal = isRefused || this.engine.moment().uptime - newest.note.since >= GIVE_UP_AFTER;
    const asked = retryAfterOf(error);
    if (asked > 0n) this.pauseUntil(this.clock.monotonic() + asked);
    this.listener.failed(front, reasonOf(error, this.action), isFinal);
    if (isFinal) {
      this.advance(lane);
      return;
    }
    const delay = this.beforeExpiry(lane, backoffDelay(BACKOFF, newest.attempts, error));
    const retryAt = this.clock.now() + delay;
    for (const delivery of front) delivery.retryAt = retryAt;
    this.sleep(lane, this.clock.monotonic() + delay);
  }

  /**
   * The date counts time switched off, and the uptime cannot be set back. A date that went back, as on a machine whose
   * clock starts unset, hides how much time has passed, so that distance counts too.
   */
  private timeLeft({ front: [oldest] }: Lane): Ticks | undefined {
    const { expiry } = this.action;
    if (expiry === undefined || !oldest) return undefined;
    const { now, uptime } = this.engine.moment();
    const { since, date = now } = oldest.note;
    const age = Math.max(Math.abs(Number(now - date)), Number(uptime - since));
    return BigInt(Math.max(0, Number(expiry) - age));
  }

  /** A wait, cut short to end when the lane's notification expires. */
  private beforeExpiry(lane: Lane, wait: Ticks): Ticks {
    const timeLeft = this.timeLeft(lane) ?? wait;
    return timeLeft < wait ? timeLeft : wait;
  }

  private expire(lane: Lane, lastError = ''): void {
    this.listener.failed(
      lane.front,
      lastError.startsWith(EXPIRED) ? lastError : `${EXPIRED} ${lastError}`.trim(),
      true,
    );
    this.advance(lane);
  }

  private advance(lane: Lane): void {
    lane.front = [];
    lane.refusals = 0;
    if (lane.waiting.length > 0) this.ready.push(lane);
    else this.lanes.delete(lane.key);
  }

  private sleep(lane: Lane, until: Ticks): void {
    lane.cancelTimer = this.clock.at(until, () => this.wake(lane));
  }

  private wake(lane: Lane): void {
    lane.cancelTimer?.();
    lane.cancelTimer = undefined;
    this.ready.push(lane);
    this.dispatch();
  }

  /** A receiver that asks for a rest means every object. */
  private pauseUntil(until: Ticks): void {
    if (this.pause && this.pause.until >= until) return;
    this.pause?.cancel();
    const cancel = this.clock.at(until, () => {
      this.pause = undefined;
      this.dispatch();
    });
    this.pause = { until, cancel };
  }
}
