import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, jsonLinesOf, useCli, writeFiles } from '../support/cli.js';
import { eventually, READINGS, range, rawMqttClient, reading, readingsSource } from '../support/network.js';

const { run, serve } = useCli();

const SCRIPT = '.create table T (Device: string, Level: real)\n.ingest inline into table T <|\nseed,0\n';
const rule = (name: string, more = '') =>
  `  - { name: ${name}, table: T, splitColumn: Device, property: Level, when: { increasesAbove: 5 }${more} }\n`;

async function kql(url: string, csl: string) {
  const reply = await (await fetch(`${url}/v1/rest/query`, { method: 'POST', body: JSON.stringify({ csl }) })).json();
  return reply.Tables?.[0].Rows ?? reply.error.message;
}

const ingest = (url: string, ...lines: string[]) => kql(url, `.ingest inline into table T <|\n${lines.join('\n')}`);

test('SIGHUP takes a project whole or not at all, and unchanged rules keep their state', async () => {
  const directory = folderWith({ 'schema.kql': SCRIPT, 'edgehouse.yaml': `rules:\n${rule('old')}` });
  const { url, reload } = await serve(directory);
  await ingest(url, 'a,1');

  const script = `${SCRIPT}.create function F() { print 1 }`;
  writeFiles(directory, {
    'schema.kql': script,
    'edgehouse.yaml': `rules:\n${rule('old')}${rule('new', ', where: Levle > 0')}`,
  });
  expect(await reload()).toMatch(/not reloaded: edgehouse.yaml:3:.*Did you mean 'Level'/);
  expect(await kql(url, '.show functions')).toEqual([]);

  writeFiles(directory, { 'edgehouse.yaml': `rules:\n${rule('old')}${rule('new')}` });
  expect(await reload()).toContain('Reloaded');
  await ingest(url, 'a,9');
  expect(await kql(url, 'F()')).toEqual([[1]]);
  expect(await kql(url, 'Alerts | project rule, object')).toEqual([['old', 'a']]);
  expect(await kql(url, 'T | project Device')).toEqual([['seed'], ['a'], ['a']]);
});

test.each([
  ['SIGTERM', 0],
  ['SIGKILL', null],
] as const)('after %s, a start applies edits and repeats no change of data', async (signal, code) => {
  const directory = folderWith({
    'schema.kql': `.drop table T ifexists\n${SCRIPT}`,
    'edgehouse.yaml': `rules:\n${rule('high')}`,
  });
  const first = await serve(directory);
  await ingest(first.url, 'a,1');
  expect(await first.stop(signal)).toBe(code);

  writeFiles(directory, { 'schema.kql': `.drop table T ifexists\n${SCRIPT.replace('real', 'real, Note: string')}` });
  const { url } = await serve(directory);
  await ingest(url, 'a,9,hot');
  expect(await kql(url, 'T | project Device, Note')).toEqual([
    ['seed', ''],
    ['a', ''],
    ['a', 'hot'],
  ]);
  expect(await kql(url, 'Alerts | project object')).toEqual([['a']]);
});

test('a QoS 2 message that is sent again after SIGKILL is stored once, and a released id is free', async () => {
  const config = JSON.stringify({ sources: [readingsSource()] });
  const directory = folderWith({ 'schema.kql': READINGS, 'edgehouse.yaml': config });
  const messages = range(200).map((n) => reading(n, 2));
  const first = await serve(directory);
  const before = await rawMqttClient(first.mqttUrl, { clean: false });
  before.send(...messages.slice(0, 100), { cmd: 'pubrel', messageId: 1 });
  await eventually(() => before.ids('pubcomp')).toEqual([1]);
  before.send(...messages.slice(100));
  await first.stop('SIGKILL');

  const { url, mqttUrl } = await serve(directory);
  const after = await rawMqttClient(mqttUrl, { clean: false });
  after.send(...messages.map((message) => ({ ...message, dup: message.messageId > 1 })));
  await eventually(() => after.ids('pubrec').length).toBe(200);
  expect(await kql(url, 'Readings | summarize count(), countif(N == 0), max(N)')).toEqual([[201, 2, 199]]);
});

test('SIGTERM ends a server whose alerts nobody reads', async () => {
  const rules = 'rules: [{ name: any, table: T, when: { everyEvent: true } }]';
  const { url, child } = await serve(folderWith({ 'schema.kql': SCRIPT, 'edgehouse.yaml': rules }), ['--memory']);
  child.stdout.pause();
  await ingest(url, ...range(5000).map((n) => `a,${n}`));
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

test('rules are listed, shown, silenced, acknowledged and stopped', async () => {
  const { url } = await serve(
    folderWith({ 'schema.kql': SCRIPT, 'edgehouse.yaml': `rules:\n${rule('too high/low')}` }),
    ['--memory'],
  );
  const rules = (verb: string, ...flags: string[]) => run(['rules', verb, 'too high/low', '--url', url, ...flags]);
  expect((await rules('silence', '--for', '1h', '--object', 'b')).stdout).toBe(
    'too high/low: running, 1 object silenced\n',
  );
  await ingest(url, 'a,1', 'b,1', 'a,9', 'b,9');
  expect((await run(['rules', 'list', '--url', url])).stdout).toMatch(
    /too high\/low +running, 1 object silenced +2 +4 +1 /,
  );
  expect((await rules('show')).stdout).toMatch(/increasesAbove: 5.*\na +active/s);
  expect((await rules('acknowledge', '--object', 'a')).stdout).toBe('too high/low: acknowledged a\n');
  expect((await rules('show')).stdout).toMatch(/\na +active +acknowledged.*\nb +active +silenced/);
  expect((await rules('unsilence', '--object', 'b')).stdout).toBe('too high/low: running\n');
  expect((await rules('stop')).stdout).toContain('stopped');
  expect((await rules('start')).stdout).toContain('running');
  expect(await rules('silence')).toMatchObject({ code: 1, stderr: expect.stringContaining('--for') });
  expect(await run(['rules', 'stop', 'too high', '--url', url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean'),
  });
});

test('a test alert is sent, and a failed delivery is listed and retried', async () => {
  let status = 400;
  const receiver = createServer((_, response) => response.writeHead(status).end());
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void receiver.close());
  const actions = `actions: { ops: { webhook: { url: "http://127.0.0.1:${(receiver.address() as AddressInfo).port}" } } }`;
  const directory = folderWith({
    'schema.kql': SCRIPT,
    'edgehouse.yaml': `rules:\n${rule('high', ', actions: [ops]')}${actions}`,
  });
  const { url } = await serve(directory, ['--memory']);
  const reaches = (state: string) =>
    vi.waitFor(async () => {
      const { stdout } = await run(['deliveries', 'list', '--format', 'json', '--url', url]);
      expect(jsonLinesOf(stdout)).toMatchObject([{ action: 'ops', object: 'a', state }]);
    }, 30_000);

  expect(await run(['rules', 'test', 'high', '--url', url])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('400'),
  });
  await ingest(url, 'a,1', 'a,9');
  await reaches('failed');
  status = 200;
  expect((await run(['deliveries', 'retry', '--action', 'ops', '--url', url])).stdout).toBe(
    '1 delivery will be tried again.\n',
  );
  await reaches('delivered');
  expect((await run(['rules', 'test', 'high', '--url', url])).code).toBe(0);
});
