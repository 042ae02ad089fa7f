import type { Arena } from './arena.js';
import { hashOfValue, sameValue } from './bytes.js';
import { endOf, kindOf, Place, Size, Tag, writeHeader } from './layout.js';
import { packText } from './pack.js';

/** Looks inside packed bags and arrays. What is not there is found at `Place.Null`. */

/** A step of a constant path: to a key, which is a packed text, or else to an index. */
export interface PackedStep {
  readonly key: number | Place.Null;
  readonly index: number;
}

export function packSteps(keys: Arena, path: readonly (string | number)[]): PackedStep[] {
  return path.map((step) =>
    typeof step === 'string' ? { key: packText(keys, step), index: 0 } : { key: Place.Null, index: step },
  );
}

/** The value under a key, which is a packed text. */
export function memberOf(view: DataView, bag: number, keys: DataView, key: number): number {
  if (view.getUint8(bag) < Tag.Bag) return Place.Null;
  const keyTag = keys.getUint8(key);
  for (let at = bag + Size.Header, end = endOf(view, bag); at < end; ) {
    const value = endOf(view, at);
    if (view.getUint8(at) === keyTag && sameValue(view, at, keys, key)) return value;
    at = endOf(view, value);
  }
  return Place.Null;
}

/** A negative index counts from the end. */
export function itemOf(view: DataView, array: number, index: number): number {
  if (kindOf(view, array) !== Tag.Array) return Place.Null;
  let steps = index < 0 ? index + countOf(view, array) : index;
  const end = endOf(view, array);
  let at = array + Size.Header;
  for (; steps > 0 && at < end; steps--) at = endOf(view, at);
  return steps === 0 && at < end ? at : Place.Null;
}

/** The number of items in an array, or of members in a bag. */
export function countOf(view: DataView, container: number): number {
  let count = 0;
  for (let at = container + Size.Header, end = endOf(view, container); at < end; at = endOf(view, at)) count++;
  return view.getUint8(container) < Tag.Bag ? count : count >> 1;
}

/** Open addressing from a bag's keys to where they lie. */
class KeyTable {
  private readonly slots: Int32Array;

  constructor(count: number) {
    this.slots = new Int32Array(2 ** (33 - Math.clz32(count)));
  }

  /** The slot that has the key, or else the empty one where it belongs. */
  slotOf(view: DataView, keys: DataView, key: number): number {
    const { slots } = this;
    let slot = hashOfValue(keys, key) & (slots.length - 1);
    while (slots[slot] !== 0 && !sameValue(view, slots[slot], keys, key)) slot = (slot + 1) & (slots.length - 1);
    return slot;
  }

  /** A key that comes again takes the place of the earlier one. Gives whether any did. */
  fill(view: DataView, bag: number): boolean {
    let hasRepeats = false;
    for (let at = bag + Size.Header, end = endOf(view, bag); at < end; at = endOf(view, endOf(view, at))) {
      const slot = this.slotOf(view, view, at);
      hasRepeats ||= this.slots[slot] !== 0;
      this.slots[slot] = at;
    }
    return hasRepeats;
  }

  /** Where the bag has the key, or zero. */
  find(view: DataView, keys: DataView, key: number): number {
    return this.slots[this.slotOf(view, keys, key)];
  }
}

/** Comparing each of this many keys with the others is quicker than making a table. */
const FEW_KEYS = 12;

function hasDistinctKeys(view: DataView, bag: number): boolean {
  for (let at = bag + Size.Header, end = endOf(view, bag); at < end; at = endOf(view, endOf(view, at))) {
    if (memberOf(view, bag, view, at) !== endOf(view, at)) return false;
  }
  return true;
}

/**
 * Mends a bag that was just written, as `JSON.parse` would read it: a key keeps its first place and its last value.
 * Gives the bag's end, which can only move closer.
 */
export function dropRepeatedKeys({ view, bytes }: Arena, bag: number): number {
  const end = endOf(view, bag);
  const count = countOf(view, bag);
  if (count <= FEW_KEYS && hasDistinctKeys(view, bag)) return end;
  const last = new KeyTable(count);
  if (!last.fill(view, bag)) return end;
  const kept = Buffer.allocUnsafe(end - bag);
  const isCopied = new Uint8Array(end - bag);
  let length = 0;
  for (let at = bag + Size.Header; at < end; at = endOf(view, endOf(view, at))) {
    const member = last.find(view, view, at);
    if (isCopied[member - bag] === 0) length += bytes.copy(kept, length, member, endOf(view, endOf(view, member)));
    isCopied[member - bag] = 1;
  }
  kept.copy(bytes, bag + Size.Header, 0, length);
  writeHeader(view, bag, Tag.Bag, bag + Size.Header + length);
  return endOf(view, bag);
}

/** Stepping through a smaller container is as quick as an index. */
const INDEXED_BYTES = 1024;
/** Look-ups in a row in one container, after which an index pays for itself. */
const LOOKUPS_BEFORE_INDEXING = 16;

/** `memberOf` and `itemOf` for keys that differ from row to row. It indexes a large container that many rows share. */
export class MemberFinder {
  private arena: Arena | undefined;
  private container = 0;
  private end = 0;
  private lookups = 0;
  private keys: KeyTable | undefined;
  private items: Int32Array | undefined;

  member(arena: Arena, bag: number, keys: DataView, key: number): number {
    const { view } = arena;
    if (view.getUint8(bag) < Tag.Bag) return Place.Null;
    this.turnTo(arena, bag);
    if (!this.isWorthIndexing()) return memberOf(view, bag, keys, key);
    if (!this.keys) (this.keys = new KeyTable(countOf(view, bag))).fill(view, bag);
    const at = this.keys.find(view, keys, key);
    return at === 0 ? Place.Null : endOf(view, at);
  }

  item(arena: Arena, array: number, index: number): number {
    const { view } = arena;
    if (kindOf(view, array) !== Tag.Array) return Place.Null;
    this.turnTo(arena, array);
    if (!this.isWorthIndexing()) return itemOf(view, array, index);
    if (!this.items) {
      this.items = new Int32Array(countOf(view, array));
      for (let item = 0, at = array + Size.Header; item < this.items.length; at = endOf(view, at))
        this.items[item++] = at;
    }
    return this.items.at(index) ?? Place.Null;
  }

  private turnTo(arena: Arena, container: number): void {
    if (arena === this.arena && container === this.container) return;
    this.arena = arena;
    this.container = container;
    this.end = endOf(arena.view, container);
    this.lookups = 0;
    this.keys = this.items = undefined;
  }

  private isWorthIndexing(): boolean {
    return this.end - this.container >= INDEXED_BYTES && ++this.lookups > LOOKUPS_BEFORE_INDEXING;
  }
}
