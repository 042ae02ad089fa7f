import type { ScalarType } from '../core/types.js';
import { type Column, columnByteLength } from './column.js';
import { IdTable } from './id-table.js';
import { grown } from './int-arrays.js';
import { TextIds } from './text-ids.js';
import { Vector } from './vector.js';

/** For a coded key: the ids of its texts, and a batch's rows as those. */
interface Texts {
  readonly ids: TextIds;
  readonly column: Vector;
}

/**
 * Numbers the distinct keys that it is shown: 0, 1, 2 and on, in order of first sight.
 * Groups, join indexes and rules' objects are all arrays by these ids. Null equals null.
 * Dynamic values are told apart by their bytes, which is stricter than KQL's equality.
 */
export class KeyIndex {
  size = 0;
  /** How many rows of the last `find` had a key with no id. */
  misses = 0;
  /** The keys, by id. */
  readonly keys: readonly Vector[];
  private readonly texts: readonly (Texts | undefined)[];
  /** Absent for a single coded key, whose texts' ids serve as they are. */
  private readonly table: IdTable | undefined;
  private ids = new Int32Array(0);
  private newRows = new Int32Array(0);
  /** The key columns, with ids in place of texts. */
  private readonly columns: Column[] = [];

  constructor(types: readonly ScalarType[]) {
    this.keys = types.map((type) => new Vector(type));
    this.texts = this.keys.map((key) =>
      key.layout === 'coded' ? { ids: new TextIds(key.dictionary), column: new Vector('int') } : undefined,
    );
    this.table = types.length === 1 && this.texts[0] ? undefined : new IdTable(this.keys.map((key) => key.layout));
  }

  /** The id of each row's key, adding those that are new. The array is reused by the next call. */
  assign(columns: readonly Column[], count: number): Int32Array {
    this.translate(columns, count, true);
    if (!this.table) return this.keepTexts();
    this.ids = grown(this.ids, count);
    this.newRows = grown(this.newRows, count);
    const added = this.table.assign(this.columns, count, this.ids, this.newRows, this.size);
    if (added > 0) this.keepKeys(added);
    return this.ids;
  }

  /** The id of each row's key, or -1. The array is reused by the next call. */
  find(columns: readonly Column[], count: number): Int32Array {
    this.translate(columns, count, false);
    if (!this.table) {
      this.misses = this.texts[0]?.ids.misses ?? 0;
      return this.columns[0].words;
    }
    this.ids = grown(this.ids, count);
    this.misses = this.table.find(this.columns, count, this.ids);
    return this.ids;
  }

  /** For a single coded key. See `TextIds.known`. */
  knownIds({ dictionary }: Column): Int32Array | undefined {
    return (this.texts[0] as Texts).ids.known(dictionary);
  }

  byteLength(): number {
    let bytes = this.table?.byteLength() ?? 0;
    for (const key of this.keys) bytes += columnByteLength(key);
    return bytes;
  }

  private translate(columns: readonly Column[], count: number, adds: boolean): void {
    for (let index = 0; index < columns.length; index++) {
      const texts = this.texts[index];
      texts?.column.reserve(count);
      texts?.ids.translate(columns[index], count, texts.column.words, adds);
      this.columns[index] = texts?.column ?? columns[index];
    }
  }

  private keepTexts(): Int32Array {
    const key = this.keys[0];
    const size = key.dictionary.size - 1;
    key.reserve(size);
    for (; this.size < size; this.size++) key.words[this.size] = this.size + 1;
    return this.columns[0].words;
  }

  private keepKeys(added: number): void {
    this.keys.forEach((key, index) => {
      const column = this.columns[index];
      key.reserve(this.size + added);
      if (key.layout !== 'coded') key.appendRows(column, this.newRows, added, this.size);
      else for (let at = 0; at < added; at++) key.words[this.size + at] = column.words[this.newRows[at]] + 1;
    });
    this.size += added;
  }
}
