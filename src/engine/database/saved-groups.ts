import type { Column } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { Vector } from '../../columns/vector.js';
import { invalid } from '../../core/errors.js';
import { describeSchema, type ScalarType, type Schema, type Ticks } from '../../core/types.js';
import type { AggregationState } from '../operators/aggregation.js';
import type { AccumulatorState, Aggregate } from '../plan/aggregate.js';
import { ROW_KEEPERS, schemaOf, type ViewLayout, type ViewPlan } from './view-plan.js';
import { widened, widens } from './widening.js';

/** A sealed column keeps its id when its view is altered, so that no piece need be written again. */
export interface ColumnIds {
  /** The place of the key by which pieces are sorted first, or -1. It never changes. */
  readonly timeKey: number;
  /** For each aggregate, those of its state. */
  readonly states: readonly (readonly number[])[];
  /** Only with a lookback. The era's latest time has the next id. */
  readonly era?: number;
  /** The first that was never used. */
  readonly next: number;
}

export interface SavedLayout extends ViewLayout {
  /** For each column that was added to a view with rows: it is null in the groups last updated by this uptime. */
  readonly addedColumns?: readonly { readonly name: string; readonly after: Ticks }[];
  /** Absent in format 1. */
  readonly ids?: ColumnIds;
}

export type PlacedLayout = SavedLayout & { readonly ids: ColumnIds };
export type PlacedGroups = SavedGroups & { readonly layout: PlacedLayout };

/** A view's hot groups, as columns of `groupCount` rows and plain data. */
export interface SavedGroups extends AggregationState {
  readonly layout: SavedLayout;
  /** The `now` and the `uptime` at which each group last took a row and, with a lookback, the latest time in it. */
  readonly times: readonly Column[];
}

/** It shares the dictionary, whose entries never change, and so copies no text. */
export function copyOfColumns(columns: readonly Column[], length: number): Column[] {
  const rows = rowRange(length);
  return columns.map((column) => new Vector(column.type).gather(column, rows, length));
}

/** Some of the groups, in this order. It shares their objects. */
export function chosenGroups({ layout, keys, accumulators, times }: SavedGroups, groups: Int32Array): SavedGroups {
  const chosen = (columns: readonly Column[]): Column[] =>
    columns.map((column) => new Vector(column.type).gather(column, groups, groups.length));
  return {
    layout,
    groupCount: groups.length,
    keys: chosen(keys),
    times: chosen(times),
    accumulators: accumulators.map(({ vectors, objects }) => ({
      vectors: chosen(vectors),
      objects: objects && Array.from(groups, (group) => objects[group]),
    })),
  };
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

/** The types of the columns in which an aggregate's state is sealed. Objects take one, of their bytes. */
export function stateTypesOf(aggregate: Aggregate): ScalarType[] {
  const { vectors, objects } = aggregate.create();
  return objects ? ['string'] : vectors.map(({ type }) => type);
}

/** No groups, not even the one of a view without keys. */
export function noGroupsOf({ layout, grouping, lookback }: ViewPlan): SavedGroups {
  return {
    layout,
    groupCount: 0,
    keys: grouping.keys.map(({ type }) => new Vector(type)),
    times: timeVectors(lookback !== undefined),
    accumulators: grouping.aggregates.map((aggregate) => aggregate.create()),
  };
}

export function timeVectors(hasLookback: boolean): Vector[] {
  return [new Vector('datetime'), new Vector('timespan'), ...(hasLookback ? [new Vector('datetime')] : [])];
}

/**
 * The groups as another query needs them. Columns are matched by name, and a new aggregate starts empty.
 * `lastSealedUpdate` is absent if the view has no sealed groups.
 */
export function carriedOver(saved: SavedGroups, plan: ViewPlan, lastSealedUpdate?: Ticks): PlacedGroups {
  const { groupCount } = saved;
  const { grouping, lookback, layout: wanted } = plan;
  // Longs that became reals could fall together, and their groups would lie at other positions.
  const keyFields = saved.layout.keys.map((key, index) => {
    const type = wanted.keys[index]?.type;
    return key.type === 'int' && widens(key.type, type) ? { ...key, type } : key;
  });
  if (describeSchema(wanted.keys) !== describeSchema(keyFields)) {
    throw invalid(`The keys of a view cannot change from ${describeSchema(saved.layout.keys)}. ${START_AGAIN}`);
  }
  const oldTypes = new Map(schemaOf(saved.layout).map(({ name, type }) => [name, type]));
  for (const { name, type } of schemaOf(wanted)) {
    if (!keepsValues(oldTypes.get(name) ?? type, type))
      throw invalid(`The type of '${name}' cannot change. ${START_AGAIN}`);
  }
  const asType = (column: Column, type = column.type): Column =>
    column.type === type ? column : widened(column, type, groupCount);
  const keys = saved.keys.map((column, index) => asType(column, keyFields[index]?.type));
  const origins = wanted.aggregates.map((aggregate, index) => originOf(aggregate, grouping.aggregates[index], saved));
  const accumulators = origins.map((origin, index): AccumulatorState => {
    const { create, packing } = grouping.aggregates[index];
    const types = create().vectors.map((vector) => vector.type);
    if (!origin) return { vectors: types.map((type) => new Vector(type, groupCount)) };
    const { vectors, objects } = saved.accumulators[origin.place];
    const columns = origin.columns.map((at) => vectors[at]);
    return {
      vectors: types.map((type, at) => (columns[at] ? asType(columns[at], type) : Vector.missing(type, groupCount))),
      // Unpacking widens the values in them.
      objects: packing ? objects?.map((state) => state && packing.unpack(packing.pack(state))) : objects,
    };
  });
  const layout = {
    ...wanted,
    addedColumns: addedColumns(saved, wanted, lastSealedUpdate),
    ids: idsFor(plan, origins, saved.layout.ids),
  };
  if (!lookback || saved.keys.length > layout.keys.length) return { ...saved, layout, keys, accumulators };
  // The first row that a group takes under a new lookback joins it, whatever its time.
  keys.push(new Vector('int', groupCount));
  return { layout, groupCount, accumulators, keys, times: [...saved.times, new Vector('datetime', groupCount)] };
}

/** The old aggregate whose state a new one takes and, for each column of that state, the old column or -1. */
interface Origin {
  readonly place: number;
  readonly columns: readonly number[];
}

function originOf(
  { function: name, outputs }: ViewLayout['aggregates'][number],
  aggregate: Aggregate,
  saved: SavedGroups,
): Origin | undefined {
  const place = saved.layout.aggregates.findIndex((old) =>
    outputs.some((output) => placeIn(old.outputs, output.name) >= 0),
  );
  if (place < 0) return undefined;
  const old = saved.layout.aggregates[place];
  const [oldVectors, vectors] = [saved.accumulators[place].vectors, aggregate.create().vectors];
  const fits =
    oldVectors.length === vectors.length && oldVectors.every(({ type }, at) => keepsValues(type, vectors[at].type));
  if (old.function === name && ROW_KEEPERS.includes(name)) {
    // Their state is a flag and then a vector for each output.
    const columns = outputs.map((output) => placeIn(old.outputs, output.name)).map((at) => (at < 0 ? at : at + 1));
    if (name === 'take_any' || columns[0] === 1) return { place, columns: [0, ...columns] };
  } else if (old.function === name && fits) return { place, columns: [...stateTypesOf(aggregate).keys()] };
  throw invalid(`The aggregate behind '${outputs[0].name}' cannot change. ${START_AGAIN}`);
}

function keepsValues(from: ScalarType, to: ScalarType): boolean {
  return from === to || widens(from, to);
}

function idsFor(plan: ViewPlan, origins: readonly (Origin | undefined)[], old: ColumnIds | undefined): ColumnIds {
  const { layout, grouping, lookback, binSizes } = plan;
  let next = old?.next ?? 1;
  const states = grouping.aggregates.map((aggregate, index) => {
    const origin = origins[index];
    return stateTypesOf(aggregate).map((_, at) => (origin && old?.states[origin.place][origin.columns[at]]) ?? next++);
  });
  const era = lookback && (old?.era ?? next);
  const binKey = binSizes.findIndex((size) => size !== undefined);
  const timeKey = old?.timeKey ?? (binKey < 0 ? layout.keys.findIndex(({ type }) => type === 'datetime') : binKey);
  return { timeKey, states, era, next: era === next ? next + 2 : next };
}

function addedColumns(
  { layout: old, times, groupCount }: SavedGroups,
  layout: ViewLayout,
  lastSealedUpdate: Ticks | undefined,
): SavedLayout['addedColumns'] {
  const oldSchema = schemaOf(old);
  return schemaOf(layout).flatMap(({ name }) => {
    if (placeIn(oldSchema, name) >= 0) return old.addedColumns?.find((added) => added.name === name) ?? [];
    let after = lastSealedUpdate;
    for (const uptime of (times[1].values as BigInt64Array).subarray(0, groupCount))
      if (after === undefined || uptime > after) after = uptime;
    return after === undefined ? [] : { name, after };
  });
}

/** As in Kusto, a column that was added is null until its group takes a row. A count would otherwise claim 0. */
export function shownColumn(layout: SavedLayout, name: string, column: Column, uptimes: Column, count: number): Column {
  const added = layout.addedColumns?.find((each) => each.name === name);
  if (!added) return column;
  const rows = Int32Array.from({ length: count }, (_, group) => (uptimes.values[group] > added.after ? group : -1));
  return new Vector(column.type).gather(column, rows, count, true);
}

function placeIn(schema: Schema, name: string | undefined): number {
  return schema.findIndex((field) => field.name === name);
}
