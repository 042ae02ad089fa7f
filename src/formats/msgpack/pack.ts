import { toText } from '../../values/convert.js';
import type { Arena } from '../../values/packed/arena.js';
import { isValidUtf8 } from '../../values/packed/bytes.js';
import { isText, Tag, writeFloat, writeInt } from '../../values/packed/layout.js';
import { dropRepeatedKeys } from '../../values/packed/members.js';
import { pack, packText } from '../../values/packed/pack.js';
import { unpack } from '../../values/packed/unpack.js';
import { bytes, input, view } from '../bytes/input.js';
import { numberAt, scalarBetween } from './scalars.js';
import { findStringEnd, isList, isMap, isString, readCount, skipValue } from './scan.js';

/** Appends a value, and gives the position after it. It must have been through `skipValue`, which checks it. */
export function packMessagePack(start: number, arena: Arena): number {
  const head = bytes[start];
  if (isMap(head) || isList(head)) return packContainer(start, arena);
  const end = isString(head) ? findStringEnd(start) : skipValue(start);
  const number = isString(head) ? Number.NaN : numberAt(start);
  arena.reserve(9);
  if (isString(head) && isValidUtf8(view, input.end, end)) arena.appendText(view, input.end, end);
  else if (Object.is(number, number | 0)) arena.length = writeInt(arena.view, arena.length, number);
  else if (Math.abs(number % 1) > 0) arena.length = writeFloat(arena.view, arena.length, number);
  else pack(arena, scalarBetween(start, end));
  return end;
}

function packContainer(start: number, arena: Arena): number {
  const isBag = isMap(bytes[start]);
  const count = readCount(start);
  let position = input.end;
  const container = arena.open();
  for (let index = 0; index < count; index++) {
    if (isBag) position = packKey(position, arena);
    position = packMessagePack(position, arena);
  }
  arena.close(container, isBag ? Tag.Bag : Tag.Array);
  if (isBag) arena.length = dropRepeatedKeys(arena, container);
  return position;
}

/** A key may be any value, and becomes its text. */
export function packKey(start: number, arena: Arena): number {
  const key = arena.length;
  const end = packMessagePack(start, arena);
  if (isText(arena.view, key)) return end;
  const text = toText(unpack(arena, key), 'dynamic');
  arena.length = key;
  packText(arena, text);
  return end;
}
