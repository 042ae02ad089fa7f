import { limits } from '../../core/limits.js';
import { copyWords, LOOP_COPY_BYTES } from '../../values/packed/bytes.js';
import { utf8Text } from '../utf8.js';

/** Zeros after the message. They end every scan, and let a word be read across the message's end. */
const PADDING = 32;

/**
 * The message being decoded is copied here. One copy costs less than making a view of each message, and a view
 * lets keys and strings be read four bytes at a time. The system backs only the pages that get used.
 */
const memory = new ArrayBuffer(limits.messageBytes + PADDING);
export const bytes = new Uint8Array(memory);
export const view = new DataView(memory);
const buffer = Buffer.from(memory);

export const input = {
  length: 0,
  /** Changes with each message. */
  serial: 0,
  /** Where the last read ended, for readers that return something else. */
  end: 0,
};

/**
 * Makes a hot function. V8 compiles what a closure captured into its code, but loads and checks an import,
 * or a bundle's top-level name, at each use.
 */
export function overInput<T>(make: (views: { bytes: Uint8Array; view: DataView }) => T): T {
  return make({ bytes, view });
}

const endInput = overInput(({ view }) => (length: number): void => {
  view.setFloat64(length, 0);
  view.setFloat64(length + 8, 0);
  view.setFloat64(length + 16, 0);
  view.setFloat64(length + 24, 0);
  input.length = length;
  input.serial = (input.serial + 1) | 0;
});

export const loadInput = overInput(({ bytes }) => (payload: Uint8Array): void => {
  bytes.set(payload);
  endInput(payload.length);
});

/** Takes a text out of an arena, for a function that reads it as a decoder would. No decoder runs meanwhile. */
export const loadInputFrom = overInput(({ bytes, view }) => (source: DataView, start: number, length: number): void => {
  if (length > LOOP_COPY_BYTES) bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, length));
  else copyWords(source, start, view, 0, length);
  endInput(length);
});

/** Gives false if the text may be too long. */
export function loadInputText(text: string): boolean {
  if (3 * text.length > limits.messageBytes) return false;
  endInput(buffer.write(text));
  return true;
}

/** Bytes that are not UTF-8 become U+FFFD, and set `badText`. */
export function textBetween(start: number, end: number): string {
  return utf8Text(buffer, start, end);
}

export function isDigit(byte: number): boolean {
  return (byte - 0x30) >>> 0 < 10;
}
