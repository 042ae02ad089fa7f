import type { Column } from '../../../columns/column.js';
import { isClear } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import type { Path } from '../../../formats/path.js';
import { Arena } from '../../../values/packed/arena.js';
import { isText, numberAt, Place } from '../../../values/packed/layout.js';
import { itemOf, MemberFinder, memberOf, packSteps } from '../../../values/packed/members.js';
import type { ColumnFunction } from '../../plan/scalar.js';
import { mappingEntries } from './entry-map.js';

/** `container.a[0].b`. */
export function packedPath(path: Path): ColumnFunction {
  const keys = new Arena();
  const steps = packSteps(keys, path);
  return mappingEntries('inside', ({ view }, root) => {
    let at = root;
    for (let depth = 0; depth < steps.length && at !== Place.Null; depth++) {
      const { key, index } = steps[depth];
      at = key === Place.Null ? itemOf(view, at, index) : memberOf(view, at, keys.view, key);
    }
    return at;
  });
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
    const { words, dictionary } = args.column(0);
    const { starts, arena } = dictionary;
    const keys = args.column(1);
    const { length } = args;
    output.resetOver(arena, length);
    const { words: codes, dictionary: target } = output;
    for (let row = 0; row < length; row++) {
      const at = find(arena, starts[words[row]], keys, row);
      codes[row] = at === Place.Null ? 0 : target.add(at);
    }
    return output;
  };
}
