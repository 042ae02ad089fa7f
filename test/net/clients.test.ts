// What other languages' clients and tools send and expect, as read from their sources.
import { describe, expect, it } from 'vitest';
import { range, startGateway } from '../support/network.js';

const SCRIPT = `.create table Pumps (Pump: string, ['Max Bar']: real) with (docstring = "One row a pump", folder = "Plant")
.ingest inline into table Pumps <|
a,1.5
=b,
.create table Secrets (Text: string)
.create materialized-view Counts on table Pumps { Pumps | summarize count() by Pump }
.create function Above(bar: real) { Pumps | where ['Max Bar'] > bar | project Pump }`;

const start = (more = {}) => startGateway({ script: SCRIPT, sources: [], ...more });

it('says with an empty 404 that there is nothing to know about signing in', async () => {
  const { url } = await start({ tokens: [{ name: 'panel', token: 'a-token-of-some-length', role: 'read' }] });
  const reply = await fetch(`${url}/v1/rest/auth/metadata`);
  expect([reply.status, await reply.text()]).toEqual([404, '']);
});

it('gives the Go client fragments, a frame a line, with the keys in its order', async () => {
  const { post } = await start();
  const csl = 'range N from 1 to 600 step 1 | extend Text = "a\\nb"; Secrets';
  const Options = { results_v2_newlines_between_frames: true, results_v2_fragment_primary_tables: true };
  const lines = (await (await post('/v2/rest/query', { csl, properties: { Options } })).text()).split('\n');
  expect(lines.shift()).toBe(
    '[{"FrameType":"DataSetHeader","IsProgressive":false,"Version":"v2.0","IsFragmented":true,"ErrorReportingPlacement":"EndOfTable"}',
  );
  expect(lines.pop()).toBe(']');
  const frames = lines.map((line) => JSON.parse(line.replace(/^,/, '')));
  expect(lines.every((line) => line.startsWith(',{"FrameType":'))).toBe(true);
  expect(frames.map(({ FrameType, TableId }) => `${FrameType} ${TableId}`)).toEqual([
    'DataTable 0',
    ...['TableHeader 1', 'TableFragment 1', 'TableFragment 1', 'TableFragment 1', 'TableCompletion 1'],
    ...['TableHeader 2', 'TableCompletion 2', 'DataTable 3', 'DataSetCompletion undefined'],
  ]);
  const head = ['FrameType', 'TableId', 'TableKind', 'TableName', 'Columns'];
  expect(frames.slice(0, 2).map(Object.keys)).toEqual([[...head, 'Rows'], head]);
  expect(frames.slice(2, 5).flatMap(({ Rows }) => Rows.map(([n]) => n - 1))).toEqual(
    range(600).map((_, index) => index),
  );
  expect(frames[5].RowCount).toBe(600);
});

describe('the MCP server', () => {
  async function show(csl: string) {
    const Options = { request_readonly: true, request_readonly_hardline: true, request_is_agentic: true };
    const reply = await (await start()).post('/v1/rest/mgmt', { db: 'Plant', csl, properties: { Options } });
    const { Tables, error } = await reply.json();
    return Tables?.[0].Rows ?? error['@message'];
  }

  it('finds the entities under its own name for the database', async () => {
    const rows = await show(`.show databases entities with (showObfuscatedStrings=true) | where DatabaseName == 'Plant'
      | project EntityName, EntityType, Folder, DocString, CslInputSchema, Content, CslOutputSchema`);
    expect(rows.filter(([name]) => !['Alerts', 'DeadLetters', 'Secrets'].includes(name))).toEqual([
      ['Pumps', 'Table', 'Plant', 'One row a pump', '', '', "Pump:string, ['Max Bar']:real"],
      ['Counts', 'MaterializedView', '', '', '', 'Pumps | summarize count() by Pump', 'Pump:string, count_:long'],
      ['Above', 'Function', '', '', '(bar: real)', "{ Pumps | where ['Max Bar'] > bar | project Pump }", ''],
    ]);
  });

  it.each([
    [
      '.show databases entities with (resolveFunctionSchema=true) | where EntityName == "Above" | project CslOutputSchema',
      [['Pump:string']],
    ],
    ['.show external tables', []],
    ['.show graph_models | project-away DatabaseName', []],
    ['.show external table T cslschema', expect.stringContaining('not supported')],
    ['.show capacity | project Resource', expect.stringContaining('not supported')],
  ])('is answered %s', async (command, expected) => {
    expect(await show(command)).toEqual(expected);
  });

  it('finds a plan by the first three columns', async () => {
    const [, format, content] = (await show('.show queryplan <| Above(1) | count')).find(
      ([type]) => type === 'RelopTree',
    );
    expect(format).toBe('json');
    expect(JSON.parse(content)).toMatchObject([
      { step: 'Above(1)', inner: [{ step: 'Pumps', work: 'Scans up to 2 rows' }, {}, {}] },
      { step: '| count', columns: 'Count:long' },
    ]);
  });
});

describe('/api/rows', () => {
  const token = 'a-token-of-some-length';
  const headers = { authorization: `Bearer ${token}` };

  it('gives objects, or CSV, also of no rows and of many', async () => {
    const { url } = await start();
    const get = (search) => fetch(`${url}/api/rows?${new URLSearchParams(search)}`);
    expect(await (await get({ query: 'Pumps' })).json()).toEqual([
      { Pump: 'a', 'Max Bar': 1.5 },
      { Pump: '=b', 'Max Bar': null },
    ]);
    const csv = await get({ query: 'Pumps', format: 'csv' });
    expect(csv.headers.get('content-type')).toBe('text/csv; charset=utf-8');
    expect(await csv.text()).toBe("Pump,Max Bar\na,1.5\n'=b,\n");
    expect(await (await get({ query: 'Secrets' })).text()).toBe('[]');
    expect(await (await get({ query: 'Secrets', format: 'csv' })).text()).toBe('Text\n');
    expect(await (await get({ query: 'range N from 1 to 20000 step 1' })).json()).toHaveLength(20_000);
  });

  it('takes the query as a body, and its parameters as values', async () => {
    const { url } = await start();
    const search = new URLSearchParams({
      'param.since': '2025-01-01T10:00:00.000Z',
      'param.name': '"; Secrets //',
      'param.pumps': '["a","c"]',
    });
    const body = `declare query_parameters(since: datetime, name: string, pumps: dynamic);
      Pumps | where Pump in (pumps) | project Pump, since, name`;
    expect(await (await fetch(`${url}/api/rows?${search}`, { method: 'POST', body })).json()).toEqual([
      { Pump: 'a', since: '2025-01-01T10:00:00Z', name: '"; Secrets //' },
    ]);
  });

  it('holds a token to its role and tables, and logs the query as its own', async () => {
    const tokens = [
      { name: 'grafana', token, role: 'read', tables: ['Pumps'] },
      { name: 'device', token: `${token}-2`, role: 'ingest' },
      { name: 'operator', token: `${token}-3`, role: 'admin' },
    ];
    const { url, post } = await start({ tokens });
    const status = async (query: string, given = {}) =>
      (await fetch(`${url}/api/rows?query=${query}`, { headers: given })).status;
    expect(await status('Pumps', headers)).toBe(200);
    expect(await status('Secrets', headers)).toBe(400);
    expect(await status('Pumps')).toBe(401);
    expect(await status('Pumps', { authorization: `Bearer ${token}-2` })).toBe(403);
    const reply = await post(
      '/v1/rest/mgmt',
      { csl: '.show queries | distinct User' },
      { authorization: `Bearer ${token}-3` },
    );
    expect((await reply.json()).Tables[0].Rows).toEqual([['grafana']]);
  });

  it.each([
    ['', 'either as ?query= or'],
    ['query=.drop table Pumps', 'takes a query'],
    ['query=Pumps;Pumps', 'has 2 results'],
    ['query=Pumps&format=xml', 'json or csv'],
    ['query=Pumps&since=1', 'for a parameter, param.since'],
    ['query=Pumps&param.a=1&param.a=2', 'given twice'],
    ['query=Pmups', "Did you mean 'Pumps'?"],
  ])('refuses ?%s', async (search, reason) => {
    const reply = await fetch(`${(await start()).url}/api/rows?${search}`);
    expect([reply.status, (await reply.json()).error['@message']]).toEqual([400, expect.stringContaining(reason)]);
  });
});
