import type { Batch } from '../columns/batch.js';
import type { Moment } from '../core/clock.js';
import type { LedgerNote } from '../core/ledger.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Chunk } from '../engine/database/chunk.js';
import type { Commit } from '../engine/database/commit.js';
import type { Restructuring, Rollback } from '../engine/database/restructuring.js';
import type { Span } from '../engine/database/sealed/position.js';
import type { Alert } from '../rules/alert.js';
import type { Operation, RuleEdit, Unheard } from '../rules/rule-engine.js';

export interface RulesEdited {
  readonly kind: 'rules';
  readonly edit: RuleEdit;
  readonly moment: Moment;
}

/** One step of the engine. The same entries, applied to the same state, give the same state and the same alerts. */
export type Entry =
  | { readonly kind: 'commit'; readonly commit: Commit }
  | Exclude<Restructuring, Rollback>
  | RulesEdited
  /** Rules' timers came due. */
  | { readonly kind: 'timers'; readonly moment: Moment }
  /** A rule's scheduled query gave these rows. */
  | {
      readonly kind: 'result';
      readonly rule: string;
      readonly schema: Schema;
      readonly rows: Batch;
      readonly moment: Moment;
      /** Rows were left out that only an outage of the gateway brought about. */
      readonly isExcused?: boolean;
    }
  /** These windows of a view finished. The rows end with the time of their last change. */
  | {
      readonly kind: 'windows';
      readonly stream: string;
      readonly schema: Schema;
      readonly rows: Batch;
      readonly moment: Moment;
    }
  /** Someone began or ended a silence, or acknowledged an alarm. */
  | { readonly kind: 'operation'; readonly operation: Operation; readonly moment: Moment }
  /** What the gateway cannot hear from now on. */
  | { readonly kind: 'hearing'; readonly unheard: Unheard; readonly moment: Moment }
  /** The gateway raised an alert of its own, which is plain data. */
  | { readonly kind: 'alert'; readonly alert: Alert; readonly moment: Moment }
  /** A table's open tail became a chunk before it was full. */
  | { readonly kind: 'seal'; readonly table: string }
  /** Retention left a table only its last rows. */
  | { readonly kind: 'tableExpiry'; readonly table: string; readonly keptRows: number }
  /** Retention removed the rows of a view that were last updated at this uptime or before: all, or those of a span. */
  | { readonly kind: 'viewExpiry'; readonly view: string; readonly through: Ticks; readonly span?: Span }
  /** Only time passed. */
  | { readonly kind: 'pulse'; readonly moment: Moment }
  | LedgerNote;

/** Something that can run out of room. */
export interface BackPressure {
  /** Why new rows cannot be taken now, such as a full disk. Entries that are already under way are still taken. */
  readonly refusal: string | undefined;
  /** Resolves once there is room for more, or a refusal. Absent while there is either. */
  readonly congestion: Promise<void> | undefined;
}

/** Where the engine's state is made to last. What happens in one turn of the event loop is recovered whole or not at all. */
export interface Journal extends BackPressure {
  /** Called in the turn in which the entry is applied. Its batches are valid only during the call. */
  append(entry: Entry): void;
  /** The state changed in a way that no entry tells, so what follows can be recovered only from a new checkpoint. */
  requireCheckpoint(): void;
  /** Gives chunks that are in no table yet their files, and keeps those until `use` has finished. */
  storingAhead?(table: string, chunks: readonly Chunk[], use: () => Promise<void>): Promise<void>;
  /** The frames of a backup, as of a moment after the call. */
  backup?(): AsyncIterable<Uint8Array>;
  /** Resolves once everything so far would survive a power cut. Calls resolve in order. Rejects if the disk fails. */
  synced(): Promise<void>;
  close(): Promise<void>;
}

const DONE = Promise.resolve();

/** For an engine that keeps nothing. */
export const NO_JOURNAL: Journal = {
  refusal: undefined,
  congestion: undefined,
  append: () => {},
  requireCheckpoint: () => {},
  synced: () => DONE,
  close: () => DONE,
};
