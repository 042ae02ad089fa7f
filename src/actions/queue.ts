import { setTimeout as delay } from 'node:timers/promises';
import type { Ledger } from '../core/ledger.js';
import type { Ticks } from '../core/types.js';
import type { Sample } from '../health/metrics.js';
import type { Alert } from '../rules/alert.js';
import type { Engine } from '../runtime/engine.js';
import { formatIsoDatetime } from '../values/datetime.js';
import type { Action } from './action.js';
import { Backlog } from './backlog.js';
import { Courier, type Outcomes } from './courier.js';
import { type Delivery, type DeliveryState, type DeliveryStatus, type Note, statusOf } from './delivery.js';
import { History } from './history.js';
import { Holding } from './holding.js';
import { packAlert } from './packed-alert.js';
import { alertCount, type Trouble, troubleText } from './trouble.js';

/** How long a reload or a shutdown waits for a receiver. It is real time, whatever the engine's clock. */
const GRACE_MILLISECONDS = 2000;
/** In a queue that is longer, a delivery keeps only its packed alert, whose size is counted. */
const KEPT_UNPACKED = 1024;

export interface ActionStatus {
  readonly name: string;
  /** Absent if no action has this name now. */
  readonly kind?: string;
  readonly state: 'ok' | Trouble;
  readonly problem?: string;
  readonly pending: number;
  readonly failed: number;
  /** Since the start. */
  readonly delivered: number;
  /** Over all starts. */
  readonly dropped: number;
  readonly lastDelivered?: string;
  readonly lastError?: string;
}

/** All that is owed to one action's name, whether or not an action has that name now. */
export class Queue implements Outcomes {
  readonly backlog: Backlog;
  private readonly holding: Holding;
  private readonly history = new History();
  private readonly droppedLedger: Ledger<number>;
  private readonly counts: Record<'delivered' | 'failed' | 'dropped' | 'errors', Sample>;
  private courier: Courier | undefined;
  private handover = Promise.resolve();
  private currentAction: Action | undefined;
  private dropped: number;
  private isOverflowing = false;
  private readonly retrying = new Set<Delivery>();
  private lastDelivered: Ticks | undefined;
  private lastError: string | undefined;
  private reported: Trouble | undefined;

  constructor(
    readonly name: string,
    private readonly engine: Engine,
  ) {
    this.backlog = new Backlog(engine);
    this.holding = new Holding(name, engine, (safe) => this.courier?.add(safe));
    this.droppedLedger = engine.ledger('outbox-dropped');
    this.dropped = this.droppedLedger.get(name) ?? 0;
    const ended = engine.metrics.counter('edgehouse_deliveries_total', 'Deliveries of alerts, by how they ended.');
    const errors = engine.metrics.counter('edgehouse_delivery_errors_total', 'Attempts to deliver that failed.');
    this.counts = {
      delivered: ended.for({ action: name, outcome: 'delivered' }),
      failed: ended.for({ action: name, outcome: 'failed' }),
      dropped: ended.for({ action: name, outcome: 'dropped' }),
      errors: errors.for({ action: name }),
    };
  }

  get action(): Action | undefined {
    return this.currentAction;
  }

  /** The old action ends before the new one starts, which keeps each object's order. */
  setAction(action: Action | undefined): Promise<void> {
    if (action === this.currentAction) return this.handover;
    this.currentAction = action;
    this.courier?.stop();
    this.handover = this.handover.then(async () => {
      await this.dismissCourier();
      if (action !== this.currentAction) return;
      this.courier = action && new Courier(action, this.engine, this);
      this.courier?.add([...this.backlog.pending.values()].filter((delivery) => !this.holding.held.has(delivery)));
      this.report();
    });
    return this.handover;
  }

  /** Takes a note from before the start. */
  restore(note: Note): void {
    this.lastError = this.backlog.adopt(note).error ?? this.lastError;
  }

  /** Notes an alert, unless a full queue has no room for it. `since` is the uptime. Call `settle` after the last. */
  add(alert: Alert, since: Ticks): void {
    const { backlog, name: action } = this;
    const { id, rule, object } = alert;
    // A rule may name an action twice.
    if (backlog.pending.has(id)) return;
    if (!this.makeRoomFor(alert)) {
      this.drop({ alert: id, action, rule, object, state: 'dropped', attempts: 0 });
      return;
    }
    const delivery = backlog.add({ action, id, rule, object, alert: packAlert(alert), since });
    if (backlog.size <= KEPT_UNPACKED) delivery.alert = alert;
    this.holding.held.add(delivery);
  }

  settle(): void {
    if (this.dropped > (this.droppedLedger.get(this.name) ?? 0)) this.droppedLedger.set(this.name, this.dropped);
    this.holding.releaseWhenSafe();
    this.report();
  }

  /** Queues failed deliveries again, and has those that wait for a retry tried now. Gives how many it queued. */
  retry(id?: string): number {
    const failures = chosen(this.backlog.failed, id);
    const change = { failure: undefined, since: this.engine.moment().uptime };
    const queued = failures.map((delivery) => this.backlog.replace(delivery, change));
    this.courier?.add(queued);
    if (id === undefined || this.backlog.pending.has(id)) this.courier?.hurry();
    this.report();
    return queued.length;
  }

  /** Forgets failed deliveries, and pending ones that have no action to go to. Gives how many. */
  discard(id?: string): number {
    const { failed, pending } = this.backlog;
    const unwanted = [...chosen(failed, id), ...(this.currentAction || this.courier ? [] : chosen(pending, id))];
    for (const delivery of unwanted) this.forget(delivery);
    this.report();
    return unwanted.length;
  }

  delivered(deliveries: readonly Delivery[], parcelId: string): void {
    const time = this.engine.clock.now();
    const digest = deliveries.length > 1 ? parcelId : undefined;
    for (const delivery of deliveries) {
      this.forget(delivery);
      delivery.error = undefined;
      this.history.add(statusOf(delivery, 'delivered'), time, digest);
    }
    this.counts.delivered.value += deliveries.length;
    this.lastDelivered = time;
    this.report();
  }

  failed(deliveries: readonly Delivery[], error: string, isFinal: boolean): void {
    const time = formatIsoDatetime(this.engine.clock.now());
    this.lastError = error;
    this.counts.errors.value++;
    for (const delivery of deliveries) {
      delivery.error = error;
      if (isFinal) {
        this.retrying.delete(delivery);
        this.backlog.replace(delivery, { failure: { error, attempts: delivery.attempts, time } });
        this.counts.failed.value++;
      } else this.retrying.add(delivery);
    }
    this.report();
  }

  status(): ActionStatus {
    const state = this.trouble();
    return {
      name: this.name,
      kind: this.currentAction?.kind,
      state: state ?? 'ok',
      problem: state && this.describe(state),
      pending: this.backlog.pending.size,
      failed: this.backlog.failed.size,
      delivered: this.counts.delivered.value,
      dropped: this.dropped,
      lastDelivered: this.lastDelivered === undefined ? undefined : formatIsoDatetime(this.lastDelivered),
      lastError: this.lastError,
    };
  }

  /** Pending and failed deliveries come oldest first, and the others newest first. */
  list(state: DeliveryState, id: string | undefined, limit: number): DeliveryStatus[] {
    if (state === 'pending' || state === 'failed')
      return chosen(this.backlog[state], id, limit).map((delivery) => statusOf(delivery, state));
    const matches = (past: DeliveryStatus): boolean => past.state === state && (id === undefined || past.alert === id);
    return this.history.newestFirst().filter(matches).slice(0, limit);
  }

  /** Keeps `engine.problems` up to date, and logs only when the kind of trouble changes. */
  report(): void {
    const { engine, name } = this;
    if (this.backlog.fullness < 0.5) this.isOverflowing = false;
    const trouble = this.trouble();
    if (!trouble && !this.reported) return;
    const problem = trouble && this.describe(trouble);
    if (problem) engine.problems.report(`action ${name}`, problem);
    else engine.problems.clear(`action ${name}`);
    if (trouble === this.reported) return;
    this.reported = trouble;
    engine.log(problem ? 'warn' : 'info', problem ?? `The action '${name}' has no more trouble.`, { action: name });
  }

  /** Sends what can be sent in a short while. The rest stays in the ledger. */
  async close(): Promise<void> {
    this.holding.close();
    await this.handover;
    await this.dismissCourier();
    const { size } = this.backlog;
    if (size > 0) this.engine.log('warn', `The action '${this.name}' closes with ${alertCount(size)} undelivered.`);
  }

  private async dismissCourier(): Promise<void> {
    const { courier } = this;
    if (!courier) return;
    const grace = new AbortController();
    const finished = Promise.resolve(this.holding.releasing).then(() => courier.idle());
    await Promise.race([finished, delay(GRACE_MILLISECONDS, undefined, { signal: grace.signal })]);
    grace.abort();
    courier.abort();
    await courier.idle();
    this.courier = undefined;
  }

  private makeRoomFor(alert: Alert): boolean {
    while (this.backlog.fullness >= 1) {
      const delivery = this.backlog.toDropFor(alert);
      if (!delivery) return false;
      this.courier?.withdraw(delivery);
      this.forget(delivery);
      this.drop(statusOf(delivery, 'dropped'));
    }
    return true;
  }

  private forget(delivery: Delivery): void {
    this.backlog.remove(delivery);
    this.retrying.delete(delivery);
    this.holding.held.delete(delivery);
  }

  private drop(status: DeliveryStatus): void {
    this.history.add(status, this.engine.clock.now());
    this.counts.dropped.value++;
    this.dropped++;
    this.isOverflowing = true;
  }

  private trouble(): Trouble | undefined {
    if (this.isOverflowing) return 'full';
    if (!this.currentAction) return this.backlog.size > 0 ? 'removed' : undefined;
    if (this.retrying.size > 0) return 'retrying';
    return this.backlog.failed.size > 0 ? 'failed' : undefined;
  }

  private describe(trouble: Trouble): string {
    const { name, backlog, dropped, lastError } = this;
    return troubleText(trouble, { name, backlog, dropped, lastError });
  }
}

/** The one with this id or, without an id, the oldest. */
function chosen(deliveries: ReadonlyMap<string, Delivery>, id: string | undefined, limit = Infinity): Delivery[] {
  const found: Delivery[] = [];
  for (const delivery of id === undefined ? deliveries.values() : [deliveries.get(id)]) {
    if (!delivery || found.length >= limit) break;
    found.push(delivery);
  }
  return found;
}
