import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { toJsonText } from '../json.js';
import { Arena } from './arena.js';
import { bodyOf, endOf, kindOf, Size, Tag } from './layout.js';
import { unpack } from './unpack.js';

/** A larger buffer is not kept for the next value. */
const KEPT_BYTES = 64 * 1024;

let output = new Arena();

/** The same as `toJsonText` of the unpacked value, with no tree in between. */
export function jsonTextAt(arena: Arena, at: number): string {
  const out = output;
  const start = out.length;
  try {
    writeJson(out, arena, at);
    return out.bytes.toString(undefined, start, out.length);
  } finally {
    out.length = start;
    if (out.bytes.length > KEPT_BYTES) output = new Arena();
  }
}

function writeJson(out: Arena, arena: Arena, start: number): void {
  const { view } = arena;
  const kind = kindOf(view, start);
  if (kind < Tag.Array) {
    if (kind !== Tag.Text || !tryPlainText(out, view, start)) writeText(out, toJsonText(unpack(arena, start)));
    return;
  }
  const isBag = kind === Tag.Bag;
  writeText(out, isBag ? '{' : '[');
  for (let at = start + Size.Header, end = endOf(view, start), index = 0; at < end; at = endOf(view, at), index++) {
    if (index > 0) writeText(out, isBag && index % 2 === 1 ? ':' : ',');
    writeJson(out, arena, at);
    if (out.length > limits.stringLength) throw overLimit('The length of a value as text', limits.stringLength);
  }
  writeText(out, isBag ? '}' : ']');
}

/** False if the text needs an escape. */
function tryPlainText(out: Arena, view: DataView, at: number): boolean {
  const start = bodyOf(view, at);
  const end = endOf(view, at);
  for (let position = start; position < end; position++) {
    const byte = view.getUint8(position);
    if (byte < 0x20 || byte === 0x22 || byte === 0x5c) return false;
  }
  writeText(out, '"');
  out.appendBytes(view, start, end);
  writeText(out, '"');
  return true;
}

function writeText(out: Arena, text: string): void {
  out.reserve(3 * text.length);
  if (text.length === 1) out.bytes[out.length++] = text.charCodeAt(0);
  else out.length += out.bytes.write(text, out.length);
}
