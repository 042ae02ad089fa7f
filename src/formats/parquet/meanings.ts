import { unsupported } from '../../core/errors.js';
import { type ScalarType, TICKS_PER_DAY, TICKS_PER_MILLISECOND } from '../../core/types.js';
import { type Dynamic, Tagged } from '../../values/value.js';
import { cellValue } from '../cell.js';
import { datetimeOf, decimalOf, ticksOf, timespanOf, type UnitOfTime } from '../counted-values.js';
import { utf8Text } from '../utf8.js';
import { Converted, Logical, Physical, TimeUnit } from './format.js';
import { readBooleans, readByteArrays, readWords } from './page-values.js';
import type { Page } from './pages.js';
import { countIn, type Struct, structIn } from './thrift.js';

/** What the values of a leaf of the schema are in KQL. */
export interface Meaning {
  readonly type: ScalarType;
  /** A datetime that names no zone, as pandas writes them by default. */
  readonly isLocal?: boolean;
  /** Decodes a page that has no indexes, and gives its values by their place. */
  valuesOf(page: Page): (index: number) => Dynamic;
}

type Of<Stored> = Omit<Meaning, 'valuesOf'> & { convert(stored: Stored): Dynamic };

const JULIAN_DAY_OF_1970 = 2_440_588;
const INT96_BYTES = 12;
/** Of a decimal's digits. Arrow's widest has 32. */
const MAX_DECIMAL_BYTES = 64;

/** `durationUnit` is for integers that the file's metadata calls durations. */
export function meaningOf(element: Struct, durationUnit?: UnitOfTime): Meaning {
  const physical: Physical = countIn(element, 1);
  switch (physical) {
    case Physical.Boolean:
      return meaning({ type: 'bool', convert: (bit: number) => bit === 1 }, readBooleans);
    case Physical.Int32:
      return meaning(integerMeaning(element, 32), (page) => BigInt64Array.from(readWords(page, 1), BigInt));
    case Physical.Int64: {
      const of = durationUnit ? timespanIn(durationUnit) : integerMeaning(element, 64);
      return meaning(of, (page) => new BigInt64Array(readWords(page, 2).buffer));
    }
    case Physical.Float:
      return meaning({ type: 'real', convert: Number }, (page) => new Float32Array(readWords(page, 1).buffer));
    case Physical.Double:
      return meaning({ type: 'real', convert: Number }, (page) => new Float64Array(readWords(page, 2).buffer));
    case Physical.Int96:
      return bytesMeaning({ type: 'datetime', convert: int96Time }, INT96_BYTES);
    case Physical.Bytes:
    case Physical.FixedBytes:
      return bytesMeaning(meaningOfBytes(element), physical === Physical.Bytes ? undefined : countIn(element, 2));
    default:
      throw unsupported(`Parquet's type number ${physical}`);
  }
}

function meaning<Stored>({ convert, ...rest }: Of<Stored>, read: (page: Page) => ArrayLike<Stored>): Meaning {
  const valuesOf: Meaning['valuesOf'] = (page) => {
    const values = read(page);
    return (index) => convert(values[index]);
  };
  return { ...rest, valuesOf };
}

function bytesMeaning({ convert, type }: Of<Buffer>, width: number | undefined): Meaning {
  const valuesOf: Meaning['valuesOf'] = (page) => {
    const { bytes, starts, lengths } = readByteArrays(page, width);
    return (index) => convert(bytes.subarray(starts[index], starts[index] + lengths[index]));
  };
  return { type, valuesOf };
}

/** Whether an element has an annotation, in the newer way or the older. */
export function isAnnotated(element: Struct, logical: Logical, ...converted: Converted[]): boolean {
  return structIn(element, 10)?.[logical] !== undefined || converted.includes(element[6] as Converted);
}

function detailsOf(element: Struct, logical: Logical): Struct | undefined {
  return structIn(structIn(element, 10), logical);
}

function scaleOf(element: Struct): number {
  return Number(detailsOf(element, Logical.Decimal)?.[1] ?? element[7] ?? 0);
}

function unitOf(element: Struct, logical: Logical, inMilliseconds: Converted): UnitOfTime {
  const unit = structIn(detailsOf(element, logical), 2);
  if (unit?.[TimeUnit.Nanos]) return 'ns';
  return unit?.[TimeUnit.Millis] || element[6] === inMilliseconds ? 'ms' : 'us';
}

function timespanIn(unit: UnitOfTime): Of<bigint> {
  return { type: 'timespan', convert: (count) => timespanOf(ticksOf(count, unit)) };
}

function integerMeaning(element: Struct, bits: number): Of<bigint> {
  if (isAnnotated(element, Logical.Decimal, Converted.Decimal))
    return { type: 'decimal', convert: (digits) => decimalOf(digits, scaleOf(element)) };
  if (isAnnotated(element, Logical.Date, Converted.Date))
    return { type: 'datetime', isLocal: true, convert: (days) => datetimeOf(days * TICKS_PER_DAY) };
  if (isAnnotated(element, Logical.Time, Converted.TimeMillis, Converted.TimeMicros))
    return timespanIn(unitOf(element, Logical.Time, Converted.TimeMillis));
  if (isAnnotated(element, Logical.Timestamp, Converted.TimestampMillis, Converted.TimestampMicros)) {
    const unit = unitOf(element, Logical.Timestamp, Converted.TimestampMillis);
    const isLocal = detailsOf(element, Logical.Timestamp)?.[1] === false;
    return { type: 'datetime', isLocal, convert: (count) => datetimeOf(ticksOf(count, unit)) };
  }
  const integer = detailsOf(element, Logical.Integer);
  const isUnsigned =
    (integer?.[2] === false && integer[1] === bits) ||
    element[6] === (bits === 32 ? Converted.Uint32 : Converted.Uint64);
  if (!isUnsigned) return { type: bits === 32 ? 'int' : 'long', convert: (value) => value };
  if (bits === 32) return { type: 'long', convert: (value) => BigInt.asUintN(32, value) };
  return { type: 'decimal', convert: (value) => (value < 0n ? decimalOf(BigInt.asUintN(64, value), 0) : value) };
}

function meaningOfBytes(element: Struct): Of<Buffer> {
  if (isAnnotated(element, Logical.String, Converted.Utf8) || isAnnotated(element, Logical.Enum, Converted.Enum))
    return { type: 'string', convert: (bytes) => utf8Text(bytes) };
  if (isAnnotated(element, Logical.Json, Converted.Json))
    return { type: 'dynamic', convert: (bytes) => cellValue(utf8Text(bytes), 'dynamic') };
  if (isAnnotated(element, Logical.Decimal, Converted.Decimal))
    return { type: 'decimal', convert: (bytes) => decimalOf(signedIntegerOf(bytes), scaleOf(element)) };
  if (isAnnotated(element, Logical.Uuid) && element[2] === 16) return { type: 'guid', convert: guidOf };
  if (isAnnotated(element, Logical.Float16)) return { type: 'real', convert: halfFloatOf };
  if (element[6] === Converted.Interval) return { type: 'timespan', convert: intervalOf };
  return { type: 'string', convert: (bytes) => bytes.toString('base64') };
}

function signedIntegerOf(bytes: Buffer): bigint {
  if (bytes.length > MAX_DECIMAL_BYTES) throw new Error('a decimal is too long');
  return BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));
}

function guidOf(bytes: Buffer): Dynamic {
  return new Tagged('guid', bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
}

function halfFloatOf(bytes: Buffer): number {
  const bits = bytes.readUInt16LE();
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

/** Spark's timestamp: nanoseconds, and then a Julian day. */
function int96Time(bytes: Buffer): Dynamic {
  return datetimeOf(
    BigInt(bytes.readInt32LE(8) - JULIAN_DAY_OF_1970) * TICKS_PER_DAY + ticksOf(bytes.readBigInt64LE(), 'ns'),
  );
}

/** A month has no fixed length, so an interval with some is a text, and then a misfit. */
function intervalOf(bytes: Buffer): Dynamic {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => BigInt(bytes.readUInt32LE(at)));
  if (months > 0n) return `an interval of ${months} months`;
  return timespanOf(days * TICKS_PER_DAY + milliseconds * TICKS_PER_MILLISECOND);
}
