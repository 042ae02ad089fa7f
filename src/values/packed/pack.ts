import type { ScalarType } from '../../core/types.js';
import { toDynamic } from '../dynamic.js';
import { checkDepth } from '../json.js';
import { type Dynamic, isArray, Tagged, type Value } from '../value.js';
import type { Arena } from './arena.js';
import { Size, Tag, writeFloat, writeHeader, writeInt } from './layout.js';

/** Up to this length a loop copies ASCII faster than a call into Node does. */
const LOOP_TEXT = 48;

/** Appends a value, and gives where it starts. */
export function pack(arena: Arena, value: Dynamic, depth = 0): number {
  const start = arena.length;
  if (typeof value === 'string') return packText(arena, value);
  arena.reserve(9);
  const { view } = arena;
  if (typeof value === 'number') arena.length = writeFloat(view, start, value);
  else if (typeof value === 'bigint') arena.length = writeLong(view, start, value);
  else if (value === null) view.setUint8(arena.length++, Tag.Null);
  else if (typeof value === 'boolean') view.setUint8(arena.length++, value ? Tag.True : Tag.False);
  else if (value instanceof Tagged) packTagged(arena, value);
  else {
    checkDepth(depth);
    arena.open();
    if (isArray(value)) for (const item of value) pack(arena, item, depth + 1);
    else {
      value.forEach((item, key) => {
        packText(arena, key);
        pack(arena, item, depth + 1);
      });
    }
    arena.close(start, isArray(value) ? Tag.Array : Tag.Bag);
  }
  return start;
}

/** Appends what `toDynamic` would make of a column's value. */
export function packAs(arena: Arena, value: Value, type: ScalarType): void {
  arena.reserve(9);
  const { view, length } = arena;
  if (value !== null && type === 'int') arena.length = writeInt(view, length, value as number);
  else if (value !== null && type === 'datetime')
    arena.length = writeInt64(view, length, Tag.Datetime, value as bigint);
  else pack(arena, toDynamic(value, type));
}

export function packText(arena: Arena, text: string): number {
  const start = arena.length;
  if (text.length <= LOOP_TEXT && tryAscii(arena, text)) return start;
  if (!text.isWellFormed()) return packBody(arena, Tag.IllFormedText, text, 'utf16le');
  const count = Buffer.byteLength(text);
  if (count > Tag.LongestShortText) return packBody(arena, Tag.Text, text, 'utf8');
  arena.reserve(1 + count);
  arena.bytes[start] = count;
  arena.length += 1 + arena.bytes.write(text, start + 1);
  return start;
}

function tryAscii(arena: Arena, text: string): boolean {
  const { length } = text;
  arena.reserve(1 + length);
  const { view, length: start } = arena;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    if (code > 127) return false;
    view.setUint8(start + 1 + index, code);
  }
  view.setUint8(start, length);
  arena.length += 1 + length;
  return true;
}

function packBody(arena: Arena, kind: Tag, text: string, encoding: BufferEncoding): number {
  const start = arena.length;
  const count = Buffer.byteLength(text, encoding);
  arena.reserve(Size.Header + count);
  arena.length += Size.Header + arena.bytes.write(text, start + Size.Header, count, encoding);
  writeHeader(arena.view, start, kind, arena.length);
  return start;
}

function packTagged(arena: Arena, { type, value }: Tagged): void {
  if (typeof value !== 'bigint') packBody(arena, type === 'guid' ? Tag.Guid : Tag.Decimal, value.valueOf(), 'latin1');
  else arena.length = writeInt64(arena.view, arena.length, type === 'datetime' ? Tag.Datetime : Tag.Timespan, value);
}

/** Its words tell whether it is small, and sooner than `Number` would. */
function writeLong(view: DataView, at: number, value: bigint): number {
  const end = writeInt64(view, at, Tag.Int64, value);
  const low = view.getInt32(at + 1, true);
  return view.getInt32(at + 5, true) === low >> 31 ? writeInt(view, at, low) : end;
}

function writeInt64(view: DataView, at: number, tag: Tag, value: bigint): number {
  view.setUint8(at, tag);
  view.setBigInt64(at + 1, value, true);
  return at + 9;
}
