import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { readStoredSchema } from '../../src/runtime/stored-schema.js';
import { folderWith, useCli, writeFiles } from '../support/cli.js';
import { LOOPBACK, quietSpell } from '../support/network.js';
import { freePort } from '../support/programs.js';
import { EVENTS, healthAt, projectFiles, serving } from './support.js';

const { run, serve } = useCli();
const RETYPED = EVENTS.replace('long', 'datetime');

function contentsOf(directory: string) {
  const paths = readdirSync(directory, { recursive: true, encoding: 'utf8' }).map((name) => join(directory, name));
  return paths.map((path) => [path, statSync(path).mtimeMs]);
}

test('a new type for a stored column fails check and reload, and is a problem until it is taken back', async () => {
  const directory = folderWith(projectFiles(EVENTS));
  const server = await serve(directory);
  writeFiles(directory, projectFiles(RETYPED));
  const refusal = { code: 1, stdout: '', stderr: expect.stringMatching(/'Id'.*schema\.kql:1/s) };
  expect(await run(['check', directory])).toMatchObject(refusal);
  expect(await server.reload()).toContain('not reloaded');
  expect(await healthAt(server.url)).toMatchObject({
    status: 'degraded',
    problems: [{ subject: 'project', problem: expect.stringContaining("'Id'") }],
  });
  expect(await (await fetch(`${server.url}/api/session`)).text()).toContain('not reloaded');
  expect(await run(['reload', '--url', server.url])).toMatchObject(refusal);

  writeFiles(directory, projectFiles(EVENTS));
  expect(await run(['reload', '--url', server.url])).toMatchObject({ code: 0, stdout: 'Reloaded the project.\n' });
  expect(await healthAt(server.url)).toEqual({ status: 'ok', problems: [] });
});

test('the definitions are in the data folder by the time that a gateway has started', async () => {
  const dataDir = folderWith();
  const files = folder(folderWith(projectFiles(EVENTS)));
  const gateway = await Gateway.start(files, { dataDir, http: '127.0.0.1:0', mqtt: '127.0.0.1:0' });
  onTestFinished(() => gateway.close());
  expect((await readStoredSchema(dataDir))?.database.tables.has('Events')).toBe(true);
});

test('check reads the folder of --data and changes nothing in it, and knows what has run there', async () => {
  const script = `${EVENTS}.ingest inline into table Events <|\n1,a\n\n`;
  const retention = '.alter-merge table Events policy retention softdelete = 1d';
  const [directory, data] = [folderWith(projectFiles(script + retention)), folderWith()];
  const server = await serve(directory, ['--data', data]);
  await quietSpell(1500);
  await server.stop('SIGKILL');
  const before = contentsOf(data);
  writeFiles(directory, projectFiles(script));
  expect(await run(['check', directory, '--data', data])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^warn: The retention policy of 'Events' is not in the project.*\n$/),
  });
  writeFiles(directory, projectFiles(RETYPED));
  expect(await run(['check', directory, '--data', data])).toMatchObject({ code: 1 });
  expect(contentsOf(data)).toEqual(before);

  const missing = join(data, 'typo');
  expect((await run(['check', directory, '--data', missing])).stderr).toContain('holds no data');
  expect(existsSync(missing)).toBe(false);
  writeFiles(data, { 'unfinished-backup': '' });
  expect((await run(['check', directory, '--data', data])).stderr).toContain('a backup that was cut short');
});

test("the service's own commands reload a project that has tokens, also after a kill", async () => {
  const tokens = [{ name: 'viewer', role: 'read', token: 'a-token-for-reading-only' }];
  const directory = folderWith(projectFiles(EVENTS, { tokens }));
  const socket = join(folderWith(), 'control');
  const unit = readFileSync(join(import.meta.dirname, '../../deploy/edgehouse.service'), 'utf8');
  const commandOf = (key: string) =>
    (new RegExp(`^${key}=\\S+ (.*)$`, 'm').exec(unit)?.[1] ?? '')
      .replace('/run/edgehouse/control', socket)
      .replace('/var/lib/edgehouse', join(directory, 'data'))
      .split(' ');
  const flags = commandOf('ExecStart').slice(2);
  await (await serve(directory, flags)).stop('SIGKILL');
  const server = await serve(directory, flags);
  expect(statSync(socket).mode & 0o777).toBe(0o600);
  expect(await run(commandOf('ExecReload'))).toMatchObject({ code: 0 });
  const asReader = await run(['reload', '--url', server.url], { env: { EDGEHOUSE_TOKEN: tokens[0].token } });
  expect(asReader).toMatchObject({ code: 1, stderr: expect.stringContaining("role 'admin'") });
  writeFiles(directory, projectFiles(RETYPED, { tokens }));
  expect(await run(commandOf('ExecReload'))).toMatchObject({ code: 1, stderr: expect.stringContaining("'Id'") });
  expect([await server.stop(), existsSync(socket)]).toEqual([0, false]);
});

test('a reload that moves the HTTP listener is still answered', async () => {
  const { gateway, directory } = await serving(EVENTS);
  const http = `127.0.0.1:${await freePort()}`;
  writeFiles(directory, projectFiles(EVENTS, { listen: { ...LOOPBACK, http } }));
  expect(await run(['reload', '--url', gateway.network.httpUrl])).toMatchObject({ code: 0 });
  expect(await healthAt(`http://${http}`)).toMatchObject({ status: 'ok' });
});

test('a rule that the console could not save leaves no problem', async () => {
  const { gateway, problems } = await serving(EVENTS);
  const body = JSON.stringify({ name: 'all', query: 'Events', actions: ['nobody'] });
  expect((await fetch(`${gateway.network.httpUrl}/api/rules`, { method: 'POST', body })).status).toBe(400);
  expect(await problems()).toEqual({});
});
