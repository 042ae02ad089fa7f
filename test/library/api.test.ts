import { tableFromArrays } from 'apache-arrow';
import { expect, onTestFinished, test } from 'vitest';
import { Edgehouse, EdgehouseError } from '../../src/index.js';
import { folderWith } from '../support/cli.js';

const HOT = { name: 'hot', table: 'T', splitColumn: 'Device', property: 'Celsius', when: { increasesAbove: 80 } };

async function open(dataDir?: string) {
  const edgehouse = await Edgehouse.open({ dataDir });
  onTestFinished(() => edgehouse.close());
  await edgehouse.execute('.create-merge table T (Device: string, Celsius: real)');
  return edgehouse;
}

async function rowsOf(edgehouse: Edgehouse, ...query: Parameters<Edgehouse['query']>) {
  return (await edgehouse.query(...query)).toObjects();
}

test('every type comes back as it went in, through objects and through Arrow', async () => {
  const edgehouse = await open();
  const columns =
    '(B: bool, I: int, L: long, R: real, S: string, D: datetime, T: timespan, M: decimal, G: guid, Y: dynamic)';
  await edgehouse.execute(`.create table First ${columns}\n.create table Second ${columns}`);
  const row = {
    B: true,
    I: -1,
    L: 2n ** 60n + 1n,
    R: 0.5,
    S: 'ø',
    D: new Date(1234),
    T: 1500,
    M: '0.1',
    G: '00000000-0000-0000-0000-00000000000a',
    Y: { list: [1, 'a', null] },
  };
  await edgehouse.ingest('First', row);
  await edgehouse.ingest('Second', await (await edgehouse.query('First')).toArrow());
  const results = await edgehouse.queryAll('First; Second');
  expect(results.map((result) => result.toObjects())).toEqual([[row], [row]]);
});

test('rows may be a generator or an Arrow table, and a batch with a bad row stores nothing', async () => {
  const edgehouse = await open();
  function* readings() {
    yield { Device: 'a', Celsius: 1 };
  }
  await edgehouse.ingest('T', readings());
  await edgehouse.ingest('T', tableFromArrays({ Device: ['b'], Celsius: [2] }));
  await expect(edgehouse.ingest('T', [{ Device: 'c' }, 5])).rejects.toThrow('must be an object');
  expect(await rowsOf(edgehouse, 'T | summarize All = make_list(Device)')).toEqual([{ All: ['a', 'b'] }]);
});

test('parameters stay values, and one that is undefined takes its default', async () => {
  const kql = `declare query_parameters(text: string, list: dynamic, at: datetime, unit: string = 'C');
    print Text = text, List = list, At = at, Unit = unit`;
  const parameters = { text: "'; T", list: [2n ** 60n], at: new Date(5), unit: undefined };
  expect(await rowsOf(await open(), kql, { parameters })).toEqual([
    { Text: "'; T", List: [2n ** 60n], At: new Date(5), Unit: 'C' },
  ]);
});

test('rows, rules and their state outlast a close, and a listener can be removed', async () => {
  const dataDir = folderWith();
  const before = await open(dataDir);
  before.addRule(HOT);
  await before.ingest('T', { Device: 'oven', Celsius: 70 });
  await expect(Edgehouse.open({ dataDir })).rejects.toThrow(EdgehouseError);
  await before.close();

  const after = await open(dataDir);
  after.addRule(HOT);
  const values: unknown[] = [];
  const stopListening = after.onAlert(({ value }) => values.push(value));
  await after.ingest('T', { Device: 'oven', Celsius: 90 });
  stopListening();
  await after.ingest(
    'T',
    [70, 95].map((Celsius) => ({ Device: 'oven', Celsius })),
  );
  expect(values).toEqual([90]);
  expect(await rowsOf(after, 'Alerts | count')).toEqual([{ Count: 2 }]);
});

async function* stream() {
  yield { Device: 'a' };
}

/** What a caller without a type checker can get wrong. */
const MISTAKES: [string, (edgehouse: Edgehouse) => unknown][] = [
  ["Did you mean 'dataDir'?", () => Edgehouse.open({ datadir: 'data' } as never)],
  ['open() takes its settings as an object', () => Edgehouse.open('data' as never)],
  ['execute() takes KQL as a string', (edgehouse) => edgehouse.execute(Buffer.from('.show tables') as never)],
  ['Run it with execute()', (edgehouse) => edgehouse.query('.show tables')],
  ["Unknown key 'floor'", (edgehouse) => edgehouse.query('T', { floor: 1 } as never)],
  ["'floor' is null", (edgehouse) => edgehouse.query('T', { parameters: { floor: null as never } })],
  ['Await a promise first', (edgehouse) => edgehouse.ingest('T', Promise.resolve([{}]))],
  ['each part of a stream', (edgehouse) => edgehouse.ingest('T', stream())],
  ['use ingestMessages()', (edgehouse) => edgehouse.ingest('T', Buffer.from('{}'))],
  ['use ingest()', (edgehouse) => edgehouse.ingestMessages('T', ['{}', {} as never])],
  ['takes a list of messages', (edgehouse) => edgehouse.ingestMessages('T', '{}')],
  ['msgpack', (edgehouse) => edgehouse.ingestMessages('T', ['{}'], { format: 'xml' as never })],
  ['seconds', (edgehouse) => edgehouse.ingestMessages('T', ['{}'], { epoch: 's' as never })],
  ["Did you mean 'isAbove'?", (edgehouse) => edgehouse.addRule({ ...HOT, when: { above: 1 } as never })],
  ['onAlert() takes a function', (edgehouse) => edgehouse.onAlert('hot' as never)],
];

test.each(MISTAKES)('a mistake stores nothing, and says: %s', async (advice, make) => {
  const edgehouse = await open();
  const attempt = (async () => make(edgehouse))();
  await expect(attempt).rejects.toThrow(advice);
  await expect(attempt).rejects.toThrow(EdgehouseError);
  expect(await rowsOf(edgehouse, 'T')).toEqual([]);
});

test('wildcards and search leave out the built-in tables, which can be named', async () => {
  const edgehouse = await open();
  edgehouse.addRule({ ...HOT, fireOnFirst: true });
  await edgehouse.ingestMessages('T', ['{"Device": "oven", "Celsius": 90}', 'oven {']);
  const counts = {
    'union *': 1,
    'search "oven"': 1,
    'union T, A*, D*': 1,
    'union *, Alerts, DeadLetters': 3,
    'search in (Alerts) "oven"': 1,
  };
  for (const [query, count] of Object.entries(counts))
    expect(await rowsOf(edgehouse, query), query).toHaveLength(count);
});

test('a closed engine refuses a query', async () => {
  const edgehouse = await open();
  await edgehouse.close();
  await expect(edgehouse.query('T')).rejects.toThrow('is closed');
});

test('options are checked and followed again when the caller changes its object', async () => {
  const edgehouse = await open();
  const options: Record<string, unknown> = { format: 'csv' };
  await edgehouse.ingestMessages('T', ['a,1'], options);
  options.format = 'json';
  await edgehouse.ingestMessages('T', ['{"Device": "b"}'], options);
  options.formt = 'csv';
  await expect(edgehouse.ingestMessages('T', ['c,3'], options)).rejects.toThrow('formt');
  expect(await rowsOf(edgehouse, 'T | project Device')).toEqual([{ Device: 'a' }, { Device: 'b' }]);
});
