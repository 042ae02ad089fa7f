// The messages of sparkplug_b.proto that every payload has. They are read into objects that are used again, and that
// only point into the input, so that a metric which is a plain number costs no allocation.
import { unzipSync } from 'node:zlib';
import { Dictionary } from '../../columns/dictionary.js';
import { invalid, messageOf, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { hashOfBytes } from '../../values/packed/bytes.js';
import { bytes, loadInput, overInput, view } from '../bytes/input.js';
import { sparkplugLimits } from './limits.js';
import { Fields, malformed, unsignedOf, Wire } from './protobuf.js';

export enum DataType {
  Unknown = 0,
  Int8 = 1,
  Int16 = 2,
  Int32 = 3,
  Int64 = 4,
  UInt8 = 5,
  UInt16 = 6,
  UInt32 = 7,
  UInt64 = 8,
  Float = 9,
  Double = 10,
  Boolean = 11,
  String = 12,
  DateTime = 13,
  Text = 14,
  UUID = 15,
  DataSet = 16,
  Bytes = 17,
  File = 18,
  Template = 19,
  PropertySet = 20,
  PropertySetList = 21,
  Int8Array = 22,
  Int16Array = 23,
  Int32Array = 24,
  Int64Array = 25,
  UInt8Array = 26,
  UInt16Array = 27,
  UInt32Array = 28,
  UInt64Array = 29,
  FloatArray = 30,
  DoubleArray = 31,
  BooleanArray = 32,
  StringArray = 33,
  DateTimeArray = 34,
}

export enum PayloadField {
  Timestamp = 1,
  Metric = 2,
  Seq = 3,
  Uuid = 4,
  Body = 5,
}

export enum MetricField {
  Name = 1,
  Alias = 2,
  Timestamp = 3,
  DataType = 4,
  IsHistorical = 5,
  IsTransient = 6,
  IsNull = 7,
  Metadata = 8,
  Properties = 9,
  FirstValue = 10,
}

/** The field that holds a value. Metrics, properties, parameters and cells all have the first six, in this order. */
export enum Slot {
  None = -1,
  Int = 0,
  Long = 1,
  Float = 2,
  Double = 3,
  Boolean = 4,
  String = 5,
  Bytes = 6,
  DataSet = 7,
  Template = 8,
}

/** A value as it was sent. What it means depends on its `DataType`. */
export class Cell {
  slot = Slot.None;
  low = 0;
  high = 0;
  real = Number.NaN;
  start = 0;
  end = 0;

  take(fields: Fields, slot: Slot): void {
    this.slot = slot;
    if (slot === Slot.Float || slot === Slot.Double)
      this.real = fields.real(slot === Slot.Float ? Wire.Fixed32 : Wire.Fixed64);
    else fields.expect(slot < Slot.String ? Wire.Varint : Wire.Bytes);
    this.low = fields.low;
    this.high = fields.high;
    this.start = fields.start;
    this.end = fields.at;
  }
}

/** One that a double cannot hold is its digits. */
export type Alias = number | string;

export class Metric extends Cell {
  name = '';
  alias: Alias | undefined = undefined;
  /** Milliseconds since 1970, or zero. */
  time = 0;
  type = DataType.Unknown;
  isHistorical = false;
  isTransient = false;
  properties: Span | undefined = undefined;
  metadata: Span | undefined = undefined;

  read(fields: Fields): this {
    let isNull = false;
    this.clear();
    while (fields.next()) {
      const slot = fields.number - MetricField.FirstValue;
      if (slot >= 0 && slot <= Slot.Template) this.take(fields, slot);
      else if (fields.number === MetricField.Alias) this.alias = aliasIn(fields);
      else if (fields.number === MetricField.Timestamp) this.time = fields.unsigned();
      else if (fields.number === MetricField.DataType) this.type = fields.unsigned();
      else if (fields.number === MetricField.Name) this.name = nameAt(spanOf(fields).start, fields.at);
      else if (fields.number === MetricField.IsHistorical) this.isHistorical = fields.flag();
      else if (fields.number === MetricField.IsTransient) this.isTransient = fields.flag();
      else if (fields.number === MetricField.IsNull) isNull = fields.flag();
      else if (fields.number === MetricField.Properties) this.properties = spanOf(fields);
      else if (fields.number === MetricField.Metadata) this.metadata = spanOf(fields);
      else if (slot === Slot.Template + 1)
        throw invalid('A metric has an extension as its value, which cannot be read.');
    }
    if (isNull) this.slot = Slot.None;
    return this;
  }

  clear(): void {
    this.slot = Slot.None;
    this.name = '';
    this.alias = this.properties = this.metadata = undefined;
    this.time = 0;
    this.type = DataType.Unknown;
    this.isHistorical = this.isTransient = false;
  }
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

export function spanOf(fields: Fields): Span {
  fields.expect(Wire.Bytes);
  return { start: fields.start, end: fields.at };
}

const KEPT_NAMES = { count: 8000, bytes: 1024 * 1024 };
let names = new Dictionary('string');

/** Names repeat, and finding one by its bytes is quicker than making a string and hashing that. */
function nameAt(start: number, end: number): string {
  const code = names.internText(view, start, end, hashOfBytes(view, start, end));
  if (code < 0) throw malformed("a metric's name is not UTF-8");
  const name = names.get(code) as string;
  if (code > KEPT_NAMES.count || names.arena.length > KEPT_NAMES.bytes) names = new Dictionary('string');
  return name;
}

/** The keys of the fields that nearly all metrics are made of: each one's number, and its `Wire`. */
enum Key {
  Name = (1 << 3) | 2,
  Alias = 2 << 3,
  Timestamp = 3 << 3,
  DataType = 4 << 3,
  Int = 10 << 3,
  Long = 11 << 3,
  Float = (12 << 3) | 5,
  Double = (13 << 3) | 1,
  Boolean = 14 << 3,
}

/** A shortcut to what `Metric.read` gives, for those fields and numbers below 2^49. False for any other metric. */
const readUsual = overInput(({ bytes, view }) => (metric: Metric, start: number, end: number): boolean => {
  let at = start;
  metric.clear();
  while (at < end) {
    const key = bytes[at++];
    if (key === Key.Double || key === Key.Float) {
      metric.slot = (key >> 3) - MetricField.FirstValue;
      metric.real = key === Key.Double ? view.getFloat64(at, true) : view.getFloat32(at, true);
      at += key === Key.Double ? 8 : 4;
      continue;
    }
    let byte = bytes[at++];
    let low = byte & 127;
    let above = 0;
    for (let shift = 7; byte > 127; shift += 7) {
      if (shift === 49) return false;
      byte = bytes[at++];
      if (shift < 28) low |= (byte & 127) << shift;
      else above |= (byte & 127) << (shift - 28);
    }
    if (key === Key.Timestamp) metric.time = above * 2 ** 28 + low;
    else if (key === Key.Int || key === Key.Long || key === Key.Boolean) {
      metric.slot = (key >> 3) - MetricField.FirstValue;
      metric.low = low | (above << 28);
      metric.high = above >>> 4;
    } else if (above !== 0) return false;
    else if (key === Key.Alias) metric.alias = low;
    else if (key === Key.DataType) metric.type = low;
    else if (key === Key.Name && at + low <= end) metric.name = nameAt(at, (at += low));
    else return false;
  }
  return at === end;
});

function aliasIn(fields: Fields): Alias {
  const alias = fields.unsigned();
  return alias <= Number.MAX_SAFE_INTEGER ? alias : `${unsignedOf(fields)}`;
}

/** Tahu's clients can wrap a payload in another, whose body is the first through DEFLATE or gzip. */
const COMPRESSED = 'SPBV1.0_COMPRESSED';
const KEPT_METRICS = 1024;

export class Payload {
  /** Milliseconds since 1970, or zero. */
  time = 0;
  /** -1 if it has none. */
  seq = -1;
  /** The first `count` are this payload's. */
  readonly metrics: Metric[] = [];
  count = 0;
  expandedBytes = 0;
  private readonly outer = new Fields();
  private readonly inner = new Fields();

  /** It stays valid until any decoder reads another message. */
  read(message: Uint8Array, isWrapped = false): void {
    const { metrics, inner } = this;
    const fields = this.outer.over(0, message.length);
    let uuid = '';
    let body: Span | undefined;
    loadInput(message);
    if (metrics.length > KEPT_METRICS) metrics.length = KEPT_METRICS;
    this.time = this.count = 0;
    this.seq = -1;
    this.expandedBytes = isWrapped ? message.length : 0;
    while (fields.next()) {
      if (fields.number === PayloadField.Metric) {
        fields.expect(Wire.Bytes);
        if (this.count === sparkplugLimits.metrics) throw overLimit('The number of metrics in a message', this.count);
        if (this.count === metrics.length) metrics.push(new Metric());
        const metric = metrics[this.count++];
        if (!readUsual(metric, fields.start, fields.at)) metric.read(inner.over(fields.start, fields.at));
      } else if (fields.number === PayloadField.Timestamp) this.time = fields.unsigned();
      else if (fields.number === PayloadField.Seq) this.seq = fields.unsigned();
      else if (fields.number === PayloadField.Uuid) uuid = fields.text();
      else if (fields.number === PayloadField.Body) body = spanOf(fields);
    }
    if (!body || body.start === body.end) return;
    if (uuid === COMPRESSED && !isWrapped) this.read(unzipped(bytes.subarray(body.start, body.end)), true);
    else if (this.count === 0) throw invalid('The message has a body of its own kind, and no metrics.');
  }
}

function unzipped(body: Uint8Array): Uint8Array {
  try {
    return unzipSync(body, { maxOutputLength: limits.messageBytes });
  } catch (error) {
    throw malformed(
      `its compressed body is damaged, or holds over ${limits.messageBytes / 2 ** 20} MiB (${messageOf(error)})`,
    );
  }
}
