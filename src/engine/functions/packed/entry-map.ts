import { type Column, NO_DICTIONARY } from '../../../columns/column.js';
import type { Dictionary } from '../../../columns/dictionary.js';
import { grown } from '../../../columns/int-arrays.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, js, Slots } from '../../../core/codegen.js';
import type { Arena } from '../../../values/packed/arena.js';
import { Place } from '../../../values/packed/layout.js';
import type { ColumnFunction } from '../../plan/scalar.js';

/** Dynamic functions of one coded column, which run once for each of its entries. */

type Loop = (input: Column, length: number, memo: Int32Array, output: Column) => void;

/** For results that are parts of their argument, so that nothing is copied. The code moves `at` in `view` to the part. */
export function findingInEntries(slots: Slots, find: Code): ColumnFunction {
  return mappingEntries(compileLoop(slots, find), true);
}

/** `append` writes the result for the value at `at` to `target`, and gives where it starts. */
export function buildingFromEntries(append: (source: Arena, at: number, target: Arena) => number): ColumnFunction {
  const slots = new Slots();
  return mappingEntries(compileLoop(slots, js`at = ${slots.add(append)}(arena, at, target.arena);`), false);
}

function compileLoop(slots: Slots, body: Code): Loop {
  return slots.compile(js`({ words, dictionary: { starts, arena } }, length, memo, { words: codes, dictionary: target }) => {
    const { view } = arena;
    target.reserve(length);
    const found = target.starts;
    let size = target.size;
    for (let row = 0; row < length; row++) {
      const code = words[row];
      if (memo[code] === 0) {
        let at = starts[code];
        ${body}
        if (at !== ${Place.Null}) { found[size] = at; target.size = size = (size + 1) | 0; }
        memo[code] = at === ${Place.Null} ? 1 : size;
      }
      codes[row] = memo[code] - 1;
    }
  }`);
}

/** A number for each entry of the dictionary at hand, zero until it is set. */
export class EntryMemo {
  source: Dictionary = NO_DICTIONARY;
  private table = new Int32Array(0);

  startOver(source: Dictionary): void {
    this.table.fill(0, 0, this.source.size);
    this.source = source;
  }

  numbers(): Int32Array {
    return (this.table = grown(this.table, this.source.size));
  }
}

function mappingEntries(loop: Loop, borrows: boolean): ColumnFunction {
  const output = new Vector('dynamic');
  /** By the source's code: ours plus one. */
  const memo = new EntryMemo();

  return (args): Column => {
    const input = args.column(0);
    if (input.dictionary !== memo.source) {
      memo.startOver(input.dictionary);
      output.dictionary = output.dictionary.recycled(borrows ? input.dictionary.arena : undefined);
    }
    output.reserve(args.length);
    loop(input, args.length, memo.numbers(), output);
    return output;
  };
}
