import { compileRowTest, forEachRow, js, Slots } from '../core/codegen.js';
import { overLimit } from '../core/errors.js';
import { Decimal } from '../values/decimal.js';
import type { Column } from './column.js';
import { Dictionary } from './dictionary.js';
import { ABSENT } from './id-table.js';
import { CodeMemo, oncePerCode } from './per-dictionary.js';

const MAX_DISTINCT_TEXTS = 16_000_000;

/** The only equal decimals that are packed differently. */
const ZEROS = new Dictionary('decimal');
const [ZERO, MINUS_ZERO] = ['0', '-0'].map((text) => ZEROS.append(new Decimal(text)));

const translateKnown = compileRowTest<
  (memo: Int32Array, codes: Int32Array, length: number, ids: Int32Array) => boolean
>(js`memo, codes, length, ids`, js`signs |= ids[row] = (memo[codes[row]] - 1) | 0;`);

/** Turns each id that equals `mark` into `ABSENT`, and counts them. Gives -1 if some text must still be looked up. */
type AbsenceCounter = (ids: Int32Array, length: number, mark: number) => number;

let countAbsent: AbsenceCounter | undefined;

function compileAbsenceCounter(): AbsenceCounter {
  const body = js`const id = ids[row], isAbsent = (id === mark) | 0;
    count = (count + isAbsent) | 0; signs |= id & (isAbsent - 1); ids[row] = id | (id >> 31);`;
  return new Slots().compile(js`(ids, length, mark) => {
    let count = 0, signs = 0;
    ${forEachRow(js`length`, body)}
    return signs < 0 ? -1 : count;
  }`);
}

/** Numbers texts in order of first sight, whichever dictionary they come from. Id `n` is code `n + 1` of its own. */
export class TextIds {
  /** How many rows of the last call had a text with no id. */
  misses = 0;
  /** Holds our code or, for a value that was absent, minus the dictionary's size at that time. */
  private readonly memo = new CodeMemo();

  constructor(private readonly dictionary: Dictionary) {}

  /** By the dictionary's code: the id plus one, or no more than zero where that is not known yet. */
  known(dictionary: Dictionary): Int32Array | undefined {
    return this.memo.paysFor(dictionary, 0) ? this.memo.for(dictionary) : undefined;
  }

  translate(column: Column, count: number, ids: Int32Array, adds: boolean): void {
    this.misses = 0;
    if (this.memo.paysFor(column.dictionary, count)) this.translateByMemo(column, count, ids, adds);
    else this.translateFew(column, count, ids, adds);
  }

  private translateFew({ dictionary, words }: Column, count: number, ids: Int32Array, adds: boolean): void {
    const ownCodeOf = oncePerCode((code) => this.ownCodeOf(dictionary, code, adds));
    for (let row = 0; row < count; row++) {
      ids[row] = Math.max(ownCodeOf(words[row]) - 1, ABSENT);
      if (ids[row] === ABSENT) this.misses++;
    }
  }

  private translateByMemo({ dictionary, words }: Column, count: number, ids: Int32Array, adds: boolean): void {
    const memo = this.memo.for(dictionary);
    if (translateKnown(memo, words, count, ids)) return;
    if (!adds) {
      // A join with part of a table misses in every batch, and mostly the same texts.
      this.misses = (countAbsent ??= compileAbsenceCounter())(ids, count, -this.dictionary.size - 1);
      if (this.misses >= 0) return;
      this.misses = 0;
    }
    for (let row = 0; row < count; row++) {
      if (ids[row] >= 0) continue;
      const code = words[row];
      const isWorthAsking = memo[code] <= 0 && (adds || memo[code] !== -this.dictionary.size);
      if (isWorthAsking) memo[code] = this.ownCodeOf(dictionary, code, adds);
      ids[row] = memo[code] > 0 ? memo[code] - 1 : ABSENT;
      if (ids[row] === ABSENT) this.misses++;
    }
  }

  /** The id plus one, or no more than zero for a text that is absent. */
  private ownCodeOf(source: Dictionary, code: number, adds: boolean): number {
    const isMinusZero = source.type === 'decimal' && source.equals(code, ZEROS, MINUS_ZERO);
    return isMinusZero
      ? this.lookUp(ZEROS.arena.view, ZEROS.starts[ZERO], adds)
      : this.lookUp(source.arena.view, source.starts[code], adds);
  }

  private lookUp(view: DataView, at: number, adds: boolean): number {
    const { dictionary } = this;
    if (!adds) return dictionary.find(view, at) || -dictionary.size;
    if (dictionary.size > MAX_DISTINCT_TEXTS && dictionary.find(view, at) === 0) {
      throw overLimit('The number of distinct keys', MAX_DISTINCT_TEXTS);
    }
    return dictionary.findOrAdd(view, at);
  }
}
