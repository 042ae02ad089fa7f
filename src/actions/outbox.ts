// The outbox takes alerts to their actions at least once. An alert is noted in a ledger in the turn that raised it, so
// a crash keeps both or neither, and it is sent once that turn is on the disk. Each action's name has a `Queue`, whose
// `Backlog` is what the ledger holds for it, and whose `Scheduler` decides when each delivery is tried. Only the notes
// are stored: attempts are not, so that an outage does not wear the disk.

import { withDeadline } from '../connector/deadline.js';
import { unknownName } from '../core/errors.js';
import type { Alert } from '../rules/alert.js';
import type { Engine } from '../runtime/engine.js';
import { type Action, notificationOf } from './action.js';
import { notesLedger } from './backlog.js';
import type { ActionStatus, DeliveryState, DeliveryStatus, TestOutcome } from './delivery.js';
import { Queue } from './queue.js';
import { reasonOf } from './scheduler.js';

/** Which deliveries are meant. What is left out matches all. */
export interface DeliverySelection {
  readonly action?: string;
  /** An alert's id. */
  readonly alert?: string;
}

/** Make it as soon as the engine is open: alerts raised before that go to no action. */
export class Outbox {
  private readonly queues = new Map<string, Queue>();

  constructor(private readonly engine: Engine) {
    for (const note of notesLedger(engine).entries.values()) this.queueOf(note.action).restore(note);
    engine.events.on('alerts', (alerts) => this.note(alerts));
    engine.metrics.gauge('edgehouse_deliveries_queued', 'Deliveries that are pending, or failed and kept.', () =>
      [...this.queues.values()].flatMap(({ name: action, backlog }) => [
        { labels: { action, state: 'pending' }, value: backlog.pending.size },
        { labels: { action, state: 'failed' }, value: backlog.failed.size },
      ]),
    );
  }

  setAction(name: string, action: Action): Promise<void> {
    return this.queueOf(name).setAction(action);
  }

  /** An action that is the same object as before goes on undisturbed. What is owed to a missing one is kept. */
  async replaceActions(actions: ReadonlyMap<string, Action>): Promise<void> {
    for (const name of actions.keys()) this.queueOf(name);
    await Promise.all([...this.queues.values()].map((queue) => queue.setAction(actions.get(queue.name))));
    for (const queue of this.queues.values()) queue.report();
  }

  actions(): ActionStatus[] {
    return [...this.queues.values()]
      .filter(({ action, backlog }) => action || backlog.size > 0)
      .map((queue) => queue.status());
  }

  /** Gives up to `limit` for each action. */
  deliveries(state: DeliveryState, { action, alert }: DeliverySelection, limit: number): DeliveryStatus[] {
    return this.select(action).flatMap((queue) => queue.list(state, alert, limit));
  }

  /** Gives a look-up of an alert's deliveries, for use within one request. */
  byAlert(): (id: string) => DeliveryStatus[] {
    const lookups = Array.from(this.queues.values(), (queue) => queue.byAlert());
    return (id) => lookups.flatMap((lookup) => lookup(id) ?? []);
  }

  retry({ action, alert }: DeliverySelection): number {
    return this.select(action).reduce((count, queue) => count + queue.retry(alert), 0);
  }

  discard({ action, alert }: DeliverySelection): number {
    return this.select(action).reduce((count, queue) => count + queue.discard(alert), 0);
  }

  /** Tries each of the alert's actions once, past the queues and the rate limits. */
  test(alert: Alert): Promise<TestOutcome[]> {
    return Promise.all(
      [...new Set(alert.actions)].map(async (name) => {
        const action = this.queues.get(name)?.action;
        if (!action) return { action: name, delivered: false, error: unknownName('action', name, []).message };
        const notification = { ...notificationOf(alert), timeLeft: action.expiry };
        const limit = { clock: this.engine.clock, timeout: action.timeout };
        return withDeadline(limit, (signal) => action.send(notification, signal)).then(
          () => ({ action: name, delivered: true }),
          (error) => ({ action: name, delivered: false, error: reasonOf(error, action) }),
        );
      }),
    );
  }

  /** Ends the sending. Alerts are still noted, for the next start, until the engine closes. */
  async close(): Promise<void> {
    this.engine.intake.drain();
    await Promise.all([...this.queues.values()].map((queue) => queue.close()));
  }

  private note(alerts: readonly Alert[]): void {
    const touched = new Set<Queue>();
    const { lastUptime } = this.engine;
    for (const alert of alerts) {
      for (const name of alert.actions) {
        const queue = this.queueOf(name);
        touched.add(queue);
        queue.add(alert, lastUptime);
      }
    }
    for (const queue of touched) queue.settle();
  }

  private queueOf(name: string): Queue {
    const queue = this.queues.get(name) ?? new Queue(name, this.engine);
    this.queues.set(name, queue);
    return queue;
  }

  private select(action: string | undefined): Queue[] {
    if (action === undefined) return [...this.queues.values()];
    const queue = this.queues.get(action);
    if (!queue) throw unknownName('action', action, this.queues.keys());
    return [queue];
  }
}
