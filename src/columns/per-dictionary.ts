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

/** A number for each entry of each dictionary, zero until it is set. */
export class CodeMemo {
  private readonly tables = new PerDictionary(() => ({ numbers: this.spareNumbers() }));
  private last: Dictionary | undefined;
  private lastNumbers = new Int32Array(0);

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
