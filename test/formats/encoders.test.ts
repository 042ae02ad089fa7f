import * as arrow from 'apache-arrow';
import { describe, expect, it } from 'vitest';
import { BatchBuilder } from '../../src/columns/builder.js';
import { EdgehouseError } from '../../src/core/errors.js';
import { createArrowTableDecoder } from '../../src/formats/arrow/decoder.js';
import { toArrowIpc, toArrowTable } from '../../src/formats/arrow/encoder.js';
import { csvHeader, csvLines, jsonArrays, jsonLines } from '../../src/formats/text-encoders.js';
import { parseDatetime } from '../../src/values/datetime.js';
import { Decimal } from '../../src/values/decimal.js';
import { decoded, ingestion, mappingOf, schemaOf } from './support.js';

const COLUMNS = 'b:bool i:int l:long r:real m:decimal t:datetime span:timespan s:string g:guid d:dynamic';
const schema = schemaOf(COLUMNS);
const GUID = '01234567-89ab-cdef-0123-456789abcdef';
const TIME = '2026-03-01T10:00:00.1234567Z';
const rows = [
  [true, -1, 2n ** 60n + 1n, Number.NaN, new Decimal('1.25'), parseDatetime(TIME), -15n, 'å"', GUID, [1n, 2, 'x']],
  schema.map(({ type }) => (type === 'string' ? '' : null)),
];
const batch = BatchBuilder.fromRows(schema, rows);

describe('text', () => {
  it('writes JSON as Kusto does', () => {
    expect(jsonArrays(schema, batch)).toEqual([
      `[true,-1,1152921504606846977,"NaN","1.25","${TIME}","-00:00:00.0000015","å\\"","${GUID}",[1,2.0,"x"]]`,
      '[null,null,null,null,null,null,null,"",null,null]',
    ]);
  });

  it('writes JSON lines that read back the same', () => {
    const table = ingestion(COLUMNS, 'json');
    table.send(jsonLines(schema, batch));
    expect(table.rows()).toEqual(rows);
  });

  it('writes CSV that reads back the same', () => {
    const table = ingestion(COLUMNS, 'csv', { ignoreFirstRecord: true });
    table.send(csvHeader(schema) + csvLines(schema, batch));
    expect(table.rows()).toEqual(rows);
  });

  it('writes no CSV field that a spreadsheet would run', () => {
    const columns = schemaOf('=name:string d:dynamic n:long');
    const risky = BatchBuilder.fromRows(columns, [
      ['=1+1', ' @a', -5n],
      ['a;=b', '-1', null],
    ]);
    expect(csvHeader(columns) + csvLines(columns, risky)).toBe(`'=name,d,n\n'=1+1,' @a,-5\n"a;=b",'-1,\n`);
  });
});

describe('Arrow for users', () => {
  it('gives nanoseconds, and reads back the same', () => {
    expect(toArrowTable(schema, [batch]).getChild('t').data[0].values[0]).toBe(1772359200123456700n);
    const table = ingestion(COLUMNS, 'arrow');
    table.send(toArrowIpc(schema, [batch, batch]));
    expect(table.rows()).toEqual([...rows, ...rows]);
  });

  it('keeps the columns of an empty result', () => {
    const table = arrow.tableFromIPC(toArrowIpc(schema, []));
    expect([table.numRows, table.numCols]).toEqual([0, 10]);
  });

  it('refuses a time that nanoseconds cannot hold', () => {
    const columns = schemaOf('t:datetime');
    expect(() => toArrowTable(columns, [BatchBuilder.fromRows(columns, [[0n]])])).toThrow('1678 to 2261');
  });

  const item = new arrow.Field('item', new arrow.Int32(), true);
  const foreign = new arrow.Table({
    name: arrow.vectorFromArray(['a', 'b', null]),
    list: arrow.vectorFromArray([[1], [2, null], null], new arrow.List(item)),
    inner: arrow.vectorFromArray([{ x: 1.5 }, { x: 2.5 }, { x: 3.5 }]),
    at: arrow.vectorFromArray([0, 1000, null], new arrow.TimestampMillisecond()),
    price: arrow.makeVector(
      arrow.makeData({ type: new arrow.Decimal(2, 9, 128), length: 3, data: new Uint32Array(12).fill(2 ** 32 - 1) }),
    ),
  });
  const FOREIGN = 'name:string list:dynamic x:real at:datetime price:decimal';
  const mapping = mappingOf({ name: '$.name', list: '$.list', x: '$.inner.x', at: '$.at', price: '$.price' });
  const expected = [
    ['a', [1], 1.5, '1970-01-01T00:00:00Z', '-0.01'],
    ['b', [2, null], 2.5, '1970-01-01T00:00:01Z', '-0.01'],
    ['', null, 3.5, null, '-0.01'],
  ];

  it.each(['stream', 'file'])('reads dictionaries, lists, structs and decimals from a %s', (form) => {
    expect(decoded(FOREIGN, 'arrow', arrow.tableToIPC(foreign, form), { mapping })).toEqual(expected);
  });

  it('reads a slice of a Table', () => {
    const table = ingestion(FOREIGN, 'arrow');
    createArrowTableDecoder(table.schema, { mapping }).decode(foreign.slice(1), table.builder);
    expect(table.json()).toEqual(expected.slice(1));
  });

  it.each(['stream', 'file'])('answers a broken %s with rows or an error for users', (form) => {
    const table = ingestion(FOREIGN, 'arrow', { mapping });
    const whole = arrow.tableToIPC(foreign, form);
    for (let at = 0; at < whole.length; at++) {
      for (const payload of [whole.subarray(0, at), whole.with(at, 0x7f), whole.with(at, 0xff), whole.with(at, 0)]) {
        table.builder.clear();
        try {
          table.send(payload);
        } catch (error) {
          expect([error instanceof EdgehouseError, table.builder.length]).toEqual([true, 0]);
        }
      }
    }
    expect(() => table.send('not arrow')).toThrow('not valid Arrow IPC');
    expect(() => table.send(whole.subarray(0, -20))).toThrow('not valid Arrow IPC');
  });
});
