import type { Dictionary } from './dictionary.js';

/** A dictionary of up to this size is always worth keeping. */
const SMALL_BYTES = 256 * 1024;
const LARGEST_BYTES = 96 * 1024 * 1024;
/** One text in 512 is remembered, so that this many stand for four million. */
const SAMPLE_MASK = 511;
const SAMPLE_SIZE = 8192;
/** The part of a chunk's texts that must have been seen before. */
const RECURRING_SHARE = 0.25;

/**
 * Decides whether a table's next chunk goes on with a column's dictionary. Within one chunk, the names of a million
 * devices look just like ids that never come again. Only a sample that spans many chunks tells them apart.
 */
export class Recurrence {
  private readonly seen = new Set<number>();
  /** Of the dictionary that was kept last, at that time. */
  private keptSize = 0;
  private keptSample = 0;

  isWorthKeeping(dictionary: Dictionary, rows: number): boolean {
    const isKept = dictionary.byteLength() <= SMALL_BYTES || this.recurs(dictionary, rows);
    this.keptSize = isKept ? dictionary.size : 0;
    if (!isKept) this.keptSample = 0;
    return isKept;
  }

  private recurs(dictionary: Dictionary, rows: number): boolean {
    if (dictionary.type === 'dynamic' || dictionary.byteLength() > LARGEST_BYTES) return false;
    if (dictionary.size - this.keptSize < rows * (1 - RECURRING_SHARE)) return true;
    const hashes = dictionary.sampledHashes(SAMPLE_MASK);
    const sampledAnew = hashes.length - this.keptSample;
    const seenBefore = hashes.filter((hash) => this.seen.has(hash)).length - this.keptSample;
    if (this.seen.size > SAMPLE_SIZE) this.seen.clear();
    for (const hash of hashes) this.seen.add(hash);
    this.keptSample = hashes.length;
    return seenBefore > sampledAnew * RECURRING_SHARE;
  }
}
