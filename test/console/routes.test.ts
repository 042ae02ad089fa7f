import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ParquetRecords } from '../../src/formats/parquet/records.js';
import { Gateway } from '../../src/gateway/gateway.js';
import { folder } from '../../src/project/files.js';
import { receiver } from '../actions/support.js';
import { folderWith } from '../support/cli.js';
import { LOOPBACK } from '../support/network.js';

const [ADMIN, READER] = ['admin-0123456789abcdef', 'reader-0123456789abcdef'];
const SCHEMA = `.create table Raw (Device: string, C: long) with (folder = "bronze")
.create table Places (Device: string, Place: string)
.create table Readings (Device: string, C: long, Place: string)
.create function Placed() { Raw | lookup Places on Device }
.alter table Readings policy update '[{"IsEnabled": true, "Source": "Raw", "Query": "Placed()"}]'
.create materialized-view Latest on table Readings { Readings | summarize max(C) by Device }`;
const CONFIG = `# The plant
tokens:
  - { name: boss, token: ${ADMIN}, role: admin }
  - { name: wall, token: ${READER}, role: read }
sources:
  - { name: probes, mqtt: { topic: probes/+ }, table: Raw }
rules:
  - { name: any, query: Latest, actions: [ops] }  # for now
actions:
  ops: { webhook: { url: "$\{HOOK_SERVER}/hook?key=hunter2" } }
dashboard:
  - { title: Count, query: Raw | count, every: 1ms }
`;
const HOT = { name: 'hot', table: 'Readings', property: 'C', when: { isAbove: 80 } };

async function start(config = CONFIG) {
  const hook = await receiver();
  vi.stubEnv('HOOK_SERVER', hook.url);
  const directory = folderWith({ 'schema.kql': SCHEMA, 'edgehouse.yaml': config });
  const gateway = await Gateway.start(folder(directory), LOOPBACK);
  onTestFinished(() => gateway.close());
  const call = (path: string, body?: object, token = ADMIN) =>
    fetch(`${gateway.network.httpUrl}/api/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  const json = async (path: string, body?: object, token?: string) => (await call(path, body, token)).json();
  const path = join(directory, 'edgehouse.yaml');
  const ruleNames = () => gateway.engine.rules.list().map(({ name }) => name);
  return {
    engine: gateway.engine,
    url: gateway.network.httpUrl,
    hookHost: new URL(hook.url).host,
    directory,
    path,
    call,
    json,
    ruleNames,
    text: () => readFileSync(path, 'utf8'),
  };
}

describe("the console's routes", () => {
  it('need a token, and the role admin to preview or save', async () => {
    const { call, json, hookHost } = await start();
    for (const path of ['session', 'dashboard', 'saved-queries', 'pipeline', 'schema', 'functions']) {
      expect((await call(path, undefined, 'wrong')).status).toBe(401);
      const reply = await call(path, undefined, READER);
      expect(reply.status).toBe(200);
      expect(await reply.text()).not.toMatch(new RegExp(`hunter2|${hookHost}|0123456789abcdef`));
    }
    for (const path of ['check', 'download']) expect((await call(path, {}, 'wrong')).status).toBe(401);
    for (const path of ['preview', 'rules']) expect((await call(path, HOT, READER)).status).toBe(403);
    expect(await json('session', undefined, READER)).toMatchObject({
      user: 'wall',
      isAdmin: false,
      hasDashboard: true,
    });
  });

  it('name a problem without its address', async () => {
    const { engine, json } = await start();
    engine.problems.report('source feed', 'https://user:hunter2@far.example/x?key=1 answered 400.');
    expect((await json('session')).problems).toEqual(['The server answered 400.']);
  });

  it('give the graph with its counts', async () => {
    const { engine, json } = await start();
    await engine.execute({ text: '.ingest inline into table Raw <|\na,1\na,2' });
    const { nodes } = await json('pipeline');
    const names = (ids: string[] = []) => ids.map((id) => nodes.find((node) => node.id === id).name);
    expect(nodes.map((node) => [node.kind, node.name, names(node.inputs), names(node.lookups), node.total])).toEqual([
      ['table', 'Raw', ['probes'], [], 2],
      ['table', 'Places', [], [], 0],
      ['table', 'Readings', ['Placed'], [], 2],
      ['source', 'probes', [], [], 0],
      ['policy', 'Placed', ['Raw'], ['Places'], undefined],
      ['view', 'Latest', ['Readings'], [], 1],
      ['rule', 'any', ['Latest'], [], 0],
      ['action', 'ops', ['any'], [], 0],
    ]);
  });

  it('count the messages of each source, and show HTTP once it has been used', async () => {
    const { engine, url, json } = await start();
    const probes = engine.inlet({ source: 'probes', table: 'Raw', format: 'json' });
    for (const text of ['[{"C":1},{"C":2}]', '{"C":3}', '{']) engine.accept(probes, { payload: Buffer.from(text) });
    const headers = { authorization: `Bearer ${ADMIN}` };
    for (const table of ['Raw', 'Places', 'Raw', 'Missing'])
      await fetch(`${url}/v1/rest/ingest/db/${table}?streamFormat=json`, {
        method: 'POST',
        headers,
        body: '{"Device":"a"}',
      });
    const { nodes } = await json('pipeline');
    expect(nodes.filter(({ kind }) => kind === 'source')).toMatchObject([
      { name: 'probes', passed: 3, errors: 1 },
      { name: 'http', passed: 3, errors: 0 },
    ]);
    expect(nodes.slice(0, 2).map(({ inputs }) => inputs)).toEqual([['source:probes', 'source:http'], ['source:http']]);
    expect(await (await fetch(`${url}/metrics`, { headers })).text()).toContain(
      'edgehouse_messages_total{source="probes",table="Raw"} 3\n',
    );
  });

  it('place a mistake in its text, and run nothing', async () => {
    const { engine, json } = await start();
    expect(await json('check', { text: 'Raw\n| where Devcie == "é"' })).toEqual({
      mistake: { message: expect.stringContaining("Did you mean 'Device'?"), start: 12, end: 18 },
    });
    expect(await json('check', { text: '.drop table Places' })).toEqual({});
    expect(engine.database.tables.has('Places')).toBe(true);
  });

  it('download exact longs, and CSV that a spreadsheet will not run', async () => {
    const { call } = await start();
    const query = 'print 0; print N = 9007199254740993, Text = "=1+1", Minus = -5';
    const bytes = async (format: string) =>
      Buffer.from(await (await call('download', { query, format, result: 1 })).arrayBuffer());
    expect(String(await bytes('csv'))).toBe("\ufeffN,Text,Minus\n9007199254740993,'=1+1,-5\n");
    expect(String(await bytes('json'))).toBe('{"N":9007199254740993,"Text":"=1+1","Minus":-5}\n');
    expect(
      tableFromIPC(await bytes('arrow'))
        .getChild('N')
        ?.get(0),
    ).toBe(9007199254740993n);
    expect([...new ParquetRecords(Buffer.from(await bytes('parquet'))).rows()][0].get('N')).toBe(9007199254740993n);
    expect((await call('download', { query, format: 'csv', result: 2 })).status).toBe(400);
  });

  it("fill in a tile's defaults, and refuse a tile that cannot run", async () => {
    const { json } = await start();
    expect((await json('dashboard')).dashboards[0].pages[0].tiles).toEqual([
      {
        title: 'Count',
        query: { parameters: [], declaration: '', text: 'Raw | count' },
        milliseconds: 100,
        width: 6,
        height: 3,
      },
    ]);
    await expect(start(CONFIG.replace('Raw | count', 'Rwa'))).rejects.toThrow(/edgehouse.yaml:12:.*'Raw'/);
  });
});

describe('what was read from the environment', () => {
  const [KEY, LIMIT, TABLE] = ['KEY', 'LIMIT', 'TABLE'].map((name) => `\${${name}}`);
  const SECRETIVE = `sources: [{ name: probes, mqtt: { topic: "${KEY}/+" }, table: Raw }]
rules:
  - &first
    name: hot
    table: ${TABLE}
    where: Device != '${KEY}'
    property: C + strlen('${KEY}')
    when: { isAbove: "${LIMIT}", andStays: 1m }
  - { <<: *first, name: hotter }
  - { name: any, query: "Places | where Place == '${KEY}'" }
  - { name: plain, table: Raw, when: everyEvent, message: "hunter3" }
`;

  function stubEnvironment() {
    for (const [name, value] of Object.entries({ KEY: 'hunter2', LIMIT: '987654', TABLE: 'Raw' }))
      vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
  }

  it('is given as it was written, even by a broken rule', async () => {
    stubEnvironment();
    const { engine, json } = await start(SECRETIVE);
    await engine.execute({ text: '.drop table Places' });
    const replies = await Promise.all([json('rules'), json('rules/any'), json('rules/hot/stop', {}), json('pipeline')]);
    expect(JSON.stringify(replies.map((reply) => reply.nodes ?? reply))).not.toMatch(/hunter2|987654/);
    const hot = { table: 'Raw', where: `Device != '${KEY}'`, when: { isAbove: LIMIT }, andStays: '1m' };
    expect(replies[0].rules).toMatchObject([
      { definition: hot, withheld: ['where', 'property', 'when'] },
      { definition: hot },
      { status: 'broken', problem: expect.stringContaining('in the log'), withheld: ['query'] },
      { definition: { when: { everyEvent: true }, message: 'hunter3' }, withheld: [] },
    ]);
  });

  it('is not quoted when a rule cannot be saved', async () => {
    stubEnvironment();
    const { path, json } = await start(SECRETIVE);
    writeFileSync(path, SECRETIVE.replace('where Place', 'where Plaec'));
    const { message } = (await json('rules', { ...HOT, name: 'new' })).error;
    expect(message).toContain("Did you mean 'Place'?");
    expect(message).not.toContain('hunter2');
  });

  it('stays out of a rule that has got ahead of the project', async () => {
    const { engine, json } = await start();
    engine.editRules({ verb: 'add', definition: { ...HOT, where: 'Device == "hunter2"' } });
    expect((await json('rules/hot')).definition).toEqual({ name: 'hot', table: 'Readings' });
  });

  it("is refused in a tile's query", async () => {
    stubEnvironment();
    await expect(start(`dashboard: [{ title: T, query: "print '${KEY}'" }]`)).rejects.toThrow(
      /edgehouse.yaml:1:.*cannot read the environment/,
    );
  });
});

describe('saving a rule', () => {
  it('starts it, and keeps the comments, the link and the mode of the file', async () => {
    const { directory, path, json, ruleNames, text } = await start();
    renameSync(path, join(directory, 'real.yaml'));
    symlinkSync('real.yaml', path);
    chmodSync(path, 0o600);
    const replies = await Promise.all(['hot', 'hot', 'hotter'].map((name) => json('rules', { ...HOT, name })));
    expect(replies.flatMap(({ error }) => error?.message ?? [])).toEqual(["Another rule is named 'hot'."]);
    expect(ruleNames().sort()).toEqual(['any', 'hot', 'hotter']);
    expect(text()).toMatch(/^# The plant\n.*# for now\n\n {2}- name: hot/s);
    expect([lstatSync(path).isSymbolicLink(), statSync(path).mode & 0o777]).toEqual([true, 0o600]);
    expect(readdirSync(directory).sort()).toEqual(['edgehouse.yaml', 'real.yaml', 'schema.kql']);
  });

  it('cannot read the environment', async () => {
    vi.stubEnv('CONSOLE_TEST_SECRET', 'hunter2');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { json } = await start();
    const where = ['Device == "$', '{CONSOLE_TEST_SECRET}"'].join('');
    await json('rules', { ...HOT, where });
    expect((await json('rules/hot')).definition.where).toBe(where);
  });

  it('puts the file back if the project would not load', async () => {
    const { directory, json, ruleNames, text } = await start();
    expect((await json('rules', { ...HOT, actions: ['opps'] })).error.message).toContain("Did you mean 'ops'?");
    writeFileSync(join(directory, 'schema.kql'), '.create tabel');
    expect((await json('rules', HOT)).error.message).toContain('schema.kql:1');
    expect([text(), ruleNames()]).toEqual([CONFIG, ['any']]);
  });
});
