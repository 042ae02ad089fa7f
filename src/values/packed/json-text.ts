import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { toJsonText } from '../json.js';
import { Arena } from './arena.js';
import { writeDatetime } from './datetime-text.js';
import { bodyOf, endOf, kindOf, POWERS_OF_TEN, Size, Tag } from './layout.js';
import { unpack } from './unpack.js';

/** A larger buffer is not kept for the next value. */
const KEPT_BYTES = 64 * 1024;
/** Of the values that need no escape and no call, none takes more than this many times its packed bytes as JSON. */
const MOST_GROWTH = 6;
/** JavaScript writes a smaller real with an exponent. */
const MOST_PLAIN_DECIMALS = 6;

enum Byte {
  Quote = 0x22,
  Comma = 0x2c,
  Minus = 0x2d,
  Point = 0x2e,
  Zero = 0x30,
  Colon = 0x3a,
  OpenArray = 0x5b,
  OpenBag = 0x7b,
}

/** By their tags, from `Tag.Null` on. The last lacks its final letter. */
const WORDS = Int32Array.from(['null', 'fals', 'true'], (word) => Buffer.from(word).readInt32LE());

let output = new Arena();

/** The same as `toJsonText` of the unpacked value, with no tree in between. */
export function jsonTextAt(arena: Arena, at: number): string {
  const out = output;
  const start = out.length;
  try {
    appendJson(out, arena, at);
    if (out.length - start > limits.stringLength) throw overLimit('The length of a value as text', limits.stringLength);
    return out.bytes.toString(undefined, start, out.length);
  } finally {
    out.length = start;
    if (out.bytes.length > KEPT_BYTES) output = new Arena();
  }
}

/** By depth: where each open container ends, and its opening bracket. An alert's row is one level around a value. */
const ends = new Int32Array(limits.valueDepth + 3);
const openers = new Uint8Array(limits.valueDepth + 3);

/**
 * Appends a value as UTF-8. Gives false if parsing that would not give the value back, as with a datetime in it.
 * Every stored dynamic passes through here, so it is one loop with its own stack.
 */
export function appendJson(out: Arena, arena: Arena, start: number): boolean {
  const source = arena.view;
  const last = endOf(source, start);
  out.reserve(MOST_GROWTH * (last - start));
  let { view } = out;
  let to = out.length | 0;
  let at = start | 0;
  let depth = 0;
  let end = -1;
  let isKey = false;
  let isExact = true;
  for (;;) {
    const tag = source.getUint8(at);
    let next = -1;
    if (tag <= Tag.LongestShortText) {
      if ((next = writePlainText(source, (at + 1) | 0, tag, view, to)) >= 0) at = (at + 1 + tag) | 0;
    } else if (tag >= Tag.Array) {
      if (depth >= limits.valueDepth) isExact = false;
      isKey = tag >= Tag.Bag;
      depth++;
      view.setUint8(to++, (openers[depth] = isKey ? Byte.OpenBag : Byte.OpenArray));
      ends[depth] = end = (at + Size.Header + (source.getInt32(at) & Size.LongestBody)) | 0;
      at = (at + Size.Header) | 0;
      if (at < end) continue;
      next = to;
    } else if (tag === Tag.Datetime) {
      view.setUint8(to, Byte.Quote);
      next = writeDatetime(view, to + 1, source.getInt32(at + 1, true), source.getInt32(at + 5, true), false);
      view.setUint8(next++, Byte.Quote);
      at = (at + 9) | 0;
      isExact = false;
    } else if ((next = writeUsualScalar(source, at, tag, view, to)) >= 0) at = endOf(source, at) | 0;
    if (next < 0) {
      out.length = to;
      if (!appendRareScalar(out, arena, at)) isExact = false;
      at = endOf(source, at) | 0;
      out.reserve(MOST_GROWTH * (last - at) + depth);
      ({ view, length: next } = out);
    }
    to = next;
    // In ASCII, each closing bracket is two after its opening one.
    for (; at === end; end = --depth > 0 ? ends[depth] : -1) {
      view.setUint8(to++, openers[depth] + 2);
      isKey = false;
    }
    if (depth === 0) break;
    view.setUint8(to++, isKey ? Byte.Colon : Byte.Comma);
    isKey = !isKey && openers[depth] === Byte.OpenBag;
  }
  out.length = to;
  return isExact;
}

/** Gives the position after the text, or -1 if it needs an escape. */
function writePlainText(source: DataView, start: number, length: number, view: DataView, to: number): number {
  let specials = 0;
  for (let offset = 0; offset < length; offset = (offset + 4) | 0) {
    const word = source.getInt32((start + offset) | 0, true);
    view.setInt32((to + 1 + offset) | 0, word, true);
    // The top bit of each byte that is a control character, a quote or a backslash, and perhaps of those after it.
    const found = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & -0x7f7f7f80;
    specials |= length - offset >= 4 ? found : found & ~(-1 << ((length - offset) << 3));
  }
  if (specials !== 0) return -1;
  view.setUint8(to, Byte.Quote);
  view.setUint8((to + 1 + length) | 0, Byte.Quote);
  return (to + 2 + length) | 0;
}

/** Gives the position after the value, or -1 if there is no quick way for it. */
function writeUsualScalar(source: DataView, at: number, tag: number, view: DataView, to: number): number {
  if (tag <= Tag.True) {
    view.setInt32(to, WORDS[tag - Tag.Null], true);
    view.setUint8(to + 4, 0x65);
    return to + (tag === Tag.False ? 5 : 4);
  }
  if (tag === Tag.Int8) return writeNumber(source.getInt8(at + 1), 0, view, to);
  const decimals = tag - Tag.Int32;
  if (decimals < 0 || decimals > MOST_PLAIN_DECIMALS) return -1;
  return writeNumber(source.getInt32(at + 1, true), decimals, view, to);
}

/** Writes `scaled` over ten to the power of `scale`. A real keeps one decimal, and no zeros after that. */
function writeNumber(scaled: number, scale: number, view: DataView, start: number): number {
  let to = start;
  if (scaled < 0) view.setUint8(to++, Byte.Minus);
  let rest = Math.abs(scaled) >>> 0;
  let decimals = scale;
  for (; decimals > 1 && rest % 10 === 0; decimals--) rest = (rest / 10) >>> 0;
  let digits = decimals + 1;
  while (rest >= POWERS_OF_TEN[digits]) digits++;
  const end = to + digits + (decimals > 0 ? 1 : 0);
  const point = decimals > 0 ? end - 1 - decimals : -1;
  for (let at = end - 1; at >= to; at--) {
    if (at === point) view.setUint8(at--, Byte.Point);
    const tenth = (rest / 10) >>> 0;
    view.setUint8(at, Byte.Zero + rest - 10 * tenth);
    rest = tenth;
  }
  return end;
}

function appendRareScalar(out: Arena, arena: Arena, at: number): boolean {
  const { view } = arena;
  if (kindOf(view, at) === Tag.Text) {
    const start = bodyOf(view, at);
    const end = writePlainText(view, start, endOf(view, at) - start, out.view, out.length);
    if (end >= 0) {
      out.length = end;
      return true;
    }
  }
  const value = unpack(arena, at);
  const text = toJsonText(value);
  out.reserve(3 * text.length);
  out.length += out.bytes.write(text, out.length);
  return typeof value === 'number' ? Number.isFinite(value) : typeof value !== 'object';
}
