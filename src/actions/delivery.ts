import type { Ticks } from '../core/types.js';
import type { Alert } from '../rules/alert.js';
import { formatIsoDatetime } from '../values/datetime.js';

/** For each action, over its pending and failed deliveries together. */
export const MAX_DELIVERIES = 100_000;
export const MAX_BYTES = 64 * 1024 * 1024;

/** The share of the tighter limit that is in use. At 1, there is no room. */
export function fullnessOf(count: number, bytes: number): number {
  return Math.max(count / MAX_DELIVERIES, bytes / MAX_BYTES);
}

/** One alert on its way to one action, as the ledger holds it. It names the action, and none of its settings. */
export interface Note {
  readonly action: string;
  readonly id: string;
  readonly rule: string;
  readonly object: string;
  /** From `packAlert`. */
  readonly alert: string;
  /** The engine's uptime when it was queued. Time spent switched off does not age it. */
  readonly since: Ticks;
  /** The date when it was first queued, for an expiry, which that time does count towards. Format 1 has none. */
  readonly date?: Ticks;
  readonly failure?: { readonly error: string; readonly attempts: number; readonly time: string };
}

/** A note, and its progress since the start. Attempts are not stored, so that an outage does not wear the disk. */
export interface Delivery {
  readonly note: Note;
  /** The alert as it was raised, which spares the first attempt the unpacking. */
  alert: Alert | undefined;
  attempts: number;
  error: string | undefined;
  /** The date of the next attempt, while it waits for one. */
  retryAt: Ticks | undefined;
}

export const DELIVERY_STATES = ['pending', 'failed', 'delivered', 'dropped'] as const;

export type DeliveryState = (typeof DELIVERY_STATES)[number];

export interface DeliveryStatus {
  /** The alert's id. */
  readonly alert: string;
  readonly action: string;
  readonly rule: string;
  readonly object: string;
  readonly state: DeliveryState;
  readonly attempts: number;
  /** When it failed, was delivered or was dropped. */
  readonly time?: string;
  readonly error?: string;
  readonly retryAt?: string;
  /** The id of the digest that it went in. */
  readonly digest?: string;
}

export type QueueState = 'ok' | 'removed' | 'full' | 'retrying' | 'failed';

export interface ActionStatus {
  readonly name: string;
  /** Absent if no action has this name now. */
  readonly kind?: string;
  readonly state: QueueState;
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

export interface TestOutcome {
  readonly action: string;
  readonly delivered: boolean;
  readonly error?: string;
}

export function deliveryOf(note: Note): Delivery {
  const { failure } = note;
  return { note, alert: undefined, attempts: failure?.attempts ?? 0, error: failure?.error, retryAt: undefined };
}

export function statusOf({ note, attempts, error, retryAt }: Delivery, state: DeliveryState): DeliveryStatus {
  const { id, action, rule, object, failure } = note;
  const next = retryAt === undefined ? undefined : formatIsoDatetime(retryAt);
  return { alert: id, action, rule, object, state, attempts, time: failure?.time, error, retryAt: next };
}
