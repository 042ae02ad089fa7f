import { BatchBuilder } from '../../src/columns/builder.js';
import { executeCommand } from '../../src/engine/commands/execute.js';
import { ChunkList } from '../../src/engine/database/chunk-list.js';
import { functionImageOf } from '../../src/engine/database/image.js';
import { parseScript } from '../../src/parser/parse.js';
import { swapRows } from '../../src/references/swap.js';
import { objectsOf } from '../rules/harness.js';
import { NOW } from '../support/kql.js';
import { seconds } from './support.js';

/** A small gateway that has some of everything that must last. */
const SCHEMA = `
.create table Raw (Device: string, Celsius: real, Extra: dynamic)

.alter-merge table Raw policy retention softdelete = 0s

.create table Readings (Device: string, Celsius: real, Extra: dynamic, Seen: datetime, Luck: real, Price: decimal)

.alter table Readings policy update
@'[{"IsEnabled":true,"Source":"Raw","Query":"Raw | extend Seen = now(), Luck = rand(), Price = todecimal(Celsius)","IsTransactional":true}]'

.create table Recent (Device: string)

.alter table Recent policy update @'[{"IsEnabled":true,"Source":"Readings","Query":"Readings | project Device"}]'

.alter-merge table Recent policy retention softdelete = 20s

.create materialized-view Latest on table Readings { Readings | summarize arg_max(Seen, *) by Device }

.alter-merge materialized-view Latest policy retention softdelete = 30s

.create materialized-view Totals on table Readings {
  Readings | summarize Count = count(), Mean = avg(Celsius), Kinds = dcount(Celsius), All = make_set(Celsius) by Device
}

.create function Hot(limit: real) { Readings | where Celsius > limit }

.create table Sites (Device: string, Site: long)

.create function Warm() { 40 }

.create materialized-view BySite on table Readings {
  Readings | where Celsius > Warm() | lookup Sites on Device | summarize count() by Site
}
`;

const onReadings = { table: 'Readings', splitColumn: 'Device' };
const RULES = [
  { name: 'hot', ...onReadings, property: 'Celsius', when: { increasesAbove: 50 }, suppressFor: '5s' },
  { name: 'stays', ...onReadings, property: 'Celsius', when: { isAbove: 30 }, andStays: '8s' },
  { name: 'lucky', ...onReadings, property: 'rand()', when: { isAbove: 0.6 }, everyNthTime: { n: 2 } },
  { name: 'silent', ...onReadings, when: { noPresenceOfData: '15s' } },
  { name: 'warm', query: 'Totals | where Mean > 50', every: '10s', splitColumn: 'Device' },
];

/** Unlike `engine.execute`, it does not wait for the disk. */
async function run(engine, text) {
  for (const command of parseScript({ text })) await executeCommand(engine.database, command);
}

export async function setUp(engine) {
  await run(engine, SCHEMA);
  engine.editRules({ verb: 'replaceAll', definitions: RULES });
  engine.events.on('alerts', (alerts) => {
    for (const { id, time } of alerts) engine.ledger('outbox').set(id, { time });
  });
}

/** Something that happens in one turn of the event loop. Those that add rows may be refused. */
export function randomStep(random, number) {
  const pick = (count) => Math.floor(random() * count);
  const kind = pick(26);
  if (kind >= 20) return restructuring(pick, number);
  if (kind < 10) {
    const payloads = Array.from({ length: 1 + pick(4) }, () =>
      pick(12) === 0
        ? '{"Device": broken'
        : JSON.stringify({ Device: `d${pick(5)}`, Celsius: pick(6) ? pick(100) : null, Extra: { number } }),
    );
    return ({ engine }) => {
      const inlet = engine.inlet({ source: 'test', table: 'Raw', format: 'json' });
      for (const payload of payloads) engine.accept(inlet, { payload: Buffer.from(payload) });
      engine.intake.flush();
      engine.ledger('cursor').set('last', number);
    };
  }
  const duration = seconds(random() * 9);
  if (kind < 16) return ({ clock }) => clock.advance(duration);
  if (kind === 16) return ({ clock }) => clock.step(duration * 1000n - seconds(4000));
  if (kind === 17) {
    const device = `d${pick(5)}`;
    return ({ engine }) =>
      engine.operateRule({ verb: 'silence', rule: 'hot', until: NOW + seconds(90_000), object: device });
  }
  const command =
    kind === 18
      ? `.set Copy${number} <| Readings | take 2`
      : '.delete table Readings records <| Readings | where Celsius < 20';
  return ({ engine }) => run(engine, command);
}

/** A change to definitions, rules or stored rows. One that does not fit the state is refused, in every run alike. */
function restructuring(pick, number) {
  const device = `d${pick(5)}`;
  const command = (text) => (engine) => run(engine, text);
  const edit = (change) => (engine) => engine.editRules(change);
  const changes = [
    command(`.alter-merge table Sites (Added${number}: long)`),
    command('.rename table Sites to Places'),
    command('.drop table Recent'),
    command('.clear table Readings data'),
    command(`.set-or-replace Sites <| print Device = '${device}', Site = ${number}`),
    command(`.create-or-alter function Warm() { ${pick(2) ? 20 : 'Missing'} }`),
    command(
      `.create materialized-view with (backfill=true) Filled${number} on table Readings { Readings | summarize make_list(Celsius) by Device }`,
    ),
    command(
      '.alter materialized-view Latest on table Readings { Readings | summarize arg_max(Seen, *), count() by Device }',
    ),
    command('.rename materialized-view BySite to Renamed'),
    command('.clear materialized-view Totals data'),
    command(`.delete materialized-view Totals records <| Totals | where Device == '${device}'`),
    command(`.delete table Alerts records <| Alerts | where Object == '${device}'`),
    edit({
      verb: 'add',
      definition: { name: `raw${number}`, table: 'Raw', property: 'Celsius', when: { isAbove: 70 } },
    }),
    edit({ verb: 'replaceAll', definitions: RULES.with(0, { ...RULES[0], when: { increasesAbove: number } }) }),
    edit({ verb: pick(2) ? 'stop' : 'start', rule: 'stays' }),
    edit({ verb: 'remove', rule: 'lucky' }),
    ({ database }) => {
      const table = database.tables.get('Sites');
      if (table?.schema.length !== 2) return;
      const rows = new ChunkList(table.rows.fields);
      rows.append(BatchBuilder.fromRows(rows.fields, [[device, BigInt(number), NOW]]), database.host.moment());
      rows.seal();
      swapRows(database, table, rows);
    },
  ];
  const change = changes[pick(changes.length)];
  return async ({ engine }) => {
    try {
      await change(engine);
    } catch (error) {
      if (error.kind !== 'invalid') throw error;
    }
  };
}

/** All that users can see of an engine. It runs no timer. */
export async function stateOf({ engine, rows }) {
  const { database, rules, ledgers } = engine;
  const state = {
    rules: rules.list().map((rule) => [rule, objectsOf(rules, rule.name)]),
    functions: [...database.functions.values()].map(functionImageOf),
    order: [...database.tables.keys(), ...database.views.keys()],
    ledgers: [...ledgers]
      .filter(([, entries]) => entries.size > 0)
      .map(([name, entries]) => [name, [...entries]])
      .sort(),
  };
  for (const [name, table] of database.tables) {
    // Where chunks end decides when retention takes each row. Elsewhere it shows in nothing, and merges move it.
    const ageing = database.softDeletePeriodOf(table) === undefined ? [] : table.rows.chunks;
    const chunks = ageing.map(({ summary }) => [summary.length, summary.newest]);
    state[name] = [
      table.rows.appended,
      table.rows.newest,
      chunks,
      await rows(`${name} | extend Stamp = ingestion_time()`),
    ];
  }
  for (const name of database.views.keys()) state[name] = await rows(name).catch(({ message }) => message);
  return state;
}

/** Shows the state that does not show by itself: fires the pending timers, feeds every device, and fires them again. */
export async function futureOf({ engine, rows }) {
  const table = engine.database.tables.get('Readings');
  if (!table) return undefined;
  const moment = { now: NOW + seconds(100_000), uptime: seconds(100_000) };
  const readings = [0, 1, 2, 3, 4].map((device) => [`d${device}`, 60, null, moment.now, 0, null]);
  const { writes } = engine.database.stage(table, BatchBuilder.fromRows(table.schema, readings), moment);
  engine.apply({ kind: 'commit', commit: { moment, seed: 1, writes, failures: [] } });
  engine.apply({ kind: 'timers', moment: { now: moment.now + seconds(60), uptime: moment.uptime + seconds(60) } });
  return [await rows('Alerts'), await rows('Totals'), await rows('Latest')];
}
