import { limits } from '../../core/limits.js';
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

export const loadInput = overInput(({ bytes, view }) => (payload: Uint8Array): void => {
  const { length } = payload;
  bytes.set(payload);
  view.setFloat64(length, 0);
  view.setFloat64(length + 8, 0);
  view.setFloat64(length + 16, 0);
  view.setFloat64(length + 24, 0);
  input.length = length;
});

/** Bytes that are not UTF-8 become U+FFFD, and set `badText`. */
export function textBetween(start: number, end: number): string {
  return utf8Text(buffer, start, end);
}

export function isDigit(byte: number): boolean {
  return (byte - 0x30) >>> 0 < 10;
}
