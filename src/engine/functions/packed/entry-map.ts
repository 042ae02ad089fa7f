import type { Column } from '../../../columns/column.js';
import { Dictionary } from '../../../columns/dictionary.js';
import { grown } from '../../../columns/int-arrays.js';
import { Vector } from '../../../columns/vector.js';
import type { Arena } from '../../../values/packed/arena.js';
import { Place } from '../../../values/packed/layout.js';
import type { ColumnFunction } from '../../plan/scalar.js';

/** Gives where the result for the packed value at `at` lies in `target`, which may be the same arena as `source`. */
type EntryFunction = (source: Arena, at: number, target: Arena) => number;

/**
 * A dynamic function of one coded column, which runs once for each entry. With `results: 'inside'`, each is a part of
 * its argument, and nothing is copied.
 */
export function mappingEntries(results: 'inside' | 'new', resultOf: EntryFunction): ColumnFunction {
  const output = new Vector('dynamic');
  let source: Dictionary | undefined;
  /** By the source's code: ours plus one. */
  let memo = new Int32Array(0);

  return (args): Column => {
    const { words, dictionary } = args.column(0);
    const { starts, arena } = dictionary;
    if (dictionary !== source) {
      source = dictionary;
      memo.fill(0);
      output.dictionary = new Dictionary('dynamic', results === 'inside' ? arena : undefined);
    }
    const known = (memo = grown(memo, dictionary.size));
    const { length } = args;
    output.reserve(length);
    const { words: codes, dictionary: target } = output;
    for (let row = 0; row < length; row++) {
      const code = words[row];
      if (known[code] === 0) {
        const at = resultOf(arena, starts[code], target.arena);
        known[code] = at === Place.Null ? 1 : 1 + target.add(at);
      }
      codes[row] = known[code] - 1;
    }
    return output;
  };
}
