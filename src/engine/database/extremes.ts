import type { BatchBuilder } from '../../columns/builder.js';
import { type Column, isClearCode } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { type Code, forEachRow, js, Slots } from '../../core/codegen.js';
import { MAX_LONG, MIN_LONG } from '../../values/number.js';

/** The smallest and the largest value of a column. With only nulls and NaNs, `low` is above `high`. */
export interface Bounds {
  readonly low: bigint | number;
  readonly high: bigint | number;
}

type Widen = (ends: Column, column: Column, start: number, length: number) => void;

/** `ends` is a column of the least and the greatest value. While the loop runs, its `array` is in variables. */
function compileWiden(array: Code, names: readonly Code[], widenByRow: Code): Widen {
  const body = js`if (${isClearCode()}) break next; ${widenByRow}`;
  return new Slots().compile(js`(ends, { ${array}, validity }, start, length) => {
    ${names.map((name, index) => js`let ${name} = ends.${array}[${index}];`)}
    ${forEachRow(js`length`, body, js`start`)}
    ${names.map((name, index) => js`ends.${array}[${index}] = ${name};`)}
  }`);
}

/** By their two words, since V8 would box a long in a variable. */
const widenLongs = compileWiden(
  js`words`,
  [js`minLow`, js`minHigh`, js`maxLow`, js`maxHigh`],
  js`const low = words[(2 * row) | 0];
    const high = words[(2 * row + 1) | 0];
    if (high < minHigh || (high === minHigh && low >>> 0 < minLow >>> 0)) { minLow = low; minHigh = high; }
    if (high > maxHigh || (high === maxHigh && low >>> 0 > maxLow >>> 0)) { maxLow = low; maxHigh = high; }`,
);

const widenReals = compileWiden(
  js`values`,
  [js`min`, js`max`],
  js`const value = values[row];
    if (value < min) min = value;
    if (value > max) max = value;`,
);

/** Few enough to be in the processor's cache still. */
const UNSEEN_ROWS = 512;

/** The bounds of a builder's 64-bit columns, kept up as it grows, so that sealing it does not stall ingestion. */
export class Extremes {
  private readonly columns: { readonly index: number; readonly ends: Column; readonly widen: Widen }[] = [];
  private seenRows = 0;

  constructor(readonly rows: BatchBuilder) {
    rows.vectors.forEach(({ layout }, index) => {
      if (layout === 'int64')
        this.columns.push({ index, ends: Vector.of('long', [MAX_LONG, MIN_LONG]), widen: widenLongs });
      if (layout === 'float64')
        this.columns.push({ index, ends: Vector.of('real', [Infinity, -Infinity]), widen: widenReals });
    });
  }

  keepUp(): void {
    if (this.rows.length - this.seenRows >= UNSEEN_ROWS) this.catchUp();
  }

  bounds(): [column: number, Bounds][] {
    this.catchUp();
    return this.columns.map(({ index, ends }) => [index, { low: ends.values[0], high: ends.values[1] }]);
  }

  private catchUp(): void {
    const { vectors, length } = this.rows;
    for (const { index, ends, widen } of this.columns) widen(ends, vectors[index], this.seenRows, length);
    this.seenRows = length;
  }
}
