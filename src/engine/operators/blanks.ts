import type { Batch } from '../../columns/batch.js';
import { Vector } from '../../columns/vector.js';
import type { Field, Schema } from '../../core/types.js';
import { type Plan, storedFields } from '../plan/plan.js';

const BLANK_FIELD: Field = { name: '', type: 'bool' };

/**
 * For an operator that keeps all its rows. It keeps the columns that nothing reads as blanks of a byte a row, so the
 * others stay in their places, and its input need not read or work them out.
 */
export class Blanks {
  /** Of the rows that are kept, with the hidden column. */
  readonly fields: Schema;
  private readonly unread: ReadonlySet<number>;
  private readonly blank = new Vector(BLANK_FIELD.type);

  /** Without `read`, every column is read. */
  constructor(input: Plan, read?: ReadonlySet<number>) {
    this.unread = new Set(read ? [...input.schema.keys()].filter((index) => !read.has(index)) : []);
    this.fields = storedFields(input).map((field, index) => (this.unread.has(index) ? BLANK_FIELD : field));
  }

  over(batch: Batch): Batch {
    const { unread, blank } = this;
    if (unread.size === 0) return batch;
    blank.reserve(batch.length);
    return { length: batch.length, column: (index) => (unread.has(index) ? blank : batch.column(index)) };
  }
}
