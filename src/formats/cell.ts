import type { ScalarType } from '../core/types.js';
import { converter } from '../values/convert.js';
import { parseDeviceJson } from '../values/json.js';
import type { Dynamic } from '../values/value.js';
import { bytes, loadInputText, view } from './bytes/input.js';
import { readIsoDatetime } from './bytes/iso-datetime.js';
import { storeBool, storeEpoch, storeInt, storeInt64 } from './bytes/store.js';
import type { ColumnWriter } from './column-writer.js';
import { packWholeJson } from './json/pack.js';
import { badText } from './utf8.js';

/** Any whole number of this many digits is exact in a double. */
const EXACT_DIGITS = 15;
const LONGEST_ISO_DATETIME = 40;
const CONTAINER = /^\s*[[{]/;

/** What a CSV field or a constant holds for a column: its text, which for a dynamic is JSON. */
export function cellValue(text: string, type: ScalarType): Dynamic {
  if (type !== 'dynamic') return text;
  // Outside brackets, `inf` is as likely to be a word.
  if (CONTAINER.test(text)) return parseDeviceJson(text) ?? text;
  return converter('string', 'dynamic')?.(text) as Dynamic;
}

export function writeCell(column: ColumnWriter, row: number, text: string): void {
  const { type } = column.field;
  if (column.isReshaped || badText.isPending || !storeUsual(column, type, row, text)) {
    column.write(row, cellValue(text, type));
  }
}

/** A shortcut for the usual spellings. False if the text is not one of them. */
function storeUsual(column: ColumnWriter, type: ScalarType, row: number, text: string): boolean {
  const { vector } = column;
  if (type === 'string') {
    vector.set(row, text);
    return true;
  }
  if (type === 'dynamic') return CONTAINER.test(text) && storeContainer(column, row, text);
  const whole = wholeNumberOf(text);
  if (Number.isNaN(whole)) return type === 'datetime' && storeIsoDatetime(column, row, text);
  if (type === 'long') storeInt64(vector, row, whole | 0, whole);
  else if (type === 'bool' && (whole === 0 || whole === 1)) storeBool(vector, row, whole);
  else if (type === 'int') return storeInt(vector, row, whole);
  else return type === 'datetime' && storeEpoch(column, row, whole);
  return true;
}

function storeContainer({ vector: { dictionary, words } }: ColumnWriter, row: number, text: string): boolean {
  const start = text.isWellFormed() && loadInputText(text) ? packWholeJson(dictionary.arena, true) : undefined;
  if (start !== undefined) words[row] = dictionary.add(start);
  return start !== undefined;
}

/** NaN unless the text is a few digits, with or without a minus. */
function wholeNumberOf(text: string): number {
  const start = text.charCodeAt(0) === 0x2d ? 1 : 0;
  if (text.length === start || text.length - start > EXACT_DIGITS) return Number.NaN;
  let value = 0;
  for (let at = start; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 0x30;
    if (digit >>> 0 > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return start === 0 ? value : 0 - value;
}

function storeIsoDatetime(column: ColumnWriter, row: number, text: string): boolean {
  if (text.length > LONGEST_ISO_DATETIME) return false;
  for (let at = 0; at < text.length; at++) bytes[at] = Math.min(text.charCodeAt(at), 0xff);
  bytes[text.length] = 0;
  return readIsoDatetime(view, 0, column.vector, row, column.hasTimeZone) === text.length;
}
