import { type Batch, Selection } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import type { Column } from '../../columns/column.js';
import { grown } from '../../columns/int-arrays.js';
import { forEachRow, js, Slots } from '../../core/codegen.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import type { JoinFlavor } from '../../parser/ast.js';
import { type ColumnKernel, compileColumn } from '../codegen/kernels.js';
import type { Cached } from '../plan/cached.js';
import { PAUSE, type Plan, soleBatch, storedFields } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { Slicer } from '../plan/slices.js';
import { cachedIndex, type JoinIndex, type JoinSide, NO_ROW } from './join-index.js';
import { Pairs } from './pairs.js';
import { selectedPieces } from './sort.js';

/** The kinds for which a left row without a partner counts for nothing. */
const DROPS_UNMATCHED_LEFT: readonly JoinFlavor[] = [
  'inner',
  'innerunique',
  'leftsemi',
  'rightouter',
  'rightsemi',
  'rightanti',
];

/** Writes the rows that have a partner, or with `wanted` 0 those that have none, and their ids. Gives their number. */
type Chooser = (ids: Int32Array, length: number, wanted: number, rows: Int32Array, rowIds: Int32Array) => number;

let chooseByMatch: Chooser | undefined;

/** With no branch, since the processor cannot guess which rows have a partner. */
function compileChooser(): Chooser {
  const choose = js`const id = ids[row]; rows[count] = row; rowIds[count] = id; count = (count + ((id >>> 31) ^ wanted)) | 0;`;
  return new Slots().compile(
    js`(ids, length, wanted, rows, rowIds) => { let count = 0; ${forEachRow(js`length`, choose)} return count; }`,
  );
}

/** `join` and `lookup`. The left side streams, in order, past an index of the right that outlives the run. */
export class Join implements Plan {
  readonly stamped: boolean;
  readonly serialized = false;
  private readonly index: Cached<JoinIndex>;
  /** It gives the left rows that have a partner, and so spares each run a scan. */
  private readonly leftIndex: Cached<JoinIndex> | undefined;
  private readonly leftKeys: readonly ColumnKernel[];
  private readonly keyColumns: Column[] = [];
  private readonly slicer: Slicer;
  /** Whether rows of the right side come out for having, or lacking, a match. */
  private readonly tracksRight: boolean;
  private readonly pairs: Pairs;
  private readonly leftSelection = new Selection();
  private readonly rightSelection = new Selection();
  private leftRows = new Int32Array(0);
  private rightRows = new Int32Array(0);
  /** Where pairing goes on: a left row, and its next right row if it has begun. */
  private nextLeft = 0;
  private nextRight = NO_ROW;
  private hasGaps = false;

  constructor(
    private readonly flavor: JoinFlavor,
    private readonly left: JoinSide,
    right: JoinSide,
    readonly schema: Schema,
    /** The left side is a stored table that outlives the run, as in `Stations | join (NewRows)` in a policy. */
    isLeftLasting: boolean,
  ) {
    this.stamped = left.plan.stamped && flavor !== 'rightsemi' && flavor !== 'rightanti';
    this.tracksRight = flavor.startsWith('right') || flavor === 'fullouter';
    this.leftKeys = left.keys.map(compileColumn);
    this.slicer = new Slicer(left.keys);
    this.pairs = new Pairs(left.plan.schema.length, right.plan.schema.length);
    this.index = cachedIndex(right, flavor === 'leftsemi' || flavor === 'leftanti' ? [] : right.plan.schema);
    const indexesLeft = isLeftLasting && DROPS_UNMATCHED_LEFT.includes(flavor);
    this.leftIndex = indexesLeft ? cachedIndex(left, storedFields(left.plan)) : undefined;
  }

  batches(run: Run): Iterable<Batch> {
    const index = this.index.current(run);
    if (!index || this.tracksRight || this.leftIndex || run.canPause) return this.stream(run, index);
    const left = this.left.plan.batches(run);
    // With one partner for a row at most, a batch gives one batch.
    const batch = index.rows.length === index.keys.size || this.givesLeftOnly ? soleBatch(left, run) : undefined;
    if (!batch) return this.stream(run, index, left);
    return batch.length === 0
      ? left
      : [this.firstRows(batch, this.idsOf(batch, run, index, this.noneTaken(index)), index)];
  }

  private *stream(run: Run, current?: JoinIndex, left?: Iterable<Batch>): Iterable<Batch> {
    const { flavor } = this;
    const index = current ?? (yield* this.index.get(run));
    const isMatched = this.tracksRight ? new Uint8Array(index.keys.size) : undefined;
    const isTaken = this.noneTaken(index);
    const leftIndex = this.leftIndex && (yield* this.leftIndex.get(run));
    const leftBatches = leftIndex
      ? selectedPieces(leftIndex.rows, leftIndex.rowsWithKeysOf(index))
      : (left ?? this.left.plan.batches(run));
    for (const batch of this.slicer.over(leftBatches, run)) {
      if (batch.length === 0) {
        yield batch;
        continue;
      }
      const ids = this.idsOf(batch, run, index, isTaken);
      if (isMatched) for (let row = 0; row < batch.length; row++) if (ids[row] >= 0) isMatched[ids[row]] = 1;
      if (flavor === 'rightsemi' || flavor === 'rightanti') yield PAUSE;
      else {
        yield this.firstRows(batch, ids, index);
        while (this.nextLeft < batch.length) yield this.nextPairs(batch, ids, index);
      }
    }
    if (isMatched) yield* this.rightOnly(index, isMatched);
  }

  private get givesLeftOnly(): boolean {
    return this.flavor === 'leftsemi' || this.flavor === 'leftanti';
  }

  private get keepsUnmatchedLeft(): boolean {
    return this.flavor === 'leftouter' || this.flavor === 'fullouter';
  }

  /** For `innerunique`, a bit for each key. */
  private noneTaken(index: JoinIndex): Uint8Array | undefined {
    return this.flavor === 'innerunique' ? new Uint8Array(Math.ceil(index.keys.size / 8)) : undefined;
  }

  private idsOf(batch: Batch, run: Run, index: JoinIndex, isTaken: Uint8Array | undefined): Int32Array {
    const { leftKeys, keyColumns } = this;
    for (let key = 0; key < leftKeys.length; key++) keyColumns[key] = leftKeys[key](batch, run);
    const ids = index.keys.find(keyColumns, batch.length);
    if (isTaken) dropRepeats(ids, batch.length, isTaken);
    return ids;
  }

  /** The first output for a batch. More follows from `nextPairs` while `nextLeft` is below the batch's length. */
  private firstRows(batch: Batch, ids: Int32Array, index: JoinIndex): Batch {
    this.nextLeft = batch.length;
    if (this.givesLeftOnly) return this.leftOnly(batch, ids, this.flavor === 'leftsemi');
    if (index.rows.length === index.keys.size) return this.withSolePartners(batch, ids, index);
    this.nextLeft = 0;
    this.nextRight = NO_ROW;
    return this.nextPairs(batch, ids, index);
  }

  /** No key has two rows, as with reference data, so an id is a row. Where no left row drops out, none is copied. */
  private withSolePartners(batch: Batch, ids: Int32Array, { rows, keys }: JoinIndex): Batch {
    const { pairs, rightSelection } = this;
    const hasMisses = keys.misses > 0 || this.flavor === 'innerunique';
    if (!hasMisses || this.keepsUnmatchedLeft)
      return pairs.of(batch, rightSelection.of(rows, ids, batch.length, hasMisses));
    const left = this.leftOnly(batch, ids, true);
    return pairs.of(left, rightSelection.of(rows, this.rightRows, left.length));
  }

  /** The rows that have a partner, or those that have none. It leaves their ids in `rightRows`. */
  private leftOnly(batch: Batch, ids: Int32Array, wantsMatch: boolean): Batch {
    const rows = (this.leftRows = grown(this.leftRows, batch.length));
    this.rightRows = grown(this.rightRows, batch.length);
    const count = (chooseByMatch ??= compileChooser())(ids, batch.length, Number(wantsMatch), rows, this.rightRows);
    return this.leftSelection.of(batch, rows, count);
  }

  private nextPairs(batch: Batch, ids: Int32Array, index: JoinIndex): Batch {
    const room = Math.min(
      limits.batchRows,
      Math.max(batch.length, index.rows.length > index.keys.size ? index.rows.length : 0),
    );
    this.leftRows = grown(this.leftRows, room);
    this.rightRows = grown(this.rightRows, room);
    const count = this.pairUp(ids, batch.length, index, room);
    const left = this.leftSelection.of(batch, this.leftRows, count);
    return this.pairs.of(left, this.rightSelection.of(index.rows, this.rightRows, count, this.hasGaps));
  }

  private pairUp(ids: Int32Array, length: number, { firstRow, nextRow }: JoinIndex, room: number): number {
    const { leftRows, rightRows, keepsUnmatchedLeft } = this;
    let { nextLeft: left, nextRight: right } = this;
    let count = 0;
    this.hasGaps = false;
    while (left < length && count < room) {
      if (right === NO_ROW && ids[left] >= 0) right = firstRow[ids[left]];
      if (right !== NO_ROW || keepsUnmatchedLeft) {
        leftRows[count] = left;
        rightRows[count++] = right;
        if (right === NO_ROW) this.hasGaps = true;
        else right = nextRow[right];
      }
      if (right === NO_ROW) left++;
    }
    this.nextLeft = left;
    this.nextRight = right;
    return count;
  }

  private *rightOnly({ rows, keys, firstRow, nextRow }: JoinIndex, isMatched: Uint8Array): Iterable<Batch> {
    const wanted = this.flavor === 'rightsemi' ? 1 : 0;
    const chosen = new Int32Array(rows.length);
    let count = 0;
    for (let id = 0; id < keys.size; id++) {
      if (isMatched[id] === wanted)
        for (let row = firstRow[id]; row !== NO_ROW; row = nextRow[row]) chosen[count++] = row;
    }
    const noLeftRows = new BatchBuilder(storedFields(this.left.plan));
    const gaps = new Int32Array(Math.min(count, limits.batchRows)).fill(NO_ROW);
    const isOuter = this.flavor.endsWith('outer');
    for (const right of selectedPieces(rows, chosen.subarray(0, count).sort())) {
      yield isOuter ? this.pairs.of(this.leftSelection.of(noLeftRows, gaps, right.length, true), right) : right;
    }
  }
}

/** Makes every row but the first of each key look unmatched. `isTaken` has a bit for each key. */
function dropRepeats(ids: Int32Array, length: number, isTaken: Uint8Array): void {
  for (let row = 0; row < length; row++) {
    const id = ids[row];
    if (id < 0) continue;
    if (isTaken[id >> 3] & (1 << (id & 7))) ids[row] = NO_ROW;
    else isTaken[id >> 3] |= 1 << (id & 7);
  }
}
