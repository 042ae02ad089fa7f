// Writes the metrics of one message, a column at a time. Each field has a meaning as a dynamic value, which any column
// can take, and shortcuts for the usual columns that make no objects.
import type { Dictionary } from '../../columns/dictionary.js';
import { js, Slots } from '../../core/codegen.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import { Tag, writeFloat, writeInt } from '../../values/packed/layout.js';
import { type Dynamic, Tagged } from '../../values/value.js';
import { storeBool, storeInt64, storeReal, storeUnixTime } from '../bytes/store.js';
import type { ColumnWriter } from '../column-writer.js';
import { datetimeFromEpoch } from '../epoch.js';
import { findAtPath } from '../path.js';
import { type Definition, Label } from './definitions.js';
import { DataType, type Metric, Slot } from './payload.js';
import { TOPIC_FIELDS, type Topic } from './topic.js';
import { smallIntegerOf, type Values } from './values.js';

/** One message, ready to be written. */
export interface Readings {
  topic: Topic;
  /** The first `count` of each are its rows. */
  metrics: readonly Metric[];
  readonly definitions: Definition[];
  count: number;
  /** Milliseconds since 1970, for a metric with no time of its own. */
  time: number;
  seq: number;
  readonly values: Values;
}

export type WriteColumn = (readings: Readings, firstRow: number) => void;

type Read<T> = (readings: Readings, index: number) => T;

const TICKS = Number(TICKS_PER_MILLISECOND);
const END_OF_TIME = Date.UTC(10_000, 0);
const TYPE_LABELS = Array.from(
  { length: DataType.DateTimeArray + 1 },
  (_, type) => new Label(type ? DataType[type] : ''),
);

const LABELS = new Map<string, Read<Label>>([
  ...TOPIC_FIELDS.map((name, place): [string, Read<Label>] => [name, ({ topic }) => topic.labels[place]]),
  ['Metric', ({ definitions }, index) => definitions[index]],
  ['Type', ({ definitions }, index) => TYPE_LABELS[definitions[index].type]],
]);

const MEANINGS = new Map<string, Read<Dynamic>>([
  ['Timestamp', ({ metrics, time }, index) => timeOf(metrics[index].time || time)],
  ...[...LABELS].map(([name, labelOf]): [string, Read<Dynamic>] => [name, (...place) => labelOf(...place).text]),
  ['Value', ({ values, metrics, definitions }, index) => values.of(metrics[index], definitions[index])],
  ['IsHistorical', ({ metrics }, index) => metrics[index].isHistorical],
  ['Properties', ({ values, metrics }, index) => values.propertiesOf(metrics[index])],
  ['IsTransient', ({ metrics }, index) => metrics[index].isTransient],
  ['Metadata', ({ values, metrics, definitions }, index) => values.metadataOf(metrics[index], definitions[index])],
  ['Seq', ({ seq }) => (seq < 0 ? null : BigInt(seq))],
]);

export const FIELDS = [...MEANINGS.keys()];

/** A time past the year 9999 stays text, which fits no datetime column and is reported there. */
function timeOf(milliseconds: number): Dynamic {
  const ticks = datetimeFromEpoch(BigInt(milliseconds), 'milliseconds');
  return ticks === null ? `${milliseconds} ms after 1970` : new Tagged('datetime', ticks);
}

/** A call site for each column lets V8 inline its writer, which matters where a message has one metric. */
export function writerOfAll(columns: readonly ColumnWriter[]): WriteColumn {
  const slots = new Slots();
  const calls = columns.map((column) => js`${slots.add(writerFor(column))}(readings, first);`);
  return slots.compile(js`(readings, first) => { ${calls} }`);
}

function writerFor(column: ColumnWriter): WriteColumn {
  const [field, ...inside] = column.path;
  const meaning = MEANINGS.get(`${field}`) ?? ((): null => null);
  const whole: Read<Dynamic> = (...place) => new Map([...MEANINGS].map(([name, read]) => [name, read(...place)]));
  const writeOne = (readings: Readings, index: number, row: number): void =>
    column.write(row, findAtPath((field === undefined ? whole : meaning)(readings, index), inside) ?? null);
  const shortcut = inside.length === 0 && !column.isReshaped ? shortcutFor(column, `${field}`, writeOne) : undefined;
  return (
    shortcut ??
    ((readings, first): void => {
      for (let index = 0; index < readings.count; index++) writeOne(readings, index, first + index);
    })
  );
}

type WriteOne = (readings: Readings, index: number, row: number) => void;

function shortcutFor(column: ColumnWriter, field: string, writeOne: WriteOne): WriteColumn | undefined {
  const { type } = column.field;
  if (LABELS.has(field) && type === 'string')
    return field === 'Metric' || field === 'Type' ? definitionWriter(column, field) : topicWriter(column, field);
  if (field === 'Timestamp' && type === 'datetime') return timeWriter(column, writeOne);
  if (field === 'Value' && type === 'dynamic') return dynamicWriter(column, writeOne);
  if (field === 'Value' && (type === 'real' || type === 'long')) return numberWriter(column, writeOne);
  if (field === 'IsHistorical' && type === 'bool') {
    return ({ metrics, count }, first) => {
      for (let index = 0; index < count; index++)
        storeBool(column.vector, first + index, metrics[index].isHistorical ? 1 : 0);
    };
  }
  if (field !== 'Properties') return undefined;
  return (readings, first) => {
    for (let index = 0; index < readings.count; index++) {
      if (readings.metrics[index].properties) writeOne(readings, index, first + index);
      else column.vector.setNull(first + index);
    }
  };
}

/** A label holds a number for its dictionary, as the dictionary itself must not be kept alive. */
let dictionariesSeen = 0;

class LabelCodes {
  private dictionary: Dictionary | undefined = undefined;
  private id = 0;

  of(label: Label, dictionary: Dictionary): number {
    return dictionary === this.dictionary && label.dictionaryId === this.id
      ? label.code
      : this.intern(label, dictionary);
  }

  private intern(label: Label, dictionary: Dictionary): number {
    if (dictionary !== this.dictionary) this.id = ++dictionariesSeen;
    this.dictionary = dictionary;
    label.dictionaryId = this.id;
    return (label.code = dictionary.intern(label.text));
  }
}

function topicWriter(column: ColumnWriter, field: string): WriteColumn {
  const [codes, place] = [new LabelCodes(), TOPIC_FIELDS.indexOf(field)];
  return ({ topic, count }, first) => {
    const { dictionary, words } = column.vector;
    const code = codes.of(topic.labels[place], dictionary);
    for (let row = first, end = first + count; row < end; row++) words[row] = code;
  };
}

function definitionWriter(column: ColumnWriter, field: 'Metric' | 'Type'): WriteColumn {
  const [codes, labels, isType] = [new LabelCodes(), TYPE_LABELS, field === 'Type'];
  return ({ definitions, count }, first) => {
    const { dictionary, words } = column.vector;
    for (let index = 0; index < count; index++) {
      const definition = definitions[index];
      words[first + index] = codes.of(isType ? labels[definition.type] : definition, dictionary);
    }
  };
}

function timeWriter(column: ColumnWriter, writeOne: WriteOne): WriteColumn {
  return (readings, first) => {
    for (let index = 0; index < readings.count; index++) {
      const time = readings.metrics[index].time || readings.time;
      const seconds = Math.floor(time / 1000);
      if (time < END_OF_TIME) storeUnixTime(column.vector, first + index, seconds, (time - 1000 * seconds) * TICKS);
      else writeOne(readings, index, first + index);
    }
  };
}

/** An integer that 32 bits hold with its sign, or undefined. */
function int32Of(metric: Metric, type: DataType): number | undefined {
  const { slot, low, high } = metric;
  if (slot === Slot.Long && type === DataType.Int64) return high === low >> 31 ? low : undefined;
  if (slot === Slot.Long && type === DataType.UInt64) return high === 0 && low >= 0 ? low : undefined;
  const small = smallIntegerOf(metric, type);
  return small !== undefined && small < 2 ** 31 ? small : undefined;
}

function dynamicWriter(column: ColumnWriter, writeOne: WriteOne): WriteColumn {
  return (readings, first) => {
    const { dictionary, words } = column.vector;
    const { arena } = dictionary;
    for (let index = 0; index < readings.count; index++) {
      const metric = readings.metrics[index];
      const { slot } = metric;
      arena.reserve(9);
      const { view, length: start } = arena;
      if (slot === Slot.Double || slot === Slot.Float) arena.length = writeFloat(view, start, metric.real);
      else if (slot === Slot.Boolean) view.setUint8(arena.length++, metric.low | metric.high ? Tag.True : Tag.False);
      else {
        const integer = int32Of(metric, readings.definitions[index].type);
        if (integer === undefined) {
          writeOne(readings, index, first + index);
          continue;
        }
        arena.length = writeInt(view, start, integer);
      }
      words[first + index] = dictionary.add(start);
    }
  };
}

function numberWriter(column: ColumnWriter, writeOne: WriteOne): WriteColumn {
  const isReal = column.field.type === 'real';
  return (readings, first) => {
    for (let index = 0; index < readings.count; index++) {
      const metric = readings.metrics[index];
      const hasReal = isReal && (metric.slot === Slot.Double || metric.slot === Slot.Float);
      const number = hasReal ? metric.real : int32Of(metric, readings.definitions[index].type);
      if (number === undefined) writeOne(readings, index, first + index);
      else if (isReal) storeReal(column.vector, first + index, number);
      else storeInt64(column.vector, first + index, number, number);
    }
  };
}
