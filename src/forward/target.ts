// A forward sends a table's rows elsewhere, in order and at least once. The table is its buffer: a `Cursor` marks the
// first unsent row and holds retention back, so an outage costs disk and no memory. A `Forwarder` takes rows from the
// cursor and hands them to a target, which only sends. If the far side refuses them, `deliver` finds the rows at fault,
// and those become dead letters, which `RefusedRows` tries again for a while in case the refusal passes.
import type { Connector, ConnectorContext } from '../connector/connector.js';
import type { RateLimit } from '../connector/rate-limit.js';

/** For a far side that can take some rows of a send and not others. Rows that it refused as one share one error. */
export type RowResults = readonly PromiseSettledResult<void>[];

/** Somewhere that rows go. Its limits are defaults. */
export interface Target {
  readonly maxRows: number;
  readonly maxBytes?: number;
  /** Of rows. */
  readonly rateLimit?: RateLimit;
  /**
   * Each row is a JSON object. Resolves with nothing once the far side has them all, or with a result for each.
   * An error says how to go on, as in connector/retry.ts: `giveUp` means that a row may be the cause.
   */
  send(rows: readonly string[], signal: AbortSignal): Promise<RowResults | undefined>;
  /** Why the far side may keep only a part of a row that it takes without a word. */
  lossIn?(row: string): string | undefined;
  /** The far side's columns, where it drops any other without a word. */
  columns?(signal: AbortSignal): Promise<readonly string[]>;
  close?(): Promise<void>;
}

export interface TargetConnector<Settings = unknown> extends Connector<Settings> {
  /** Throws if the settings are wrong. It opens nothing, so that a check can call it too. */
  create(settings: Settings, context: ConnectorContext & { readonly table: string }): Target;
}

/** Gives a record the type of its settings. */
export function defineTarget<Settings>(connector: TargetConnector<Settings>): TargetConnector<Settings> {
  return connector;
}
