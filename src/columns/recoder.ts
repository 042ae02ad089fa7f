import { compileRowTest, js } from '../core/codegen.js';
import { endOf } from '../values/packed/layout.js';
import type { Column } from './column.js';
import type { Dictionary } from './dictionary.js';
import { CodeMemo } from './per-dictionary.js';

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

/** Copies the codes of other dictionaries as codes of one. Each entry is looked up once, not each row. */
export class Recoder {
  /** Holds our code plus one. */
  private readonly memo = new CodeMemo();

  /** With `samples`, even texts that their source found unique are looked at, in case they come back after long. */
  constructor(
    private readonly target: Dictionary,
    private readonly samples: boolean,
  ) {}

  gather(source: Coded, rows: Int32Array, count: number, to: Int32Array, at: number): void {
    const memo = this.memo.for(source.dictionary);
    if (gather(memo, source.words, rows, count, to, at)) return;
    this.adopt(source, rows, count, memo);
    gather(memo, source.words, rows, count, to, at);
  }

  scatter(source: Coded, rows: Int32Array, count: number, to: Int32Array, targets: Int32Array): void {
    const memo = this.memo.for(source.dictionary);
    if (scatter(memo, source.words, rows, count, to, targets)) return;
    this.adopt(source, rows, count, memo);
    scatter(memo, source.words, rows, count, to, targets);
  }

  private adopt(source: Coded, rows: Int32Array, count: number, memo: Int32Array): void {
    memo[0] = 1;
    const mayRepeat = this.target.type !== 'dynamic' && (this.samples || !source.dictionary.isSampling);
    if (mayRepeat) this.merge(source, rows, count, memo);
    else this.copy(source, rows, count, memo);
  }

  private merge({ words, dictionary }: Coded, rows: Int32Array, count: number, memo: Int32Array): void {
    const { starts, arena } = dictionary;
    for (let index = 0; index < count; index++) {
      const code = words[rows[index]];
      if (memo[code] === 0) memo[code] = 1 + this.target.internPacked(arena.view, starts[code]);
    }
  }

  /** Entries that lie side by side, as a decoder leaves them, are copied as one run of bytes. */
  private copy({ words, dictionary }: Coded, rows: Int32Array, count: number, memo: Int32Array): void {
    const { target } = this;
    const { starts, arena } = dictionary;
    let runStart = 0;
    let runEnd = 0;
    for (let index = 0; index < count; index++) {
      const code = words[rows[index]];
      if (memo[code] !== 0) continue;
      const start = starts[code];
      if (start !== runEnd) {
        target.arena.appendBytes(arena.view, runStart, runEnd);
        runStart = start;
      }
      runEnd = endOf(arena.view, start);
      memo[code] = 1 + target.add(target.arena.length + start - runStart);
    }
    target.arena.appendBytes(arena.view, runStart, runEnd);
  }
}
