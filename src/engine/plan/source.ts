import { type Batch, batchOf, pieces } from '../../columns/batch.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';

/** The values of one 64-bit column that a query can use. Both ends are included, and may close in during a scan. */
export interface ValueRange {
  readonly column: number;
  readonly low?: bigint | number;
  readonly high?: bigint | number;
  /** The reader takes batches in any order, and the range closes in sooner if those at this end come first. */
  readonly wantsFirst?: 'low' | 'high';
}

/** One pass of a plan over a source. */
export interface Scanning {
  /** It may change between batches. */
  readonly batchRows: number;
}

/** A source's rows at one moment. They never change. */
export interface Snapshot {
  /** Snapshots that share a lineage differ only in rows added at the end. */
  readonly lineage: object;
  readonly length: number;
  /** Set for a view with sealed groups. It grows by itself, and can be far larger than memory. */
  readonly isSealed?: boolean;
  /**
   * The rows from `firstRow` on, in batches of at most `limits.batchRows`.
   * Batches that hold nothing inside every one of the ranges may be left out.
   * With a `scan`, a batch is valid only until the next one is asked for, and may be as long as the scan says.
   */
  batches(firstRow: number, ranges: readonly ValueRange[], scan?: Scanning): Iterable<Batch>;
}

/** What a plan reads: a table, a view, or the batch that a policy was given. */
export interface Source {
  readonly schema: Schema;
  /** Whether batches have the time of ingestion as one more column, after those of the schema. */
  readonly stamped: boolean;
  /** Only the built-in tables have one. */
  readonly capacity?: object | undefined;
  /** The same object for as long as the rows are the same. */
  snapshot(): Snapshot;
}

/** A source whose rows are handed to it before each run: the input of a policy, a view or a partition. */
export class Feed implements Source {
  private current: Snapshot = new FedSnapshot(batchOf([], 0));

  constructor(
    readonly schema: Schema,
    readonly stamped: boolean,
  ) {}

  set(batch: Batch): void {
    this.current = new FedSnapshot(batch);
  }

  snapshot(): Snapshot {
    return this.current;
  }
}

class FedSnapshot implements Snapshot {
  readonly lineage: object = this;
  readonly length: number;

  constructor(private readonly batch: Batch) {
    this.length = batch.length;
  }

  batches(): Iterable<Batch> {
    return this.length <= limits.batchRows ? [this.batch] : pieces(this.batch);
  }
}
