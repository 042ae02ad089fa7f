import { type Code, js, Slots } from '../core/codegen.js';
import type { ScalarType } from '../core/types.js';
import type { Batch } from './batch.js';
import { layoutOf } from './column.js';
import type { Vector } from './vector.js';

/** V8 does not optimise a very long function, so the columns after these are copied by a loop. */
const UNROLLED_COLUMNS = 48;

/**
 * Overwrites the row `at` of some vectors, which have room for it, with a row of a batch. Gives whether a dictionary may
 * have grown. A quiet gateway's batches have one row, for which a loop for each column costs far more than the copy.
 */
export type RowCopy = (from: Batch, row: number, to: readonly Vector[], at: number) => boolean;

/** Columns without a type are left as they are. */
export function compileRowCopy(types: readonly (ScalarType | undefined)[]): RowCopy {
  const slots = new Slots();
  const copies = types
    .slice(0, UNROLLED_COLUMNS)
    .flatMap((type, index) =>
      type ? js`{ const source = from.column(${index}), target = to[${index}]; ${copyOf(type)} }` : [],
    );
  const others = [...types.keys()].filter((index) => index >= UNROLLED_COLUMNS && types[index]);
  const loop = js`for (const index of ${slots.add(others)}) to[index].copyRow(from.column(index), row, at);`;
  slots.specialize(types.map((type) => (type ? layoutOf[type] : '')));
  return slots.compile(js`(from, row, to, at) => {
    let hasGrown = false;
    ${copies}
    ${others.length > 0 ? js`${loop} hasGrown = true;` : js``}
    return hasGrown;
  }`);
}

function copyOf(type: ScalarType): Code {
  if (layoutOf[type] === 'coded') {
    return js`const code = target.knownCode(source, row);
      if (code >= 0) target.words[at] = code;
      else { target.copyRow(source, row, at); hasGrown = true; }`;
  }
  return js`if (source.validity === null && target.validity === null) target.values[at] = source.values[row];
    else target.copyValue(source, row, at);`;
}
