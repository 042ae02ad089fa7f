import { isUtf8 } from 'node:buffer';
import { type Code, js } from '../../core/codegen.js';
import { bodyOf, endOf, Tag } from './layout.js';

/** Runs of bytes, handled a word at a time. A word may reach past the run's end, so buffers are padded. */

/** Differs from run to run, so that no sender can choose keys that collide. No result depends on it. */
export const HASH_SEED = (Math.random() * 2 ** 32) | 0;

/** Up to this length a loop is quicker than a call into V8. */
export const LOOP_COPY_BYTES = 160;

/** It copies up to 15 bytes more than `count`. */
export function copyWords(source: DataView, start: number, target: DataView, at: number, count: number): void {
  for (let from = start, to = at, end = start + count; from < end; from = (from + 16) | 0, to = (to + 16) | 0) {
    target.setInt32(to, source.getInt32(from, true), true);
    target.setInt32((to + 4) | 0, source.getInt32((from + 4) | 0, true), true);
    target.setInt32((to + 8) | 0, source.getInt32((from + 8) | 0, true), true);
    target.setInt32((to + 12) | 0, source.getInt32((from + 12) | 0, true), true);
  }
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** `mix`, as code that changes `hash`. */
export function mixCode(word: Code): Code {
  return js`hash = Math.imul(hash ^ ${word}, 0x9e3779b1); hash ^= hash >>> 15;`;
}

/** The bytes after the last whole word of a run. */
function tailOf(view: DataView, end: number, length: number): number {
  const count = length & 3;
  return view.getInt32(end - count, true) & ((1 << (count << 3)) - 1);
}

export function hashOfBytes(view: DataView, start: number, end: number): number {
  let hash = HASH_SEED;
  let at = start;
  for (; at + 4 <= end; at = (at + 4) | 0) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, tailOf(view, end, end - start) | ((end - at) << 24));
}

/** The hash of a packed value's body. */
export function hashOfValue(view: DataView, at: number): number {
  return hashOfBytes(view, bodyOf(view, at), endOf(view, at));
}

export function isAllAscii(view: DataView, start: number, end: number): boolean {
  let bits = tailOf(view, end, end - start);
  for (let at = start; at + 4 <= end; at += 4) bits |= view.getInt32(at, true);
  return (bits & 0x80808080) === 0;
}

export function isValidUtf8(view: DataView, start: number, end: number): boolean {
  if (isAllAscii(view, start, end)) return true;
  if (end - start <= LOOP_COPY_BYTES && hasOnlyCommonLetters(view, start, end)) return true;
  return isUtf8(new Uint8Array(view.buffer, view.byteOffset + start, end - start));
}

/** Whether the bytes are letters of up to three bytes, but for the two ranges that have further rules. */
function hasOnlyCommonLetters(view: DataView, start: number, end: number): boolean {
  let at = start;
  while (at < end) {
    const word = view.getInt32(at, true);
    const lead = word & 0xff;
    if (lead < 0x80) at += 1;
    else if ((word & 0xc0e0) === 0x80c0 && lead >= 0xc2) at += 2;
    else if ((word & 0xc0c0f0) === 0x8080e0 && lead !== 0xe0 && lead !== 0xed) at += 3;
    else return false;
  }
  return at === end;
}

/**
 * Whether a value equals a short text of `size` packed bytes. Eight bytes are compared as one double, which is exact
 * because UTF-8 never spells NaN or minus zero. It starts at the end, where names that share a prefix differ,
 * so the caller must know that both sides have `size` bytes to read.
 */
export function sameShortText(left: DataView, leftAt: number, right: DataView, rightAt: number, size: number): boolean {
  if (size >= 8) {
    for (let offset = (size - 8) | 0; offset > 0; offset = (offset - 8) | 0) {
      if (left.getFloat64((leftAt + offset) | 0, true) !== right.getFloat64((rightAt + offset) | 0, true)) return false;
    }
    return left.getFloat64(leftAt, true) === right.getFloat64(rightAt, true);
  }
  const first = left.getInt32(leftAt, true) ^ right.getInt32(rightAt, true);
  if (size <= 4) return first << (32 - 8 * size) === 0;
  return first === 0 && left.getInt32(leftAt + size - 4, true) === right.getInt32(rightAt + size - 4, true);
}

/** Whether two packed values have the same bytes, as equal texts do. */
export function sameValue(left: DataView, leftAt: number, right: DataView, rightAt: number): boolean {
  const tag = left.getUint8(leftAt);
  if (tag !== right.getUint8(rightAt)) return false;
  if (tag <= Tag.LongestShortText) return sameShortText(left, leftAt, right, rightAt, tag + 1);
  return compareBodies(left, leftAt, right, rightAt) === 0;
}

/** Orders the bodies of two packed values by their bytes, which for UTF-8 is by code point. */
export function compareBodies(left: DataView, leftAt: number, right: DataView, rightAt: number): number {
  const leftBody = bodyOf(left, leftAt);
  const rightBody = bodyOf(right, rightAt);
  const leftLength = endOf(left, leftAt) - leftBody;
  const rightLength = endOf(right, rightAt) - rightBody;
  const shared = Math.min(leftLength, rightLength);
  let offset = 0;
  while (offset + 4 <= shared && left.getInt32(leftBody + offset) === right.getInt32(rightBody + offset)) offset += 4;
  for (; offset < shared; offset++) {
    const difference = left.getUint8(leftBody + offset) - right.getUint8(rightBody + offset);
    if (difference !== 0) return difference;
  }
  return leftLength - rightLength;
}
