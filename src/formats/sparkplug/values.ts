// What a metric's value and properties are as dynamic values. This is their meaning; columns.ts has shortcuts to it.
import { overLimit } from '../../core/errors.js';
import { Decimal } from '../../values/decimal.js';
import { MAX_LONG } from '../../values/number.js';
import { type Dynamic, Tagged } from '../../values/value.js';
import { bytes, textBetween, view } from '../bytes/input.js';
import { datetimeFromEpoch } from '../epoch.js';
import { bufferOf } from '../utf8.js';
import { checkDepth, type Definition, Definitions, membersOf } from './definitions.js';
import { sparkplugLimits } from './limits.js';
import { Cell, DataType, type Metric, Slot, type Span, spanOf } from './payload.js';
import { Fields, malformed, unsignedOf, Wire } from './protobuf.js';

/** About what a value takes on the heap. */
const VALUE_BYTES = 64;

/**
 * An integer of a type of up to 32 bits, or undefined. Encoders differ on whether they extend a negative one to 8, 32
 * or 64 bits, and on which field holds a UInt32, so only the type's own bits count.
 */
export function smallIntegerOf({ slot, low, high }: Cell, type: DataType): number | undefined {
  if (slot !== Slot.Int && slot !== Slot.Long) return undefined;
  if (high !== 0 && !(high === -1 && low < 0)) return undefined;
  if (type === DataType.Int32) return low;
  if (type === DataType.Int16) return low >>> 16 === 0 ? (low << 16) >> 16 : low;
  if (type === DataType.Int8) return low >>> 8 === 0 ? (low << 24) >> 24 : low;
  return type >= DataType.UInt8 && type <= DataType.UInt32 ? low >>> 0 : undefined;
}

/** Past a long, it is a decimal. */
function fromUnsigned(value: bigint): Dynamic {
  return value > MAX_LONG ? new Tagged('decimal', new Decimal(`${value}`)) : value;
}

/** Outside the years that a datetime holds, it stays a number. */
function fromMilliseconds(count: bigint): Dynamic {
  const ticks = datetimeFromEpoch(count, 'milliseconds');
  return ticks === null ? count : new Tagged('datetime', ticks);
}

const ELEMENTS: Partial<Record<DataType, readonly [size: number, read: (at: number) => Dynamic]>> = {
  [DataType.Int8Array]: [1, (at) => BigInt(view.getInt8(at))],
  [DataType.Int16Array]: [2, (at) => BigInt(view.getInt16(at, true))],
  [DataType.Int32Array]: [4, (at) => BigInt(view.getInt32(at, true))],
  [DataType.Int64Array]: [8, (at) => view.getBigInt64(at, true)],
  [DataType.UInt8Array]: [1, (at) => BigInt(view.getUint8(at))],
  [DataType.UInt16Array]: [2, (at) => BigInt(view.getUint16(at, true))],
  [DataType.UInt32Array]: [4, (at) => BigInt(view.getUint32(at, true))],
  [DataType.UInt64Array]: [8, (at) => fromUnsigned(view.getBigUint64(at, true))],
  [DataType.FloatArray]: [4, (at) => view.getFloat32(at, true)],
  [DataType.DoubleArray]: [8, (at) => view.getFloat64(at, true)],
  [DataType.DateTimeArray]: [8, (at) => fromMilliseconds(view.getBigInt64(at, true))],
};

/** By their numbers in MetaData, and as Tahu spells them. */
const METADATA: readonly (readonly [name: string, read: (fields: Fields) => Dynamic])[] = [
  ['isMultiPart', (fields) => fields.flag()],
  ['contentType', (fields) => fields.text()],
  ['size', (fields) => BigInt(fields.unsigned())],
  ['seq', (fields) => BigInt(fields.unsigned())],
  ...['fileName', 'fileType', 'md5', 'description'].map((name) => [name, (fields: Fields) => fields.text()] as const),
];

const DataSetField = { column: 2, type: 3, row: 4, element: 1 };
const TemplateField = { version: 1, parameter: 3, reference: 4, isDefinition: 5 };
const ParameterField = { name: 1, type: 2, firstValue: 3 };
const PropertySetField = { key: 1, value: 2 };
const PropertyField = { type: 1, isNull: 2, firstValue: 3, set: 9, setList: 10 };

type MutableBag = Map<string, Dynamic>;

/** Builds the values of one message, within a budget, since a few bytes can stand for a long name many times over. */
export class Values {
  private spentBytes = 0;

  startMessage(): void {
    this.spentBytes = 0;
  }

  /** A data set is an array with a bag for each row, and a template is a bag of its members. */
  of(metric: Metric, { type, members = Definitions.NONE }: Definition, depth = 0): Dynamic {
    if (metric.slot === Slot.Bytes) return this.fromBytes(metric, type);
    if (metric.slot === Slot.DataSet) return this.dataSet(metric);
    if (metric.slot !== Slot.Template) return scalarOf(metric, type);
    checkDepth(depth);
    const bag: MutableBag = new Map();
    for (const member of membersOf(metric)) {
      const definition = members.resolve(member);
      this.put(bag, definition.text, this.of(member, definition, depth + 1));
    }
    return bag;
  }

  propertiesOf({ properties }: Metric): Dynamic {
    return properties ? this.propertySet(properties, 0) : null;
  }

  /** Its MetaData and, for a template, all but the values of its members. */
  metadataOf(metric: Metric, { members = Definitions.NONE }: Definition, depth = 0): MutableBag | null {
    if (!metric.metadata && metric.slot !== Slot.Template) return null;
    checkDepth(depth);
    const bag: MutableBag = new Map();
    for (const fields = new Fields(metric.metadata?.start, metric.metadata?.end); fields.next(); ) {
      const [name, read] = METADATA[fields.number - 1] ?? [];
      if (read) bag.set(name, read(fields));
    }
    if (metric.slot !== Slot.Template) return bag;
    const [parameters, ofMembers]: MutableBag[] = [new Map(), new Map()];
    for (const fields = new Fields(metric.start, metric.end); fields.next(); ) {
      if (fields.number === TemplateField.version) bag.set('version', fields.text());
      else if (fields.number === TemplateField.reference) bag.set('templateRef', fields.text());
      else if (fields.number === TemplateField.isDefinition) bag.set('isDefinition', fields.flag());
      else if (fields.number === TemplateField.parameter) this.put(parameters, ...parameterOf(fields.inner()));
    }
    for (const member of membersOf(metric)) {
      const definition = members.resolve(member);
      const about = this.metadataOf(member, definition, depth + 1) ?? new Map();
      if (member.properties) about.set('properties', this.propertiesOf(member));
      if (member.time !== 0 && member.time !== metric.time)
        about.set('timestamp', fromMilliseconds(BigInt(member.time)));
      if (about.size > 0) this.put(ofMembers, definition.text, about);
    }
    if (parameters.size > 0) bag.set('parameters', parameters);
    return ofMembers.size > 0 ? bag.set('members', ofMembers) : bag;
  }

  private spend(values: number, textLength = 0): void {
    this.spentBytes += values * VALUE_BYTES + textLength;
    if (this.spentBytes > sparkplugLimits.valueBytes)
      throw overLimit("The memory of a message's arrays, data sets, templates and properties", '64 MiB');
  }

  private put(bag: MutableBag, key: string, value: Dynamic): void {
    this.spend(1, key.length);
    if (bag.has(key)) throw malformed(`it has the name '${key.slice(0, 200)}' twice in one set`);
    bag.set(key, value);
  }

  private fromBytes({ start, end }: Span, type: DataType): Dynamic {
    if (type === DataType.BooleanArray) return this.booleans(start, end);
    if (type === DataType.StringArray) return this.texts(start, end);
    const [size, read] = ELEMENTS[type] ?? [];
    if (!size || !read) return bufferOf(bytes).toString('base64', start, end);
    if ((end - start) % size !== 0) throw malformed(`its ${DataType[type]} ends inside an element`);
    this.spend((end - start) / size);
    return Array.from({ length: (end - start) / size }, (_, index) => read(start + index * size));
  }

  /** Their count, and then a bit for each, from the highest of each byte. */
  private booleans(start: number, end: number): Dynamic {
    if (start === end) return [];
    const [count, first] = [view.getUint32(start, true), start + 4];
    if (count > 8 * (end - first)) throw malformed('its BooleanArray is shorter than its count');
    this.spend(count);
    return Array.from({ length: count }, (_, index) => (bytes[first + (index >> 3)] & (0x80 >> (index & 7))) !== 0);
  }

  private texts(start: number, end: number): Dynamic {
    const texts: string[] = [];
    for (let from = start; from < end; ) {
      const to = Math.min(bytes.indexOf(0, from), end);
      this.spend(1);
      texts.push(textBetween(from, to));
      from = to + 1;
    }
    return texts;
  }

  private dataSet({ start, end }: Span): Dynamic {
    const [columns, types, rows]: [string[], DataType[], Fields[]] = [[], [], []];
    for (const fields = new Fields(start, end); fields.next(); ) {
      this.spend(fields.number === DataSetField.row ? 4 : 1);
      if (fields.number === DataSetField.column) columns.push(fields.text());
      else if (fields.number === DataSetField.row) rows.push(fields.inner());
      else if (fields.number === DataSetField.type) {
        this.spend(0, 8 * (fields.wire === Wire.Bytes ? fields.at - fields.start : 0));
        for (const type of fields.numbers()) types.push(type);
      }
    }
    return rows.map((row) => {
      const bag: MutableBag = new Map();
      while (row.next()) {
        if (row.number !== DataSetField.element) continue;
        if (bag.size === columns.length) throw malformed('a row of its DataSet has more values than it has columns');
        const cell = new Cell();
        for (const fields = row.inner(); fields.next(); ) takeScalar(cell, fields, 1);
        this.put(bag, columns[bag.size], scalarOf(cell, types[bag.size] ?? DataType.Unknown));
      }
      return bag;
    });
  }

  private propertySet({ start, end }: Span, depth: number): Dynamic {
    checkDepth(depth);
    const [keys, values]: [string[], Dynamic[]] = [[], []];
    for (const fields = new Fields(start, end); fields.next(); this.spend(1)) {
      if (fields.number === PropertySetField.key) keys.push(fields.text());
      else if (fields.number === PropertySetField.value) values.push(this.property(fields.inner(), depth));
    }
    if (keys.length !== values.length) throw malformed('its properties do not have a value for each key');
    return new Map(keys.map((key, index) => [key, values[index]]));
  }

  private property(fields: Fields, depth: number): Dynamic {
    const cell = new Cell();
    let [type, isNull] = [DataType.Unknown, false];
    let nested: Dynamic = null;
    while (fields.next()) {
      if (fields.number === PropertyField.type) type = fields.unsigned();
      else if (fields.number === PropertyField.isNull) isNull = fields.flag();
      else if (fields.number === PropertyField.set) nested = this.propertySet(spanOf(fields), depth + 1);
      else if (fields.number === PropertyField.setList) nested = this.propertySets(fields.inner(), depth + 1);
      else takeScalar(cell, fields, PropertyField.firstValue);
    }
    return isNull ? null : (nested ?? scalarOf(cell, type));
  }

  private propertySets(fields: Fields, depth: number): Dynamic {
    const sets: Dynamic[] = [];
    for (; fields.next(); this.spend(4)) if (fields.number === 1) sets.push(this.propertySet(spanOf(fields), depth));
    return sets;
  }
}

function takeScalar(cell: Cell, fields: Fields, firstValueField: number): void {
  const slot = fields.number - firstValueField;
  if (slot >= Slot.Int && slot <= Slot.String) cell.take(fields, slot);
}

function parameterOf(fields: Fields): [name: string, value: Dynamic] {
  const cell = new Cell();
  let [name, type] = ['', DataType.Unknown];
  while (fields.next()) {
    if (fields.number === ParameterField.name) name = fields.text();
    else if (fields.number === ParameterField.type) type = fields.unsigned();
    else takeScalar(cell, fields, ParameterField.firstValue);
  }
  return [name, scalarOf(cell, type)];
}

/** The field decides the kind of value, and the type what an integer means. Without a type, it has a sign. */
export function scalarOf(cell: Cell, type: DataType): Dynamic {
  const { slot } = cell;
  if (slot === Slot.Float || slot === Slot.Double) return cell.real;
  if (slot === Slot.String) return textBetween(cell.start, cell.end);
  if (slot === Slot.Boolean || (slot === Slot.Int && type === DataType.Boolean)) return (cell.low | cell.high) !== 0;
  if (slot !== Slot.Int && slot !== Slot.Long) return null;
  const small = smallIntegerOf(cell, type === DataType.Unknown && slot === Slot.Int ? DataType.Int32 : type);
  if (small !== undefined) return BigInt(small);
  if (type === DataType.UInt64) return fromUnsigned(unsignedOf(cell));
  const signed = BigInt.asIntN(64, unsignedOf(cell));
  return type === DataType.DateTime ? fromMilliseconds(signed) : signed;
}
