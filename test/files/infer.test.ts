import { describe, expect, it } from 'vitest';
import { loadFileTables } from '../../src/cli/file-tables.js';
import { Progress } from '../../src/cli/progress.js';
import { inferRows } from '../../src/formats/files/infer.js';
import type { FileFormat } from '../../src/formats/files/input.js';
import { asFlag } from '../../src/formats/settings.js';
import { jsonArrays } from '../../src/formats/text-encoders.js';
import { Engine } from '../../src/runtime/engine.js';
import { drain, inputOf, scratch } from './support.js';

async function infer(format: FileFormat, text: string) {
  const file = await inferRows(inputOf(format, text), { setting: asFlag });
  return { schema: file.schema.map(({ name, type }) => `${name}:${type}`).join(' '), ...(await drain(file)) };
}

describe('the type of a CSV column', () => {
  it.each([
    [['1', '-2', ''], 'long', [1, -2, null]],
    [['1', '2.5'], 'real', [1, 2.5]],
    [['1.250', '2.500'], 'real', [1.25, 2.5]],
    [['2,500', '1,000,000'], 'long', [2500, 1_000_000]],
    [['0,5', '1.500'], 'real', [0.5, 1500]],
    [['1', 'n/a'], 'long', [1, null]],
    [['NO', 'NA'], 'string', ['NO', 'NA']],
    [['12', '007'], 'string', ['12', '007']],
    [['+4712345678'], 'string', ['+4712345678']],
    [['192.168.100.200'], 'string', ['192.168.100.200']],
    [['1.2.10'], 'string', ['1.2.10']],
    [['89470000000000000001'], 'decimal', ['89470000000000000001']],
    [['9007199254740993', '0.5'], 'decimal', ['9007199254740993', '0.5']],
    [['TRUE', 'false'], 'bool', [true, false]],
    [['01/02/2025', '30/01/2025'], 'datetime', ['2025-02-01T00:00:00Z', '2025-01-30T00:00:00Z']],
    [['2025-02-30'], 'string', ['2025-02-30']],
  ])('%j is %s', async (texts, type, values) => {
    const { schema, rows } = await infer('csv', `k,v\n${texts.map((text) => `x,"${text}"\n`).join('')}`);
    expect([schema, rows.map(([, value]) => value)]).toEqual([`k:string v:${type}`, values]);
  });

  it('widens for a late value, and says why', async () => {
    const { schema, rows, faults } = await infer('csv', `a,b\n${'1,2\n'.repeat(40_000)}1.5,low\n`);
    expect([schema, rows.at(-1)]).toEqual(['a:real b:string', [1.5, 'low']]);
    expect(faults[0]).toContain('line 40002 has "low"');
  });
});

it('finds the header by the shape of the file', async () => {
  expect((await infer('csv', 'Flows;;\nMade on;Monday;\n\nsite;in;out\na;1,5;2,5\nb;2,5;3\n')).schema).toBe(
    'site:string in:real out:real',
  );
  expect((await infer('csv', ',a,a\n0,1,2\n')).schema).toBe('Column1:long a:long a_3:long');
  expect((await infer('csv', 'name\nx\n')).rows).toEqual([['x']]);
});

it('tells a title that is as wide as the header from a header above an empty row', async () => {
  expect((await infer('csv', 'Flows, May\n\nsite,flow\na,1\n')).schema).toBe('site:string flow:long');
  expect((await infer('csv', 'Flows\n\nflow\n1\n')).schema).toBe('flow:long');
  expect((await infer('csv', 'site,flow\n\na,1\nb,2\n')).rows).toHaveLength(2);
  expect((await infer('csv', 'site,town\n\na,x\nb,y\n')).rows).toHaveLength(2);
});

it('says so when the header is in doubt', async () => {
  expect((await infer('csv', 'a,1\nb,2\n')).faults.join()).toContain('Line 1 was taken as the header, though');
  await expect(infer('csv', 'Flows\nsite,2023,2024\na,1,2\n')).rejects.toThrow('--header-line');
  await expect(infer('csv', 'flow\n1,5\n')).rejects.toThrow('--delimiter tab');
});

it('takes every key of JSON', async () => {
  const { schema, rows } = await infer(
    'jsonl',
    '{"a":1,"__proto__":"007","m":1}\n{"a":2.5,"t":"2025-01-02T03:04:05Z","m":"x"}\n',
  );
  expect(schema).toBe('a:real __proto__:string m:dynamic t:datetime');
  expect(rows).toEqual([
    [1, '007', 1, null],
    [2.5, '', 'x', '2025-01-02T03:04:05Z'],
  ]);
});

it('makes tables of files, with exact longs, and refuses a file with a bad row', async () => {
  const { directory } = scratch({ 'a=b.CSV': 'id\n9007199254740993\n', 'bad.csv': 'a,b\n1,2\n1,2,3\n4,5\n' });
  const engine = new Engine().start();
  await loadFileTables(engine, [`T=${directory}/a=b.CSV`], {});
  const [{ schema, rows }] = await engine.query({ text: 'T' });
  expect(jsonArrays(schema, rows)).toEqual(['[9007199254740993]']);
  await expect(loadFileTables(engine, [`U=${directory}/bad.csv`], {})).rejects.toThrow('bad.csv:3');
  await expect(loadFileTables(engine, ['bad.csv'], {})).rejects.toThrow('must name a table and a file');
  await expect(loadFileTables(engine, [`U=${directory}/none.csv`], {})).rejects.toThrow('does not exist');
});

it.each([true, false])('shows progress only on a terminal (%s)', async (isTTY) => {
  let shown = '';
  const progress = new Progress({ isTTY, write: (text: string) => Boolean((shown += text)) });
  const input = progress.watch(inputOf('csv', 'abcd', 2));
  await new Promise((resolve) => setTimeout(resolve, 120));
  for await (const _ of input.chunks()) break;
  expect(shown.includes('50%')).toBe(isTTY);
});
