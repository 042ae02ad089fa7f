import { type Code, forEachRow, joinCode, js, Slots } from '../core/codegen.js';
import { HASH_SEED } from '../values/packed/bytes.js';
import type { Column, Layout } from './column.js';

/** The id of a key that is not in the table, and the code of a text that no key has. */
export const ABSENT = -1;

type Probe = (
  table: IdTable,
  columns: readonly Column[],
  count: number,
  ids: Int32Array,
  newRows?: Int32Array,
  size?: number,
) => number;

/** Past this many slots the table has outgrown the processor's caches. */
const CACHED_SLOTS = 65_536;
/** Rows for which room is made at once, and whose slots' pages the processor can remember. */
const BLOCK_ROWS = 128;
/** A table that meets batches this long is kept sparse, while it is small. */
const BUSY_ROWS = 4096;
const SPARSE_SLOTS = 32_767;
/** So many slots after a key's first are fetched with it. The table ends in as many that stay empty. */
const SLOTS_AHEAD = 2;

/**
 * From keys, with ids in place of their texts, to ids. Open addressing: a slot is an id plus one and then the key's
 * words, so that a probe touches one cache line.
 */
export class IdTable {
  slots: Int32Array;
  mask = 15;
  /** Keeps the compiler from dropping the loads that warm the cache. */
  warmed = 0;
  private readonly stride: number;
  private readonly insert: Probe;
  private readonly search: Probe;
  private readonly rehash: (from: Int32Array, to: Int32Array, mask: number) => void;

  constructor(layouts: readonly Layout[]) {
    const key = keyCode(layouts);
    this.stride = key.words.length + 1;
    this.slots = this.emptySlots();
    this.insert = compileProbe(layouts, key, true);
    this.search = compileProbe(layouts, key, false);
    this.rehash = compileRehash(key.words.length);
  }

  /** Writes each row's id, and the rows that brought new keys. Gives the number of those. */
  assign(columns: readonly Column[], count: number, ids: Int32Array, newRows: Int32Array, size: number): number {
    return this.insert(this, columns, count, ids, newRows, size);
  }

  /** Gives the number of rows that have no id. */
  find(columns: readonly Column[], count: number, ids: Int32Array): number {
    return this.search(this, columns, count, ids);
  }

  byteLength(): number {
    return this.slots.byteLength;
  }

  /** Called by the generated loop. Keys fill at most half the slots, or an eighth in a small table that long batches probe. */
  reserve(keys: number, batchRows: number): void {
    while (2 * keys > this.mask || (batchRows >= BUSY_ROWS && this.mask < SPARSE_SLOTS && 8 * keys > this.mask))
      this.grow();
  }

  private grow(): void {
    const old = this.slots;
    this.mask = this.mask * 2 + 1;
    this.slots = this.emptySlots();
    this.rehash(old, this.slots, this.mask);
  }

  private emptySlots(): Int32Array {
    return new Int32Array((this.mask + 1 + SLOTS_AHEAD) * this.stride);
  }
}

/** Expressions for what identifies a row's key. */
interface KeyCode {
  readonly words: readonly Code[];
  /** Which of its first columns are null, in the bits that an id leaves free. It spares most slots a word. */
  readonly nullTag: Code;
}

const ID_BITS = 28;
const ID_MASK = 2 ** ID_BITS - 1;
const TAGGED_NULLS = 31 - ID_BITS;

function keyCode(layouts: readonly Layout[]): KeyCode {
  const words = layouts.flatMap((layout, key) => {
    if (layout === 'byte') return [js`values${key}[row]`];
    if (layout === 'int32' || layout === 'coded') return [js`words${key}[row]`];
    const halves = [js`words${key}[row << 1]`, js`words${key}[(row << 1) | 1]`];
    if (layout === 'int64') return halves;
    // Zeros and NaNs each have several bit patterns.
    const value = js`values${key}[row]`;
    return halves.map((half) => js`(${value} === 0 ? 0 : ${value} !== ${value} ? -1 : ${half})`);
  });
  const nullBits = layouts.flatMap((layout, key) =>
    layout === 'coded' ? [] : [js`(validity${key} === null ? 0 : ~validity${key}[row >> 3] >> (row & 7) & 1)`],
  );
  const packed = (bits: readonly Code[], shift: number): Code =>
    joinCode([js`0`, ...bits.map((bit, place) => js`${bit} << ${shift + place}`)], js` | `);
  for (let start = TAGGED_NULLS; start < nullBits.length; start += 30)
    words.push(packed(nullBits.slice(start, start + 30), 0));
  return { words, nullTag: packed(nullBits.slice(0, TAGGED_NULLS), ID_BITS) };
}

function slotOf(wordCount: number): Code {
  const rounds = Array.from(
    { length: wordCount },
    (_, word) => js`hash = Math.imul(hash ^ (hash >>> 15) ^ word${word}, 0x9e3779b1 | 0);`,
  );
  // The top bits keep the order of the slots when the table doubles, so that a rehash writes in sequence.
  return js`let hash = ${HASH_SEED}; ${rounds} let slot = hash >>> Math.clz32(mask) | 0;`;
}

function compileProbe(layouts: readonly Layout[], { words, nullTag }: KeyCode, inserts: boolean): Probe {
  const stride = words.length + 1;
  const matches = words.map((_, word) => js` && slots[(at + ${word + 1}) | 0] === word${word}`);
  const insertion = js`
    newRows[unknown++] = row;
    id = slots[at] = (size + unknown) | tag;
    ${words.map((_, word) => js`slots[at + ${word + 1}] = word${word};`)}`;
  const key = words.map((word, index) => js`const word${index} = ${word};`);
  const hashedKey = js`${key} ${slotOf(words.length)}`;
  // Times come in order, so their keys come in runs.
  const probe = js`${key} const tag = ${nullTag};
    if (id === 0 || (id & ${~ID_MASK}) !== tag || ${joinCode(
      words.map((_, word) => js`word${word} !== last${word}`),
      js` || `,
    )}) {
      ${words.map((_, word) => js`last${word} = word${word};`)}
      ${slotOf(words.length)}
      let at = Math.imul(slot, ${stride});
      id = slots[at];
      while (id !== 0 && !((id & ${~ID_MASK}) === tag ${matches})) {
        at = Math.imul((slot = (slot + 1) & mask), ${stride});
        id = slots[at];
      }
      if (id === 0) { ${inserts ? insertion : js`unknown++;`} }
    }
    ids[row] = (id & ${ID_MASK}) - 1;`;
  const slots = new Slots();
  slots.specialize(layouts);
  return slots.compile(js`(table, columns, count, ids, newRows, size) => {
    ${layouts.map((_, key) => js`const { values: values${key}, words: words${key}, validity: validity${key} } = columns[${key}];`)}
    let unknown = 0, id = 0;
    ${words.map((_, word) => js`let last${word} = 0;`)}
    for (let start = 0; start < count; start += ${BLOCK_ROWS}) {
      const stop = Math.min(count, start + ${BLOCK_ROWS});
      ${inserts ? js`table.reserve(size + unknown + stop - start, count);` : js``}
      const { slots, mask } = table;
      // With little between them, these loads miss the cache all at once and not one after another. A probe often goes
      // on to the next slots, which may lie in the next line.
      if (mask > ${CACHED_SLOTS}) {
        ${forEachRow(js`stop`, js`${hashedKey} ids[row] = Math.imul(slot, ${stride});`, js`start`)}
        let sum = 0;
        ${forEachRow(js`stop`, js`const at = ids[row]; sum ^= slots[at] ^ slots[(at + ${(SLOTS_AHEAD + 1) * stride - 1}) | 0];`, js`start`)}
        table.warmed = sum;
      }
      ${forEachRow(js`stop`, probe, js`start`)}
    }
    return unknown;
  }`);
}

function compileRehash(wordCount: number): (from: Int32Array, to: Int32Array, mask: number) => void {
  const stride = wordCount + 1;
  return new Slots().compile(js`(from, to, mask) => {
    for (let old = 0; old < from.length; old += ${stride}) {
      if (from[old] === 0) continue;
      ${Array.from({ length: wordCount }, (_, word) => js`const word${word} = from[old + ${word + 1}];`)}
      ${slotOf(wordCount)}
      while (to[slot * ${stride}] !== 0) slot = (slot + 1) & mask;
      for (let word = 0; word < ${stride}; word++) to[slot * ${stride} + word] = from[old + word];
    }
  }`);
}
