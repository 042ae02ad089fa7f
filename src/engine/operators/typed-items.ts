import type { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';
import { isNumber, isText, kindOf, numberAt, Tag } from '../../values/packed/layout.js';
import { packedCast } from '../functions/packed/casts.js';
import type { ColumnFunction } from '../plan/scalar.js';

type Test = (view: DataView, at: number) => boolean;

const isNumeric: Test = (view, at) => isNumber(view, at) || kindOf(view, at) === Tag.Decimal;

/** The items that each type takes. A type that is not listed takes all that convert. */
const takes: Partial<Record<ScalarType, Test>> = {
  int: isNumeric,
  long: isNumeric,
  real: isNumeric,
  decimal: isNumeric,
  bool: (view, at) =>
    kindOf(view, at) === Tag.True || kindOf(view, at) === Tag.False || Number.isInteger(numberAt(view, at)),
  datetime: (view, at) => isText(view, at) || kindOf(view, at) === Tag.Datetime,
  timespan: (view, at) => isText(view, at) || kindOf(view, at) === Tag.Timespan,
};

/** `to typeof(type)`. Unlike `toreal` and its kin, it makes null of an item of another kind, such as "21". */
export function typedItems(type: ScalarType): ColumnFunction {
  const [cast, isTaken] = [packedCast(type), takes[type]];
  if (!isTaken) return cast;
  return (args) => {
    const output = cast(args) as Vector;
    const { words, dictionary } = args.column(0);
    const { starts, arena } = dictionary;
    for (let row = 0; row < args.length; row++) if (!isTaken(arena.view, starts[words[row]])) output.setNull(row);
    return output;
  };
}
