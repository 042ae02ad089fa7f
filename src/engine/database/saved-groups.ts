import type { Column } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { Vector } from '../../columns/vector.js';
import { invalid } from '../../core/errors.js';
import { describeSchema, type ScalarType, type Schema, type Ticks } from '../../core/types.js';
import type { AggregationState } from '../operators/aggregation.js';
import { ROW_KEEPERS, schemaOf, type ViewLayout, type ViewPlan } from './view-plan.js';
import { widened, widens } from './widening.js';

export interface SavedLayout extends ViewLayout {
  /** For each column that was added to a view with rows: it is null in the groups last updated by this uptime. */
  readonly addedColumns?: readonly { readonly name: string; readonly after: Ticks }[];
}

/** All that a view holds, as columns of `groupCount` rows and plain data. */
export interface SavedGroups extends AggregationState {
  readonly layout: SavedLayout;
  /** The `now` and the `uptime` at which each group last took a row and, with a lookback, the latest time in it. */
  readonly times: readonly Column[];
}

type SavedAccumulator = AggregationState['accumulators'][number];

/** It shares the dictionary, whose entries never change, and so copies no text. */
export function copyOfColumns(columns: readonly Column[], length: number): Column[] {
  const rows = rowRange(length);
  return columns.map((column) => new Vector(column.type).gather(column, rows, length));
}

/** A copy that later batches leave alone. */
export function copyOfGroups({ layout, groupCount, keys, accumulators, times }: SavedGroups): SavedGroups {
  return {
    layout,
    groupCount,
    keys: copyOfColumns(keys, groupCount),
    times: copyOfColumns(times, groupCount),
    accumulators: accumulators.map(({ vectors, objects }) => ({
      vectors: copyOfColumns(vectors, groupCount),
      objects: objects?.map(copyOfState),
    })),
  };
}

/** Unlike `structuredClone`, it keeps decimals and tagged values as they are. */
function copyOfState(state: unknown): unknown {
  if (typeof state !== 'object' || state === null) return state;
  if (Array.isArray(state)) return state.map(copyOfState);
  if (state instanceof Map) return new Map([...state].map(([key, value]) => [key, copyOfState(value)]));
  if (state instanceof Set) return new Set(state);
  if (ArrayBuffer.isView(state)) return (state as Uint8Array).slice();
  if (Object.getPrototypeOf(state) !== Object.prototype) return state;
  return Object.fromEntries(Object.entries(state).map(([key, value]) => [key, copyOfState(value)]));
}

const START_AGAIN = 'Drop the view, and create it again with backfill=true.';

/** The groups as another query needs them. Columns are matched by name, and a new aggregate starts empty. */
export function carriedOver(saved: SavedGroups, plan: ViewPlan): SavedGroups {
  const { groupCount } = saved;
  const { grouping, lookback } = plan;
  const layout = { ...plan.layout, addedColumns: addedColumns(saved, plan.layout) };
  // Longs that became reals could fall together, and two groups cannot become one.
  const keyFields = saved.layout.keys.map((key, index) => {
    const type = layout.keys[index]?.type;
    return key.type === 'int' && widens(key.type, type) ? { ...key, type } : key;
  });
  if (describeSchema(layout.keys) !== describeSchema(keyFields)) {
    throw invalid(`The keys of a view cannot change from ${describeSchema(saved.layout.keys)}. ${START_AGAIN}`);
  }
  const oldTypes = new Map(schemaOf(saved.layout).map(({ name, type }) => [name, type]));
  for (const { name, type } of schemaOf(layout)) {
    if (!keepsValues(oldTypes.get(name) ?? type, type))
      throw invalid(`The type of '${name}' cannot change. ${START_AGAIN}`);
  }
  const asType = (column: Column, type = column.type): Column =>
    column.type === type ? column : widened(column, type, groupCount);
  const keys = saved.keys.map((column, index) => asType(column, keyFields[index]?.type));
  const accumulators = layout.aggregates.map((aggregate, index): SavedAccumulator => {
    const types = grouping.aggregates[index].create().vectors.map((vector) => vector.type);
    const place = saved.layout.aggregates.findIndex(({ outputs }) =>
      aggregate.outputs.some(({ name }) => placeIn(outputs, name) >= 0),
    );
    if (place < 0) return { vectors: types.map((type) => new Vector(type, groupCount)) };
    const old = saved.layout.aggregates[place];
    const { vectors, objects } = saved.accumulators[place];
    const [first] = aggregate.outputs;
    const isSameFunction = old.function === aggregate.function;
    if (isSameFunction && ROW_KEEPERS.includes(old.function)) {
      if (old.function === 'take_any' || old.outputs[0].name === first.name) {
        // Their state is a flag and then a vector for each output.
        const kept = types.slice(1).map((type, output) => {
          const oldOutput = placeIn(old.outputs, aggregate.outputs[output]?.name);
          return oldOutput < 0 ? Vector.missing(type, groupCount) : asType(vectors[oldOutput + 1], type);
        });
        return { vectors: [vectors[0], ...kept] };
      }
    } else if (isSameFunction && vectors.length === types.length) {
      if (vectors.every(({ type }, place) => keepsValues(type, types[place])))
        return { vectors: vectors.map((vector, place) => asType(vector, types[place])), objects };
    }
    throw invalid(`The aggregate behind '${first.name}' cannot change. ${START_AGAIN}`);
  });
  if (!lookback || saved.keys.length > layout.keys.length) return { ...saved, layout, keys, accumulators };
  // The first row that a group takes under a new lookback joins it, whatever its time.
  keys.push(new Vector('int', groupCount));
  return { layout, groupCount, accumulators, keys, times: [...saved.times, new Vector('datetime', groupCount)] };
}

function keepsValues(from: ScalarType, to: ScalarType): boolean {
  return from === to || widens(from, to);
}

function addedColumns(
  { layout: old, times, groupCount }: SavedGroups,
  layout: ViewLayout,
): SavedLayout['addedColumns'] {
  const oldSchema = schemaOf(old);
  return schemaOf(layout).flatMap(({ name }) => {
    if (groupCount === 0 || placeIn(oldSchema, name) >= 0)
      return old.addedColumns?.find((added) => added.name === name) ?? [];
    const uptimes = (times[1].values as BigInt64Array).subarray(0, groupCount);
    return { name, after: uptimes.toSorted()[groupCount - 1] };
  });
}

function placeIn(schema: Schema, name: string | undefined): number {
  return schema.findIndex((field) => field.name === name);
}
