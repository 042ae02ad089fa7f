import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { jsonSchemaText } from '../../src/project/schema.js';
import { folderWith } from '../support/cli.js';
import { projectOf } from './support.js';

const RULE = { name: 'hot', table: 'T', property: 'A', when: { isAbove: 1 } };
const YAML = 'rules:\n  - name: hot\n    table: T\n    property: A\n    when: { isAbove: 1 }\n';
const variable = (name: string) => `$\{${name}}`;

function errorOf(text: string, environment = {}) {
  try {
    projectOf({ 'edgehouse.yaml': text }, { environment });
  } catch (error) {
    expect(error).toBeInstanceOf(EdgehouseError);
    return (error as Error).message;
  }
  throw new Error('It loaded.');
}

test.each([
  ['CRLF and a byte-order mark', { 'edgehouse.yaml': `\ufeff${YAML.replaceAll('\n', '\r\n')}` }],
  ['lone CRs after a comment', { 'edgehouse.yaml': `# Rules\n${YAML}`.replaceAll('\n', '\r') }],
  ['.yml, with an empty section', { 'edgehouse.yml': `---\n${YAML}actions:\n# none yet\n` }],
  ['JSON', { 'edgehouse.json': JSON.stringify({ rules: [RULE] }, null, '\t') }],
  ['a rule file', { 'edgehouse.yaml': 'ruleFiles: [rules.json]', 'rules.json': JSON.stringify([RULE]) }],
  [
    'a merge key',
    { 'edgehouse.yaml': 'rules:\n  - <<: { table: T, property: A }\n    name: hot\n    when: { isAbove: 1 }' },
  ],
])('rules read the same from %s', (_, files) => {
  expect(loadProject(folder(folderWith(files))).rules.map(({ definition }) => definition)).toEqual([RULE]);
});

test.each([
  [YAML.replace('property', 'proprety'), "edgehouse.yaml:4:5: Unknown key 'proprety'. Did you mean 'property'?"],
  [YAML.replace('isAbove', 'isabove'), "edgehouse.yaml:5:13: Unknown key 'isabove'. Did you mean 'isAbove'?"],
  [`${YAML}    andStays: 30`, 'edgehouse.yaml:6:5: '],
  [`${YAML}    message: {Device}`, 'Put it in quotes if it starts with a brace'],
  [`${YAML}    message: {Device} is hot`, 'Put a value in quotes'],
  [`${YAML}\tmessage: hot`, 'Indent with spaces'],
  [`${YAML}    table: U`, 'edgehouse.yaml:6:5: This key stands twice'],
  ['sources: [{ name: s, table: T, mqtt: { topic: t }, format: JSON }]', "Did you mean 'json'?"],
  ['database: ["C:\\kql\\a.kql"]', 'Use single quotes'],
  ['database: schema.kql', "'database' must be a list"],
  [YAML.replace('table: ', 'table:\u00a0'), 'edgehouse.yaml:3:1: This line has a no-break'],
  [`\`\`\`yaml\n${YAML}\`\`\``, 'Remove the line of backticks'],
  [`${YAML}    isBelow: 0`, "edgehouse.yaml:6:5: Unknown key 'isBelow' here. It belongs under 'when'."],
  ['sources: [{ name: s, mqtt: { topic: t, table: T } }]', "It belongs beside 'mqtt'."],
  [`${YAML.replace('1 }', '1, andStays: 1m }')}    andStays: 2m`, "It belongs beside 'when'."],
  [YAML.replace('isAbove', 'isAtLeast'), 'The keys here are: isAbove, isBelow, isAboveOrEqualTo'],
  [YAML.replace('isAbove: 1', 'entersRange: [1, 2]'), "'entersRange' must be a set of keys: low, high"],
  [YAML.replace('isAbove: 1', 'entersRange: { low: 1 }'), "The key 'high' is missing."],
  [YAML.replace('isAbove: 1', 'firstSeen: {}'), "'firstSeen' must be true."],
  [YAML.replace('{ isAbove: 1 }', 'changesTo'), "'when' must be a set of keys"],
  [`${YAML}    everyNthTime: 0`, "'n' must be at least 1."],
  [`${YAML}    where: ""`, "'where' cannot be empty."],
  ['- a', 'The file must be a set of keys'],
  [`memory: ${variable('SIZE')}`, 'edgehouse.yaml:1:9: The environment variable SIZE is not set.'],
])('%j is explained', (text, message) => {
  expect(errorOf(text)).toContain(message);
});

test.each([
  '*hunter2',
  '!hunter2',
  '|hunter2',
  '"hunter2',
  '"\\hunter2"',
  '@hunter2',
  '[hunter2]',
  '{{hunter2}}',
  'x: hunter2',
  '&a &hunter2 x',
])('the error for the password %s does not show it', (password) => {
  expect(
    errorOf(`sources:\n  - name: s\n    table: T\n    mqtt:\n      topic: t\n      password: ${password}\n`),
  ).not.toContain('hunter2');
});

test.each(['password:hunter2', 'password: a,hunter2', `qos: "${variable('SECRET')}"`])(
  'nor does that for { %s }',
  (pair) => {
    expect(
      errorOf(`sources: [{ name: s, table: T, mqtt: { topic: t, ${pair} } }]`, { SECRET: 'hunter2' }),
    ).not.toContain('hunter2');
  },
);

test.each([
  ['when: { changesTo: 1, fireOnFirst: true }', { when: { changesTo: 1 }, fireOnFirst: true }],
  ['when: { isAbove: 1, andStays: 5m, everyNthTime: 3 }', { andStays: '5m', everyNthTime: { n: 3 } }],
  ['when: firstSeen', { when: { firstSeen: true } }],
])('%s is spelled out', (line, keys) => {
  const { rules } = projectOf({ 'edgehouse.yaml': YAML.replace('when: { isAbove: 1 }', line) });
  expect(rules[0].definition).toEqual({ ...RULE, ...keys });
});

test('a misspelt condition is one error', () => {
  expect(errorOf(YAML.replace('isAbove', 'isAbov')).split('\n')).toHaveLength(1);
});

test('the environment goes in as text', () => {
  const text = `${YAML}    message: "${variable('TEXT')} $${variable('TEXT')}"`;
  const { rules } = projectOf({ 'edgehouse.yaml': text }, { environment: { TEXT: 'a"\nb: $&' } });
  expect(rules[0].definition.message).toBe(`a"\nb: $& ${variable('TEXT')}`);
});

test('numbers that would lose digits stay as they were written', () => {
  for (const written of ['9007199254740993', '007']) {
    const { rules } = projectOf({ 'edgehouse.yaml': YAML.replace('isAbove: 1', `changesTo: ${written}`) });
    expect(rules[0].definition.when).toEqual({ changesTo: written });
  }
});

test('offline, only what is used needs its environment', () => {
  const secret = `"${variable('SECRET')}"`;
  const text = `tokens: [{ name: a, role: read, token: ${secret} }]\nactions: { ops: { webhook: { url: ${secret} } } }\n${YAML}`;
  expect(projectOf({ 'edgehouse.yaml': text }, { isOffline: true })).toMatchObject({
    actionNames: ['ops'],
    rules: [{}],
  });
  expect(() => projectOf({ 'edgehouse.yaml': `${text}    where: ${secret}` }, { isOffline: true })).toThrow(
    'SECRET is not set',
  );
});

test.each([
  [{ 'edgehouse.yaml': '', 'edgehouse.json': '{}' }, 'Keep one'],
  [{ 'Edgehouse.yaml': '' }, 'Rename Edgehouse.yaml'],
  [{ 'edgehouse.yaml': 'database: [gone.kql]' }, /edgehouse\.yaml:1:12: Cannot read .*gone\.kql: it does not exist/],
  [{ 'a.kql': Buffer.from('\ufeff.show tables', 'utf16le') }, 'Save it as UTF-8'],
])('a folder that cannot be read says why: %#', (files, message) => {
  expect(() => loadProject(folder(folderWith(files)))).toThrow(message);
});

test('a damaged file loads or gives a located error', () => {
  const text = `${YAML}  - &other { name: b, query: T }\nsources:\n  - { name: s, table: T, mqtt: { topic: "t/#" } }\n`;
  const piece = fc.constantFrom(...':-{}[]"\'#&*!|>?,\n\t%@', '  ', '*other', '<<: ', '__proto__: 1\n', '~');
  const edits = fc.array(fc.tuple(fc.nat(text.length), fc.nat(3), piece), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(edits, (list) => {
      const damaged = list.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), text);
      try {
        projectOf({ 'edgehouse.yaml': damaged });
      } catch (error) {
        expect((error as Error).message).toMatch(/^edgehouse\.yaml:\d+:\d+: /);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('the JSON Schema is strict, and has every condition', () => {
  const schema = JSON.parse(jsonSchemaText());
  expect(schema.additionalProperties).toBe(false);
  expect(schema.properties.rules.items.properties.when.properties).toHaveProperty('noPresenceOfData');
  expect(JSON.parse(readFileSync('edgehouse.schema.json', 'utf8')).$schema).toBe(schema.$schema);
});
