import { type Batch, Selection } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { KeyIndex } from '../../columns/key-index.js';
import { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';

/** The index of pairs of a group and a value is dropped at this size. */
const MOST_BYTES = 2 * 1024 * 1024;
/** A new index is then begun only if the old one met each pair this often, on average. */
const WORTHWHILE_ROWS = 3;

/**
 * Spares an aggregate such as `dcount` the rows whose value their group has had before. It finds them in the columns,
 * which is several times quicker than making each value and asking a Set. It may let a repeat through.
 */
export class FirstSights {
  private pairs: KeyIndex | undefined;
  private rowsSeen = 0;
  private rows = new Int32Array(0);
  private readonly selection = new Selection();
  private readonly groups = new Vector('int');

  constructor(private readonly type: ScalarType) {
    this.pairs = this.emptyIndex();
  }

  byteLength(): number {
    return this.pairs?.byteLength() ?? 0;
  }

  /** The result is valid until the next call. */
  among(groups: Int32Array, args: Batch): { groups: Int32Array; args: Batch } {
    const { pairs } = this;
    if (!pairs) return { groups, args };
    const { length } = args;
    const known = pairs.size;
    const groupColumn: Column = { ...this.groups, values: groups, words: groups };
    const ids = pairs.assign([groupColumn, args.column(0)], length);
    const rows = (this.rows = grown(this.rows, length));
    let count = 0;
    for (let row = 0; known + count < pairs.size; row++) if (ids[row] === known + count) rows[count++] = row;
    this.rowsSeen += length;
    if (pairs.byteLength() > MOST_BYTES) {
      this.pairs = this.rowsSeen >= WORTHWHILE_ROWS * pairs.size ? this.emptyIndex() : undefined;
      this.rowsSeen = 0;
    }
    return { groups: this.groups.gather(groupColumn, rows, count).words, args: this.selection.of(args, rows, count) };
  }

  private emptyIndex(): KeyIndex {
    return new KeyIndex(['int', this.type]);
  }
}
