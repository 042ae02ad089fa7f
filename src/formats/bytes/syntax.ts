import { type Code, joinCode, js, type Slots } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import type { ColumnWriter } from '../column-writer.js';
import type { Step } from '../path.js';

/** Stores the value at a position of the input, and gives the position after it. */
export type ValueReader = (position: number, writer: ColumnWriter, row: number) => number;

/** Code that may store the value at `position`, move past it, and `break read`. Otherwise the type's reader is called. */
export type Shortcut = (writer: Code, slots: Slots) => Code;

export type Container = 'object' | 'array';

/** What differs between JSON and MessagePack. Its code reads `bytes` and moves `position`. */
export interface Syntax {
  readonly shortcuts: Partial<Record<ScalarType, Shortcut>>;
  /** For the usual spellings of a type's values. They leave the others to `readAny`. */
  readonly readers: Partial<Record<ScalarType, ValueReader>>;
  readonly readAny: ValueReader;
  readonly skip: (position: number) => number;
  /** Passes a key and sets `input.end`. Gives its text only if it is not in the usual spelling, which is rare. */
  readonly readOddKey: (position: number) => string | undefined;
  /** The text of a key that is known to be valid. */
  keyAt(position: number): string;
  containerAt(position: number): Container | undefined;
  /** The keys or indexes of a value that is known to be valid, each with the position of its own value. */
  members(position: number): Iterable<readonly [Step, number]>;
  writeArray(items: readonly Uint8Array[]): Uint8Array;
  writeObject(key: string, value: Uint8Array): Uint8Array;
  /** The usual spelling of a key. No spelling begins with another. */
  spell(key: string): Uint8Array;
  /** Whether the value at `position` is a container of this kind. */
  opens(container: Container, slots: Slots): Code;
  /** Runs `member` at each key or element, and ends after the container. */
  forEach(container: Container, member: Code, slots: Slots): Code;
  /** After a value: a test of whether exactly these bytes lead to the next member's value. If so, it has moved there. */
  passesGap(gap: Buffer): Code;
  /** Moves from the end of a key to its value. */
  afterKey(slots: Slots): Code;
}

/** A test of the bytes at `position`, in as few reads as can be. The last read may overlap the one before it. */
export function equalsBytes(expected: Buffer): Code {
  const { length } = expected;
  const offsetsBy = (size: number): number[] =>
    Array.from({ length: Math.ceil(length / size) }, (_, read) => Math.min(read * size, length - size));
  // Doubles are equal exactly when their bytes are, but for NaN and zero.
  const isDoubles = length >= 8 && offsetsBy(8).every((at) => Boolean(expected.readDoubleLE(at)));
  const tests = isDoubles
    ? offsetsBy(8).map((at) => js`view.getFloat64((position + ${at}) | 0, true) === ${expected.readDoubleLE(at)}`)
    : length >= 4
      ? offsetsBy(4).map((at) => js`view.getInt32((position + ${at}) | 0, true) === ${expected.readInt32LE(at)}`)
      : offsetsBy(1).map((at) => js`bytes[position + ${at}] === ${expected[at]}`);
  return joinCode(tests, js` && `);
}
