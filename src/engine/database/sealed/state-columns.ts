import { type Batch, batchOf } from '../../../columns/batch.js';
import { type Column, valueAt } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { ByteReader, ByteWriter } from '../../../core/bytes.js';
import type { ScalarType } from '../../../core/types.js';
import { readData, writeData } from '../../../values/data-codec.js';
import type { Accumulator, AccumulatorState } from '../../plan/aggregate.js';
import type { Chunk, StoredField } from '../chunk.js';
import { readAs } from '../chunk-list.js';
import { type ColumnIds, type PlacedLayout, type SavedGroups, shownColumn, stateTypesOf } from '../saved-groups.js';
import type { ViewPlan } from '../view-plan.js';
import { Positions } from './position.js';

/** The places of the columns that every piece has. The id of each is its negative place less one, as for the keys. */
export const HASH = 0;
export const UPDATE_UPTIME = 2;
const FIRST_KEY = 3;
const ERA = '$Era';

const scratch = new ByteWriter();

/**
 * A view's groups as the columns of a chunk: the hash, the times of the last update, the keys, with a lookback the era
 * and its latest time, and then each aggregate's state. A state that is objects takes one column of their bytes.
 */
export class StateColumns {
  readonly fields: readonly StoredField[];
  /** The era is the last, if there is one. */
  readonly keyPlaces: readonly number[];
  /** The places of `SavedGroups.times`. */
  readonly timePlaces: readonly number[];
  /** For each aggregate. */
  readonly statePlaces: readonly (readonly number[])[];
  readonly ids: ColumnIds;

  constructor(
    readonly plan: ViewPlan,
    readonly layout: PlacedLayout,
  ) {
    const ids = (this.ids = layout.ids);
    const fields: StoredField[] = [];
    const add = (name: string, type: ScalarType, id = -1 - fields.length): number =>
      fields.push({ name, type, id }) - 1;
    add('$Hash', 'int');
    const updatePlaces = [add('$Updated', 'datetime'), add('$UpdatedUptime', 'timespan')];
    const keyPlaces = layout.keys.map(({ name, type }) => add(name, type));
    this.keyPlaces = ids.era === undefined ? keyPlaces : [...keyPlaces, add(ERA, 'int', ids.era)];
    this.timePlaces = ids.era === undefined ? updatePlaces : [...updatePlaces, add('$Latest', 'datetime', ids.era + 1)];
    this.statePlaces = plan.grouping.aggregates.map((aggregate, place) =>
      stateTypesOf(aggregate).map((type, index) =>
        add(`$${layout.aggregates[place].outputs[0].name}_${index}`, type, ids.states[place][index]),
      ),
    );
    this.fields = fields;
  }

  /** A chunk's rows, whatever the view's columns were when it was sealed. Before a lookback, the era is zero. */
  rowsIn(chunk: Chunk): Batch {
    const rows = readAs(chunk, this.fields);
    const era = this.keyPlaces[this.layout.keys.length];
    if (era === undefined) return rows;
    return {
      length: rows.length,
      column: (index) =>
        index === era || index === era + 1 ? { ...rows.column(index), validity: null } : rows.column(index),
    };
  }

  /** Absent without a time key. */
  timesIn(rows: Batch): Column | undefined {
    return this.ids.timeKey < 0 ? undefined : rows.column(FIRST_KEY + this.ids.timeKey);
  }

  positionsIn(rows: Batch): Positions {
    return new Positions(rows.column(HASH).words, this.timesIn(rows));
  }

  /** Of keys that may have the era after them. */
  positionsOf(keys: readonly Column[], count: number): Positions {
    return Positions.of(keys.slice(0, this.layout.keys.length), this.ids.timeKey, count);
  }

  keysIn(rows: Batch): Column[] {
    return this.keyPlaces.map((place) => rows.column(place));
  }

  /** Whether a chunk was sealed under a lookback that has been removed since, and so may have a key several times. */
  hasRepeats(stored: readonly StoredField[]): boolean {
    const afterKeys = stored[FIRST_KEY + this.layout.keys.length];
    return afterKeys?.name === ERA && afterKeys.id !== this.ids.era;
  }

  rowsOf({ keys, times, accumulators, groupCount }: SavedGroups, hashes: Int32Array): Batch {
    const hash = new Vector('int', groupCount);
    hash.words.set(hashes);
    const states = accumulators.flatMap((state, place) => this.columnsOf(place, state));
    return batchOf([hash, times[0], times[1], ...keys, ...times.slice(2), ...states], groupCount);
  }

  columnsOf(place: number, { vectors, objects }: AccumulatorState): readonly Column[] {
    if (!objects) return vectors.map((vector) => (vector.type === 'bool' ? asBits(vector) : vector));
    const { packing } = this.plan.grouping.aggregates[place];
    const texts = objects.map((state) => {
      if (state === undefined) return '';
      scratch.length = 0;
      writeData(scratch, packing ? packing.pack(state) : state);
      return scratch.bytes.toString('latin1', 0, scratch.length);
    });
    return [Vector.of('string', texts)];
  }

  /** An empty one, with room for so many groups. */
  accumulatorFor(place: number, length: number): Accumulator {
    const accumulator = this.plan.grouping.aggregates[place].create();
    for (const vector of accumulator.vectors) vector.reserve(length);
    return accumulator;
  }

  /** The view's columns and then the time of each row's last update. It asks only for what is read. */
  shown(
    length: number,
    keyAt: (key: number) => Column,
    timeAt: (time: number) => Column,
    accumulatorAt: (place: number) => Accumulator,
  ): Batch {
    const { layout } = this;
    const results: Column[][] = [];
    const readers = [
      ...layout.keys.map((_, key) => () => keyAt(key)),
      ...layout.aggregates.flatMap(({ outputs }, place) =>
        outputs.map(({ name }, output) => () => {
          results[place] ??= accumulatorAt(place).results(length);
          return shownColumn(layout, name, results[place][output], timeAt(1), length);
        }),
      ),
      () => timeAt(0),
    ];
    const shown: Column[] = [];
    return { length, column: (index) => (shown[index] ??= readers[index]()) };
  }

  /** Its objects are new ones. */
  stateIn(rows: Batch, place: number): AccumulatorState {
    const vectors = this.statePlaces[place].map((index) => rows.column(index));
    const { aggregates, keepsObjects } = this.plan.grouping;
    if (!keepsObjects[place]) return { vectors };
    const { packing } = aggregates[place];
    const objects = Array.from({ length: rows.length }, (_, row) => {
      const text = valueAt(vectors[0], row) as string;
      if (text === '') return undefined;
      const data = readData(new ByteReader(Buffer.from(text, 'latin1')));
      return packing ? packing.unpack(data) : data;
    });
    return { vectors: [], objects };
  }
}

/** A row keeper counts in its flag, of which a merge needs only whether it is set. A file has one bit for it. */
function asBits(flags: Column): Column {
  const values = (flags.values as Uint8Array).map((flag) => Math.min(flag, 1));
  return { ...flags, values, words: new Int32Array(values.buffer) };
}
