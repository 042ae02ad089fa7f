import { Alarm } from '../core/alarm.js';
import { messageOf } from '../core/errors.js';
import { Fifo } from '../core/fifo.js';
import type { Ledger } from '../core/ledger.js';
import type { Ticks } from '../core/types.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import type { Sample } from '../health/metrics.js';
import type { Alert } from '../rules/alert.js';
import type { Engine } from '../runtime/engine.js';
import { drained } from '../runtime/flow.js';
import { formatIsoDatetime } from '../values/datetime.js';
import type { Action } from './action.js';
import { Backlog, notesLedger, packAlert } from './backlog.js';
import {
  type ActionStatus,
  type Delivery,
  type DeliveryState,
  type DeliveryStatus,
  MAX_BYTES,
  MAX_DELIVERIES,
  type Note,
  type QueueState,
  statusOf,
} from './delivery.js';
import { type AttemptListener, Scheduler } from './scheduler.js';

/** How long a reload or a shutdown waits for a receiver. It is real time, whatever the engine's clock. */
const GRACE_MILLISECONDS = 2000;
/** In a queue that is larger, a delivery keeps only its packed alert, whose size is counted. */
const KEPT_UNPACKED_BYTES = 2 ** 20;
const HISTORY_LENGTH = 1000;

/** A delivery that has left the queue. */
interface PastDelivery {
  readonly status: DeliveryStatus;
  readonly time: Ticks;
  readonly digest?: string;
}

/** All that is owed to one action's name, whether or not an action has that name now. */
export class Queue implements AttemptListener {
  readonly backlog: Backlog;
  /** Noted, and held back until the note is safe from a power cut. */
  private readonly unsynced = new Set<Delivery>();
  /** Set while those wait for the disk. It never rejects. */
  private syncing: Promise<void> | undefined;
  private readonly syncRetry: Alarm;
  private isDiskFailing = false;
  private isClosed = false;
  /** It is not stored. */
  private readonly history = new Fifo<PastDelivery>();
  private readonly droppedLedger: Ledger<number>;
  private readonly counts: Record<'delivered' | 'failed' | 'dropped' | 'errors', Sample>;
  private scheduler: Scheduler | undefined;
  private handover = Promise.resolve();
  private currentAction: Action | undefined;
  private dropped: number;
  private isOverflowing = false;
  private readonly retrying = new Set<Delivery>();
  private lastDelivered: Ticks | undefined;
  private lastError: string | undefined;
  private reported: QueueState = 'ok';

  constructor(
    readonly name: string,
    private readonly engine: Engine,
  ) {
    this.backlog = new Backlog(notesLedger(engine));
    this.syncRetry = new Alarm(engine.clock, () => this.sendWhenSynced());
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
    this.scheduler?.stop();
    this.handover = this.handover.then(async () => {
      await this.stopScheduler();
      if (action !== this.currentAction) return;
      this.scheduler = action && new Scheduler(action, this.engine, this);
      this.scheduler?.add([...this.backlog.pending.values()].filter((delivery) => !this.unsynced.has(delivery)));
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
    if (this.currentAction?.takes?.(alert) === false) return;
    // A rule may name an action twice.
    if (backlog.pending.has(id)) return;
    if (!this.makeRoomFor(alert)) {
      this.drop({ alert: id, action, rule, object, state: 'dropped', attempts: 0 });
      return;
    }
    const date = this.engine.clock.now();
    const delivery = backlog.add({ action, id, rule, object, alert: packAlert(alert), since, date });
    if (backlog.bytes <= KEPT_UNPACKED_BYTES) delivery.alert = alert;
    this.unsynced.add(delivery);
  }

  settle(): void {
    if (this.dropped > (this.droppedLedger.get(this.name) ?? 0)) this.droppedLedger.set(this.name, this.dropped);
    this.sendWhenSynced();
    this.report();
  }

  /** Queues failed deliveries again, and has those that wait for a retry tried now. Gives how many it queued. */
  retry(id?: string): number {
    const failures = chosen(this.backlog.failed, id);
    const change = { failure: undefined, since: this.engine.moment().uptime };
    const queued = failures.map((delivery) => this.backlog.replace(delivery, change));
    this.scheduler?.add(queued);
    if (id === undefined || this.backlog.pending.has(id)) this.scheduler?.hurry();
    this.report();
    return queued.length;
  }

  /** Forgets failed deliveries, and pending ones that have no action to go to. Gives how many. */
  discard(id?: string): number {
    const { failed, pending } = this.backlog;
    const unwanted = [...chosen(failed, id), ...(this.currentAction || this.scheduler ? [] : chosen(pending, id))];
    for (const delivery of unwanted) this.forget(delivery);
    this.report();
    return unwanted.length;
  }

  delivered(deliveries: readonly Delivery[], notificationId: string): void {
    const time = this.engine.clock.now();
    const digest = deliveries.length > 1 ? notificationId : undefined;
    for (const delivery of deliveries) {
      this.forget(delivery);
      delivery.error = undefined;
      this.remember({ status: statusOf(delivery, 'delivered'), time, digest });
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
    const state = this.state();
    return {
      name: this.name,
      kind: this.currentAction?.kind,
      state,
      problem: this.problemIn(state),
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
    return [...this.history]
      .filter(({ status }) => status.state === state && (id === undefined || status.alert === id))
      .reverse()
      .slice(0, limit)
      .map(pastStatusOf);
  }

  byAlert(): (id: string) => DeliveryStatus | undefined {
    const { pending, failed } = this.backlog;
    const history = new Map(Array.from(this.history, (past) => [past.status.alert, past]));
    return (id) => {
      const [queued, past] = [pending.get(id) ?? failed.get(id), history.get(id)];
      return queued ? statusOf(queued, failed.has(id) ? 'failed' : 'pending') : past && pastStatusOf(past);
    };
  }

  /** Keeps `engine.problems` up to date, and logs only when the state changes. */
  report(): void {
    const { engine, name } = this;
    if (this.backlog.fullness < 0.5) this.isOverflowing = false;
    const state = this.state();
    if (state === 'ok' && this.reported === 'ok') return;
    const problem = this.problemIn(state);
    if (problem) engine.problems.report(`action ${name}`, problem);
    else engine.problems.clear(`action ${name}`);
    if (state === this.reported) return;
    this.reported = state;
    engine.log(problem ? 'warn' : 'info', problem ?? `The action '${name}' has no more trouble.`, { action: name });
  }

  /** Sends what can be sent in a short while. The rest stays in the ledger. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.syncRetry.cancel();
    await this.handover;
    await this.stopScheduler();
    const { size } = this.backlog;
    if (size > 0) this.engine.log('warn', `The action '${this.name}' closes with ${alertCount(size)} undelivered.`);
  }

  private sendWhenSynced(): void {
    if (this.unsynced.size > 0) this.syncing ??= this.sync();
  }

  private async sync(): Promise<void> {
    const { engine, unsynced } = this;
    try {
      while (unsynced.size > 0) {
        const noted = [...unsynced];
        await engine.durable();
        this.isDiskFailing = false;
        const safe = noted.filter((delivery) => unsynced.delete(delivery));
        this.scheduler?.add(safe);
      }
    } catch (error) {
      if (!this.isDiskFailing)
        engine.log('error', `Alerts for the action '${this.name}' wait for the disk: ${messageOf(error)}`);
      this.isDiskFailing = true;
      if (!this.isClosed) this.syncRetry.setBy(engine.clock.monotonic() + TICKS_PER_SECOND);
    }
    this.syncing = undefined;
  }

  private async stopScheduler(): Promise<void> {
    const { scheduler } = this;
    if (!scheduler) return;
    await drained(
      Promise.resolve(this.syncing).then(() => scheduler.idle()),
      GRACE_MILLISECONDS,
    );
    scheduler.abort();
    await scheduler.idle();
    this.scheduler = undefined;
  }

  private makeRoomFor(alert: Alert): boolean {
    while (this.backlog.fullness >= 1) {
      const delivery = this.backlog.toDropFor(alert);
      if (!delivery) return false;
      this.scheduler?.withdraw(delivery);
      this.forget(delivery);
      this.drop(statusOf(delivery, 'dropped'));
    }
    return true;
  }

  private forget(delivery: Delivery): void {
    this.backlog.remove(delivery);
    this.retrying.delete(delivery);
    this.unsynced.delete(delivery);
  }

  private drop(status: DeliveryStatus): void {
    this.remember({ status, time: this.engine.clock.now() });
    this.counts.dropped.value++;
    this.dropped++;
    this.isOverflowing = true;
  }

  private remember(past: PastDelivery): void {
    this.history.push(past);
    if (this.history.length > HISTORY_LENGTH) this.history.take(1);
  }

  private state(): QueueState {
    if (this.isOverflowing) return 'full';
    if (!this.currentAction) return this.backlog.size > 0 ? 'removed' : 'ok';
    if (this.retrying.size > 0) return 'retrying';
    return this.backlog.failed.size > 0 ? 'failed' : 'ok';
  }

  private problemIn(state: QueueState): string | undefined {
    const { name, backlog, dropped, lastError = '' } = this;
    switch (state) {
      case 'ok':
        return undefined;
      case 'full': {
        const limit = `${alertCount(MAX_DELIVERIES)} or ${MAX_BYTES / 2 ** 20} MB`;
        return `The queue of the action '${name}' reached its limit of ${limit}. It has dropped ${alertCount(dropped)}.`;
      }
      case 'removed':
        return `No action is named '${name}', which is owed ${alertCount(backlog.size)}. Add it, or discard its deliveries.`;
      case 'retrying':
        return `The action '${name}' is failing, with ${alertCount(backlog.pending.size)} to try again. ${lastError}`;
      case 'failed':
        return `The action '${name}' gave up on ${alertCount(backlog.failed.size)}. ${lastError}`.trim();
    }
  }
}

function pastStatusOf({ status, time, digest }: PastDelivery): DeliveryStatus {
  return { ...status, time: formatIsoDatetime(time), digest };
}

function alertCount(count: number): string {
  return count === 1 ? '1 alert' : `${count} alerts`;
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
