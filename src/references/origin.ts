import type { Batch } from '../columns/batch.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import type { FileInput } from '../formats/files/input.js';
import type { ReferenceConfig } from './settings.js';

/** What an origin needs to know of a version to tell whether there is a newer one. It outlives a restart. */
export interface Bookmark {
  /** Equal for equal content. */
  readonly tag: string;
  readonly [detail: string]: string | undefined;
}

export interface Version {
  readonly bookmark: Bookmark;
  readonly input: FileInput;
  /** Set where the input holds only changes. */
  readonly changes?: Changes;
  /** Throws if the input did not stay the same while it was read. */
  confirm?(): Promise<void>;
}

export interface Changes {
  /** What they have besides the table's columns. */
  readonly columns: Schema;
  /** The table's rows with the changes made. */
  apply(table: Table, changes: AsyncIterable<Batch>): AsyncIterable<Batch>;
}

/** Where a reference table's versions come from. */
export interface Origin {
  /**
   * The version that should be in force, or nothing if that is known to be the loaded one.
   * An error of the kind `unavailable` may pass by itself.
   */
  latest(loaded: Bookmark | undefined, signal: AbortSignal): Promise<Version | undefined>;
  /** When a version that exists already takes over. */
  readonly nextChange?: Ticks;
}

/** Opens a URL or a database, which this layer knows nothing of. */
export type OriginOpener = (config: ReferenceConfig) => Origin;
