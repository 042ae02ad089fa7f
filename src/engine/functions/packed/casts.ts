import { type Column, layoutOf } from '../../../columns/column.js';
import { Vector } from '../../../columns/vector.js';
import { js, Slots } from '../../../core/codegen.js';
import { limits } from '../../../core/limits.js';
import type { ScalarType } from '../../../core/types.js';
import { loadInputFrom } from '../../../formats/bytes/input.js';
import { readIsoDatetime } from '../../../formats/bytes/iso-datetime.js';
import { storeBool, storeInt, storeInt64, storeReal } from '../../../formats/bytes/store.js';
import { packWholeJson } from '../../../formats/json/pack.js';
import type { Path } from '../../../formats/path.js';
import { type Converter, converter } from '../../../values/convert.js';
import type { Arena } from '../../../values/packed/arena.js';
import { jsonTextAt } from '../../../values/packed/json-text.js';
import { bodyOf, endOf, isNumber, isText, kindOf, Place, realAt, Tag } from '../../../values/packed/layout.js';
import { pack } from '../../../values/packed/pack.js';
import { unpack } from '../../../values/packed/unpack.js';
import type { Dynamic } from '../../../values/value.js';
import type { ColumnFunction } from '../../plan/scalar.js';
import { buildingFromEntries, EntryMemo } from './entry-map.js';
import { pathCode } from './paths.js';

/** Casts of packed values. The converters of values/convert.ts are the meaning, and these are shortcuts to it. */

const SHORTEST_ISO = 'yyyy-MM-ddTHH:mm:ss'.length;

/** Stores the value at `at`, or gives false if it has no quick way for it. */
type QuickCast = (view: DataView, at: number, output: Vector, row: number) => boolean;

type CastLoop = (input: Column, length: number, memo: Int32Array, output: Vector) => void;

const quickCasts: Partial<Record<ScalarType, QuickCast>> = {
  real(view, at, output, row) {
    if (!isNumber(view, at)) return false;
    storeReal(output, row, realAt(view, at));
    return true;
  },
  long(view, at, output, row) {
    const whole = isNumber(view, at) ? Math.trunc(realAt(view, at)) : Number.NaN;
    if (!Number.isSafeInteger(whole)) return false;
    storeInt64(output, row, whole | 0, whole);
    return true;
  },
  int: (view, at, output, row) => isNumber(view, at) && storeInt(output, row, realAt(view, at)),
  bool(view, at, output, row) {
    const tag = view.getUint8(at);
    if (tag !== Tag.True && tag !== Tag.False) return false;
    storeBool(output, row, tag - Tag.False);
    return true;
  },
  datetime(view, at, output, row) {
    const length = view.getUint8(at);
    if (length > Tag.LongestShortText || length < SHORTEST_ISO) return false;
    return readIsoDatetime(view, at + 1, output, row, false) === at + 1 + length;
  },
  string(view, at, output, row) {
    if (!isText(view, at)) return false;
    output.words[row] = output.dictionary.internPacked(view, at);
    return true;
  },
};

function convert(arena: Arena, at: number, output: Vector, row: number): void {
  const tag = arena.view.getUint8(at);
  if (tag >= Tag.Array && output.type === 'string') output.set(row, jsonTextAt(arena, at));
  else if (tag >= Tag.Array || tag === Tag.Null) output.setNull(row);
  else output.set(row, (converter('dynamic', output.type) as Converter)(unpack(arena, at)));
}

/** Each entry is followed down the path once. The memo then holds, plus one, the result's code or where the path ends. */
function compileCast(type: ScalarType, path: Path): CastLoop {
  const slots = new Slots();
  slots.specialize([type]);
  const find = js`at = starts[code]; ${pathCode(slots, path)}`;
  const slowly = js`${slots.add(convert)}(arena, at, output, row);`;
  const quickCast = quickCasts[type];
  const store = quickCast ? js`if (!${slots.add(quickCast)}(view, at, output, row)) ${slowly}` : slowly;
  const body =
    layoutOf[type] === 'coded'
      ? js`if (at >= 0) codes[row] = at;
        else { ${find} ${store} memo[code] = codes[row] + 1; }`
      : js`if (at < 0) { ${find} memo[code] = at + 1; }
        ${store}`;
  return slots.compile(js`({ words, dictionary: { starts, arena } }, length, memo, output) => {
    const { view } = arena;
    const codes = output.words;
    for (let row = 0; row < length; row++) {
      const code = words[row];
      let at = (memo[code] - 1) | 0;
      ${body}
    }
  }`);
}

/** `toreal`, `tostring` and so on, of what lies at a constant path inside a dynamic column. */
export function packedCast(type: ScalarType, path: Path = []): ColumnFunction {
  const output = new Vector(type);
  const loop = compileCast(type, path);
  const memo = new EntryMemo();
  return (args) => {
    const input = args.column(0);
    const { dictionary } = output;
    output.reset(args.length);
    if (input.dictionary !== memo.source || output.dictionary !== dictionary) memo.startOver(input.dictionary);
    loop(input, args.length, memo.numbers(), output);
    return output;
  };
}

/** `parse_json`, of a column of texts. A text that is not JSON stays as it is. */
export function packedJson(): ColumnFunction {
  return buildingFromEntries((source, text, target) => {
    const { view } = source;
    const start = bodyOf(view, text);
    const length = endOf(view, text) - start;
    if (length === 0) return Place.Null;
    if (kindOf(view, text) !== Tag.Text || length > limits.messageBytes) {
      return pack(target, (converter('string', 'dynamic') as Converter)(unpack(source, text)) as Dynamic);
    }
    loadInputFrom(view, start, length);
    return packWholeJson(target, false) ?? target.appendValue(view, text);
  });
}
