import type { Dictionary } from './dictionary.js';
import { grown } from './int-arrays.js';

/** A scan meets a dictionary in each chunk, and must not hold on to something for them all. */
const REMEMBERED_DICTIONARIES = 16;

/** Something kept for each of the dictionaries that were met lately. */
export class PerDictionary<T> {
  private created = 0;
  private entries = new WeakMap<Dictionary, T>();
  private last: { dictionary: Dictionary; entry: T } | undefined;

  constructor(private readonly create: () => T) {}

  get(dictionary: Dictionary): T {
    if (this.last?.dictionary === dictionary) return this.last.entry;
    let entry = this.entries.get(dictionary);
    if (entry === undefined) {
      if (++this.created % REMEMBERED_DICTIONARIES === 0) this.entries = new WeakMap();
      entry = this.create();
      this.entries.set(dictionary, entry);
    }
    this.last = { dictionary, entry };
    return entry;
  }
}

const FEW_ROWS = 16;
/** A row without a memo costs about as much as making one for so many entries. */
const ENTRIES_PER_ROW = 64;
/** The count of rows stops here, so that it stays a small integer. */
const MANY_ROWS = 2 ** 24;

/** A number for each entry of each dictionary, zero until it is set. */
export class CodeMemo {
  private readonly tables = new PerDictionary(() => ({ numbers: this.spareNumbers() }));
  private last: Dictionary | undefined;
  private lastNumbers = new Int32Array(0);
  private rows = 0;

  /**
   * Counts rows that are about to be looked up, and gives whether those so far have paid for a memo. One is as long as
   * its dictionary, so the parts of a `partition`, for instance, must not each make one.
   */
  paysFor(dictionary: Dictionary, rows: number): boolean {
    if (this.rows < MANY_ROWS) this.rows += rows;
    return this.rows > FEW_ROWS && this.rows * ENTRIES_PER_ROW >= dictionary.size;
  }

  /** An entry's number if its dictionary is the last that was asked for, and otherwise zero. */
  peek(dictionary: Dictionary, code: number): number {
    return dictionary === this.last && code < this.lastNumbers.length ? this.lastNumbers[code] : 0;
  }

  for(dictionary: Dictionary): Int32Array {
    if (dictionary === this.last && dictionary.size <= this.lastNumbers.length) return this.lastNumbers;
    const table = this.tables.get(dictionary);
    if (table.numbers.length < dictionary.size) table.numbers = grown(table.numbers, dictionary.starts.length);
    this.last = dictionary;
    return (this.lastNumbers = table.numbers);
  }

  /** A recycled dictionary is never read again, so its array is cleared and reused, which is quicker than a new one. */
  private spareNumbers(): Int32Array<ArrayBuffer> {
    return this.last?.isRetired ? this.lastNumbers.fill(0, 0, this.last.size) : new Int32Array(0);
  }
}

/** In place of a memo that has not been paid for: `lookUp`, called once for each code. */
export function oncePerCode(lookUp: (code: number) => number): (code: number) => number {
  const known = new Map<number, number>();
  return (code) => {
    const found = known.get(code) ?? lookUp(code);
    known.set(code, found);
    return found;
  };
}
