import { batchOf } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';
import { endOf, Size, Tag, writeHeader } from '../../values/packed/layout.js';
import { countOf } from '../../values/packed/members.js';
import type { ColumnFunction } from '../plan/scalar.js';
import { typedItems } from './typed-items.js';

/** The rows that `mv-expand` makes of a packed value. What is no array or bag is its own only item. */
export function itemCount(view: DataView, at: number): number {
  return view.getUint8(at) >= Tag.Array ? countOf(view, at) : 1;
}

/** The items of a column's arrays and bags, as a column. One instance serves batch after batch. */
export class Items {
  /** An array's items are read where they lie. */
  private readonly inPlace = new Vector('dynamic');
  /** A bag's member becomes a small bag or array of its own, which needs a copy. */
  private readonly copied = new Vector('dynamic');
  private readonly cast: ColumnFunction | undefined;

  constructor(
    type: ScalarType,
    private readonly pairsAsArrays: boolean,
  ) {
    this.cast = type === 'dynamic' ? undefined : typedItems(type);
  }

  /** Each of the rows from `start` to `end` gives as many as `counts` says, `length` in all. Nulls fill a gap. */
  of(containers: Column, counts: Int32Array, start: number, end: number, length: number): Column {
    const { words, dictionary } = containers;
    const { starts, arena } = dictionary;
    const { view } = arena;
    let hasBags = false;
    for (let parent = start; parent < end && !hasBags; parent++)
      hasBags = view.getUint8(starts[words[parent]]) >= Tag.Bag;
    const output = hasBags ? this.copied : this.inPlace;
    if (hasBags) output.reset(length);
    else output.resetOver(arena, length);
    const { words: codes, dictionary: items } = output;
    for (let parent = start, row = 0; parent < end; parent++) {
      const container = starts[words[parent]];
      if (parent > start && container === starts[words[parent - 1]] && counts[parent] === counts[parent - 1]) {
        for (const lastRow = row + counts[parent]; row < lastRow; row++) codes[row] = codes[row - counts[parent]];
        continue;
      }
      const tag = view.getUint8(container);
      const containerEnd = endOf(view, container);
      const lastRow = row + counts[parent];
      for (let at = tag >= Tag.Array ? container + Size.Header : container; row < lastRow && at < containerEnd; row++) {
        const next = tag >= Tag.Bag ? endOf(view, endOf(view, at)) : endOf(view, at);
        if (tag >= Tag.Bag) codes[row] = items.add(this.copyPair(view, at, next));
        else codes[row] = hasBags ? items.internPacked(view, at) : items.add(at);
        at = next;
      }
      while (row < lastRow) codes[row++] = 0;
    }
    return this.cast ? this.cast(batchOf([output], length)) : output;
  }

  private copyPair(view: DataView, start: number, end: number): number {
    const { arena } = this.copied.dictionary;
    const pair = arena.length;
    // The four bytes before the member are copied too, only to make room for the header that overwrites them.
    arena.appendBytes(view, start - Size.Header, end);
    writeHeader(arena.view, pair, this.pairsAsArrays ? Tag.Array : Tag.Bag, arena.length);
    return pair;
  }
}
