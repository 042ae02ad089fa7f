import { expect, test } from 'vitest';
import { folderWith, jsonLinesOf, useCli } from '../support/cli.js';

const { run } = useCli();

const ROWS = 9000;
/** It makes the files long enough to be read by a thread of their own. */
const FILLING = 'x'.repeat(2000);
const PROJECT = {
  'schema.kql':
    '.create table A (at: datetime, id: long, name: string, on: bool, more: dynamic)\n\n.create table B (at: datetime)',
  'edgehouse.yaml': 'rules: [{ name: some, table: A, where: id % 997 == 0, property: id, when: { isAbove: 0 } }]',
};

const records = Array.from({ length: ROWS }, (_, id) => ({
  at: new Date(Date.UTC(2024, 4) + 1000 * Math.floor(id / 70)).toISOString(),
  id: id % 4001 === 7 ? 'seven' : id,
  name: `n\u00e5vn ${id % 5 === 0 ? id : id % 9}`,
  on: id % 3 === 0 ? null : id % 2 === 0,
  more: [id],
  filling: FILLING,
}));

const files = {
  jsonl: records.map((record, id) => (id === 5000 ? '{"id":' : JSON.stringify(record))).join('\n'),
  csv: [Object.keys(records[0]), ...records.map((record) => Object.values(record))].join('\n'),
};

test.each(Object.entries(files))('a long %s file gives the same from a thread as in place', async (format, text) => {
  // Only the longest file gets the thread.
  const cwd = folderWith({ ...PROJECT, [`a.${format}`]: text, 'longer.jsonl': `${' '.repeat(2999)}\n`.repeat(ROWS) });
  const query = 'A; Alerts; DeadLetters';
  const replay = (...more: string[]) =>
    run(['replay', '.', `A=a.${format}`, ...more, '--time', 'at', '--query', query], { cwd });
  const [ahead, inPlace] = await Promise.all([replay(), replay('B=longer.jsonl')]);
  expect([ahead.code, `longer.jsonl has no rows.\n${ahead.stderr}`]).toEqual([0, inPlace.stderr]);
  expect(ahead.stderr).toContain(`a.${format}:${format === 'csv' ? 9 : 8}:`);
  expect(ahead.stdout).toBe(inPlace.stdout);
  expect(jsonLinesOf(ahead.stdout).length).toBeGreaterThan(ROWS);
});

test('a long file that is cut short gives its alerts, and then fails with the reason', async () => {
  const cwd = folderWith({ ...PROJECT, 'a.json': JSON.stringify(records, null, 1).slice(0, -1) });
  const { code, stdout, stderr } = await run(['replay', '.', 'A=a.json', '--time', 'at'], { cwd });
  expect([code, jsonLinesOf(stdout).length]).toEqual([1, 8]);
  expect(stderr).toContain('a.json ends before its list is closed');
});
