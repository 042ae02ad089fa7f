import type { Dictionary } from '../../columns/dictionary.js';
import type { ScalarType } from '../../core/types.js';

const MOST_PAGES = 16;
export const LARGEST_KNOWN_PAGE_BYTES = 128 * 1024;

/** A dictionary page that has been decoded. Neither part changes again. */
export interface DecodedEntries {
  readonly dictionary: Dictionary;
  /** By the page's index. */
  readonly codes: Int32Array;
}

interface Known {
  readonly type: ScalarType;
  readonly stored: Buffer;
  readonly entries: WeakRef<DecodedEntries>;
}

/** The latest first. */
const known: Known[] = [];
/** Keeps a page's entries for just as long as some column has its dictionary. */
const entriesInUse = new WeakMap<Dictionary, DecodedEntries>();

/**
 * The files of a table of steady devices have the same dictionary page, byte for byte. They share one dictionary, as
 * its chunks did in memory, and so all that a query has worked out for the entries.
 */
export function decodedOnce(type: ScalarType, stored: Buffer, decode: () => DecodedEntries): DecodedEntries {
  const place = known.findIndex((page) => page.type === type && page.stored.equals(stored));
  const [page] = place < 0 ? [] : known.splice(place, 1);
  const earlier = page?.entries.deref();
  const entries = earlier ?? decode();
  entriesInUse.set(entries.dictionary, entries);
  known.unshift(earlier ? page : { type, stored: Buffer.from(stored), entries: new WeakRef(entries) });
  known.length = Math.min(known.length, MOST_PAGES);
  return entries;
}
