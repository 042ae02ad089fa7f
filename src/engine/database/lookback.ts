import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { KeyIndex } from '../../columns/key-index.js';
import { Vector } from '../../columns/vector.js';
import type { Ticks } from '../../core/types.js';
import { lesser } from '../../values/number.js';
import { type ColumnKernel, compileColumn } from '../codegen/kernels.js';
import type { Grouping } from '../operators/aggregation.js';
import type { Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import type { Piece } from './sealed/piece.js';
import type { SealedGroups } from './sealed/sealed-groups.js';

/**
 * Splits each key's rows into eras: a row that comes more than the period after the key's latest starts a new one.
 * The era is the last key of the grouping, so each is a row of the view. A time of zero is one that is not known.
 * It knows the keys of the hot groups, and looks others up in the pieces that are recent enough to matter.
 */
export class Lookback {
  private readonly index: KeyIndex;
  private readonly keyKernels: readonly ColumnKernel[];
  private readonly timeKernel: ColumnKernel;
  /** By key. */
  private readonly eras = new Vector('int');
  private readonly latest = new Vector('datetime');
  /** By row of the last batch: its era, and the latest time of that era so far. */
  private readonly rowEras = new Vector('int');
  readonly rowTimes = new Vector('datetime');

  constructor(
    grouping: Grouping,
    private readonly period: Ticks,
    time: Scalar,
  ) {
    this.index = new KeyIndex(grouping.keys.slice(0, -1).map((key) => key.type));
    this.keyKernels = grouping.keyKernels.slice(0, -1);
    this.timeKernel = compileColumn(time);
  }

  /** Learns the eras from a view's groups, of which a key's last is its newest. */
  resume(keys: readonly Column[], latest: Column, groupCount: number): void {
    const ids = this.idsOf(keys.slice(0, -1), groupCount);
    const eras = keys[keys.length - 1].words;
    for (let group = 0; group < groupCount; group++) {
      this.eras.words[ids[group]] = eras[group];
      this.latest.values[ids[group]] = latest.values[group];
    }
  }

  /** The batch with each row's era as its column `place`. */
  withEras(batch: Batch, place: number, run: Run, sealed: SealedGroups): Batch {
    const { length } = batch;
    const keys = this.keyKernels.map((kernel) => kernel(batch, run));
    const known = this.index.size;
    const ids = this.idsOf(keys, length).slice(0, length);
    const times = this.timeKernel(batch, run).values as BigInt64Array;
    // A new era must not take the number of a sealed one, also in a piece that is not read.
    const lastSealedEra = sealed.lastEra;
    if (lastSealedEra >= 0 && this.index.size > known) this.recall(known, times.subarray(0, length), sealed);
    const latest = this.latest.values as BigInt64Array;
    const eras = this.eras.words;
    this.rowEras.reserve(length);
    this.rowTimes.reserve(length);
    for (let row = 0; row < length; row++) {
      const id = ids[row];
      if (latest[id] !== 0n && times[row] - latest[id] > this.period) eras[id] = Math.max(eras[id], lastSealedEra) + 1;
      if (times[row] > latest[id]) latest[id] = times[row];
      this.rowEras.words[row] = eras[id];
      this.rowTimes.values[row] = latest[id];
    }
    return { length, column: (index) => (index === place ? this.rowEras : batch.column(index)) };
  }

  byteLength(): number {
    return this.index.byteLength() + this.eras.words.byteLength + this.latest.words.byteLength;
  }

  /** Learns the last era of the keys from `firstNew` on, where a row at one of these times could still join it. */
  private recall(firstNew: number, times: BigInt64Array, sealed: SealedGroups): void {
    const { size } = this.index;
    const earliest = times.reduce(lesser);
    const isRecent = ({ lookback }: Piece): boolean =>
      !lookback || lookback.latest.least === 0n || earliest - lookback.latest.most <= this.period;
    const eras = this.eras.words.fill(-1, firstNew, size).subarray(firstNew, size);
    this.learn(firstNew, sealed, isRecent);
    // Any row joins an era whose time is not known, unless that has been followed by another since.
    if (eras.some((era, at) => era >= 0 && this.latest.values[firstNew + at] === 0n)) this.learn(firstNew, sealed);
    for (const [at, era] of eras.entries()) if (era < 0) eras[at] = sealed.lastEra + 1;
  }

  private learn(firstNew: number, sealed: SealedGroups, isOfUse?: (piece: Piece) => boolean): void {
    const { columns } = sealed;
    const eras = this.eras.words;
    for (const rows of sealed.rowsWith(this.index.keys, firstNew, this.index.size, isOfUse)) {
      const stored = columns.keysIn(rows);
      const ids = this.index.find(stored.slice(0, -1), rows.length);
      const [storedEras, latest] = [stored[stored.length - 1].words, rows.column(columns.timePlaces[2]).values];
      for (let row = 0; row < rows.length; row++) {
        if (ids[row] < firstNew || storedEras[row] < eras[ids[row]]) continue;
        eras[ids[row]] = storedEras[row];
        this.latest.values[ids[row]] = latest[row];
      }
    }
  }

  private idsOf(keys: readonly Column[], count: number): Int32Array {
    const ids = this.index.assign(keys, count);
    this.eras.reserve(this.index.size);
    this.latest.reserve(this.index.size);
    return ids;
  }
}
