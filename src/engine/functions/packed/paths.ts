import type { Column } from '../../../columns/column.js';
import { isClear } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, js, Slots } from '../../../core/codegen.js';
import type { Path, Step } from '../../../formats/path.js';
import { Arena } from '../../../values/packed/arena.js';
import { sameShortText } from '../../../values/packed/bytes.js';
import { endOf, isText, numberAt, Place, Size, Tag } from '../../../values/packed/layout.js';
import { itemOf, MemberFinder, memberOf, packSteps } from '../../../values/packed/members.js';
import { type ColumnFunction, columnwise, type Scalar } from '../../plan/scalar.js';
import { findingInEntries } from './entry-map.js';

/** A longer key is compared by a call, to keep the code short. */
const INLINED_KEY_BYTES = 64;

/** Where each constant path starts, so that `a.b.c` becomes one walk, and a cast of it takes the walk in. */
const origins = new WeakMap<Scalar, Origin>();

interface Origin {
  readonly root: Scalar;
  readonly path: Path;
}

export function originOf(scalar: Scalar): Origin {
  return origins.get(scalar) ?? { root: scalar, path: [] };
}

/** `container.a` or `container[0]`, of a container that lies in a column. */
export function stepInto(container: Scalar, step: Step): Scalar {
  const { root, path: earlier } = originOf(container);
  const path = [...earlier, step];
  const scalar = columnwise('dynamic', () => packedPath(path), [root]);
  origins.set(scalar, { root, path });
  return scalar;
}

function packedPath(path: Path): ColumnFunction {
  const slots = new Slots();
  return findingInEntries(slots, pathCode(slots, path));
}

/** Moves `at` in `view` along a path. The keys are in the code as numbers, four bytes to a comparison. */
export function pathCode(slots: Slots, path: Path): Code {
  const keys = new Arena();
  const steps = packSteps(keys, path).map(({ key, index }) => {
    if (key === Place.Null) return js`at = ${slots.add(itemOf)}(view, at, ${index});`;
    if (endOf(keys.view, key) - key <= INLINED_KEY_BYTES) return memberCode(slots, keys.view, key);
    return js`at = ${slots.add(memberOf)}(view, at, ${slots.add(keys.view)}, ${key});`;
  });
  return js`${steps}`;
}

/** The same as `memberOf`, for one short key. */
function memberCode(slots: Slots, keys: DataView, key: number): Code {
  const size = endOf(keys, key) - key;
  // The first word has the key's length. The last overlaps the one before it.
  const mask = size < 4 ? (1 << (8 * size)) - 1 : -1;
  const offsets = Array.from({ length: (size - 1) >> 2 }, (_, word) => Math.min(4 * word + 4, size - 4)).reverse();
  const restMatches = offsets.map(
    (offset) => js` && view.getInt32((at + ${offset}) | 0, true) === ${keys.getInt32(key + offset, true)}`,
  );
  const skip = js`at = (tag <= ${Tag.LongestShortText} ? at + 1 + tag : ${slots.add(endOf)}(view, at)) | 0;`;
  return js`{
    const header = view.getInt32(at);
    const end = header >>> 24 < ${Tag.Bag} ? 0 : (at + ${Size.Header} + (header & ${Size.LongestBody})) | 0;
    for (at = (at + ${Size.Header}) | 0; ; ) {
      if (at >= end) { at = ${Place.Null}; break; }
      const word = view.getInt32(at, true);
      if ((word & ${mask}) === ${keys.getInt32(key, true) & mask} ${restMatches}) { at = (at + ${size}) | 0; break; }
      let tag = word & 0xff;
      ${skip}
      tag = view.getUint8(at);
      ${skip}
    }
  }`;
}

/** `container[key]`, where the key is a column of texts, reals or dynamics. */
export function packedElement(): ColumnFunction {
  const output = new Vector('dynamic');
  const finder = new MemberFinder();

  const find = (arena: Arena, container: number, keys: Column, row: number): number => {
    if (keys.layout !== 'coded') {
      return isClear(keys.validity, row) ? Place.Null : finder.item(arena, container, keys.values[row] as number);
    }
    const { view } = keys.dictionary.arena;
    const key = keys.dictionary.starts[keys.words[row]];
    if (isText(view, key)) return finder.member(arena, container, view, key);
    const index = numberAt(view, key);
    return index === undefined ? Place.Null : finder.item(arena, container, Math.trunc(index) || 0);
  };

  return (args) => {
    const containers = args.column(0);
    const { words, dictionary } = containers;
    const { starts, arena } = dictionary;
    const keys = args.column(1);
    const { length } = args;
    output.resetOver(arena, length);
    const { words: codes, dictionary: target } = output;
    for (let row = 0; row < length; row++) {
      const isNewBag = row === 0 || words[row] !== words[row - 1];
      if (isNewBag && keys.layout === 'coded' && (row = takeInOrder(containers, keys, row, length, output)) === length)
        break;
      const at = find(arena, starts[words[row]], keys, row);
      codes[row] = at === Place.Null ? 0 : target.add(at);
    }
    return output;
  };
}

/**
 * Keys that came from `bag_keys` ask for each bag's members in their order. This answers the rows from `first` on, for
 * as long as they do, and gives the first that does not.
 */
function takeInOrder(containers: Column, keys: Column, first: number, length: number, output: Column): number {
  const { words: bags, dictionary } = containers;
  const { starts, arena } = dictionary;
  const { view } = arena;
  const { words: keyCodes, dictionary: keyEntries } = keys;
  const { starts: keyStarts } = keyEntries;
  const { view: keyView } = keyEntries.arena;
  const { words: codes, dictionary: target } = output;
  target.reserve(length - first);
  const found = target.starts;
  let code = target.size;
  let row = first;
  for (let bag = -1, at = 0, end = 0; row < length; row++) {
    if (starts[bags[row]] !== bag) {
      bag = starts[bags[row]];
      if (view.getUint8(bag) < Tag.Bag) break;
      at = (bag + Size.Header) | 0;
      end = (at + (view.getInt32(bag) & Size.LongestBody)) | 0;
    }
    const key = keyStarts[keyCodes[row]];
    const size = (keyView.getUint8(key) + 1) | 0;
    if (at + size > end || size > Tag.LongestShortText || !sameShortText(keyView, key, view, at, size)) break;
    found[code] = at = (at + size) | 0;
    codes[row] = code;
    code = (code + 1) | 0;
    at = endOf(view, at) | 0;
  }
  target.size = code;
  return row;
}
