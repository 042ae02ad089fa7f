import type * as z from 'zod';
import type { Connector, ConnectorContext } from '../connector/connector.js';
import { type RateLimit, rateLimitSchema } from '../connector/rate-limit.js';
import type { Redact } from '../connector/secrets.js';
import type { Ticks } from '../core/types.js';
import type { Alert } from '../rules/alert.js';
import { durationSchema } from '../rules/duration.js';

/** What one attempt sends: an alert or, past a rate limit, a digest of several. */
export interface Notification {
  /** The same on every attempt. That of a single alert is the alert's. */
  readonly id: string;
  /** Oldest first. A long digest has only a few: the first of each rule, and the oldest. */
  readonly alerts: readonly Alert[];
  /** How many alerts the notification stands for. */
  readonly count: number;
  readonly countByRule: ReadonlyMap<string, number>;
  /** How much is left of the action's expiry, if it has one. */
  readonly timeLeft?: Ticks;
}

export function notificationOf(alert: Alert): Notification {
  return { id: alert.id, alerts: [alert], count: 1, countByRule: new Map([[alert.rule, 1]]) };
}

/** Somewhere that alerts go. */
export interface Action {
  readonly kind: string;
  readonly timeout: Ticks;
  /** How long after it was raised an alert may still be sent. */
  readonly expiry?: Ticks;
  /** Only an action that has one is given digests. */
  readonly rateLimit?: RateLimit;
  /** Its sends are cheap and share a connection. Many more go at once, and those that start together share a signal. */
  readonly isPipelined?: boolean;
  /** Applied to an error's message, which is shown and stored. */
  readonly redact?: Redact;
  /** False for an alert that is not for this action, though its rule names it. */
  takes?(alert: Alert): boolean;
  /** Resolves once the receiver has the notification. What it throws says how to go on, as in connector/retry.ts. */
  send(notification: Notification, signal: AbortSignal): Promise<void>;
}

export const timeoutKey = durationSchema.optional().describe('How long one attempt may take.');

export const expiryKey = durationSchema
  .optional()
  .describe('How long after it was raised an alert may still be sent, as for a command that must not come late.');

export const rateLimitKey = rateLimitSchema
  .optional()
  .describe('What exceeds it is folded into a digest. false sends every alert on its own.');

/** The keys that the outbox reads, where an action's settings have them. */
export interface DeliverySettings {
  readonly timeout?: string;
  readonly expiry?: string;
  readonly rateLimit?: z.infer<typeof rateLimitSchema>;
}

export interface Sender extends Pick<Action, 'send' | 'takes' | 'isPipelined'> {
  /** Each template that it fills, after the path of its key. They are checked against every rule that uses it. */
  readonly templates?: readonly (readonly [path: readonly string[], text: string])[];
}

/** A kind of action. The time-out and the rate limit are defaults. */
export interface ActionConnector<Settings = unknown> extends Connector<Settings> {
  readonly timeout: string;
  readonly rateLimit?: RateLimit;
  /** Throws if the settings are wrong. It opens nothing, so that a check can call it too. */
  create(settings: Settings, context: ConnectorContext): Sender;
}

/** Gives a record the type of its settings. */
export function defineAction<Settings>(connector: ActionConnector<Settings>): ActionConnector<Settings> {
  return connector;
}
