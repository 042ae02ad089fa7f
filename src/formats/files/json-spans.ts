import { invalid, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { Byte } from '../json/scan.js';
import type { FileInput } from './input.js';

const LINE_FEED = 0x0a;
const SPACE = 0x20;
const BACKSLASH = 0x5c;

/** Whole records with nothing but white space between them. It is valid until the next span is asked for. */
export interface Span {
  readonly bytes: Buffer;
  readonly firstLine: number;
  /** Where each record ends. Without it, each line is one. */
  readonly ends?: readonly number[];
}

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) count++;
  return count;
}

export function lineEnds(bytes: Buffer): number[] {
  const ends: number[] = [];
  for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) ends.push(at + 1);
  return [...ends, bytes.length];
}

/** Joins chunks into spans. `cut` finds where in each chunk records end, and may blank what lies between them. */
async function* spansOf(input: FileInput, cut: (chunk: Buffer) => number[], keepsEnds: boolean): AsyncGenerator<Span> {
  /** It starts with the record that the last chunk left unfinished. */
  let buffer = Buffer.alloc(0);
  let held = 0;
  let firstLine = 1;
  for await (const original of input.chunks()) {
    const chunk = buffer.length === 0 ? withoutByteOrderMark(original) : original;
    const length = held + chunk.length;
    if (length > buffer.length) buffer = Buffer.concat([buffer], 2 * length);
    buffer.set(chunk, held);
    const ends = cut(buffer.subarray(held, length)).map((at) => at + held);
    const end = ends.at(-1) ?? 0;
    if (end > 0) {
      const bytes = buffer.subarray(0, end);
      yield { bytes, firstLine, ends: keepsEnds ? ends : undefined };
      firstLine += countLines(bytes);
      buffer.copyWithin(0, end, length);
    }
    held = length - end;
    if (held > limits.messageBytes) {
      throw overLimit(`${input.name}:${firstLine}: The size of one record in bytes`, limits.messageBytes);
    }
  }
  yield { bytes: buffer.subarray(0, held), firstLine, ends: keepsEnds ? [held] : undefined };
}

export function withoutByteOrderMark(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}

export function lineSpans(input: FileInput): AsyncGenerator<Span> {
  return spansOf(input, (chunk) => (chunk.includes(LINE_FEED) ? [chunk.lastIndexOf(LINE_FEED) + 1] : []), false);
}

/** For records laid out in any way, one after another or inside an array. */
export async function* nestedSpans(input: FileInput): AsyncGenerator<Span> {
  const scanner = new NestingScanner();
  yield* spansOf(input, (chunk) => scanner.cut(chunk), true);
  if (scanner.isInList) throw invalid(`${input.name} ends before its list is closed with ]. It may be cut short.`);
}

/** Follows brackets and strings only. The decoder checks the rest. */
class NestingScanner {
  isInList = false;
  private depth = 0;
  private isInString = false;
  private isEscaped = false;

  cut(chunk: Buffer): number[] {
    const ends: number[] = [];
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (this.isEscaped) this.isEscaped = false;
      else if (byte === Byte.Quote) this.isInString = !this.isInString;
      else if (this.isInString) this.isEscaped = byte === BACKSLASH;
      else if (this.depth === 0 && this.passesListMark(byte)) {
        chunk[at] = SPACE;
        ends.push(at);
      } else if (byte === Byte.OpenObject || byte === Byte.OpenArray) this.depth++;
      else if ((byte === Byte.CloseObject || byte === Byte.CloseArray) && this.depth > 0 && --this.depth === 0)
        ends.push(at + 1);
    }
    return ends;
  }

  private passesListMark(byte: number): boolean {
    if (byte !== (this.isInList ? Byte.CloseArray : Byte.OpenArray)) return byte === Byte.Comma;
    this.isInList = !this.isInList;
    return true;
  }
}
