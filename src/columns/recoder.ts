import { compileRowTest, js } from '../core/codegen.js';
import { hashOfValue } from '../values/packed/bytes.js';
import { endOf } from '../values/packed/layout.js';
import type { Column } from './column.js';
import type { Dictionary } from './dictionary.js';
import { CodeMemo, oncePerCode } from './per-dictionary.js';

type Coded = Pick<Column, 'words' | 'dictionary'>;

/** Gives false if the memo lacked a code. */
type Loop<Target> = (
  memo: Int32Array,
  from: Int32Array,
  rows: Int32Array,
  length: number,
  to: Int32Array,
  target: Target,
) => boolean;

const PARAMETERS = js`memo, from, rows, length, to, target`;
const RECODED = js`(memo[from[rows[row]]] - 1) | 0`;
const gather = compileRowTest<Loop<number>>(PARAMETERS, js`signs |= to[(target + row) | 0] = ${RECODED};`);
const scatter = compileRowTest<Loop<Int32Array>>(PARAMETERS, js`signs |= to[target[row]] = ${RECODED};`);

/** New entries are taken in blocks, of which all that is read fits the processor's cache. */
const BLOCK = 256;
const pendingCodes = new Int32Array(BLOCK);
const pendingHashes = new Int32Array(BLOCK);

/** Whether its entries seldom repeat, so that a first pass through the memo would only be wasted. */
function isMostlyNew({ isSampling, type }: Dictionary): boolean {
  return isSampling || type === 'dynamic';
}

/** Copies the codes of other dictionaries as codes of one. Each entry is looked up once, not each row. */
export class Recoder {
  /** By the source's code: the target's code plus one, or zero while the entry has not been copied. */
  private readonly memo = new CodeMemo();

  /**
   * Texts that their source found unique are copied with no look-up. With `samples`, as for a table, the sampled ones
   * among them are still looked up, so that names which come back only after many batches are noticed.
   */
  constructor(
    private readonly target: Dictionary,
    private readonly samples: boolean,
  ) {}

  gather(source: Coded, rows: Int32Array, count: number, to: Int32Array, at: number): void {
    if (!this.memo.paysFor(source.dictionary, count)) {
      const recoded = this.withoutMemo(source.dictionary);
      for (let index = 0; index < count; index++) to[at + index] = recoded(source.words[rows[index]]);
      return;
    }
    const memo = this.memo.for(source.dictionary);
    if (!isMostlyNew(source.dictionary) && gather(memo, source.words, rows, count, to, at)) return;
    this.adopt(source, rows, count, memo);
    gather(memo, source.words, rows, count, to, at);
  }

  scatter(source: Coded, rows: Int32Array, count: number, to: Int32Array, targets: Int32Array): void {
    if (!this.memo.paysFor(source.dictionary, count)) {
      const recoded = this.withoutMemo(source.dictionary);
      for (let index = 0; index < count; index++) to[targets[index]] = recoded(source.words[rows[index]]);
      return;
    }
    const memo = this.memo.for(source.dictionary);
    if (!isMostlyNew(source.dictionary) && scatter(memo, source.words, rows, count, to, targets)) return;
    this.adopt(source, rows, count, memo);
    scatter(memo, source.words, rows, count, to, targets);
  }

  /** The target's code for an entry that was copied lately, or else -1. */
  known(dictionary: Dictionary, code: number): number {
    return this.memo.peek(dictionary, code) - 1;
  }

  /** The target's code for one row. */
  one({ words, dictionary }: Coded, row: number): number {
    const code = words[row];
    if (!this.memo.paysFor(dictionary, 1)) return this.intern(dictionary, code);
    const memo = this.memo.for(dictionary);
    return (memo[code] ||= 1 + this.intern(dictionary, code)) - 1;
  }

  private intern(source: Dictionary, code: number): number {
    return this.target.internPacked(source.arena.view, source.starts[code], source.knownHash(code));
  }

  private withoutMemo(source: Dictionary): (code: number) => number {
    return oncePerCode((code) => this.intern(source, code));
  }

  /** Gives the target every entry that these rows use and the memo lacks. */
  private adopt(source: Coded, rows: Int32Array, count: number, memo: Int32Array): void {
    const { target } = this;
    const { isSampling, hasHashes } = source.dictionary;
    memo[0] = 1;
    const mayRepeat = target.type !== 'dynamic' && (!isSampling || (this.samples && hasHashes));
    try {
      if (mayRepeat && !(target.isSampling && hasHashes)) this.merge(source, rows, count, memo);
      else this.copy(source, rows, count, memo, mayRepeat);
    } catch (error) {
      // The target is full, and some entries were marked but not copied.
      memo.fill(0);
      throw error;
    }
    if (isSampling && !mayRepeat) target.isSampling = true;
  }

  /** Interns the entries. A memo of 1 marks one as pending meanwhile. */
  private merge({ words, dictionary }: Coded, rows: Int32Array, count: number, memo: Int32Array): void {
    const { target } = this;
    const { starts } = dictionary;
    const { view } = dictionary.arena;
    for (let index = 0; index < count; ) {
      let pending = 0;
      for (; index < count && pending < BLOCK; index++) {
        const code = words[rows[index]];
        if (memo[code] !== 0) continue;
        memo[code] = 1;
        pendingHashes[pending] = dictionary.knownHash(code) || hashOfValue(view, starts[code]);
        pendingCodes[pending++] = code;
      }
      target.prefetch(pendingHashes, pending);
      for (let next = 0; next < pending; next++) {
        const code = pendingCodes[next];
        memo[code] = 1 + target.internPacked(view, starts[code], pendingHashes[next]);
      }
    }
  }

  /** Copies the entries with no look-up, but for the sampled ones if `looksUpSamples`. */
  private copy(source: Coded, rows: Int32Array, count: number, memo: Int32Array, looksUpSamples: boolean): void {
    const { target } = this;
    const { words, dictionary } = source;
    const { starts, hashes, arena } = dictionary;
    const { view } = arena;
    const keepsHashes = dictionary.hasHashes && target.keepsHashes;
    target.reserve(Math.min(count, dictionary.size), keepsHashes);
    for (let index = 0; index < count; ) {
      const { starts: copies, hashes: copiedHashes } = target;
      const first = words[rows[index]];
      const runStart = starts[first];
      const shift = (target.arena.length - runStart) | 0;
      let runEnd = runStart;
      let size = target.size;
      // Entries that lie side by side, as a decoder leaves them, are copied as one run of bytes.
      for (; index < count; index++) {
        const code = words[rows[index]];
        if (memo[code] !== 0) continue;
        const hash = code < hashes.length ? hashes[code] : 0;
        if (starts[code] !== runEnd || (looksUpSamples && !target.forgets(hash))) break;
        copies[size] = runEnd + shift;
        if (keepsHashes) copiedHashes[size] = hash;
        memo[code] = size = (size + 1) | 0;
        runEnd = endOf(view, runEnd) | 0;
      }
      target.arena.appendBytes(view, runStart, runEnd);
      target.size = size;
      if (memo[first] === 0) memo[first] = 1 + target.internPacked(view, runStart, dictionary.knownHash(first));
    }
  }
}
