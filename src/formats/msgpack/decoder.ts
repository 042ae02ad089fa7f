import { pack } from 'msgpackr/pack';
import { js } from '../../core/codegen.js';
import { invalid } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { bytes, input, loadInput } from '../bytes/input.js';
import { IrregularRecords } from '../bytes/irregular-records.js';
import { createRecordReader } from '../bytes/record-reader.js';
import { equalsBytes, type Syntax } from '../bytes/syntax.js';
import type { Decoder, DecoderOptions } from '../decoder.js';
import { RowWriter } from '../row-writer.js';
import { keyAt, membersAt, readAny, readers, readOddKey, shortText } from './readers.js';
import { checked, isList, isMap, readCount, skipValue } from './scan.js';

const ARRAY_32 = 0xdd;
const MAP_OF_ONE = 0x81;

const syntax: Syntax = {
  shortcuts: { string: shortText },
  readers,
  readAny,
  readOddKey,
  skip: skipValue,
  keyAt,
  members: membersAt,
  containerAt(position) {
    if (isMap(bytes[position])) return 'object';
    return isList(bytes[position]) ? 'array' : undefined;
  },
  writeArray(items) {
    const head = Buffer.of(ARRAY_32, 0, 0, 0, 0);
    head.writeUInt32BE(items.length, 1);
    return Buffer.concat([head, ...items]);
  },
  writeObject: (key, value) => Buffer.concat([Buffer.of(MAP_OF_ONE), pack(key), value]),
  spell: (key) => pack(key),
  opens: (container, slots) => js`${slots.add(container === 'object' ? isMap : isList)}(bytes[position])`,
  forEach(_, member, slots) {
    const state = slots.add(input);
    return js`let remaining = ${slots.add(readCount)}(position);
      for (position = ${state}.end; remaining > 0 && position <= ${state}.length; remaining--) { ${member} }`;
  },
  passesGap: (gap) =>
    js`remaining > 1 && ${equalsBytes(gap)} && (remaining--, (position = (position + ${gap.length}) | 0))`,
  afterKey: () => js``,
};

/** A message holds records and arrays of records, one after another. */
export function createMessagePackDecoder(schema: Schema, options: DecoderOptions): Decoder {
  const rows = new RowWriter(schema, 'msgpack', options);
  const { coverage } = rows;
  const irregular = new IrregularRecords(rows, syntax, options);
  const readMembers = createRecordReader(rows, syntax, options.hasLooseKeys);

  const readRecord = (start: number): number => {
    const end = checked(readMembers(start, rows.addRow()));
    if (!coverage.passes()) irregular.examine(start, end);
    return end;
  };

  const readArray = (start: number): number => {
    let remaining = readCount(start);
    let position = checked(input.end);
    if (remaining > 0 && !isList(bytes[position]) && rows.takesArrays()) return readRecord(start);
    for (; remaining > 0; remaining--) position = readRecord(position);
    return position;
  };

  return rows.messageDecoder((payload) => {
    if (payload.length === 0) throw invalid('The message is empty.');
    loadInput(payload);
    for (let position = 0; position < input.length; ) {
      if (irregular.hasLists) position = irregular.readLists(position, readArray);
      else position = isList(bytes[position]) ? readArray(position) : readRecord(position);
    }
  });
}
