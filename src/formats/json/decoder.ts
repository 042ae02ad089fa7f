import { type Code, js, type Slots } from '../../core/codegen.js';
import { invalid } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { bytes, input, loadInput } from '../bytes/input.js';
import { IrregularRecords } from '../bytes/irregular-records.js';
import { createRecordReader } from '../bytes/record-reader.js';
import { type Container, equalsBytes, type Syntax } from '../bytes/syntax.js';
import type { Decoder, DecoderOptions } from '../decoder.js';
import { RowWriter } from '../row-writer.js';
import { readAny, readers } from './readers.js';
import { Byte, keyAt, membersAt, readOddKey, skipMark, skipSpace, skipValue, syntaxError } from './scan.js';
import { shortcuts } from './shortcuts.js';

const CONTAINERS = new Map<number, Container>([
  [Byte.OpenObject, 'object'],
  [Byte.OpenArray, 'array'],
]);

function joined(...parts: (string | Uint8Array)[]): Buffer {
  return Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
}

/** One space, as many writers put after a comma or a colon, is passed without a call. */
function passSpace(slots: Slots): Code {
  return js`if (bytes[position] <= 32) {
    if (bytes[position] === 32 && bytes[(position + 1) | 0] > 32) position = (position + 1) | 0;
    else position = ${slots.add(skipSpace)}(position) | 0;
  }`;
}

const syntax: Syntax = {
  shortcuts,
  readers,
  readAny,
  readOddKey,
  skip: skipValue,
  keyAt,
  members: membersAt,
  containerAt: (position) => CONTAINERS.get(bytes[position]),
  writeArray: (items) => joined('[', ...items.flatMap((item, index) => (index === 0 ? [item] : [',', item])), ']'),
  writeObject: (key, value) => joined(`{${JSON.stringify(key)}:`, value, '}'),
  spell: (key) => Buffer.from(JSON.stringify(key)),
  opens: (container) => js`bytes[position] === ${container === 'object' ? Byte.OpenObject : Byte.OpenArray}`,
  forEach(container, member, slots) {
    const close = container === 'object' ? Byte.CloseObject : Byte.CloseArray;
    const space = passSpace(slots);
    return js`position = (position + 1) | 0;
      ${space}
      if (bytes[position] !== ${close}) for (;;) {
        ${member}
        if (bytes[position] !== ${Byte.Comma}) {
          ${space}
          if (bytes[position] === ${close}) break;
          if (bytes[position] !== ${Byte.Comma}) throw ${slots.add(syntaxError)}(position);
        }
        position = (position + 1) | 0;
        ${space}
      }
      position++;`;
  },
  passesGap(gap) {
    const { length } = gap;
    return js`${equalsBytes(gap)} && bytes[(position + ${length}) | 0] > 32 && (position = (position + ${length}) | 0)`;
  },
  afterKey: (slots) => js`
    if (bytes[position] === ${Byte.Colon}) {
      position = (position + 1) | 0;
      ${passSpace(slots)}
    } else position = ${slots.add(skipMark)}(position, ${Byte.Colon}) | 0;`,
};

/** Passes white space, and the NUL bytes with which a C client may end its text. */
function skipPadding(start: number): number {
  let position = skipSpace(start);
  while (bytes[position] === 0 && position < input.length) position = skipSpace(position + 1);
  return position;
}

/** A message holds records and arrays of records, one after another, as JSON lines do. */
export function createJsonDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'json', options);
  const { coverage } = rows;
  const irregular = new IrregularRecords(rows, syntax, options);
  const readMembers = createRecordReader(rows, syntax, options.hasLooseKeys);

  const readRecord = (start: number): number => {
    const end = readMembers(start, rows.addRow());
    if (!coverage.passes()) irregular.examine(start, end);
    return end;
  };

  const readArray = (start: number): number => {
    let position = skipSpace(start + 1);
    if (bytes[position] === Byte.CloseArray) return position + 1;
    if (bytes[position] !== Byte.OpenArray && rows.takesArrays()) return readRecord(start);
    for (; ; position = skipMark(position, Byte.Comma)) {
      position = skipSpace(readRecord(position));
      if (bytes[position] === Byte.CloseArray) return position + 1;
    }
  };

  const readValue = (start: number): number => {
    if (irregular.hasLists) return irregular.readLists(start, readArray);
    return bytes[start] === Byte.OpenArray ? readArray(start) : readRecord(start);
  };

  return rows.messageDecoder((payload) => {
    loadInput(payload);
    let position = skipSpace(bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0);
    if (bytes[position] === 0 && skipPadding(position) === input.length) throw invalid('The message is empty.');
    while (position < input.length) {
      const end = readValue(position);
      if (end === input.length) return;
      position = skipPadding(end);
      // Otherwise 007 would be three records.
      if (position === end && bytes[end - 1] !== Byte.CloseObject && bytes[end - 1] !== Byte.CloseArray)
        throw syntaxError(end);
    }
  });
}
