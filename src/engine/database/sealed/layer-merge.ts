import { bytesOf, type Layer, LayerWriter, type Piece } from './piece.js';
import { EVERYWHERE } from './position.js';
import type { SealedGroups } from './sealed-groups.js';
import { Slice } from './slice.js';

/** Fewer layers are not worth writing again, and each one more has a piece in memory while they are merged. */
const FEWEST_MERGED = 4;
const MOST_MERGED = 8;

/**
 * Neighbouring layers that should become one, or none. No layer is more than half of them, so a group is written again
 * only when the layer around it at least doubles, and the number of layers grows as the logarithm of the view's size.
 */
export function layersToMerge(layers: readonly Layer[]): readonly Layer[] {
  const sizes = layers.map(bytesOf);
  for (let end = layers.length; end >= FEWEST_MERGED; end--) {
    for (let start = Math.max(0, end - MOST_MERGED); end - start >= FEWEST_MERGED; start++) {
      const chosen = sizes.slice(start, end);
      if (2 * Math.max(...chosen) <= chosen.reduce((sum, size) => sum + size)) return layers.slice(start, end);
    }
  }
  return [];
}

/** Makes one layer of several, and gives its pieces so far after each short step. The last time it gives them all. */
export function* mergeLayers(sealed: SealedGroups): Generator<Layer> {
  const { columns, limits } = sealed;
  const writer = new LayerWriter(columns, limits);
  // With a time key, most pieces meet no other. Once they are large they are never written again.
  const isLarge = ({ chunk: { summary } }: Piece): boolean =>
    2 * summary.length >= limits.pieceRows || 2 * summary.byteLength >= limits.pieceBytes;
  for (const step of sealed.sweep(EVERYWHERE, isLarge)) {
    if (step instanceof Slice) writer.add(step);
    else writer.addWhole(step);
    yield writer.pieces;
  }
  yield writer.finish();
}
