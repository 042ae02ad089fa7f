import { type Dictionary, grown } from '../../columns/dictionary.js';
import { badText } from '../utf8.js';
import { overInput, view } from './input.js';

/** Makes the string that some bytes of the input stand for. */
export type TextReader = (start: number, end: number) => string;

/** Words of a slot: the hash, the length in bytes, where the text lies in the pool, and its code. */
const SLOT_WORDS = 4;
/** Past this many neighbours a text is not remembered, so that colliding texts cannot make a lookup slow. */
const MAX_PROBES = 16;
const LONGEST_REMEMBERED_BYTES = 1024;
const MAX_POOL_WORDS = 1024 * 1024;
/** Entries after which a column whose texts have hardly repeated stops looking for repeats. */
const UNIQUENESS_SAMPLE = 32_768;

/** Such a column is looked at again after this many dictionaries. */
const DICTIONARIES_PER_SAMPLE = 8;

export type TextCodesOf = (dictionary: Dictionary, previous: TextCodes | undefined) => TextCodes;

/** From the bytes of a text to its code in one dictionary, so that a repeat makes no string. */
export class TextCodes {
  private slots = new Int32Array(16 * SLOT_WORDS);
  /** The remembered texts, each padded with zeros to a whole word. */
  private pool = new Int32Array(0);
  private poolLength = 0;
  private entries = 0;
  private repeats = 0;
  private isUnique: boolean;
  /** How many of the column's dictionaries before this one had unique texts. */
  private readonly uniqueRun: number;

  constructor(
    readonly dictionary: Dictionary,
    private readonly readText: TextReader,
    previous: TextCodes | undefined,
  ) {
    this.uniqueRun = previous?.isUnique ? previous.uniqueRun + 1 : 0;
    this.isUnique = this.uniqueRun % DICTIONARIES_PER_SAMPLE !== 0;
  }

  /** `wordsHash` is `hashOfWords` of the text, which a reader may work out as it looks for the end. */
  codeOf(start: number, end: number, wordsHash: number): number {
    const length = end - start;
    if (length === 0) return 0;
    if (this.isUnique || length > LONGEST_REMEMBERED_BYTES) return this.dictionary.append(this.readText(start, end));
    const tail = tailOf(start, end);
    const hash = mix(mix(wordsHash, tail), 0);
    const { slots, pool } = this;
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const slot = ((hash + probe) << 2) & (slots.length - 1);
      if (slots[slot + 1] === 0) return this.remember(slot, hash, start, end);
      if (slots[slot] === hash && slots[slot + 1] === length && equalsWords(start, end, tail, pool, slots[slot + 2])) {
        if (this.repeats < MAX_POOL_WORDS) this.repeats++;
        return slots[slot + 3];
      }
    }
    return this.dictionary.intern(this.readText(start, end));
  }

  private remember(slot: number, hash: number, start: number, end: number): number {
    const text = this.readText(start, end);
    // Bytes that are not UTF-8 are read anew each time, so that each is counted.
    if (badText.isPending) return this.dictionary.intern(text);
    const code = this.dictionary.append(text);
    if (this.poolLength > MAX_POOL_WORDS) return code;
    const { slots } = this;
    slots[slot] = hash;
    slots[slot + 1] = end - start;
    slots[slot + 2] = this.poolLength;
    slots[slot + 3] = code;
    this.pool = grown(this.pool, this.poolLength + ((end - start) >> 2) + 1);
    for (let at = start; at + 4 <= end; at += 4) this.pool[this.poolLength++] = view.getInt32(at, true);
    this.pool[this.poolLength++] = tailOf(start, end);
    this.entries++;
    if (this.entries - this.repeats * 8 >= UNIQUENESS_SAMPLE) this.isUnique = true;
    else if (this.entries * SLOT_WORDS * 2 > slots.length) this.rehash();
    return code;
  }

  private rehash(): void {
    const old = this.slots;
    const slots = new Int32Array(old.length * 4);
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from + 1] === 0) continue;
      let to = (old[from] << 2) & (slots.length - 1);
      while (slots[to + 1] !== 0) to = (to + SLOT_WORDS) & (slots.length - 1);
      for (let word = 0; word < SLOT_WORDS; word++) slots[to + word] = old[from + word];
    }
    this.slots = slots;
  }
}

/** The bytes after the last whole word. */
const tailOf = overInput(({ view }) => (start: number, end: number): number => {
  const count = (end - start) & 3;
  return view.getInt32(end - count, true) & ((1 << (count << 3)) - 1);
});

/** Covers the whole words, and not the bytes after them. */
export const hashOfWords = overInput(({ view }) => (start: number, end: number): number => {
  let hash = 0;
  for (let at = start; at + 4 <= end; at += 4) hash = mix(hash, view.getInt32(at, true));
  return hash;
});

const equalsWords = overInput(
  ({ view }) =>
    (start: number, end: number, tail: number, words: Int32Array, first: number): boolean => {
      let word = first;
      let difference = 0;
      for (let at = start; at + 4 <= end; at += 4) difference |= view.getInt32(at, true) ^ words[word++];
      return difference === 0 && tail === words[word];
    },
);

export function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Gives each dictionary one table, which all the decoders of a format share. */
export function textCodesBy(readText: TextReader): TextCodesOf {
  const tables = new WeakMap<Dictionary, TextCodes>();
  return (dictionary, previous) => {
    const codes = tables.get(dictionary) ?? new TextCodes(dictionary, readText, previous);
    tables.set(dictionary, codes);
    return codes;
  };
}
