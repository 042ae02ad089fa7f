import { type Column, int64AsNumber } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';

/** Whether a stored column can take another type and keep its values. */
export function widens(from: ScalarType, to: ScalarType): boolean {
  return (from === 'int' && to === 'long') || ((from === 'int' || from === 'long') && to === 'real');
}

/** A column in a type that it `widens` to. A long beyond 2^53 becomes the nearest real. */
export function widened({ type: from, words, validity }: Column, type: ScalarType, length: number): Column {
  const wide = new Vector(type, length);
  if (validity) wide.validity = new Uint8Array(wide.capacity / 8).map((_, index) => validity[index]);
  if (from === 'long') for (let row = 0; row < length; row++) wide.values[row] = int64AsNumber(words, row);
  else if (type === 'real') (wide.values as Float64Array).set(words.subarray(0, length));
  else {
    for (let row = 0; row < length; row++) {
      wide.words[2 * row] = words[row];
      wide.words[2 * row + 1] = words[row] >> 31;
    }
  }
  return wide;
}
