import { expect, it } from 'vitest';
import { DECODERS_LEDGER } from '../../src/formats/decoder.js';
import { openRig } from '../storage/support.js';
import { range } from '../support/network.js';
import { plant, raw, TIME, tahu } from './support.js';

const REBIRTH = 'spBv1.0/plant/NCMD/edge';
const bdSeq = (value: number) => ({ name: 'bdSeq', type: 'UInt64', value });
const named = (names: string[]) => names.map((name, alias) => ({ name, alias, type: 'Int8', value: 0 }));
const nodeBirth = (names: string[], session = 0) => tahu({ seq: 0, metrics: [bdSeq(session), ...named(names)] });
const death = (session: number) => tahu({ metrics: [bdSeq(session)] });
const data = (seq: number, alias = 0) => raw({ seq, metrics: [{ alias, intValue: 255 }] });

it('names and types a metric by its birth, which a new birth of the node ends', async () => {
  const { send, data: stored, reasons, asked } = await plant();
  send('NBIRTH/edge', nodeBirth(['Load']));
  send(
    'DBIRTH/edge/pump',
    tahu({
      seq: 1,
      metrics: [...named(['Trim']), { name: 'Far', alias: '18446744073709551615', type: 'UInt8', value: 0 }],
    }),
  );
  send('NDATA/edge', data(2));
  send(
    'DDATA/edge/pump',
    raw({
      seq: 3,
      metrics: [
        { alias: 0, intValue: 255 },
        { name: 'Trim', intValue: 254 },
        { alias: '18446744073709551615', intValue: 255 },
      ],
    }),
  );
  expect([await stored(), asked]).toEqual([['Load=-1', 'Trim=-1', 'Trim=-2', 'Far=255'], []]);
  send('NBIRTH/edge', nodeBirth(['Load']));
  send('DDATA/edge/pump', data(1));
  expect([await reasons(), asked]).toEqual([[expect.stringContaining('the alias 0')], [REBIRTH]]);
});

it.each(['a stop', 'a power cut'])('keeps aliases, bdSeq and seq over %s', async (end) => {
  const first = await plant({ rig: await openRig() });
  first.send('NBIRTH/edge', nodeBirth(['Load'], 5));
  first.send('NDATA/edge', data(1));
  if (end === 'a stop') await first.engine.close();
  else await first.wait(1).then(() => first.engine.durable());
  const second = await plant({ rig: await first.afterPowerCut({}) });
  second.send('NDEATH/edge', death(4));
  second.send('NDATA/edge', data(2));
  await second.wait(3);
  expect([await second.data(), second.asked]).toEqual([['Load=-1', 'Load=-1'], []]);
  expect(await second.rows('T | where Message == "NDEATH"')).toEqual([]);
});

it('keeps a message of an unknown alias, for a retry with the birth that follows it and no later one', async () => {
  const { send, data: stored, retry, wait, asked } = await plant();
  send('NBIRTH/edge', nodeBirth(['Old']));
  await wait(1);
  send('NDATA/edge', data(1, 1));
  expect(await retry()).toMatchObject({ stored: 0, failed: 1 });
  await wait(1);
  send('NBIRTH/edge', nodeBirth(['Load', 'Trim']));
  expect(await retry()).toMatchObject({ stored: 1, failed: 0 });
  await wait(10);
  expect([await stored(), asked]).toEqual([['Trim=-1'], [REBIRTH]]);

  send('NDATA/edge', data(1, 2));
  for (const names of [
    ['a', 'b', 'c'],
    ['c', 'b', 'a'],
  ])
    await wait(1).then(() => send('NBIRTH/edge', nodeBirth(names)));
  expect((await retry()).failures).toMatchObject([{ reason: expect.stringContaining('changed its aliases') }]);
});

it('asks ever more seldom, and only so many nodes at once', async () => {
  const { send, clock, asked, wait } = await plant();
  const times = [];
  for (const second of range(100)) {
    send('NDATA/edge', data(second));
    if (asked.splice(0).length > 0) times.push(second);
    clock.advance(10_000_000n);
  }
  expect(times).toEqual([0, 5, 15, 35, 75]);
  await wait(1);
  for (const node of range(200)) send(`NDATA/node-${node}`, data(0));
  expect(asked).toHaveLength(50);
});

it('takes a wrap, a repeat and a late message for no gap, and reports a real one', async () => {
  const { send, wait, asked, metric, logged, data: stored } = await plant();
  send('NBIRTH/edge', nodeBirth(['Load']));
  for (const seq of [...range(255).map((each) => each + 1), 0, 1, 1, 3, 2, 4]) send('NDATA/edge', data(seq));
  await wait(3);
  expect(asked).toEqual([]);
  send('NDATA/edge', data(7));
  await wait(3);
  expect([asked, metric('edgehouse_sparkplug_gaps_total'), (await stored()).length]).toEqual([[REBIRTH], 1, 262]);
  send('NBIRTH/edge', nodeBirth(['Other']));
  expect(logged).toEqual([
    expect.stringContaining('seq has a gap'),
    expect.stringContaining('may name the wrong metrics'),
  ]);
});

it('gives one row for a death, and none for a stale will, a command or a state', async () => {
  const { send, rows, reasons, asked, wait } = await plant();
  send('NBIRTH/edge', nodeBirth([], 1));
  send('NDEATH/edge', death(0));
  send('NCMD/edge', tahu({ metrics: [{ name: 'Node Control/Rebirth', type: 'Boolean', value: true }] }));
  send('spBv1.0/STATE/scada', Buffer.from('{"online":true}'));
  send('DDEATH/edge/pump', raw({ seq: 1 }));
  for (const _ of range(2)) send('NDEATH/edge', death(1));
  const query = `T | where Message != "NBIRTH" | project Message, Device, Metric, Type, Value, IsNow = Timestamp == now(),
    IsOwn = Timestamp == unixtime_milliseconds_todatetime(${TIME})`;
  expect(await rows(query)).toEqual([
    { Message: 'DDEATH', Device: 'pump', Metric: '', Type: '', Value: null, IsNow: false, IsOwn: true },
    { Message: 'NDEATH', Device: '', Metric: '', Type: '', Value: null, IsNow: true, IsOwn: false },
  ]);
  await wait(3);
  expect([await reasons(), asked]).toEqual([[], []]);
  send('NDATA/edge', raw({ seq: 2, metrics: [{ name: 'Load', doubleValue: 1 }] }));
  expect(asked).toEqual([REBIRTH]);
});

it('forgets the oldest births at its limit, and asks for them again', async () => {
  const {
    send,
    engine,
    asked,
    logged,
    data: stored,
  } = await plant({ columns: 'Message: string, Metric: string, Value: real' });
  for (const node of ['edge', ...range(17)]) send(`NBIRTH/${node}`, nodeBirth(['Load', 'x'.repeat(1_000_000)]));
  expect([...engine.ledger(DECODERS_LEDGER).entries.keys()]).toHaveLength(16);
  send('NDATA/16', data(1));
  send('NDATA/edge', data(1));
  expect([await stored(), asked, logged]).toEqual([
    ['Load=-1.0'],
    [REBIRTH],
    [expect.stringContaining('forgot the oldest')],
  ]);
});
