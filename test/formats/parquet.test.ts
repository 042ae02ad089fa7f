import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { batchOf, rowsOf, slice } from '../../src/columns/batch.js';
import { BatchBuilder } from '../../src/columns/builder.js';
import { seededRandom } from '../../src/core/random.js';
import { MAX_DATETIME } from '../../src/core/types.js';
import { parseFooter } from '../../src/formats/parquet/footer.js';
import { ParquetReader } from '../../src/formats/parquet/reader.js';
import { ParquetRecords } from '../../src/formats/parquet/records.js';
import { encodeParquet, exportParquet } from '../../src/formats/parquet/writer.js';
import { jsonArrays } from '../../src/formats/text-encoders.js';
import { parseDatetime } from '../../src/values/datetime.js';
import { Decimal } from '../../src/values/decimal.js';
import { toJsonText } from '../../src/values/json.js';
import { Tagged } from '../../src/values/value.js';
import { scratch } from '../files/support.js';
import { duckDbRows } from '../support/duckdb.js';
import { ingestion, schemaOf } from './support.js';

const schema = schemaOf('b:bool i:int l:long r:real m:decimal t:datetime span:timespan s:string g:guid d:dynamic');
const GUID = '01234567-89ab-cdef-0123-456789abcdef';

function readerOf(bytes) {
  return new ParquetReader(parseFooter(bytes), (start, length) => bytes.subarray(start, start + length));
}

function decode(bytes, fields, length) {
  const reader = readerOf(bytes);
  const columns = fields.map((_, index) => {
    const decoder = reader.column(index);
    decoder.readRows(length);
    return decoder.vector;
  });
  return batchOf(columns, length);
}

function saved(bytes) {
  const path = join(scratch().directory, 'rows.parquet');
  writeFileSync(path, bytes);
  return `'${path}'`;
}

const long = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const datetime = fc.bigInt(0n, MAX_DATETIME);
const decimal = fc.tuple(long, fc.integer({ min: -40, max: 40 })).map(([n, power]) => new Decimal(`${n}e${power}`));
const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\ud800', '\ufeffa', '"\\', 'x'.repeat(200)));
const tagged = Object.entries({ datetime, timespan: long, guid: fc.uuid(), decimal }).map(([type, values]) =>
  values.map((value) => new Tagged(type, value)),
);
const { dynamic } = fc.letrec((tie) => ({
  dynamic: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constantFrom(null, true, false, 1, 1n, -0, -(2n ** 31n)), long, fc.double(), text, ...tagged),
    fc.array(tie('dynamic'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('dynamic')), { maxLength: 3 }).map((entries) => new Map(entries)),
  ),
}));
const scalars = [fc.boolean(), fc.integer(), long, fc.double(), decimal, datetime, long].map((each) => fc.option(each));
const row = fc.tuple(...scalars, text, fc.option(fc.uuid()), dynamic);

/** Columns of the shapes that lead to each encoding. Every eleventh row of some is null. */
function series(length) {
  const random = seededRandom(4);
  const pick = (count) => Math.floor(random() * count);
  const shapes = {
    'constant:long': () => -5n,
    'runs:long': (at) => BigInt(at >> 6) << 33n,
    'few:int': () => pick(3) - 1,
    'dozen:long': () => BigInt(pick(12)),
    'hundreds:real': () => pick(700) / 10,
    'rising:long': (at) => 2n ** 62n - 70_000n + BigInt(at),
    'jumpy:long': () => BigInt(pick(2 ** 44)) - 2n ** 43n,
    'wild:long': () => BigInt.asIntN(64, BigInt(pick(2 ** 32)) * 0x1234_5679_1234_5679n),
    'wrapping:int': () => pick(2 ** 32) | 0,
    'noise:real': random,
    'ticking:datetime': (at) => parseDatetime('1969-12-31T23:59:59Z') + BigInt(at * 1237),
    'flag:bool': () => random() < 0.3,
    'device:string': () => `device-${pick(300)}`,
    'single:string': (at) => `${at}`.padEnd(40, 'ø'),
    'bag:dynamic': (at) => new Map([['at', at % 5000 === 0 ? new Tagged('timespan', 1n) : BigInt(at)]]),
  };
  const fields = schemaOf(Object.keys(shapes).join(' '));
  const rows = Array.from({ length }, (_, at) =>
    Object.values(shapes).map((make, index) =>
      index % 2 === 0 && at % 11 === 3 && fields[index].type !== 'string' ? null : make(at),
    ),
  );
  return { fields, rows: BatchBuilder.fromRows(fields, rows) };
}

describe('our files', () => {
  it('lose nothing', async () => {
    const rows = fc.array(row, { minLength: 1, maxLength: 20, size: 'max' });
    const property = fc.asyncProperty(rows, fc.nat(8), fc.constantFrom(1, 1, 1, 24), async (once, skipped, times) => {
      const values = Array.from({ length: times }, () => once).flat();
      const start = Math.min(skipped, values.length - 1);
      const bytes = await encodeParquet(schema, slice(BatchBuilder.fromRows(schema, values), start, values.length));
      expect(rowsOf(decode(bytes, schema, values.length - start), schema)).toEqual(values.slice(start));
    });
    await fc.assert(property, { seed: 9, numRuns: 80 });
  });

  it('have the JSON of each dynamic', () => {
    const fields = schemaOf('d:dynamic');
    const decimals = fc.tuple(fc.integer({ min: -999_999_999, max: 999_999_999 }), fc.nat(8));
    const property = fc.property(dynamic, decimals, (value, [digits, scale]) => {
      expect(jsonArrays(fields, BatchBuilder.fromRows(fields, [[[value]]]))).toEqual([`[${toJsonText([value])}]`]);
      const number = (digits / 10 ** scale).toFixed(scale);
      const table = ingestion('d:dynamic', 'json');
      table.send(`{"d":[${number}]}`);
      expect(jsonArrays(fields, table.builder)).toEqual([`[${toJsonText(table.rows()[0][0])}]`]);
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });

  it('keep a dynamic that is too deep or too long to parse again', async () => {
    const fields = schemaOf('d:dynamic');
    const deep = Array.from({ length: 128 }).reduce((inner) => [inner], []);
    const rows = [[deep], ['\x01'.repeat(3_000_000)], [1n]];
    const bytes = await encodeParquet(fields, BatchBuilder.fromRows(fields, rows));
    expect(rowsOf(decode(bytes, fields, 3), fields)).toEqual(rows);
  });

  it('hold a long text once, however many rows have it', async () => {
    const fields = schemaOf('s:string');
    const rows = BatchBuilder.fromRows(fields, [['x'.repeat(1_000_000)]]);
    for (let at = 0; at < 3000; at++) rows.appendValues([`${at}`]);
    rows.reserve(1000);
    rows.vectors[0].words.fill(1, rows.length, (rows.length += 1000));
    const { dictionary } = decode(await encodeParquet(fields, rows), fields, rows.length).column(0);
    expect(dictionary.byteLength()).toBeLessThan(1_100_000);
  });

  it('give the same rows in every encoding, here and in DuckDB', async () => {
    const { fields, rows } = series(20_003);
    const bytes = await encodeParquet(fields, rows);
    const expected = jsonArrays(fields, rows);
    expect(jsonArrays(fields, decode(bytes, fields, rows.length))).toEqual(expected);
    const cells = fields.map(({ name, type }) =>
      type === 'datetime' ? `epoch_us(${name})` : type === 'int' || type === 'long' ? `${name}::VARCHAR` : name,
    );
    const asDuckDb = (value, type) => {
      if (value === null) return null;
      if (type === 'datetime') return String(value / 10n - parseDatetime('1970-01-01') / 10n);
      return type === 'dynamic' ? toJsonText(value) : type === 'int' || type === 'long' ? String(value) : value;
    };
    const ours = rowsOf(rows, fields).map((values) => values.map((value, at) => asDuckDb(value, fields[at].type)));
    const theirs = await duckDbRows(`SELECT ${cells} FROM ${saved(bytes)}`);
    expect(theirs.map((values) => JSON.stringify(values))).toEqual(ours.map((values) => JSON.stringify(values)));
  });

  it('share one dictionary where they have the same texts, in whatever order their rows come', async () => {
    const fields = schemaOf('s:string');
    const names = Array.from({ length: 300 }, (_, index) => `device-${index}`);
    const texts = [...names, ...names, ...names.toReversed(), ...names, 'another', ...names, ...names.slice(1)];
    const rows = BatchBuilder.fromRows(
      fields,
      texts.map((text) => [text]),
    );
    const read = [];
    for (const start of [0, 600, 1200]) {
      read.push(decode(await encodeParquet(fields, slice(rows, start, start + 600)), fields, 600));
    }
    expect(read.flatMap((batch) => rowsOf(batch, fields).flat())).toEqual(texts);
    const [first, second, third] = read.map((batch) => batch.column(0).dictionary);
    expect([second === first, third === first]).toEqual([true, false]);
  });

  it('give indexes of every width, in their fewest bits where they have no pattern', async () => {
    const fields = schemaOf('s:string r:real');
    const random = seededRandom(9);
    for (let width = 1; width <= 13; width++) {
      const length = 5 * 2 ** width + 2003;
      const picks = Array.from({ length }, () => Math.floor(random() * 2 ** width));
      const values = picks.map((pick) => [`${pick}`, pick]);
      const bytes = await encodeParquet(fields, BatchBuilder.fromRows(fields, values));
      expect(rowsOf(decode(bytes, fields, length), fields).join()).toBe(values.join());
      expect(parseFooter(bytes).groups[0].columns[1].byteLength).toBeLessThan(
        (length * width) / 8 + 8 * 2 ** width + 99,
      );
    }
  });

  it('are decoded only as far as they are read', async () => {
    const fields = schemaOf('s:string');
    const rows = Array.from({ length: 20_000 }, (_, at) => [`${at}`.padEnd(200)]);
    const decoder = readerOf(await encodeParquet(fields, BatchBuilder.fromRows(fields, rows))).column(0);
    decoder.readRows(10);
    expect([decoder.vector.get(9), decoder.hasRows(5000)]).toEqual([rows[9][0], false]);
  });

  it('have real names and types for DuckDB', async () => {
    const time = parseDatetime('9999-12-31T23:59:59.9999999Z');
    const values = [true, -1, 2n ** 60n + 1n, 0.5, new Decimal('1.25'), time, -15n, 'å"', GUID, [1n, 2, 'x']];
    const missing = schema.map(({ type }) => (type === 'string' ? '' : null));
    const file = saved(await encodeParquet(schema, BatchBuilder.fromRows(schema, [values, missing])));
    expect((await duckDbRows(`DESCRIBE FROM ${file}`)).map(([name, type]) => `${name} ${type}`).join()).toBe(
      'b BOOLEAN,i INTEGER,l BIGINT,r DOUBLE,m VARCHAR,t TIMESTAMP WITH TIME ZONE,span BIGINT,s VARCHAR,g VARCHAR,d JSON',
    );
    expect(await duckDbRows(`SELECT * REPLACE (make_timestamp(epoch_us(t)) AS t) FROM ${file}`)).toEqual([
      [true, -1, '1152921504606846977', 0.5, '1.25', '9999-12-31 23:59:59.999999', '-15', 'å"', GUID, '[1,2.0,"x"]'],
      missing,
    ]);
  });

  it('fail a checksum wherever a column is damaged', async () => {
    const { fields, rows } = series(40);
    const bytes = await encodeParquet(fields, rows);
    const footerStart = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);
    for (let at = 4; at < footerStart; at += 5) {
      const damaged = Buffer.from(bytes).fill(bytes[at] ^ 4, at, at + 1);
      expect(() => readerOf(damaged).verify()).toThrow('checksum');
    }
  });
});

describe('an export', () => {
  const fields = schemaOf('fine:datetime coarse:datetime old:datetime');
  const times = ['2026-03-01T10:00:00.1234567Z', '2026-03-01T10:00:00.123456Z', '0001-01-01T00:00:00.0000001Z'];

  it('has nanoseconds where its values need them and they reach, and loses nothing', async () => {
    const bytes = await exportParquet(
      fields,
      BatchBuilder.fromRows(fields, [times.map((time) => parseDatetime(time))]),
    );
    const units = await duckDbRows(`SELECT logical_type FROM parquet_schema(${saved(bytes)}) WHERE type = 'INT64'`);
    expect(units.map(([type]) => /(\w+)Seconds\(\)/.exec(type)[1])).toEqual(['Nano', 'Micro', 'Micro']);
    const [record] = new ParquetRecords(bytes).rows();
    expect([...record.values()].map(({ value }) => value)).toEqual(times.map((time) => parseDatetime(time)));
  });

  it.each([0, 70_000])('of %i rows is whole', async (length) => {
    const longs = schemaOf('n:long');
    const rows = Array.from({ length }, (_, at) => [BigInt(at)]);
    const bytes = await exportParquet(longs, BatchBuilder.fromRows(longs, rows));
    const sum = String((length * Math.max(length - 1, 0)) / 2);
    expect(await duckDbRows(`SELECT count(n), coalesce(sum(n), 0) FROM ${saved(bytes)}`)).toEqual([[`${length}`, sum]]);
    expect([...new ParquetRecords(bytes).rows()].at(-1)?.get('n')).toBe(rows.at(-1)?.[0]);
  });
});
