import type { ScalarType } from '../core/types.js';
import { toDynamic, untagged } from '../values/dynamic.js';
import { compareCoded } from '../values/order.js';
import { Arena } from '../values/packed/arena.js';
import { compareBodies, hashOfValue, isValidUtf8, sameValue } from '../values/packed/bytes.js';
import { endOf, kindOf, Place, Tag } from '../values/packed/layout.js';
import { pack } from '../values/packed/pack.js';
import { unpack } from '../values/packed/unpack.js';
import type { Value } from '../values/value.js';
import { grown } from './int-arrays.js';

/** The `starts` and `slots` of a dictionary that has not been written yet. Many never are. */
const ONLY_NULL = Int32Array.of(Place.Null);
const ONLY_EMPTY_TEXT = Int32Array.of(Place.EmptyText);
const NO_SLOTS = new Int32Array(2);
const NO_HASHES = new Int32Array(0);

/**
 * Putting a text in the hash table costs a cache miss, which is wasted on ids that never come again. So `intern` puts in
 * the first `FIRST_REMEMBERED`, and `REMEMBERED_PER_REPEAT` more for each text that it finds there. Past that it is
 * "sampling": it puts in only the one text in 512 whose hash ends in zeros, and gives every other a new code unseen.
 * That costs memory but never changes an answer. When a sampled text repeats, it goes back to putting in all of them.
 * A dictionary that follows one which was sampling starts sooner. Its first text is then always among the samples, so
 * that a few hundred names which take turns are noticed even if no hash of theirs ends in zeros.
 */
const FIRST_REMEMBERED = 4096;
const FIRST_REMEMBERED_AGAIN = 128;
const REMEMBERED_PER_REPEAT = 16;
const SAMPLE_MASK = 511;
/** A table of up to this length stays in the processor's cache. */
const CACHED_SLOTS = 32_768;
/** The count of repeats stops here, so that it stays a small integer. */
const MANY_REPEATS = 2 ** 24;
/** Larger buffers are not reused, so that one large message does not keep its memory for good. */
const REUSED_BYTES = 8 * 1024 * 1024;

/**
 * Values that were unpacked lately, for all dictionaries together, so that a text which repeats is one string and the
 * heap that this takes is bounded. Only low codes are cached, as texts that repeat are met early.
 */
const RECENT_SLOTS = 16_384;
const RECENT_CODES = 8192;
const RECENT_VALUE_BYTES = 128;
const recentKeys = new Float64Array(RECENT_SLOTS);
const recentValues = new Array<Value>(RECENT_SLOTS).fill(null);
let dictionariesMade = 0;

/**
 * The values of a coded column, packed in an arena (see values/packed/layout.ts). Entries are only ever added, so
 * whatever was worked out for a code stays true. Code 0 is the type's missing value. Two codes may hold equal values.
 */
export class Dictionary {
  size = 1;
  /** Where each entry starts in the arena. It is replaced when it grows. */
  starts: Int32Array<ArrayBuffer>;
  readonly arena: Arena;
  /** Whether every text is remembered for `intern`, even while none has come twice. */
  expectsRepeats = false;
  /** Set while so few texts have come twice that `intern` looks only for a sample of them. */
  isSampling = false;
  /** Set once `recycled` has given its buffers away. */
  isRetired = false;
  /** Open addressing, for the entries that were interned: a hash, then a code. Generated decoders read it too. */
  slots = NO_SLOTS;
  private interned = 0;
  /** By code, or zero where it is not known. A text that is copied from column to column is hashed once. */
  hashes = NO_HASHES;
  /** False where texts are stored, and seldom copied on. */
  keepsHashes = true;
  private firstRemembered = FIRST_REMEMBERED;
  private firstHash = 0;
  /** How often a text was found to be there already. */
  private repeats = 0;
  private readonly ownsArena: boolean;
  private readonly serial = ++dictionariesMade;

  /** With another's arena, it can only `add` values that lie there already, such as the members of its bags. */
  constructor(
    readonly type: ScalarType,
    borrowed?: Arena,
  ) {
    this.starts = type === 'string' ? ONLY_EMPTY_TEXT : ONLY_NULL;
    this.arena = borrowed ?? new Arena();
    this.ownsArena = !borrowed;
  }

  /** One to read, of entries that another has written. */
  static over(type: ScalarType, arena: Arena, starts: Int32Array<ArrayBuffer>): Dictionary {
    const dictionary = new Dictionary(type, arena);
    dictionary.starts = starts;
    dictionary.size = starts.length;
    return dictionary;
  }

  /** An empty dictionary for more values of the same column. */
  successor(borrowed?: Arena): Dictionary {
    const next = new Dictionary(this.type, borrowed);
    if (this.isSampling) next.firstRemembered = FIRST_REMEMBERED_AGAIN;
    return next;
  }

  /**
   * An empty dictionary that takes over this one's buffers, as fresh memory is slow to touch. This one must not be read
   * again. The result is a new object, so whatever is remembered by dictionary or by arena does not carry over.
   */
  recycled(borrowed?: Arena): Dictionary {
    const next = this.successor(borrowed);
    this.isRetired = true;
    next.expectsRepeats = this.repeats * REMEMBERED_PER_REPEAT > this.size;
    if (this.size > 1 && this.starts.byteLength <= REUSED_BYTES) {
      next.starts = this.starts;
      next.hashes = this.hashes.fill(0, 0, this.size);
    }
    if (!borrowed && this.ownsArena && this.arena.bytes.length <= REUSED_BYTES) next.arena.takeBufferOf(this.arena);
    return next;
  }

  /** Makes objects. Code that runs for every row of a dynamic column should read the arena instead. */
  get(code: number): Value {
    if (code >= RECENT_CODES) return this.unpacked(code);
    const slot = (Math.imul(this.serial, 0x9e3779b1) + code) & (RECENT_SLOTS - 1);
    const key = this.serial * RECENT_CODES + code;
    if (recentKeys[slot] === key) return recentValues[slot];
    const value = this.unpacked(code);
    if (this.sizeOf(code) <= RECENT_VALUE_BYTES) {
      recentKeys[slot] = key;
      recentValues[slot] = value;
    }
    return value;
  }

  /** The bytes of an entry, as it is packed. */
  sizeOf(code: number): number {
    return endOf(this.arena.view, this.starts[code]) - this.starts[code];
  }

  isNull(code: number): boolean {
    return this.arena.view.getUint8(this.starts[code]) === Tag.Null;
  }

  /** Null, or the empty text. */
  isEmpty(code: number): boolean {
    return this.isNull(code) || this.arena.view.getUint8(this.starts[code]) === 0;
  }

  /** Whether two texts or guids are equal. */
  equals(code: number, other: Dictionary, otherCode: number): boolean {
    return sameValue(this.arena.view, this.starts[code], other.arena.view, other.starts[otherCode]);
  }

  /** Orders two texts, guids or decimals that are not null. */
  compare(code: number, other: Dictionary, otherCode: number): number {
    if (this === other && code === otherCode) return 0;
    const [left, right] = [this.arena.view, other.arena.view];
    const kind = kindOf(left, this.starts[code]);
    const isInByteOrder = (kind === Tag.Text || kind === Tag.Guid) && kind === kindOf(right, other.starts[otherCode]);
    if (isInByteOrder) return compareBodies(left, this.starts[code], right, other.starts[otherCode]);
    return compareCoded(this.get(code) as string, other.get(otherCode) as string);
  }

  /** Gives a new code to a value that lies in the arena. */
  add(start: number): number {
    if (this.size === this.starts.length) this.starts = grown(this.starts, this.size + 1);
    this.starts[this.size] = start;
    return this.size++;
  }

  /** Makes room for so many more entries, for a loop that writes them and then sets `size`. */
  reserve(entries: number, withHashes = false): void {
    this.starts = grown(this.starts, this.size + entries);
    if (withHashes) this.hashes = grown(this.hashes, this.starts.length);
  }

  get hasHashes(): boolean {
    return this.hashes.length > 0;
  }

  /** The hash of an entry, or zero if it has not been worked out. */
  knownHash(code: number): number {
    return code < this.hashes.length ? this.hashes[code] : 0;
  }

  /** Whether `intern` would add a text without looking for it. */
  forgets(hash: number): boolean {
    return this.isSampling && (hash & SAMPLE_MASK) !== 0 && hash !== this.firstHash;
  }

  /**
   * Brings into the processor's cache what interning these texts will read. In a large dictionary each look-up waits for
   * memory three times, while here the waits of many overlap. The result only keeps V8 from dropping the reads.
   */
  prefetch(hashes: Int32Array, count: number): number {
    const { slots, starts } = this;
    if (slots.length <= CACHED_SLOTS || this.isSampling) return 0;
    const { bytes } = this.arena;
    let sum = 0;
    for (let index = 0; index < count; index++) sum |= slots[firstSlot(hashes[index], slots)];
    for (let index = 0; index < count; index++) sum |= bytes[starts[slots[firstSlot(hashes[index], slots) + 1]]];
    return sum;
  }

  /** For a value that will not come again. */
  append(value: Value): number {
    return this.add(this.packed(value));
  }

  /** Reuses the code of an equal text, guid or decimal, where they are seen to repeat. Dynamics seldom repeat, and are not compared. */
  intern(value: Value): number {
    if (value === null || (value === '' && this.type === 'string')) return 0;
    const start = this.packed(value);
    return this.type === 'dynamic' ? this.add(start) : this.internLast(start);
  }

  /** As `intern`, for a packed value of this type that lies elsewhere. */
  internPacked(view: DataView, at: number, knownHash = 0): number {
    if (view.getUint8(at) === (this.type === 'string' ? 0 : Tag.Null)) return 0;
    if (this.type === 'dynamic') return this.add(this.arena.appendValue(view, at));
    const hash = knownHash || hashOfValue(view, at);
    if (this.forgets(hash)) return this.addHashed(this.arena.appendValue(view, at), hash);
    const slot = this.slotOf(hash, view, at);
    return this.slots[slot + 1] === 0 ? this.addNew(slot, hash, this.arena.appendValue(view, at)) : this.repeated(slot);
  }

  /** As `intern`, for bytes with their `hashOfBytes`. Gives -1 if they are not UTF-8. */
  internText(view: DataView, start: number, end: number, hash: number): number {
    if (start === end) return 0;
    const at = this.arena.appendAscii(view, start, end);
    if (at >= 0) return this.forgets(hash) ? this.addHashed(at, hash) : this.internLast(at, hash);
    return isValidUtf8(view, start, end) ? this.internLast(this.arena.appendText(view, start, end), hash) : -1;
  }

  /** For code that has found a text in `slots` by itself. */
  countRepeat(): void {
    if (this.repeats < MANY_REPEATS) this.repeats++;
  }

  /** The code under which an equal value was interned, or 0. */
  find(view: DataView, at: number): number {
    return this.slots[this.slotOf(hashOfValue(view, at), view, at) + 1];
  }

  /** Unlike `internPacked`, it never gives a value two codes, and it gives the missing value a code of its own. */
  findOrAdd(view: DataView, at: number): number {
    const hash = hashOfValue(view, at);
    const slot = this.slotOf(hash, view, at);
    return this.slots[slot + 1] || this.insert(slot, hash, this.arena.appendValue(view, at));
  }

  /** The hashes of one text in 512. Every dictionary samples the same texts. */
  sampledHashes(): number[] {
    const { slots } = this;
    const hashes: number[] = [];
    for (let slot = 0; slot < slots.length; slot += 2) {
      if ((slots[slot] & SAMPLE_MASK) === 0 && slots[slot + 1] !== 0) hashes.push(slots[slot]);
    }
    return hashes;
  }

  /** Frees what only writing needs. */
  seal(): void {
    this.slots = NO_SLOTS;
    this.hashes = NO_HASHES;
    this.interned = 0;
    if (this.starts.length > this.size) this.starts = this.starts.slice(0, this.size);
    if (this.ownsArena) this.arena.trim();
  }

  /** Room that is reserved and not yet written takes no memory. */
  byteLength(): number {
    return (this.ownsArena ? this.arena.length : 0) + 4 * (this.size + this.hashes.length + this.slots.length);
  }

  private addHashed(start: number, hash: number): number {
    const code = this.add(start);
    if (!this.keepsHashes) return code;
    if (code >= this.hashes.length) this.hashes = grown(this.hashes, this.starts.length);
    this.hashes[code] = hash;
    return code;
  }

  private unpacked(code: number): Value {
    const value = unpack(this.arena, this.starts[code]);
    return this.type === 'dynamic' ? value : untagged(value);
  }

  /** Depth starts at -1 to allow one extra level: an alert's row wraps values that may be at the limit already. */
  private packed(value: Value): number {
    return pack(this.arena, toDynamic(value, this.type), -1);
  }

  /** Interns the value that was just appended to the arena, and removes it again if an equal one is there. */
  private internLast(start: number, hash = hashOfValue(this.arena.view, start)): number {
    const { arena } = this;
    if (this.forgets(hash)) return this.addHashed(start, hash);
    const slot = this.slotOf(hash, arena.view, start);
    if (this.slots[slot + 1] === 0) return this.addNew(slot, hash, start);
    arena.length = start;
    return this.repeated(slot);
  }

  /** While sampling, each repeat that is seen stands for some 512 that were not. */
  private repeated(slot: number): number {
    if (this.repeats < MANY_REPEATS) this.repeats += this.isSampling ? SAMPLE_MASK : 1;
    this.isSampling = false;
    return this.slots[slot + 1];
  }

  private addNew(slot: number, hash: number, start: number): number {
    if (this.interned === 0) this.firstHash = hash;
    const remembered = this.firstRemembered + REMEMBERED_PER_REPEAT * this.repeats;
    this.isSampling = !this.expectsRepeats && this.interned >= remembered;
    return this.insert(slot, hash, start);
  }

  /** The slot that has the value, or else the empty one where it belongs. */
  private slotOf(hash: number, view: DataView, at: number): number {
    const { slots, starts, arena } = this;
    let slot = firstSlot(hash, slots);
    while (
      slots[slot + 1] !== 0 &&
      !(slots[slot] === hash && sameValue(arena.view, starts[slots[slot + 1]], view, at))
    ) {
      slot = nextSlot(slot, slots);
    }
    return slot;
  }

  private insert(slot: number, hash: number, start: number): number {
    const code = this.addHashed(start, hash);
    if (4 * ++this.interned <= this.slots.length) {
      this.slots[slot] = hash;
      this.slots[slot + 1] = code;
      return code;
    }
    const old = this.slots;
    this.slots = new Int32Array(Math.max(16, 2 * old.length));
    for (let from = 0; from < old.length; from += 2)
      if (old[from + 1] !== 0) place(this.slots, old[from], old[from + 1]);
    place(this.slots, hash, code);
    return code;
  }
}

/** The top bits keep the order of the slots when the table doubles, so that it grows by writing in sequence. */
function firstSlot(hash: number, slots: Int32Array): number {
  return (hash >>> Math.clz32(slots.length - 1)) & (slots.length - 2);
}

function nextSlot(slot: number, slots: Int32Array): number {
  return (slot + 2) & (slots.length - 2);
}

function place(slots: Int32Array, hash: number, code: number): void {
  let slot = firstSlot(hash, slots);
  while (slots[slot + 1] !== 0) slot = nextSlot(slot, slots);
  slots[slot] = hash;
  slots[slot + 1] = code;
}
