import type { Batch } from '../../columns/batch.js';
import { isClearCode, layoutOf } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import { type Code, forEachRow, js, Slots } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import { PAUSE, type Work } from '../plan/plan.js';

export interface OrderKey {
  readonly column: number;
  readonly type: ScalarType;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Loops that compare the rows of one batch with those of another, or of the same. */
export interface Ordering {
  /** Merges up to `steps` rows of two sorted runs in `from` into `to`. Equal rows keep their order. */
  merge(batch: Batch, from: Int32Array, to: Int32Array, state: MergeState, steps: number): void;
  /** Writes the numbers of a batch's rows in order, quickly if none has far to go. Equal rows keep their order. */
  insertionSort(batch: Batch, rows: Int32Array): void;
  /** Writes the rows of a batch that come before one row of another, and gives their number. */
  rowsBefore(batch: Batch, other: Batch, otherRow: number, chosen: Int32Array): number;
}

interface MergeState {
  /** The length of the runs that are sorted. */
  width: number;
  left: number;
  right: number;
  output: number;
}

function declarations(keys: readonly OrderKey[], side: Code, batch: Code): Code[] {
  return keys.map(
    ({ column }, key) => js`const { values: ${side}Values${key}, validity: ${side}Validity${key},
      dictionary: ${side}Dictionary${key} } = ${batch}.column(${column});`,
  );
}

/** The value of a key, and how far it is from being one: 1 for NaN and 2 for null. */
function readKey({ type }: OrderKey, key: number, side: Code): Code {
  const raw = js`${side}Values${key}[${side}Row]`;
  if (layoutOf[type] === 'coded') {
    return js`const ${side} = ${raw}, ${side}Absence = ${side}Dictionary${key}.isEmpty(${side}) ? 2 : 0;`;
  }
  const validity = js`${side}Validity${key}`;
  return js`const ${side} = ${raw}, ${side}Absence =
    ${isClearCode(validity, js`${side}Row`)} ? 2
    : ${type === 'real' ? js`${side} !== ${side} ? 1 : 0` : js`0`};`;
}

/** Sets `isBefore` to whether row `aRow` comes strictly before row `bRow`. */
function comparisonOf(keys: readonly OrderKey[]): Code {
  const tests = keys.map((key, index) => {
    const before = key.descending ? js`>` : js`<`;
    const differs =
      layoutOf[key.type] === 'coded'
        ? js`const order = aDictionary${index}.compare(a, bDictionary${index}, b); if (order !== 0) { isBefore = order ${before} 0; break decided; }`
        : js`if (a !== b) { isBefore = a ${before} b; break decided; }`;
    return js`{
      ${readKey(key, index, js`a`)} ${readKey(key, index, js`b`)}
      if (aAbsence !== bAbsence) { isBefore = aAbsence ${key.nullsFirst ? js`>` : js`<`} bAbsence; break decided; }
      if (aAbsence === 0) { ${differs} }
    }`;
  });
  return js`let isBefore = false; decided: { ${tests} }`;
}

export function compileOrdering(keys: readonly OrderKey[]): Ordering {
  const slots = new Slots();
  const comparison = comparisonOf(keys);
  slots.specialize(keys.map((key) => layoutOf[key.type]));
  return slots.compile(js`({
    merge(batch, from, to, state, steps) {
      ${declarations(keys, js`a`, js`batch`)} ${declarations(keys, js`b`, js`batch`)}
      const { width } = state, length = from.length;
      let { left, right, output } = state;
      const stop = Math.min(length, output + steps);
      while (output < stop) {
        const start = output - output % (2 * width);
        const middle = Math.min(start + width, length), end = Math.min(start + 2 * width, length);
        if (output === start) { left = start; right = middle; }
        for (const last = Math.min(end, stop); output < last; output++) {
          if (left === middle || right === end) { to[output] = from[left === middle ? right++ : left++]; continue; }
          const aRow = from[right], bRow = from[left];
          ${comparison}
          to[output] = from[isBefore ? right++ : left++];
        }
      }
      state.left = left; state.right = right; state.output = output;
    },
    insertionSort(batch, rows) {
      ${declarations(keys, js`a`, js`batch`)} ${declarations(keys, js`b`, js`batch`)}
      for (let aRow = 0; aRow < batch.length; aRow++) {
        let place = aRow;
        for (; place > 0; place--) {
          const bRow = rows[place - 1];
          ${comparison}
          if (!isBefore) break;
          rows[place] = bRow;
        }
        rows[place] = aRow;
      }
    },
    rowsBefore(batch, other, bRow, chosen) {
      ${declarations(keys, js`a`, js`batch`)} ${declarations(keys, js`b`, js`other`)}
      let count = 0;
      ${forEachRow(js`batch.length`, js`const aRow = row; ${comparison} if (isBefore) chosen[count++] = row;`)}
      return count;
    },
  })`);
}

const STEPS_BETWEEN_PAUSES = 32_768;

/** The numbers of a batch's rows, in order. A stable merge sort that can pause. */
export function* mergeSortedRows(batch: Batch, ordering: Ordering): Work<Int32Array> {
  const { length } = batch;
  let from = rowRange(length).slice(0, length);
  let to = new Int32Array(length);
  for (let width = 1; width < length; width *= 2) {
    const state: MergeState = { width, left: 0, right: 0, output: 0 };
    while (state.output < length) {
      ordering.merge(batch, from, to, state, STEPS_BETWEEN_PAUSES);
      yield PAUSE;
    }
    [from, to] = [to, from];
  }
  return from;
}
