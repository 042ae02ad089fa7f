import { BatchBuilder } from '../../src/columns/builder.js';
import { executeCommand } from '../../src/engine/commands/execute.js';
import { parseScript } from '../../src/parser/parse.js';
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
  engine.changeRules((rules, moment) => rules.replaceAll(RULES, moment));
  engine.events.on('alerts', (alerts) => {
    for (const { id, time } of alerts) engine.ledger('outbox').set(id, { time });
  });
}

/** Something that happens in one turn of the event loop. Those that add rows may be refused. */
export function randomStep(random, number) {
  const pick = (count) => Math.floor(random() * count);
  const kind = pick(20);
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
    return ({ engine }) => engine.changeRules((rules) => rules.silence('hot', NOW + seconds(90_000), device));
  }
  const command =
    kind === 18
      ? `.set Copy${number} <| Readings | take 2`
      : '.delete table Readings records <| Readings | where Celsius < 20';
  return ({ engine }) => run(engine, command);
}

/** All that users can see of an engine. It runs no timer. */
export async function stateOf({ engine, rows }) {
  const { database, rules, ledgers } = engine;
  const state = {
    functions: [...database.functions.keys()],
    rules: rules.list().map((rule) => [rule, objectsOf(rules, rule.name)]),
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
  for (const name of database.views.keys()) state[name] = await rows(name);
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
