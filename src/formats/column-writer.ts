import { Vector } from '../columns/vector.js';
import type { Field } from '../core/types.js';
import { toJsonText } from '../values/json.js';
import { formatReal } from '../values/number.js';
import { type Arena, scratchArena } from '../values/packed/arena.js';
import { jsonTextAt } from '../values/packed/json-text.js';
import { kindOf, Tag } from '../values/packed/layout.js';
import { unpack } from '../values/packed/unpack.js';
import { dropping } from '../values/packed/without.js';
import { type Dynamic, isArray, isBag, Tagged } from '../values/value.js';
import { textBetween, view } from './bytes/input.js';
import { type Coercer, coercer, epochCountOf } from './coerce.js';
import type { DecoderOptions, Misfit } from './decoder.js';
import { datetimeFromEpoch, type EpochUnit, unitsPerSecond } from './epoch.js';
import type { ColumnMapping, Transform } from './mapping.js';
import { type Path, startsWith, withoutPath } from './path.js';
import { badText } from './utf8.js';

const SAMPLE_LENGTH = 80;

const epochOfTransform: Partial<Record<Transform, EpochUnit>> = {
  DateTimeFromUnixSeconds: 'seconds',
  DateTimeFromUnixMilliseconds: 'milliseconds',
  DateTimeFromUnixMicroseconds: 'microseconds',
  DateTimeFromUnixNanoseconds: 'nanoseconds',
};

/** Appends the value at a position of the input to an arena, and gives the position after it. */
type Packer = (position: number, arena: Arena) => number;

/** Writes one column. `write` is the meaning of every format; their fast paths are shortcuts to the same result. */
export class ColumnWriter {
  vector: Vector;
  readonly path: Path;
  /** Whether a transform gives values a meaning that the fast paths do not know. */
  readonly isReshaped: boolean;
  /** What an epoch number counts, or zero if that is not known. */
  readonly unitsPerSecond: number;
  readonly hasTimeZone: boolean;
  /** Whether a record that fills it is worth a row. */
  readonly isStored: boolean;
  /** Whether any record so far has had a field for it. */
  wasFilled = false;
  private readonly dropMapped: ((arena: Arena, start: number) => number) | undefined;
  private readonly coerce: Coercer;
  /** Those of the message that is being read. */
  private readonly misfits: { -readonly [Key in keyof Misfit]: Misfit[Key] }[] = [];

  constructor(
    readonly field: Field,
    readonly index: number,
    { path = [], transform }: ColumnMapping,
    options: DecoderOptions,
    private readonly onFirstMisfit: (writer: ColumnWriter) => void,
  ) {
    const transformEpoch = transform && epochOfTransform[transform];
    const epoch = transformEpoch ?? options.epoch;
    this.vector = new Vector(field.type);
    this.path = path;
    this.isReshaped = transform !== undefined && !(transformEpoch && field.type === 'datetime');
    this.unitsPerSecond = epoch ? unitsPerSecond[epoch] : 0;
    this.hasTimeZone = options.timeZone !== undefined;
    this.isStored = !options.unstoredColumns?.includes(field.name);
    this.coerce = transformingCoercer(field, options, transform && transformer(transform, path, options));
    this.dropMapped = transform === 'DropMappedFields' ? dropping(mappedInside(path, options)) : undefined;
  }

  write(row: number, value: Dynamic): void {
    if (badText.isPending) this.noteBadText();
    const coerced = this.coerce(value);
    if (coerced !== undefined) {
      this.vector.set(row, coerced);
      return;
    }
    this.vector.setNull(row);
    this.note('unfit', () => `${sampleOf(value)} does not fit the ${this.field.type} column '${this.field.name}'.`);
  }

  /** Writes a text from the input's bytes. `hash` is their `hashOfBytes`. */
  writeText(row: number, start: number, end: number, hash: number): void {
    const code = this.vector.dictionary.internText(view, start, end, hash);
    if (code >= 0) this.vector.words[row] = code;
    else this.write(row, textBetween(start, end));
  }

  /** Writes the value at a position of the input without making objects of it, and gives the position after it. */
  writePacked(row: number, position: number, packInput: Packer): number {
    const { dictionary, words, type } = this.vector;
    const isStoredAsItIs = type === 'dynamic' && !this.isReshaped;
    const arena = isStoredAsItIs ? dictionary.arena : scratchArena();
    const start = arena.length;
    const end = packInput(position, arena);
    if (badText.isPending) this.noteBadText();
    if (isStoredAsItIs) words[row] = dictionary.add(start);
    else this.writeFrom(row, arena, start);
    return end;
  }

  private writeFrom(row: number, arena: Arena, start: number): void {
    const { dictionary, words, type } = this.vector;
    const at = this.dropMapped?.(arena, start) ?? start;
    const kind = kindOf(arena.view, at);
    if (this.isReshaped && !this.dropMapped) this.write(row, unpack(arena, at));
    else if (type === 'dynamic' || (type === 'string' && kind === Tag.Text))
      words[row] = dictionary.internPacked(arena.view, at);
    else if (kind < Tag.Array) this.write(row, unpack(arena, at));
    else if (type === 'string') this.write(row, jsonTextAt(arena, at));
    // No array or bag fits, whatever it holds.
    else this.write(row, kind === Tag.Array ? [] : new Map());
  }

  /** Reports that the value being written had bytes that are not UTF-8. */
  noteBadText(): void {
    badText.isPending = false;
    this.note(
      'badText',
      () => `The column '${this.field.name}' was sent bytes that are not UTF-8. They became U+FFFD.`,
    );
  }

  fits(value: Dynamic): boolean {
    return this.coerce(value) !== undefined;
  }

  /** The misfits since the last call. */
  takeMisfits(): Misfit[] {
    return this.misfits.splice(0);
  }

  private note(kind: Misfit['kind'], describe: () => string): void {
    const known = this.misfits.find((misfit) => misfit.kind === kind);
    if (known) known.count++;
    else if (this.misfits.push({ kind, column: this.field.name, reason: describe(), count: 1 }) === 1) {
      this.onFirstMisfit(this);
    }
  }
}

function sampleOf(value: Dynamic): string {
  if (isArray(value)) return 'An array';
  if (isBag(value)) return 'An object';
  if (typeof value === 'number') return `The value ${formatReal(value)}`;
  const isLong = typeof value === 'string' && value.length > SAMPLE_LENGTH;
  return `The value ${toJsonText(isLong ? `${value.slice(0, SAMPLE_LENGTH)}…` : value)}`;
}

/** Gives undefined for a value that it cannot take. */
type Transformer = (value: Dynamic) => Dynamic | undefined;

function transformingCoercer(field: Field, options: DecoderOptions, transform: Transformer | undefined): Coercer {
  const coerce = coercer(field, options);
  if (!transform) return coerce;
  return (value) => {
    const transformed = transform(value);
    return transformed === undefined ? undefined : coerce(transformed);
  };
}

function transformer(transform: Transform, path: Path, options: DecoderOptions): Transformer | undefined {
  const unit = epochOfTransform[transform];
  if (unit) return (value) => fromEpoch(value, unit);
  if (transform === 'PropertyBagArrayToDictionary') return mergeBags;
  if (transform !== 'DropMappedFields') return undefined;
  const inside = mappedInside(path, options);
  return (value) => inside.reduce(withoutPath, value);
}

/** The paths that other columns take from inside a place, as seen from there. */
function mappedInside(path: Path, { mapping }: DecoderOptions): Path[] {
  return (mapping?.columns ?? [])
    .map((other) => other.path ?? [])
    .filter((other) => other.length > path.length && startsWith(other, path))
    .map((other) => other.slice(path.length));
}

function fromEpoch(value: Dynamic, unit: EpochUnit): Dynamic | undefined {
  const count = epochCountOf(value);
  if (count === null) return value;
  const ticks = datetimeFromEpoch(count, unit);
  return ticks === null ? undefined : new Tagged('datetime', ticks);
}

function mergeBags(value: Dynamic): Dynamic | undefined {
  if (!isArray(value)) return value;
  return value.every(isBag) ? new Map(value.flatMap((bag) => [...bag])) : undefined;
}
