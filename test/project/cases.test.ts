import { expect, test } from 'vitest';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { loadTests } from '../../src/project/testing/cases.js';
import { runTest } from '../../src/project/testing/run.js';
import { folderWith } from '../support/cli.js';

const PROJECT = {
  'schema.kql':
    '.create table T (Device: string, Level: real, Count: long, Topic: string, At: datetime, Type: string)\n.create table Limits (Top: real)',
  'limits/2030-01-01/00.csv': 'Top\n10\n',
  'limits/2030-01-01/01.csv': 'Top\n20\n',
  'edgehouse.yaml': `
sources: [{ name: plant, table: T, mqtt: { topic: "#", url: "$\{UNSET_BROKER}" }, metadata: { Topic: topic, Type: contentType } }]
references: [{ table: Limits, file: "limits/{date}/{time}.csv", dateFormat: YYYY-MM-DD }]
rules:
  - { name: high, table: T, splitColumn: Device, property: Level, when: { isAbove: 5 } }
  - { name: silent, table: T, splitColumn: Device, when: { noPresenceOfData: 10m } }
  - { name: many, query: "T | count | where Count > 2", every: 1h }`,
};

async function outcomeOf(...steps: string[]) {
  const text = `tests:\n  - name: case\n    steps:\n${steps.map((step) => `      - { ${step} }\n`).join('')}`;
  const files = folder(folderWith({ ...PROJECT, 'tests/case.yaml': text }));
  return runTest(loadProject(files, { isOffline: true }), loadTests(files)[0]);
}

const row = (members: string) => `table: T, rows: [{ ${members} }]`;

test.each([
  [
    'a timer at its deadline',
    [row('Device: 7'), 'advance: 10m, alerts: [{ rule: silent, object: 7, time: 2030-01-01 00:10 }]'],
  ],
  ['a row before the timer of its instant', [row('Device: a'), 'advance: 10m', row('Device: a'), 'alerts: []']],
  [
    'alerts since the last check',
    [`${row('Device: a, Level: 6')}, alerts: [{ value: 6, row: { Device: a } }]`, 'alerts: []'],
  ],
  [
    'a scheduled query',
    ['table: T, rows: [{}, {}, {}]', 'at: 59m, alerts: [{ rule: silent }]', 'at: 1h, alerts: [{ rule: many }]'],
  ],
  [
    'dated references',
    ['query: Limits, result: [{ Top: 10 }]', 'at: 2030-01-01T01:00:00Z, query: Limits, result: [{ Top: 20 }]'],
  ],
  ['rows in place of a reference', ['table: Limits, rows: [{ Top: 3 }], query: Limits, result: [{ Top: 3 }]']],
  ['a message', ['source: plant, topic: a/b, message: { Level: 1 }, query: T, result: [{ Topic: a/b, Count: null }]']],
  ['a bad message', ['source: plant, message: "{", query: DeadLetters, result: [{ Source: plant }]']],
  ['exact longs', [`${row('Count: 9007199254740993')}, query: T, result: [{ Count: 9007199254740993 }]`]],
  [
    'typed values',
    [
      'query: "print A = 0.1 + 0.2, B = 90s, C = decimal(1.50), D = now()", result: [{ A: 0.3, B: 1.5m, C: 1.5, D: 2030-01-01 }]',
    ],
  ],
])('passes with %s', async (_, steps) => {
  expect(await outcomeOf(...steps)).toBeUndefined();
});

test('a failure shows what was expected and what came', async () => {
  const rows = 'table: T, rows: [{ Device: a, Level: 6 }, { Device: b, Level: 7 }]';
  expect(await outcomeOf(rows, 'alerts: [{ object: a }, { object: c, value: 7 }]')).toBe(
    [
      'tests/case.yaml:5:11: The alerts differ (- expected, + actual):',
      '  { rule: "high", object: "a", time: 2030-01-01T00:00:00Z, value: 6.0 }',
      '- { object: "c", value: 7 }',
      '+ { rule: "high", object: "b", time: 2030-01-01T00:00:00Z, value: 7.0 }',
    ].join('\n'),
  );
});

test.each([
  [[`${row('Level: 6')}, alerts: []`], '+ { rule: "high"'],
  [['alerts: [{ rule: high }]'], '- { rule: "high" }'],
  [[`${row('Level: 6')}, alerts: [{ row: { Levle: 6 } }]`], 'The alerts differ'],
  [[`${row('Count: 9007199254740993')}, query: T, result: [{ Count: 9007199254740992 }]`], 'The result differs'],
  [['query: "print X = real(+inf)", result: [{ X: 1 }]'], 'The result differs'],
  [['alerts: [{ rule: hihg }]'], "Did you mean 'high'?"],
  [[`${row('Levle: 6')}, alerts: []`], "Did you mean 'Level'?"],
  [[`${row('Level: hot')}, alerts: []`], "does not fit the real column 'Level'"],
  [['query: T, result: [{ Levle: null }]'], "Did you mean 'Level'?"],
  [['at: 5m', 'at: 4m, alerts: []'], 'cannot go back'],
  [['at: soon, alerts: []'], 'neither a date'],
  [[`${row('At: 1893456000')}, alerts: []`], 'Give it a date, or ISO 8601 text.'],
  [['source: plnt, message: 1, alerts: []'], "Did you mean 'plant'?"],
])('%j fails', async (steps, message) => {
  expect(await outcomeOf(...steps)).toContain(message);
});

test.each([
  [[row('Level: 1')], "needs a step with 'alerts' or 'result'"],
  [['rows: [], alerts: []'], "'rows' needs 'table'"],
  [['alert: []'], "tests/case.yaml:4:11: Unknown key 'alert'. Did you mean 'alerts'?"],
])('%j is refused', async (steps, message) => {
  await expect(outcomeOf(...steps)).rejects.toThrow(message);
});
