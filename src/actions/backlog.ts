import type { Ledger } from '../core/ledger.js';
import type { Engine } from '../runtime/engine.js';
import { type Delivery, deliveryOf, fullnessOf, type Note } from './delivery.js';
import { Shares } from './shares.js';

export const NOTES_LEDGER = 'outbox';

/** Alert ids have no spaces. */
function keyOf({ id, action }: Note): string {
  return `${id} ${action}`;
}

/** One action's undelivered alerts, by id and oldest first, kept in step with the ledger. */
export class Backlog {
  readonly pending = new Map<string, Delivery>();
  readonly failed = new Map<string, Delivery>();
  private bytes = 0;
  /** Kept only from when the backlog is full until it is half empty, so that it costs nothing otherwise. */
  private shares: Shares | undefined;
  private readonly ledger: Ledger<Note>;

  constructor(engine: Engine) {
    this.ledger = engine.ledger(NOTES_LEDGER);
  }

  get size(): number {
    return this.pending.size + this.failed.size;
  }

  get fullness(): number {
    return fullnessOf(this.size, this.bytes);
  }

  /** The delivery that should make room for a new alert, unless that alert should be dropped itself. */
  toDropFor(alert: Pick<Note, 'rule' | 'object'>): Delivery | undefined {
    this.shares ??= new Shares([...this.failed.values(), ...this.pending.values()]);
    return this.shares.toDropFor(alert);
  }

  /** Takes a note that the ledger already holds. */
  adopt(note: Note): Delivery {
    const delivery = deliveryOf(note);
    (note.failure ? this.failed : this.pending).set(note.id, delivery);
    this.bytes += note.alert.length;
    this.shares?.add(delivery);
    return delivery;
  }

  add(note: Note): Delivery {
    this.ledger.set(keyOf(note), note);
    return this.adopt(note);
  }

  remove(delivery: Delivery): void {
    const { note } = delivery;
    this.ledger.delete(keyOf(note));
    if (!this.pending.delete(note.id) && !this.failed.delete(note.id)) return;
    this.bytes -= note.alert.length;
    if (this.shares && this.fullness < 0.5) this.shares = undefined;
    this.shares?.remove(delivery);
  }

  /** The changed note goes to the back, in the ledger too, so that a restart finds the same order. */
  replace(delivery: Delivery, change: Partial<Note>): Delivery {
    this.remove(delivery);
    return this.add({ ...delivery.note, ...change });
  }
}
