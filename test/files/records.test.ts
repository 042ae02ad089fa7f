import { tableFromArrays, tableToIPC } from 'apache-arrow';
import fc from 'fast-check';
import { pack } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { inferRows } from '../../src/formats/files/infer.js';
import type { FileFormat } from '../../src/formats/files/input.js';
import { asFlag } from '../../src/formats/settings.js';
import { drain, inputOf, read } from './support.js';

const SCHEMA = 'id:long name:string';
const RECORDS = [
  { id: 1, name: 'a "]}, \\' },
  { id: 2, name: 'ø' },
];
const ROWS = RECORDS.map(Object.values);
const LINES = RECORDS.map((record) => `${JSON.stringify(record)}\n`).join('');
const ARROW = tableFromArrays({ name: RECORDS.map(({ name }) => name), id: Int32Array.of(1, 2) });

const FILES: [string, FileFormat, string | Uint8Array][] = [
  ['lines', 'jsonl', LINES],
  ['lines from Windows', 'jsonl', `\uFEFF${LINES.replaceAll('\n', '\r\n\r\n')}`],
  ['lines named .json', 'json', LINES],
  ['a list', 'json', JSON.stringify(RECORDS)],
  ['an indented list', 'json', JSON.stringify(RECORDS, null, 2)],
  ['a list named .jsonl', 'jsonl', JSON.stringify(RECORDS, null, 2)],
  ['indented objects', 'jsonl', RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n')],
  ['keys in another case', 'jsonl', LINES.replaceAll('"id"', '"ID"')],
  ['a MessagePack list', 'msgpack', pack(RECORDS)],
  ['MessagePack records', 'msgpack', Buffer.concat(RECORDS.map((record) => pack(record)))],
  ['an Arrow stream', 'arrow', tableToIPC(ARROW, 'stream')],
  ['an Arrow file', 'arrow', tableToIPC(ARROW, 'file')],
];

describe.each(FILES)('%s', (_, format, content) => {
  it('gives the rows, wherever the chunks end', async () => {
    for (const chunkBytes of [11, 17, 65_536]) {
      expect(await read(inputOf(format, content, chunkBytes), SCHEMA)).toEqual({ rows: ROWS, faults: [] });
    }
  });

  it('gives rows or a message when it is damaged', async () => {
    const place = fc.nat(content.length - 1);
    const property = fc.asyncProperty(place, fc.nat(255), fc.boolean(), async (at, byte, isCut) => {
      const bytes = Buffer.from(content).fill(byte, at, at + 1);
      const outcome = await read(inputOf(format, isCut ? bytes.subarray(0, at) : bytes), SCHEMA).catch(
        (error) => error,
      );
      if (!(outcome instanceof EdgehouseError)) expect(outcome).toHaveProperty('rows');
    });
    await fc.assert(property, { seed: 3 });
  });
});

describe('JSON', () => {
  it('loses only the bad lines, and names them', async () => {
    const { rows, faults } = await read(inputOf('jsonl', `{"id": 0,\n${LINES}\n7\n{"id": "x"}\n`), SCHEMA);
    expect(rows).toEqual([...ROWS, [null, '']]);
    expect(faults.map((fault) => fault.split(': ')[0])).toEqual([
      'unreadable data.jsonl:1',
      'unreadable data.jsonl:5',
      'misfit data.jsonl:6',
    ]);
  });

  it('keeps the digits of a number beside a bad line', async () => {
    const { rows } = await read(inputOf('jsonl', '{"name": 89470000000000000001}\n{\n{"name": 1.10}\n'), 'name:string');
    expect(rows).toEqual([['89470000000000000001'], ['1.10']]);
  });

  it('does not guess the order of a date', async () => {
    const input = inputOf('json', '[{"day": "01/02/2025"}]');
    await expect(read(input, 'day:datetime')).rejects.toThrow('--date-order');
    expect((await read(input, 'day:datetime', { dateOrder: 'dmy' })).rows).toEqual([['2025-02-01T00:00:00Z']]);
  });

  it('finds a list inside a document when told where', async () => {
    const input = inputOf('json', JSON.stringify({ ttl: 5, data: { pumps: RECORDS } }));
    await expect(read(input, SCHEMA)).rejects.toThrow("--records 'data.pumps'");
    expect((await read(input, SCHEMA, { records: 'data.pumps' })).rows).toEqual(ROWS);
  });
});

it('notices a list that is cut short between two records', async () => {
  await expect(read(inputOf('json', '[{"id": 1},'), SCHEMA)).rejects.toThrow('cut short');
  const cut = pack(RECORDS).subarray(0, 1 + pack(RECORDS[0]).length);
  await expect(read(inputOf('msgpack', cut), SCHEMA)).rejects.toThrow('from record 2 on');
});

describe('keys whose case changes from record to record', () => {
  const text = '{"id":1,"name":"a"}\n{"ID":2,"name":"b"}\n{"id":3,"Name":4.10}\n{"I_d":4}\n{"id":5,"ID":6}\n';

  it.each([20, 65_536])('fill one column, in chunks of %i bytes', async (chunkBytes) => {
    const rows = [
      [1, 'a'],
      [2, 'b'],
      [3, '4.10'],
      [4, ''],
      [5, ''],
    ];
    expect(await read(inputOf('jsonl', text, chunkBytes), SCHEMA)).toEqual({ rows, faults: [] });
  });

  it('stay apart where the table has both', async () => {
    expect((await read(inputOf('jsonl', '{"id":1}\n{"ID":2}\n'), 'id:long ID:long')).rows).toEqual([
      [1, null],
      [null, 2],
    ]);
  });

  it('are pointed out where there is no table', async () => {
    const faultsOf = async (lines: string) =>
      (await drain(await inferRows(inputOf('jsonl', lines), { setting: asFlag }))).faults;
    expect(await faultsOf('{"id":1}\n{"ID":2}\n')).toEqual([
      expect.stringContaining("'id' and 'ID' differ only in case"),
    ]);
    expect(await faultsOf('{"id":1,"ID":2}\n')).toEqual([]);
  });
});
