import { pack } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { BatchBuilder } from '../../src/columns/builder.js';
import { limits } from '../../src/core/limits.js';
import { parseMapping } from '../../src/formats/mapping.js';
import { createObjectDecoder, toObjects } from '../../src/formats/objects.js';
import { createDecoder } from '../../src/formats/registry.js';
import { parseDatetime } from '../../src/values/datetime.js';
import { decoded, ingestion, mappingOf, schemaOf } from './support.js';

const TEN = '2026-03-01T10:00:00Z';

describe('JSON messages', () => {
  it.each(['[{"a":1},{"a":2}]', '{"a":1}\r\n\r\n{"a":2}\r\n', '\ufeff{"a":1}{"a":2}', '[] [{"a":1}] {"a":2}'])(
    'reads %j',
    (payload) => expect(decoded('a:int', 'json', payload)).toEqual([[1], [2]]),
  );

  it.each([
    [' ', 'is empty'],
    ['{"a":1', 'ends too early'],
    ['[{"a":null},{"a":"x"},]', 'at byte 23'],
    ['63.5', 'format: text'],
    ['[[1]]', 'not an array'],
    [`{"b":${'['.repeat(9999)}`, 'nesting depth'],
  ])('leaves no trace of bad message %#', (payload, reason) => {
    const table = ingestion('a:int', 'json');
    table.send('{"a":7}');
    expect(() => table.send(payload)).toThrow(reason);
    table.builder.append(BatchBuilder.fromRows(table.schema, [[8], [9]]));
    expect([table.json(), table.misfits]).toEqual([[[7], [8], [9]], []]);
  });

  it('nulls and reports values that do not fit', () => {
    const table = ingestion('n:int b:bool', 'json');
    table.send('[{"n":1.5,"b":1},{"n":3000000000,"b":"False"},{"n":"12","b":2},{"n":4.0,"b":""}]');
    expect(table.json()).toEqual([
      [null, true],
      [null, false],
      [12, null],
      [4, null],
    ]);
    expect(table.misfits).toEqual([
      ['n', "The value 1.5 does not fit the int column 'n'.", 2],
      ['b', "The value 2 does not fit the bool column 'b'.", 1],
    ]);
  });

  it('keeps every digit in string and decimal columns', () => {
    const payload = '{"s":89470000000000000123,"m":0.12345678901234567890123}';
    expect(decoded('s:string m:decimal', 'json', payload)).toEqual([
      ['89470000000000000123', '0.12345678901234567890123'],
    ]);
  });

  it('reads a wide table in any order', () => {
    const names = Array.from({ length: 200 }, (_, index) => `sensor${index}`);
    const payload = JSON.stringify(
      Object.fromEntries(
        names
          .map((name, index) => [name, index])
          .slice(0, 199)
          .reverse(),
      ),
    );
    const columns = names.map((name) => `${name}:long`).join(' ');
    expect(decoded(columns, 'json', payload)).toEqual([names.map((_, index) => (index < 199 ? index : null))]);
  });

  it('gives a repeated string one code, and stays right as dictionaries are renewed', () => {
    const table = ingestion('site:string id:string', 'json');
    for (let batch = 0; batch < 80; batch++) {
      const rows = Array.from({ length: 1000 }, (_, row) => [`site ${row % 300}`, `${batch}-${row}`]);
      table.builder.clear();
      table.send(JSON.stringify(rows.map(([site, id]) => ({ site, id }))));
      expect(String(table.rows())).toBe(String(rows));
    }
    expect(table.builder.vectors[0].dictionary.size).toBe(301);
    expect(table.builder.vectors[1].dictionary.size).toBeLessThan(20_000);
  });

  it('shares builders with other decoders', () => {
    const schema = schemaOf('s:string');
    const [first, second] = [new BatchBuilder(schema), new BatchBuilder(schema)];
    const [json, msgpack] = [createDecoder(schema, 'json'), createDecoder(schema, 'msgpack')];
    json.decode({ payload: Buffer.from('{"s":"a\\n"}') }, first);
    msgpack.decode({ payload: pack({ s: 'a\\n' }) }, first);
    json.decode({ payload: Buffer.from('[{"s":"b"},{"s":"a\\n"}]') }, second);
    expect(toObjects(schema, first)).toEqual([{ s: 'a\n' }, { s: 'a\\n' }]);
    expect(toObjects(schema, second)).toEqual([{ s: 'b' }, { s: 'a\n' }]);
  });

  it('takes a message of the largest size, and no larger', () => {
    const payload = '{"a":1}'.padStart(limits.messageBytes);
    expect(decoded('a:int', 'json', payload)).toEqual([[1]]);
    expect(() => decoded('a:int', 'json', `${payload} `)).toThrow('size of a message');
  });

  it('limits the values that empty records can make', () => {
    const columns = Array.from({ length: 1000 }, (_, index) => `c${index}:bool`).join(' ');
    const table = ingestion(columns, 'json', { mapping: mappingOf({}) });
    expect(() => table.send('{}'.repeat(40_000))).toThrow('number of values in a message');
  });
});

describe('times', () => {
  it.each([
    ['1772359200', 'seconds', TEN],
    ['1772359200.123', 'seconds', '2026-03-01T10:00:00.123Z'],
    ['"1772359200"', 'seconds', TEN],
    ['1772359200123', 'milliseconds', '2026-03-01T10:00:00.123Z'],
    ['1772359200123456', 'microseconds', '2026-03-01T10:00:00.123456Z'],
    ['1772359200123456789', 'nanoseconds', '2026-03-01T10:00:00.1234567Z'],
    ['0', 'milliseconds', '1970-01-01T00:00:00Z'],
  ])('reads %s as %s', (number, epoch, expected) => {
    expect(decoded('t:datetime', 'json', `{"t":${number}}`, { epoch })).toEqual([[expected]]);
  });

  it.each([
    ['1772359200', undefined, '`epoch: seconds`'],
    ['"1772359200123"', undefined, '`epoch: milliseconds`'],
    ['5', undefined, '`epoch: seconds|milliseconds|microseconds|nanoseconds`'],
    ['1772359200', 'milliseconds', '`epoch: seconds`'],
    ['1772359200123', 'seconds', '`epoch: milliseconds`'],
  ])('names the setting for %s with %s', (number, epoch, setting) => {
    expect(() => decoded('t:datetime', 'json', `{"t":${number}}`, { epoch })).toThrow(setting);
  });

  it('places only times without a zone', () => {
    const payload = `{"t":"2026-03-01 11:00:00"} {"t":"${TEN}"} {"t":"2026-03-01T12:00:00+02:00"}`;
    expect(decoded('t:datetime', 'json', payload, { timeZone: 'Europe/Oslo' })).toEqual([[TEN], [TEN], [TEN]]);
    expect(() => ingestion('t:datetime', 'json', { timeZone: 'Oslo' })).toThrow("Unknown time zone 'Oslo'");
  });
});

describe('MessagePack messages', () => {
  it('reads timestamps of each width, 64-bit integers and bytes', () => {
    const times = [TEN, '2026-03-01T10:00:00.123Z', '1960-03-01T10:00:00.5Z'];
    const table = ingestion('t:datetime l:long s:string', 'msgpack');
    table.send(
      pack(times.map((time) => ({ t: new Date(time), l: -(2n ** 62n) - 1n, s: Buffer.of(1, 2), u: undefined }))),
    );
    expect(table.rows()).toEqual(times.map((time) => [parseDatetime(time), -(2n ** 62n) - 1n, 'AQI=']));
  });

  it('refuses a count that the bytes cannot hold, and unknown extensions', () => {
    expect(() => decoded('a:int', 'msgpack', [0xdf, 0xff, 0xff, 0xff, 0xff])).toThrow('ends too early');
    expect(() => decoded('a:int', 'msgpack', [0x81, 0xa1, 0x61, 0xd4, 7, 0])).toThrow('extension type 7');
  });
});

describe('mappings', () => {
  it('reads both spellings, with trailing commas', () => {
    const older = parseMapping('json', `[{"column":"a","path":"$.b['c,]'][2]","datatype":"","transform":null},]`);
    expect(older).toEqual(mappingOf({ a: "$.b.['c,]'][2]" }));
    expect(older.columns[0].path).toEqual(['b', 'c,]', 2]);
  });

  it.each([
    [{ a: '$.b[*]' }, 'cannot be read'],
    [{ a: { Pth: '$.b' } }, "Did you mean 'Path'"],
    [{ a: { Path: '$.b', Transform: 'Nope' } }, 'Unknown mapping transform'],
    [{ a: {} }, 'needs its Path'],
    [{ aa: '$.b' }, "Did you mean 'a'"],
    [{ a: { ConstValue: 'x' } }, 'does not fit the int column'],
  ])('refuses %j', (columns, reason) => {
    expect(() => ingestion('a:int', 'json', { mapping: mappingOf(columns) })).toThrow(reason);
  });

  it('applies constants and transforms', () => {
    const mapping = mappingOf({
      site: 'north',
      at: { Path: '$.p.ts', Transform: 'DateTimeFromUnixSeconds' },
      rest: { Path: '$.p', Transform: 'DropMappedFields' },
      tags: { Path: '$.tags', Transform: 'PropertyBagArrayToDictionary' },
      from: { Transform: 'SourceLocation' },
      line: { Transform: 'SourceLineNumber' },
    });
    const columns = 'site:string at:datetime rest:dynamic tags:dynamic from:string line:long unmapped:int';
    const payload = '{"p":{"ts":1772359200,"v":1},"tags":[{"a":1},{"b":2}],"unmapped":1} {"tags":null}';
    expect(decoded(columns, 'json', payload, { mapping }, { topic: 'a/b' })).toEqual([
      ['north', TEN, { v: 1 }, { a: 1, b: 2 }, 'a/b', 1, null],
      ['north', null, null, null, 'a/b', 2, null],
    ]);
  });

  it('reads scalars through $, and arrays through an index', () => {
    const whole = { mapping: mappingOf({ v: '$' }) };
    expect(decoded('v:real', 'json', '63.5', whole)).toEqual([[63.5]]);
    expect(() => decoded('v:real', 'json', '007', whole)).toThrow('not valid JSON');
    const second = { mapping: mappingOf({ v: '$[1]' }) };
    expect(decoded('v:real', 'json', '[1,2] [[3,4],[5,null]]', second)).toEqual([[2], [4], [null]]);
    expect(decoded('v:real', 'msgpack', pack([1, 2]), second)).toEqual([[2]]);
  });
});

describe('CSV and text messages', () => {
  it('reads CSV by position', () => {
    const payload = '\ufeffn,s,d\r\n1, a ,"{""k"":1}"\n\n,"x\ny",\r\n';
    expect(decoded('n:long s:string d:dynamic', 'csv', payload, { ignoreFirstRecord: true })).toEqual([
      [1, 'a', { k: 1 }],
      [null, 'x\ny', null],
    ]);
    expect(decoded('n:long s:string', 'csv', '1, a ,', { readsAsKusto: true })).toEqual([[1, ' a ']]);
    const mapping = mappingOf({ a: { Ordinal: '2' }, b: { ConstValue: '5' } }, 'csv');
    expect(decoded('a:string b:int', 'csv', 'x,y,z', { mapping })).toEqual([['z', 5]]);
  });

  it.each([
    ['1,2\n3', 'not valid CSV'],
    ['1,"2', 'not valid CSV'],
    ['1,2,3', 'only 2 columns'],
    ['', 'is empty'],
  ])('refuses the CSV %j', (payload, reason) => expect(() => decoded('a:int b:int', 'csv', payload)).toThrow(reason));

  it('puts text in the first column that is not metadata', () => {
    const metadata = new Map(Object.entries({ topic: 'topic', at: 'receivedAt', old: 'retained', raw: 'payload' }));
    const table = ingestion('topic:string v:real at:datetime old:bool raw:string', 'text', { metadata });
    table.send('63.5\n', { topic: 'flow', receivedAt: parseDatetime(TEN), retained: true });
    table.send('', { topic: 'idle' });
    expect(table.json()).toEqual([
      ['flow', 63.5, TEN, true, '63.5\n'],
      ['idle', null, null, false, ''],
    ]);
  });

  it('refuses metadata in a column of the wrong type', () => {
    expect(() => ingestion('a:int', 'text', { metadata: new Map([['a', 'topic']]) })).toThrow('needs a string column');
  });
});

describe('objects', () => {
  it('reads back what it gives', () => {
    const schema = schemaOf('t:datetime span:timespan l:long r:real m:decimal d:dynamic');
    const objects = [{ t: new Date(TEN), span: 1500.5, l: 2n ** 60n, r: Number.NaN, m: '1.5', d: { a: [1] } }];
    const builder = new BatchBuilder(schema);
    expect(createObjectDecoder(schema).decode(objects, builder)).toBe(1);
    expect(toObjects(schema, builder)).toEqual(objects);
  });
});
