import type { Column } from '../../../columns/column.js';
import type { Dictionary } from '../../../columns/dictionary.js';
import { CodeMemo } from '../../../columns/per-dictionary.js';
import { Vector } from '../../../columns/vector.js';
import { limits } from '../../../core/limits.js';
import type { ScalarType } from '../../../core/types.js';
import { loadInputFrom } from '../../../formats/bytes/input.js';
import { readIsoDatetime } from '../../../formats/bytes/iso-datetime.js';
import { storeBool, storeInt, storeInt64, storeReal } from '../../../formats/bytes/store.js';
import { packWholeJson } from '../../../formats/json/pack.js';
import { type Converter, converter } from '../../../values/convert.js';
import type { Arena } from '../../../values/packed/arena.js';
import { jsonTextAt } from '../../../values/packed/json-text.js';
import { bodyOf, endOf, isText, kindOf, numberAt, Place, Tag } from '../../../values/packed/layout.js';
import { pack } from '../../../values/packed/pack.js';
import { unpack } from '../../../values/packed/unpack.js';
import type { Dynamic } from '../../../values/value.js';
import type { ColumnFunction } from '../../plan/scalar.js';
import { buildingFromEntries } from './entry-map.js';

/** Casts of packed values. The converters of values/convert.ts are the meaning, and these are shortcuts to it. */

const SHORTEST_ISO = 'yyyy-MM-ddTHH:mm:ss'.length;

type CastLoop = (input: Column, length: number, output: Vector) => void;

function convert(arena: Arena, at: number, output: Vector, row: number): void {
  const tag = arena.view.getUint8(at);
  if (tag >= Tag.Array && output.type === 'string') output.set(row, jsonTextAt(arena, at));
  else if (tag >= Tag.Array || tag === Tag.Null) output.setNull(row);
  else output.set(row, (converter('dynamic', output.type) as Converter)(unpack(arena, at)));
}

const castAny: CastLoop = ({ words, dictionary: { starts, arena } }, length, output) => {
  for (let row = 0; row < length; row++) convert(arena, starts[words[row]], output, row);
};

/** A loop for each type, since V8 fits a loop to what it meets. */
const loops: Partial<Record<ScalarType, CastLoop>> = {
  real({ words, dictionary: { starts, arena } }, length, output) {
    const { view } = arena;
    for (let row = 0; row < length; row++) {
      const number = numberAt(view, starts[words[row]]);
      if (number === undefined) convert(arena, starts[words[row]], output, row);
      else storeReal(output, row, number);
    }
  },
  long({ words, dictionary: { starts, arena } }, length, output) {
    const { view } = arena;
    for (let row = 0; row < length; row++) {
      const at = starts[words[row]];
      const whole = Math.trunc(numberAt(view, at) ?? Number.NaN);
      if (Number.isSafeInteger(whole)) storeInt64(output, row, whole | 0, whole);
      else convert(arena, at, output, row);
    }
  },
  int({ words, dictionary: { starts, arena } }, length, output) {
    const { view } = arena;
    for (let row = 0; row < length; row++) {
      const at = starts[words[row]];
      if (!storeInt(output, row, numberAt(view, at) ?? Number.NaN)) convert(arena, at, output, row);
    }
  },
  bool({ words, dictionary: { starts, arena } }, length, output) {
    for (let row = 0; row < length; row++) {
      const tag = arena.view.getUint8(starts[words[row]]);
      if (tag === Tag.True || tag === Tag.False) storeBool(output, row, tag - Tag.False);
      else convert(arena, starts[words[row]], output, row);
    }
  },
  datetime({ words, dictionary: { starts, arena } }, length, output) {
    const { view } = arena;
    const target = { vector: output, hasTimeZone: false };
    for (let row = 0; row < length; row++) {
      const at = starts[words[row]];
      const textLength = view.getUint8(at);
      const isIso =
        textLength <= Tag.LongestShortText &&
        textLength >= SHORTEST_ISO &&
        readIsoDatetime(view, at + 1, target, row) === at + 1 + textLength;
      if (!isIso) convert(arena, at, output, row);
    }
  },
};

/** Each entry is cast once, however many rows have it. */
function castingToText(): CastLoop {
  let memo = new CodeMemo();
  let target: Dictionary | undefined;
  return ({ words, dictionary }, length, output) => {
    if (output.dictionary !== target) memo = new CodeMemo();
    target = output.dictionary;
    const { starts, arena } = dictionary;
    const { view } = arena;
    const { words: codes } = output;
    // Holds the output's code plus one.
    const known = memo.for(dictionary);
    for (let row = 0; row < length; row++) {
      const code = words[row];
      if (known[code] !== 0) codes[row] = known[code] - 1;
      else {
        if (isText(view, starts[code])) codes[row] = target.internPacked(view, starts[code]);
        else convert(arena, starts[code], output, row);
        known[code] = codes[row] + 1;
      }
    }
  };
}

/** `toreal`, `tostring` and so on, of a dynamic column. */
export function packedCast(type: ScalarType): ColumnFunction {
  const output = new Vector(type);
  const loop = type === 'string' ? castingToText() : (loops[type] ?? castAny);
  return (args) => {
    output.reset(args.length);
    loop(args.column(0), args.length, output);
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
