import { Table, TimestampMillisecond, tableFromArrays, tableToIPC, vectorFromArray } from 'apache-arrow';
import { pack } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { decoded, ingestion, mappingOf } from './support.js';

const latin = (text: string) => Buffer.from(text, 'latin1');
const withBadByte = (bytes: Uint8Array) => Buffer.from(bytes).map((byte) => (byte === 0x7e ? 0xb0 : byte));
const ENCODERS = {
  json: (value: object) => Buffer.from(JSON.stringify(value)),
  msgpack: (value: object) => Buffer.from(pack(value)),
};
const arrow = (record: object) =>
  tableToIPC(tableFromArrays(Object.fromEntries(Object.entries(record).map(([name, value]) => [name, [value]]))));

describe.each(Object.entries({ ...ENCODERS, arrow }))(
  'fields and columns that miss each other, in %s',
  (format, encode) => {
    it('refuses a record that fills no column, and names its fields and the nearest columns', () => {
      const table = ingestion('Site:string D:string V:long', format);
      expect(() => table.send(encode({ d: 'a', v: 1 }))).toThrow(
        `It has "d", "v", and the table has the columns 'D', 'V'`,
      );
      expect(table.rows()).toEqual([]);
    });

    it('refuses a record that has only the start of a mapped path', () => {
      const mapping = mappingOf({ V: '$.env.temp', Site: 'north' });
      expect(() => decoded('V:real Site:string', format, encode({ env: { tmp: 1 } }), { mapping })).toThrow(
        `It has "env.tmp", and the table has the column 'V' (from env.temp)`,
      );
    });

    it('stores such a record only if a column keeps the payload', () => {
      const metadata = (kind: string) => ({ metadata: new Map([['M', kind]]) });
      expect(() => decoded('V:long M:string', format, encode({ x: 1 }), metadata('topic'))).toThrow('No field');
      const table = ingestion('V:long M:string', format, metadata('payload'));
      table.send(encode({ x: 1 }));
      expect([table.rows().length, table.misfits]).toEqual([1, [['V', expect.stringContaining('"x"'), 1]]]);
    });

    it('reports once a column that was never filled, beside a field that is ignored', () => {
      const table = ingestion('Device:string Celsius:real', format);
      table.send(encode({ Device: 'a' }));
      expect(table.misfits).toEqual([]);
      for (let count = 0; count < 3; count++) table.send(encode({ Device: 'a', Temp: -2 }));
      expect(table.misfits).toEqual([['Celsius', expect.stringMatching(/'Celsius'.*"Temp"/), 1]]);
    });

    it.each(['$.env.tmep', '$.evn.temp', '$.Env.Temp'])('reports the mistyped path %s', (path) => {
      const table = ingestion('D:string C:real', format, { mapping: mappingOf({ D: '$.id', C: path }) });
      table.send(encode({ id: 'a', env: { temp: 1 } }));
      expect(table.misfits).toEqual([['C', expect.stringContaining(path.slice(2)), 1]]);
    });

    it('does not report a column that an earlier message filled', () => {
      const table = ingestion('Device:string Celsius:real', format);
      table.send(encode({ Celsius: 1 }));
      table.send(encode({ Device: 'a', Battery: 80 }));
      expect(table.misfits).toEqual([]);
    });

    it('stores and counts text that is not UTF-8, each time', () => {
      const table = ingestion('S:string D:dynamic', format);
      for (let count = 0; count < 2; count++) table.send(withBadByte(encode({ S: '5~C', D: { unit: '~C' } })));
      table.send(encode({ S: 'sent as \ufffd', D: { unit: '°C' } }));
      expect(table.json().slice(1)).toEqual([
        ['5\ufffdC', { unit: '\ufffdC' }],
        ['sent as \ufffd', { unit: '°C' }],
      ]);
      expect(table.misfits).toEqual([...'SDSD'].map((column) => [column, expect.stringContaining('not UTF-8'), 1]));
    });

    it('reads dates by their order', () => {
      const read = (At: string, options = {}) => decoded('At:datetime', format, encode({ At }), options)[0][0];
      expect(read('04.07.2026 08:30:15')).toBe('2026-07-04T08:30:15Z');
      expect(read('24/07/2026')).toBe('2026-07-24T00:00:00Z');
      expect(read('07/24/2026')).toBe('2026-07-24T00:00:00Z');
      expect(read('04/07/2026 08:30', { dateOrder: 'dmy', timeZone: 'Europe/Oslo' })).toBe('2026-07-04T06:30:00Z');
      expect(read('04/07/2026', { dateOrder: 'mdy' })).toBe('2026-04-07T00:00:00Z');
      expect(read('07/24/2026', { dateOrder: 'dmy' })).toBeNull();
      expect(read('04.07.2026', { readsAsKusto: true })).toBe('2026-04-07T00:00:00Z');
      for (const text of ['04/07/2026 08:30:15', '4-7-26', '26/07/04 08:30:15']) {
        expect(() => read(text)).toThrow('`dateOrder: dmy`');
      }
    });
  },
);

describe.each(Object.entries(ENCODERS))('lists of records in %s', (format, encode) => {
  it('suggests `records`, and reads the list that it names', () => {
    const payload = encode({ at: 5, data: { metrics: [{ V: 1 }, { V: 2 }] } });
    expect(() => decoded('V:long', format, payload)).toThrow("`records: 'data.metrics'`");
    expect(decoded('V:long', format, payload, { records: 'data.metrics' })).toEqual([[1], [2]]);
    expect(decoded('V:long', format, encode([{ m: [{ V: 1 }] }, { m: [] }]), { records: 'm' })).toEqual([[1]]);
    expect(() => decoded('V:long', format, payload, { records: 'at' })).toThrow('There is no list at at.');
  });

  it.each([
    [undefined, (list: object[]) => list],
    ['a[1].b', (list: object[]) => ({ a: [0, { b: list }] })],
  ])('leaves out only the records that fill nothing, as a message that a mended table reads (%s)', (records, wrap) => {
    const leftOut: Uint8Array[] = [];
    const table = ingestion('V:long', format, { records, onLeftOut: (payload) => leftOut.push(payload) });
    table.send(encode(wrap([{ W: 1 }, { V: 2 }, { W: 3 }])));
    table.send(encode(wrap([{ V: 4 }])));
    expect(table.json()).toEqual([[2], [4]]);
    expect(leftOut.map((payload) => decoded('W:long', format, payload, { records }))).toEqual([[[1], [3]]]);
    expect(() => table.send(encode(wrap([{}, {}])))).toThrow('No field');
  });

  it('refuses the whole of a message with too many records that fill nothing', () => {
    const payload = encode([{ V: 1 }, ...new Array(10_001).fill({})]);
    expect(() => decoded('V:long', format, payload, { onLeftOut: () => {} })).toThrow('No field');
  });

  it('takes a null for a field', () => expect(decoded('V:long', format, encode({ V: null }))).toEqual([[null]]));

  it('blames no column for bad bytes in a key or a field that it ignores', () => {
    const table = ingestion('S:string', format);
    table.send(withBadByte(encode({ [`${'long '.repeat(9)}\n~`]: '~', S: 'fine' })));
    expect([table.json(), table.misfits]).toEqual([[['fine']], []]);
  });
});

describe('numbers that JSON lacks', () => {
  it.each([
    ['nan', Number.NaN],
    ['NaN', Number.NaN],
    ['-nan', Number.NaN],
    ['inf', Number.POSITIVE_INFINITY],
    ['+INF', Number.POSITIVE_INFINITY],
    ['Infinity', Number.POSITIVE_INFINITY],
    ['-inf', Number.NEGATIVE_INFINITY],
    ['-Infinity', Number.NEGATIVE_INFINITY],
  ])('reads %s at any depth', (word, real) => {
    const table = ingestion('t:real d:dynamic h:real', 'json');
    table.send(`{"x":[{"y":${word}}],"t":${word},"d":{"a":[${word} ]},"h":41.5}`);
    expect(table.rows()).toEqual([[real, new Map([['a', [real]]]), 41.5]]);
    const csv = ingestion('t:real d:dynamic', 'csv');
    csv.send(`${word},[${word}]`);
    expect(csv.rows()).toEqual([[real, [real]]]);
  });

  it('are misfits where a column has no such value', () => {
    const table = ingestion('l:long at:datetime m:decimal b:bool h:real', 'json');
    table.send('{"l":nan,"at":NaN,"m":-inf,"b":inf,"h":1}');
    expect(table.json()).toEqual([[null, null, null, null, 1]]);
    expect(table.misfits.map(([column]) => column)).toEqual(['l', 'at', 'm', 'b']);
  });

  it.each(['nano', 'infinit', '-', '+1', 'nul'])('do not include %s', (word) => {
    expect(() => decoded('t:real', 'json', `{"t":${word}}`)).toThrow('not valid JSON');
  });
});

describe('text', () => {
  it.each([
    ['json', '{"t":1.5}\0'],
    ['json', '{"t":1.5}\n\0\0\0'],
    ['csv', '1.5\0'],
    ['csv', '"1.5"\r\n\0\0'],
    ['text', '1.5\0'],
    ['text', '1.5\n\0'],
  ])('in %s may end in NUL bytes: %j', (format, payload) => {
    const rows = decoded('t:real raw:string', format, payload, { metadata: new Map([['raw', 'payload']]) });
    expect(rows).toEqual([[1.5, payload.replaceAll('\0', '')]]);
    expect(() => decoded('t:real', format, '\0\0')).toThrow('is empty');
  });

  it.each(['csv', 'text'])('in %s that is not UTF-8 is stored and counted', (format) => {
    const table = ingestion('s:string', format);
    table.send(latin('5°C\nfine\n6°C'));
    expect(table.json()).toEqual([['5\ufffdC'], ['fine'], ['6\ufffdC']]);
    expect(table.misfits).toEqual([['s', expect.stringContaining('not UTF-8'), 2]]);
  });

  it('is base64 by its format, and never by its values', () => {
    const options = { metadata: new Map([['raw', 'payload']]) };
    const payloads = [[0x01, 0x80, 0x7f], 'AYB/', [0x01, 0x10, 0x00]];
    const stored = (format: string) => payloads.map((payload) => decoded('raw:string', format, payload, options)[0][0]);
    expect(stored('binary')).toEqual(['AYB/', 'QVlCLw==', 'ARAA']);
    expect(stored('text')).toEqual(['\x01\ufffd\x7f', 'AYB/', '\x01\x10']);
    expect(decoded('raw:string', 'msgpack', [0x05], options)).toEqual([['BQ==']]);
    expect(decoded('raw:dynamic', 'binary', Buffer.from('1234', 'base64'), options)).toEqual([['1234']]);
    expect(() => ingestion('raw:string', 'binary')).toThrow('needs a column for the bytes');
  });

  it.each([{}, { readsAsKusto: true }])('gives a whole number for 1.0, with %j', (options) => {
    expect(decoded('l:long i:int b:bool', 'csv', '1.0,-2.00,1.0\n1e3,1.5,0.0', options)).toEqual([
      [1, -2, true],
      [1000, null, false],
    ]);
  });

  it('is read in the notations that files have', () => {
    const payload = '{"r":"21,5","l":"1 234","b":"ON"}';
    expect(decoded('r:real l:long b:bool', 'json', payload)).toEqual([[21.5, 1234, true]]);
    expect(decoded('r:real l:long b:bool', 'json', payload, { readsAsKusto: true })).toEqual([[null, null, null]]);
    expect(() => decoded('r:real', 'text', '1,234')).toThrow('decimalMark');
    expect(decoded('r:real', 'text', '1,234\n1.234', { decimalMark: ',' })).toEqual([[1.234], [1234]]);
  });

  it('in CSV has no empty rows, and a report for an ordinal that is never there', () => {
    const table = ingestion('a:string b:string', 'csv', {
      mapping: mappingOf({ a: { Ordinal: '0' }, b: { Ordinal: '2' } }, 'csv'),
    });
    table.send('x,y');
    expect([table.json(), table.misfits]).toEqual([[['x', '']], [['b', expect.stringContaining('"[1]"'), 1]]]);
    for (const blank of [' , ', 'x,y\n,']) expect(() => table.send(blank)).toThrow('all are empty');
  });

  it('in CSV is refused if its mapping reads past every field', () => {
    const mapping = mappingOf({ a: { Ordinal: '5' } }, 'csv');
    expect(() => decoded('a:string', 'csv', 'x,y', { mapping })).toThrow('No field');
  });
});

it("Arrow's times without a zone are placed by `timeZone`", () => {
  const times = (zone?: string) => vectorFromArray([Date.UTC(2026, 6, 4, 8)], new TimestampMillisecond(zone));
  const payload = tableToIPC(new Table({ local: times(), utc: times('UTC') }));
  expect(decoded('local:datetime utc:datetime', 'arrow', payload, { timeZone: 'Europe/Oslo' })).toEqual([
    ['2026-07-04T06:00:00Z', '2026-07-04T08:00:00Z'],
  ]);
});
