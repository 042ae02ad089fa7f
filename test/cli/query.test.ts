import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';
import { expect, test } from 'vitest';
import { complete } from '../../src/cli/query/completion.js';
import { isUnfinished } from '../../src/cli/query/prompt.js';
import { standaloneResults } from '../../src/cli/query/standalone.js';
import { folderWith, jsonLinesOf, useCli } from '../support/cli.js';

const { run, serve } = useCli();

const EVERY_TYPE = `print L = 9007199254740993, I = int(-1), R = 1e20, N = real(nan), M = decimal(0.1234567890123456789012), B = true,
  T = datetime(2030-01-02 03:04:05.6789012), S = 1.5d, G = guid(11111111-2222-3333-4444-555555555555), E = '', Z = long(null),
  D = dynamic({"a": [9223372036854775807, 1.0, "x"]}), Y = dynamic("")`;

test('a table lines up its columns and shows control characters', async () => {
  const { stdout, stderr } = await run(['query', 'datatable(Name: string, N: long)["a\\u001b[2J\\n", 1, "日本", 200]']);
  expect(stdout.split('\n')).toEqual([
    'Name            N',
    '------------  ---',
    'a\\u001b[2J\\n    1',
    '日本          200',
    '',
  ]);
  expect(stderr).toBe('');
});

test('files are queried, with the text before or after them, or on stdin', async () => {
  const cwd = folderWith({ 'a.csv': 'K,V\nx,1\ny,2\n', 'b.jsonl': '{"K":"y","W":true}\n' });
  const [query, tables] = ['A | lookup B on K | where V == 2', ['--table', 'A=a.csv', 'B=b.jsonl']];
  for (const args of [[query, ...tables], [...tables, query], ['-', ...tables], tables]) {
    const { stdout } = await run(['query', '--format', 'csv', ...args], { cwd, input: query });
    expect(stdout).toBe('K,V,W\ny,2,true\n');
  }
});

test('a server gives the same text as a local run, for every type', async () => {
  const { url } = await serve(folderWith(), ['--memory']);
  for (const format of ['json', 'table']) {
    const local = await run(['query', `${EVERY_TYPE}; print 2`, '--format', format]);
    expect(local.stdout).toContain('9007199254740993');
    expect(await run(['query', `${EVERY_TYPE}; print 2`, '--format', format, '--url', url])).toEqual(local);
  }
  await run(['query', '.set T <| print L = 9007199254740993', '--url', `${url}/`]);
  const { bytes } = await run(['query', 'T', '--format', 'arrow', '--url', url.replace('http://', '')]);
  expect(tableFromIPC(bytes).get(0)?.L).toBe(9007199254740993n);
  expect(await run(['query', 'T | take LL', '--url', url])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('^^'),
  });
});

test('a result that is saved as Parquet is read back the same', async () => {
  const file = join(folderWith({}), 'result.parquet');
  writeFileSync(file, (await run(['query', EVERY_TYPE, '--format', 'parquet'])).bytes);
  const { stdout } = await run(['query', 'R', '--table', `R=${file}`, '--format', 'json']);
  expect(stdout).toContain('"T":"2030-01-02T03:04:05.6789012Z"');
  expect(stdout).toBe((await run(['query', EVERY_TYPE, '--format', 'json'])).stdout);
});

test('the token comes from the environment, and is never shown', async () => {
  const token = 'a-token-for-this-test';
  const { url } = await serve(folderWith({ 'edgehouse.yaml': `tokens: [{ name: a, role: read, token: ${token} }]` }), [
    '--memory',
  ]);
  const ask = (value: string) =>
    run(['query', 'print X = 1', '--format', 'json', '--url', url], { env: { EDGEHOUSE_TOKEN: value } });
  expect(jsonLinesOf((await ask(`${token}\n`)).stdout)).toEqual([{ X: 1 }]);
  expect((await ask('')).stderr).toBe('The server needs a token. Put it in EDGEHOUSE_TOKEN.\n');
  expect((await ask('wrong')).stderr).toBe('The server refused the token in EDGEHOUSE_TOKEN.\n');
});

test('a server that is something else, or hangs up, is named', async () => {
  const server = createServer((request, response) =>
    request.url?.startsWith('/gone') ? response.destroy() : response.end('<html>'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const [other, gone] = await Promise.all(
    ['', '/gone'].map((path) => run(['query', 'T', '--url', `http://me:secret@${host}${path}`])),
  );
  server.close();
  expect(other).toMatchObject({ code: 1, stderr: `The reply of http://${host} is not one that Edgehouse gives.\n` });
  expect(gone.stderr).toMatch(/^No server answered at http:\/\/127.*--table NAME=FILE/);
});

test.each([
  'T',
  'search "x"',
  'union *',
  'union isfuzzy=true T, (print 1)',
  'print Stored()',
  'table("T")',
  '.show tables',
  'print d = dynamic({"a": 1}) | evaluate bag_unpack(d) | join T on a',
])('%s needs a server', (text) => expect(standaloneResults(text)).toBeUndefined());

test.each([
  'print strlen("a")',
  'let T = range x from 1 to 3 step 1; let f = (n: long) { n }; T | summarize sum(f(x))',
])('%s needs none', (text) => {
  expect(standaloneResults(text)?.[0].rows.length).toBe(1);
});

test.each([
  ['Rea', ['Readings']],
  ['Readings | project-a', ['project-away']],
  ['Readings | where Ce', ['Celsius']],
  ["Readings | where ['Se", ["['Serial no']"]],
  ['Readings | extend X = 1-strl', ['strlen(']],
  ['Readings | join Si', ['Sites']],
  ['Ho', ['Hot(']],
  ['.create-o', ['create-or-alter']],
])('%s completes', (text, expected) => {
  const tables = new Map([
    ['Readings', ['Celsius', 'Serial no']],
    ['Sites', ['Centre']],
  ]);
  expect(complete(text, { tables, functions: ['Hot'] })[0]).toEqual(expected);
});

test.each([
  ['T |', true],
  ['let a = 1;', true],
  ['.create function F() {', true],
  ['T | take 1', false],
  ['T | ) x', false],
])('whether the prompt waits after %s', (text, waits) => expect(isUnfinished(text)).toBe(waits));
