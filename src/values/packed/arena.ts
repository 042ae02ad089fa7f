import { overLimit } from '../../core/errors.js';
import { copyWords, LOOP_COPY_BYTES } from './bytes.js';
import { endOf, Size, Tag, writeHeader } from './layout.js';

/** Room after the last value, so that it can be read and written in whole words. */
const PADDING = 32;
/** Positions must stay small integers. */
const MAX_BYTES = 2 ** 30;

/** The values at `Place`. An arena shares them until it is first written. */
const START_BYTES = 2;
const START = Buffer.alloc(START_BYTES + PADDING);
START[0] = Tag.Null;
const START_VIEW = viewOf(START);

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Packed values, one after another. What lies before `length` never changes. */
export class Arena {
  /** Both are replaced when it grows: read them again after `reserve`. */
  bytes: Buffer = START;
  view = START_VIEW;
  length = START_BYTES;

  /** One to read, over what another's `written` gave. */
  static over(written: Uint8Array): Arena {
    const arena = new Arena();
    arena.bytes = Buffer.from(written.buffer, written.byteOffset, written.length);
    arena.view = viewOf(written);
    arena.length = written.length - PADDING;
    return arena;
  }

  /** Its values, and the room after them that a reader needs. */
  written(): Uint8Array {
    return this.bytes.subarray(0, this.length + PADDING);
  }

  reserve(count: number): void {
    if (this.length + count + PADDING <= this.bytes.length) return;
    if (this.length + count > MAX_BYTES) throw overLimit('The bytes of texts and dynamics in one column', MAX_BYTES);
    this.resize(Math.max(this.length + count + PADDING, Math.min(2 * this.bytes.length, MAX_BYTES), 256));
  }

  /** For an empty arena. The other must not be read again. */
  takeBufferOf({ bytes, view }: Arena): void {
    this.bytes = bytes;
    this.view = view;
  }

  /** Gives spare room back, if there is much of it. */
  trim(): void {
    if (this.bytes.length > this.length * 1.125 + 256) this.resize(this.length + PADDING);
  }

  appendBytes(source: DataView, start: number, end: number): void {
    const count = end - start;
    this.reserve(count);
    const { view, length } = this;
    if (count > LOOP_COPY_BYTES)
      this.bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, count), length);
    else copyWords(source, start, view, length, count);
    this.length = length + count;
  }

  /** Copies packed values from outside any arena, and gives where they start. */
  appendBlock(block: Uint8Array): number {
    this.reserve(block.length);
    this.bytes.set(block, this.length);
    return (this.length += block.length) - block.length;
  }

  /** Copies a packed value, and gives where the copy starts. */
  appendValue(source: DataView, at: number): number {
    const start = this.length;
    this.appendBytes(source, at, endOf(source, at));
    return start;
  }

  /** Packs valid UTF-8, and gives where the text starts. */
  appendText(source: DataView, start: number, end: number): number {
    const at = this.length;
    const count = end - start;
    this.reserve(Size.Header + count);
    if (count <= Tag.LongestShortText) this.view.setUint8(this.length++, count);
    else writeHeader(this.view, at, Tag.Text, (this.length += Size.Header) + count);
    this.appendBytes(source, start, end);
    return at;
  }

  /** As `appendText`, for bytes that may be anything. It gives -1, and appends nothing, unless they are short and ASCII. */
  appendAscii(source: DataView, start: number, end: number): number {
    const count = (end - start) | 0;
    if (count > Tag.LongestShortText) return -1;
    this.reserve(1 + count);
    const { view, length: at } = this;
    let bits = 0;
    let offset = 0;
    for (; offset + 4 <= count; offset = (offset + 4) | 0) {
      const word = source.getInt32((start + offset) | 0, true);
      view.setInt32((at + 1 + offset) | 0, word, true);
      bits |= word;
    }
    const tail = source.getInt32((start + offset) | 0, true) & ~(-1 << ((count - offset) << 3));
    if (((bits | tail) & 0x80808080) !== 0) return -1;
    view.setInt32((at + 1 + offset) | 0, tail, true);
    view.setUint8(at, count);
    this.length = (at + 1 + count) | 0;
    return at;
  }

  /** Starts a value whose body is appended next. Give the result to `close`. */
  open(): number {
    this.reserve(Size.Header);
    return (this.length += Size.Header) - Size.Header;
  }

  close(start: number, kind: Tag): void {
    if (this.length - start > Size.LongestBody) throw overLimit('The size of a value in bytes', Size.LongestBody);
    writeHeader(this.view, start, kind, this.length);
  }

  private resize(capacity: number): void {
    const bytes = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }
}

/** A scratch arena that has grown past this is not kept for the next value. */
const KEPT_SCRATCH_BYTES = 256 * 1024;
let scratch = new Arena();

/** An empty arena for one value on its way elsewhere. It is valid until the next call. */
export function scratchArena(): Arena {
  if (scratch.bytes.length > KEPT_SCRATCH_BYTES) scratch = new Arena();
  scratch.length = START_BYTES;
  return scratch;
}
