import { forEachRow, js, Slots } from '../core/codegen.js';
import type { Ticks } from '../core/types.js';
import { type Batch, Selection } from './batch.js';
import type { Column } from './column.js';
import { grown } from './int-arrays.js';

/** Runs that are shorter than this on average are not worth finding. */
const SHORTEST_RUN = 64;

/** Gives the first row from `start` on whose time is outside the bin of that row's. */
type EndOfBin = (times: BigInt64Array, start: number, length: number, size: Ticks) => number;

let endOfBin: EndOfBin | undefined;

function compileEndOfBin(): EndOfBin {
  return new Slots().compile(js`(times, start, length, size) => {
    const low = times[start] - times[start] % size, high = low + size;
    ${forEachRow(js`length`, js`const time = times[row]; if (time < low || time >= high) return row;`, js`start`)}
    return length;
  }`);
}

/** The stretches of a datetime column that each lie in one bin. One instance serves batch after batch. */
export class Runs {
  count = 0;
  /** The first row of each, and then the end of the last. */
  starts = new Int32Array(0);
  private readonly firsts = new Selection();

  /** Gives false if the runs are short, or there may be nulls. */
  find({ values, validity }: Column, length: number, binSize: Ticks): boolean {
    if (validity !== null) return false;
    const most = Math.ceil(length / SHORTEST_RUN);
    const starts = (this.starts = grown(this.starts, most + 1));
    endOfBin ??= compileEndOfBin();
    for (this.count = 0; starts[this.count] < length; this.count++) {
      if (this.count === most) return false;
      starts[this.count + 1] = endOfBin(values as BigInt64Array, starts[this.count], length, binSize);
    }
    return true;
  }

  /** The first row of each run. */
  firstsOf(batch: Batch): Batch {
    return this.firsts.of(batch, this.starts, this.count);
  }
}
