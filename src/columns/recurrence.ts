import type { Dictionary } from './dictionary.js';

/** A dictionary of up to this size is always worth keeping. */
const SMALL_BYTES = 256 * 1024;
const LARGEST_BYTES = 96 * 1024 * 1024;
/** So many sampled hashes stand for four million texts. */
const SAMPLE_SIZE = 8192;
/** The part of a chunk's texts that must have been seen before. */
const RECURRING_SHARE = 0.25;
const ROWS_PER_SAMPLE = 61;

/**
 * Decides whether a table's next chunk goes on with a column's dictionary. Within one chunk, the names of a million
 * devices look just like ids that never come again. Only a sample that spans many chunks tells them apart.
 */
export class Recurrence {
  private readonly seen = new Set<number>();
  /** The entries that the last chunk took over, and the sampled ones among them. */
  private keptEntries = 0;
  private keptSamples = 0;

  /** The dictionary for the chunk after one with these codes. */
  next(dictionary: Dictionary, codes: Int32Array): Dictionary {
    const bytes = dictionary.byteLength();
    const isSmall = bytes <= SMALL_BYTES;
    const mayRecur = !isSmall && dictionary.type !== 'dynamic' && bytes <= LARGEST_BYTES;
    const recurs = mayRecur && (this.usesKept(codes) || this.wasSeen(dictionary));
    // One that did not expect repeats may have forgotten texts, which would then be held twice for good.
    if (isSmall || (recurs && dictionary.expectsRepeats)) {
      this.keptEntries = dictionary.size;
      return dictionary;
    }
    this.keptEntries = this.keptSamples = 0;
    const next = dictionary.successor();
    next.expectsRepeats = recurs;
    next.keepsHashes = false;
    // Growing to the size of the last one step by step would copy everything twice.
    if (!dictionary.expectsRepeats) {
      next.arena.reserve(Math.ceil(dictionary.arena.length * 1.03));
      next.reserve(dictionary.size);
    }
    return next;
  }

  /**
   * Whether enough rows use entries that earlier chunks added. Repeats within the chunk prove nothing: a message's id
   * repeats in each of its rows, and never comes again.
   */
  private usesKept(codes: Int32Array): boolean {
    let [filled, kept] = [0, 0];
    for (let row = 0; row < codes.length; row += ROWS_PER_SAMPLE) {
      if (codes[row] > 0) filled++;
      if (codes[row] > 0 && codes[row] < this.keptEntries) kept++;
    }
    return kept > filled * RECURRING_SHARE;
  }

  /** Whether enough of the texts that the last chunk added were in earlier chunks too. */
  private wasSeen(dictionary: Dictionary): boolean {
    const hashes = dictionary.sampledHashes();
    const added = hashes.length - this.keptSamples;
    const seenBefore = hashes.filter((hash) => this.seen.has(hash)).length - this.keptSamples;
    if (this.seen.size > SAMPLE_SIZE) this.seen.clear();
    for (const hash of hashes) this.seen.add(hash);
    this.keptSamples = hashes.length;
    return seenBefore > added * RECURRING_SHARE;
  }
}
