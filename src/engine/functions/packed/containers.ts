import { Vector } from '../../../columns/vector.js';
import { js, Slots } from '../../../core/codegen.js';
import { storeInt64 } from '../../../formats/bytes/store.js';
import { Arena } from '../../../values/packed/arena.js';
import { sameShortText } from '../../../values/packed/bytes.js';
import { endOf, kindOf, Place, Size, Tag } from '../../../values/packed/layout.js';
import { countOf } from '../../../values/packed/members.js';
import type { ColumnFunction } from '../../plan/scalar.js';
import { buildingFromEntries, findingInEntries } from './entry-map.js';

/** `array_length`. */
export function packedLength(): ColumnFunction {
  const output = new Vector('long');
  return (args) => {
    const { words, dictionary } = args.column(0);
    const { view } = dictionary.arena;
    output.reset(args.length);
    for (let row = 0, count = 0; row < args.length; row++) {
      const at = dictionary.starts[words[row]];
      // After `mv-expand`, a long run of rows has the same array.
      if (row === 0 || words[row] !== words[row - 1]) count = kindOf(view, at) === Tag.Array ? countOf(view, at) : -1;
      if (count < 0) output.setNull(row);
      else storeInt64(output, row, count, count);
    }
    return output;
  };
}

/** `bag_keys`. A device sends the same keys again and again, and they are then one entry. */
export function packedKeys(): ColumnFunction {
  let last = { target: new Arena(), keys: Place.Null as number };
  return buildingFromEntries(({ view }, bag, target) => {
    if (kindOf(view, bag) !== Tag.Bag) return Place.Null;
    if (target === last.target && hasKeys(view, bag, target.view, last.keys)) return last.keys;
    const keys = target.open();
    for (let at = bag + Size.Header, end = endOf(view, bag); at < end; at = endOf(view, endOf(view, at))) {
      target.appendValue(view, at);
    }
    target.close(keys, Tag.Array);
    last = { target, keys };
    return keys;
  });
}

/** `bag_keys(bag)[index]`, as after `mv-expand` of a bag. The key is read where it lies. */
export function packedKeyAt(index: number): ColumnFunction {
  const slots = new Slots();
  return findingInEntries(slots, js`at = ${slots.add(keyOf)}(view, at, ${index});`);
}

function keyOf(view: DataView, bag: number, index: number): number {
  if (view.getUint8(bag) < Tag.Bag) return Place.Null;
  const end = endOf(view, bag);
  let at = bag + Size.Header;
  for (let steps = index; steps > 0 && at < end; steps--) at = endOf(view, endOf(view, at));
  return at < end ? at : Place.Null;
}

/** Whether a bag's keys are exactly the texts in `array`. It may say no where a key is long, which only costs a copy. */
function hasKeys(view: DataView, bag: number, keys: DataView, array: number): boolean {
  const end = endOf(view, bag);
  const keysEnd = endOf(keys, array);
  let at = bag + Size.Header;
  let key = array + Size.Header;
  while (at < end && key < keysEnd) {
    const size = (keys.getUint8(key) + 1) | 0;
    if (at + size > end || size > Tag.LongestShortText || !sameShortText(view, at, keys, key, size)) return false;
    key = (key + size) | 0;
    at = endOf(view, (at + size) | 0) | 0;
  }
  return at === end && key === keysEnd;
}
