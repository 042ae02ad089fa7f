import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { seededRandom } from '../../src/core/random.js';
import { describeSchema } from '../../src/core/types.js';
import { inferRows } from '../../src/formats/files/infer.js';
import { fileOrFolderInput } from '../../src/formats/files/input.js';
import { encodeParquet } from '../../src/formats/parquet/writer.js';
import { asFlag } from '../../src/formats/settings.js';
import { duckDbRows } from '../support/duckdb.js';
import { drain, inputOf, read, scratch } from './support.js';

const DAMAGED_COPIES = Number(process.env.EDGEHOUSE_FUZZ ?? 250);

const fixture = (name) => readFileSync(join(import.meta.dirname, '..', 'fixtures', 'parquet', `${name}.parquet`));
const open = (bytes, options) => inferRows(inputOf('parquet', bytes), { setting: asFlag, ...options });

async function inferred(bytes, options) {
  const file = await open(bytes, options);
  return { schema: describeSchema(file.schema), ...(await drain(file)) };
}

async function writtenByDuckDb(query, options = 'COMPRESSION snappy') {
  const path = join(scratch().directory, 'rows.parquet');
  await duckDbRows(`COPY (${query}) TO '${path}' (${options})`);
  return readFileSync(path);
}

describe('a file from pyarrow', () => {
  it.each(['snappy', 'spark', 'pages-v2'])('gives its types and values: %s', async (name) => {
    const { schema, rows, faults } = await inferred(fixture(name));
    expect(schema).toBe(
      '(flag:bool, small:int, big:long, half:real, name:string, at:datetime, day:datetime, clock:timespan, price:decimal, tags:dynamic, counts:dynamic)',
    );
    expect(rows.map((row) => JSON.stringify(row))).toEqual([
      '[true,-1,1152921504606847000,0.5,"pump-ø1","2026-03-01T10:00:00.123456Z","2026-03-01T00:00:00Z","01:02:03","-12.5",' +
        '[{"k":"a","v":[1,null]},null,{"k":"b","v":[]}],{"2":1,"__proto__":null}]',
      '[null,null,null,null,"",null,null,null,null,null,null]',
      '[false,3,-9223372036854776000,-2,"pump-ø2","1969-12-31T00:00:00Z","0001-01-01T00:00:00Z","00:00:00","1234567890123456789012.01",[],{}]',
    ]);
    expect(faults).toEqual([]);
    expect((await read(inputOf('parquet', fixture(name)), 'Big:string')).rows[0]).toEqual(['1152921504606846977']);
  });

  it("has pandas' durations, and times that `timeZone` places", async () => {
    expect(await inferred(fixture('pandas'), { timeZone: 'Europe/Oslo' })).toEqual({
      schema: '(local:datetime, took:timespan, kind:string)',
      rows: [['2026-07-01T10:00:00.1234567Z', '00:01:30', '2026-07-01']],
      faults: [],
    });
  });
});

it.each(['i', 'i % 2'])('reports each text whose bytes are not UTF-8, with `%s` after it', async (suffix) => {
  const query = `SELECT 'fine \ufffd' AS a, '21 XC ' || (${suffix}) AS b FROM range(200) t(i)`;
  const bytes = await writtenByDuckDb(query, 'COMPRESSION uncompressed');
  expect((await inferred(bytes)).faults).toEqual([]);
  const spoiled = Buffer.from(bytes.toString('latin1').replaceAll('21 XC', '21 \xb0C'), 'latin1');
  const { rows, faults } = await inferred(spoiled);
  expect(rows[1][1]).toBe('21 \ufffdC 1');
  expect(faults.length).toBeGreaterThan(0);
  for (const fault of faults) expect(JSON.stringify(fault)).toContain("'b' was sent bytes that are not UTF-8");
});

describe('a folder', () => {
  async function folderOf(queries) {
    const { directory } = scratch();
    for (const [name, query] of Object.entries(queries))
      writeFileSync(join(directory, name), await writtenByDuckDb(query));
    return directory;
  }
  const openFolder = async (directory) => inferRows(await fileOrFolderInput(directory), { setting: asFlag });

  it('is one file, in the order of ingestion, with the columns of all', async () => {
    const at = (day) => `TIMESTAMPTZ '2026-01-0${day} 00:00:00Z' AS "$IngestionTime"`;
    const file = await openFolder(
      await folderOf({
        '1.parquet': `SELECT 2.5::DOUBLE AS n, ${at(2)}, 'new' AS note`,
        '2.parquet': `SELECT 1::INTEGER AS n, ${at(1)}`,
        '3.parquet.lost': 'SELECT 3 AS n',
      }),
    );
    expect(describeSchema(file.schema)).toMatch(/^\(n:real, .*IngestionTime.*:datetime, note:string\)$/);
    expect(await drain(file)).toEqual({
      rows: [
        [1, '2026-01-01T00:00:00Z', ''],
        [2.5, '2026-01-02T00:00:00Z', 'new'],
      ],
      faults: [],
    });
  });

  it('names the file that is damaged, and says when it has none', async () => {
    const directory = await folderOf({});
    await expect(openFolder(directory)).rejects.toThrow('it is a folder, and has no .parquet file');
    writeFileSync(join(directory, 'cut.parquet'), fixture('snappy').subarray(0, 100));
    await expect(openFolder(directory)).rejects.toThrow('cut.parquet is not valid Parquet');
  });
});

describe('a file from DuckDB', () => {
  const SERIES = `SELECT i * i AS n, i % 7 AS few, if(i % 5 = 0, NULL, i / 8) AS r, 'pump-' || i AS s,
    {a: [i, NULL], b: list_transform(range(i % 3), lambda x: [x])} AS nested FROM range(5000) t(i)`;
  const expected = Array.from({ length: 5000 }, (_, i) => {
    const b = Array.from({ length: i % 3 }, (_item, x) => [x]);
    return [i * i, i % 7, i % 5 === 0 ? null : i / 8, `pump-${i}`, { a: [i, null], b }];
  });

  it.each([
    'COMPRESSION uncompressed',
    'COMPRESSION snappy, ROW_GROUP_SIZE 2048',
    'COMPRESSION gzip, PARQUET_VERSION v2',
    'COMPRESSION zstd',
    'COMPRESSION lz4_raw',
  ])('gives its rows with %s', async (options) => {
    expect((await inferred(await writtenByDuckDb(SERIES, options))).rows).toEqual(expected);
  });

  it('gives its rarer types, and reports what does not fit', async () => {
    const bytes =
      await writtenByDuckDb(`SELECT '01234567-89ab-cdef-0123-456789abcdef'::UUID AS g, 4294967295::UINTEGER AS u,
      18446744073709551615::UBIGINT AS huge, 1.5::DECIMAL(4, 2) AS m, '{"a":1}'::JSON AS j, 'a\\x00'::BLOB AS bytes,
      INTERVAL 36 HOURS AS span, INTERVAL 2 MONTHS AS months, 'infinity'::TIMESTAMP AS never`);
    expect(await inferred(bytes)).toEqual({
      schema:
        '(g:guid, u:long, huge:decimal, m:decimal, j:dynamic, bytes:string, span:timespan, months:timespan, never:datetime)',
      rows: [
        [
          '01234567-89ab-cdef-0123-456789abcdef',
          4294967295,
          '18446744073709551615',
          '1.5',
          { a: 1 },
          'YQA=',
          '1.12:00:00',
          null,
          null,
        ],
      ],
      faults: [expect.stringMatching(/record 1.*2 months/), expect.stringMatching('outside the years')],
    });
  });

  it('has columns even with no rows', async () => {
    const bytes = await writtenByDuckDb('SELECT 1 AS n WHERE false');
    expect(await inferred(bytes)).toEqual({ schema: '(n:int)', rows: [], faults: [] });
  });

  it('is refused if a row would fill the memory', async () => {
    const bytes = await writtenByDuckDb('SELECT list_transform(range(1100000), lambda x: NULL::INT) AS list');
    await expect(inferred(bytes)).rejects.toThrow(/data.parquet: The number of values in the lists of one row/);
  });
});

describe('a damaged file', () => {
  it.each([
    ['', 'does not start with PAR1'],
    ['a,b\n1,2\n', 'does not start with PAR1'],
    [fixture('snappy').subarray(0, 900), 'cut short'],
    ['PARE\0\0\0\0PARE', 'encrypted'],
  ])('is named, with the cause: %#', async (bytes, cause) => {
    await expect(inferred(bytes)).rejects.toThrow(new RegExp(`^data.parquet is not valid Parquet: .*${cause}`));
  });

  async function ours() {
    const file = await open(fixture('snappy'));
    for await (const { rows } of file.pieces()) return encodeParquet(file.schema, rows);
  }

  it.each([
    ['snappy', () => fixture('snappy')],
    ['pages-v2', () => fixture('pages-v2')],
    ['ours', ours],
    [
      'DuckDB',
      () =>
        writtenByDuckDb(
          "SELECT i, i / 3, 'a' || i, [i % 2] FROM range(200) t(i)",
          'COMPRESSION uncompressed, PARQUET_VERSION v2',
        ),
    ],
  ])('gives rows or an error that names it: %s', async (_, contentOf) => {
    const content = await contentOf();
    const random = seededRandom(1);
    const pick = (count) => Math.floor(random() * count);
    let refused = 0;
    for (let copy = 0; copy < DAMAGED_COPIES; copy++) {
      const at = pick(content.length - 4);
      const bytes = Buffer.from(content).fill(pick(3) ? pick(256) : 255, at, at + 1 + pick(4));
      const outcome = await inferred(bytes).catch((error) => error);
      if (!(outcome instanceof Error)) continue;
      refused++;
      expect(outcome).toBeInstanceOf(EdgehouseError);
      expect(outcome.message).toContain('data.parquet');
    }
    expect(refused).toBeGreaterThan(DAMAGED_COPIES / 20);
  });
});
