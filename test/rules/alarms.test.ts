import { describe, expect, test } from 'vitest';
import { Gateway, objectsOf } from './harness.js';

const warm = { property: 'Level', when: { increasesAbove: 5 } };
const told = { ...warm, notifyResolved: true };
const listed = { query: 'Fleet | where Level > 5', every: '10s', splitColumn: 'Device', property: 'Level' };

function fleetWith(rule, rows = [{ Device: 'a', Level: 9 }]) {
  const gateway = new Gateway([rule]);
  gateway.setFleet(rows);
  return gateway;
}

describe('the end of a silence', () => {
  test.each([
    [warm],
    [{ ...warm, when: { isAbove: 5 } }],
    [{ ...warm, andStays: '5s' }],
    [{ ...warm, when: { changesTo: 9 }, repeatEvery: '40s' }],
    [{ ...warm, when: { isAbove: 5 }, summarize: { function: 'maximum', window: '10s' } }],
    [{ ...warm, when: { noPresenceOfData: '20s' } }],
  ])('alerts for an object that came into alarm during it: %j', (rule) => {
    const gateway = new Gateway([rule]).send(0, 1).operate('silence', { until: 60 }).send(12, 9).wait(30).restart();
    expect(gateway.wait(59).seen).toEqual([]);
    expect(gateway.wait(90).seen).toEqual(['a@60']);
    expect(gateway.alerts[0].row.get('Level')).toBe(9n);
  });

  test('alerts for an object that appeared in a query during it', () => {
    const gateway = fleetWith(listed).operate('silence', { until: 35 }).wait(20).restart().wait(90);
    expect(gateway.seen).toEqual(['a@35']);
    expect(gateway.alerts[0].value).toBe(9n);
  });

  test('says nothing of an object that recovered, or had alerted before', () => {
    const b = (Level) => ({ Device: 'b', Level });
    const gateway = new Gateway([{ ...warm, notifyResolved: true }]).send(0, 1, b(1), b(9));
    expect(gateway.operate('silence', { until: 60 }).send(1, 9, b(9)).send(2, 1).wait(90).seen).toEqual(['b@0']);
  });

  test('does not bring back events', () => {
    const gateway = new Gateway([{ when: { firstSeen: true } }]).operate('silence', { until: 60 });
    expect(gateway.send(1, 1).wait(90).seen).toEqual([]);
  });

  test("leaves an object's own silence on, and either can be ended by hand", () => {
    const gateway = new Gateway([{ ...warm, fireOnFirst: true }]);
    gateway.operate('silence', { object: 'a', until: 600 }).operate('silence', { until: 60 });
    gateway.send(1, 9, { Device: 'b', Level: 9 }).wait(5).operate('unsilence').wait(100);
    expect(gateway.seen).toEqual(['b@5']);
    expect(gateway.engine.list()[0].silences).toMatchObject([{ object: 'a' }]);
    expect(gateway.operate('unsilence', { object: 'a' }).wait(700).seen).toEqual(['b@5', 'a@100']);
  });

  test('is noticed when it passed while the rule was broken', () => {
    const gateway = new Gateway([warm]).send(0, 1).operate('silence', { until: 10 }).send(1, 9);
    const table = gateway.tables.get('Readings');
    gateway.tables.delete('Readings');
    gateway.edit({ verb: 'rebind' });
    gateway.wait(30).tables.set('Readings', table);
    expect(gateway.setRules([warm]).wait(60).seen).toEqual(['a@30']);
    expect(gateway.alerts[0].value).toBe(9n);
  });

  test('is noticed when it passed while the gateway was off', () => {
    const gateway = new Gateway([{ ...warm, repeatEvery: '10s' }])
      .send(0, 1)
      .operate('silence', { until: 60 })
      .send(1, 9);
    gateway.step = 500;
    expect(gateway.restart().wait(5).seen).toEqual(['a@501']);
  });
});

describe('an acknowledgement', () => {
  test.each([[{ ...warm, repeatEvery: '10s' }], [{ ...warm, when: { isAbove: 5 } }]])(
    'quiets an alarm until it recovers: %j',
    (rule) => {
      const gateway = new Gateway([{ ...rule, notifyResolved: true }]).send(0, 1, 9);
      gateway.operate('acknowledge', { object: 'a' }).restart().send(5, 9).wait(60);
      expect(objectsOf(gateway.engine, 'r')).toMatchObject([{ state: 'active', alarm: 'acknowledged' }]);
      expect(gateway.send(61, 1).send(62, 9).seen).toEqual(['a@0', 'a@61 resolved', 'a@62']);
    },
  );

  test("ends a query rule's reminders, and no other object's", () => {
    const rows = ['a', 'b'].map((Device) => ({ Device, Level: 9 }));
    const gateway = fleetWith({ ...listed, repeatEvery: '20s' }, rows).wait(10);
    expect(gateway.operate('acknowledge', { object: 'a' }).restart().wait(35).seen).toEqual(['a@10', 'b@10', 'b@30']);
  });

  test('is refused where there is no alarm, or none that could recover', () => {
    expect(() => new Gateway([warm]).send(0, 1).operate('acknowledge', { object: 'a' })).toThrow(
      "no object 'a' in alarm",
    );
    expect(() => new Gateway([{ when: { everyEvent: true } }]).send(0, 1).operate('acknowledge')).toThrow('Silence it');
  });
});

describe('an edit', () => {
  const silent = (period, more) => ({ when: { noPresenceOfData: period }, ...more });

  test.each([
    [{ when: { increasesAbove: 7 } }],
    [{ when: { leavesRange: { low: 0, high: 7 } } }],
    [{ property: 'Level * 1.0' }],
    [{ where: 'Mode != "off"' }],
    [{ timeColumn: 'At' }],
    [{ maxObjects: 10, expireAfter: '1s', suppressFor: '1h' }],
    [{ splitColumn: ['Device'] }],
  ])('to %j keeps the resolved notice, and does not alert again', (change) => {
    const gateway = new Gateway([told, { ...told, name: 'other', when: { isBelow: 0 } }]).send(0, 1, 9).wait(5);
    gateway
      .setRules([
        { ...told, ...change },
        { ...told, name: 'other', when: { isBelow: 0 } },
      ])
      .restart();
    expect(gateway.wait(9).send(10, 9).send(11, 1).seen).toEqual(['a@0', 'a@11 resolved']);
  });

  test.each([
    ['100s', 'a@100'],
    ['40s', 'a@40'],
    ['10s', 'a@30'],
  ])('of the period to %s still reports a silent device', (period, expected) => {
    const gateway = new Gateway([silent('60s')]).send(0, 4).wait(30);
    expect(gateway.setRules([silent(period)]).wait(200).seen).toEqual([expected]);
    expect(gateway.alerts[0].row.get('Level')).toBe(4n);
  });

  test('to a rule of presence waits for the objects from their last rows', () => {
    expect(
      new Gateway([warm])
        .send(3, 1)
        .wait(5)
        .setRules([silent('10s')])
        .wait(60).seen,
    ).toEqual(['a@13']);
  });

  test("of 'where' lets go of the devices that it leaves out", () => {
    const gateway = new Gateway([silent('10s')]).send(0, 1, { Device: 'sold' });
    expect(gateway.setRules([silent('10s', { where: 'Device != "sold"' })]).wait(60).seen).toEqual(['a@10']);
  });

  test('of the threshold ends a wait that the new one would not have begun', () => {
    const staying = (isAbove) => ({ ...warm, when: { isAbove }, andStays: '10s' });
    const gateway = new Gateway([staying(5)]).send(0, 6, { Device: 'b', Level: 9 }).wait(4);
    expect(gateway.setRules([staying(7)]).wait(60).seen).toEqual(['b@10']);
  });

  test('that adds reminders makes up no values for a row that was not kept', () => {
    const gateway = new Gateway([warm])
      .send(0, 1, 9)
      .setRules([{ ...warm, repeatEvery: '10s' }])
      .wait(10);
    expect(gateway.alerts[1]).toMatchObject({ object: 'a', value: null });
  });

  test('keeps previous values and open windows', () => {
    const summed = (isAbove) => ({ ...warm, when: { isAbove }, summarize: { function: 'sum', window: '10s' } });
    expect(
      new Gateway([summed(99)])
        .send(1, 4)
        .setRules([summed(6)])
        .send(2, 3)
        .wait(30).seen,
    ).toEqual(['a@10']);
    const rising = (increasesBy) => ({ ...warm, when: { increasesBy } });
    expect(
      new Gateway([rising(9)])
        .send(1, 4)
        .setRules([rising(2)])
        .send(2, 6).seen,
    ).toEqual(['a@2']);
  });

  test('of a query keeps its objects, and its next run', () => {
    const gateway = fleetWith({ ...listed, notifyResolved: true }).wait(15);
    gateway
      .setRules([{ ...listed, query: 'Fleet | where Level > 7', notifyResolved: true }])
      .wait(25)
      .setFleet([]);
    expect(gateway.wait(60).seen).toEqual(['a@10', 'a@30 resolved']);
  });

  test.each([[{ ...told, splitColumn: 'Mode' }], [{ ...listed, query: 'Fleet | where Level > 99' }]])(
    'that makes other objects resolves the old alarms: %j',
    (rule) => {
      const gateway = new Gateway([told]).send(0, 1, 9).wait(5).setRules([rule]).restart().wait(60);
      expect(gateway.seen).toEqual(['a@0', 'a@5 resolved']);
      expect(gateway.alerts[1].message).toContain('no longer follows');
      expect(gateway.alerts[1].row.get('Device')).toBe('a');
    },
  );
});

describe.each([
  ['stopped', (gateway) => gateway.edit({ verb: 'stop', rule: 'r' })],
  ['removed', (gateway) => gateway.edit({ verb: 'remove', rule: 'r' })],
  ['removed', (gateway) => gateway.setRules([])],
])('a rule that is %s', (change, letGo) => {
  test.each([false, true])('resolves its announced alarms once (after a restart: %s)', (restarts) => {
    const gateway = new Gateway([{ ...told, actions: ['ops'] }]);
    gateway.send(0, 1, { Level: 9, Mode: 'defrost' }, { Device: 'well', Level: 1 }).wait(5);
    letGo(gateway);
    if (restarts) gateway.restart();
    expect(gateway.wait(60).restart().wait(99).seen).toEqual(['a@0', 'a@5 resolved']);
    expect(gateway.alerts[1]).toMatchObject({ actions: ['ops'], message: expect.stringContaining(`was ${change}`) });
    expect(gateway.alerts[1].row.get('Mode')).toBe('defrost');
  });

  test("resolves a query's objects, those of a broken rule, and an outage", () => {
    const listing = fleetWith({ ...listed, notifyResolved: true }).wait(15);
    const broken = new Gateway([told]).send(0, 1, 9);
    broken.tables.delete('Readings');
    broken.edit({ verb: 'rebind' });
    const deaf = new Gateway([{ when: { noPresenceOfData: '10s' }, notifyResolved: true }]).send(0, 1).hear(false);
    const gateways = [listing, broken, deaf].map((gateway) => gateway.wait(15));
    for (const gateway of gateways) letGo(gateway);
    expect(gateways.map((gateway) => gateway.wait(60).hear(true).seen)).toEqual([
      ['a@10', 'a@15 resolved'],
      ['a@0', 'a@15 resolved'],
      ['@10', '@15 resolved'],
    ]);
  });

  test('sends nothing without notifyResolved', () => {
    const gateway = new Gateway([warm]).send(0, 1, 9);
    letGo(gateway);
    expect(gateway.wait(60).seen).toEqual(['a@0']);
  });
});

test("an alarm that a new 'where' leaves out is resolved, also by a rule without timers", () => {
  const gateway = new Gateway([told]).send(0, 1, { Level: 9, Mode: 'spare' }).wait(5);
  expect(gateway.setRules([{ ...told, where: 'Mode != "spare"' }]).wait(60).seen).toEqual(['a@0', 'a@5 resolved']);
});

test("a new 'where' keeps an object whose latest row was not kept", () => {
  const gateway = new Gateway([warm]).send(0, 1, { Level: 9, Mode: 'main' }).setRules([told]).wait(5);
  gateway
    .setRules([{ ...told, where: 'Mode == "main"' }])
    .wait(7)
    .send(9, { Level: 1, Mode: 'main' });
  expect(gateway.seen).toEqual(['a@0', 'a@9 resolved']);
});

describe('an outage of the gateway', () => {
  test('is no silence of the devices, and the rule says so once', () => {
    const rule = { when: { noPresenceOfData: '10s' }, message: '{Device} is dead', actions: ['ops'] };
    const gateway = new Gateway([rule]).send(0, 1, { Device: 'dead' }).wait(4).hear(false).wait(50).restart().wait(100);
    expect(gateway.alerts).toMatchObject([
      { object: '', actions: ['ops'], message: expect.stringContaining('The disk is full.') },
    ]);
    expect(gateway.hear(true).send(103, 1).wait(110).seen).toEqual(['@10', 'dead@106']);
  });

  test('is told at the first deadline, also when several have passed', () => {
    const gateway = new Gateway([{ when: { noPresenceOfData: '10s' } }]).send(0, 1).send(1, { Device: 'b' }).send(3, 1);
    gateway.hear(false).second = 30;
    expect(gateway.wait(30).seen).toEqual(['@11']);
  });

  test('that is short and delays nothing is not reported', () => {
    const gateway = new Gateway([{ when: { noPresenceOfData: '10s' } }])
      .send(0, 1)
      .wait(2)
      .hear(false)
      .wait(5)
      .hear(true);
    expect(gateway.wait(60).seen).toEqual(['a@13']);
  });

  test('does not make a count low, and a device that died in it is reported afterwards', () => {
    const gateway = new Gateway([{ summarize: { function: 'count', window: '10s' }, when: { isBelow: 2 } }]);
    gateway.send(1, 1, 1).send(11, 1).wait(12).hear(false).wait(45).hear(true);
    expect(gateway.wait(200).seen).toEqual(['@20', 'a@60']);
  });

  test('does not hold up what rows have shown', () => {
    const gateway = new Gateway([{ ...warm, andStays: '10s' }]).hear(false).send(1, 9);
    expect(gateway.wait(60).seen).toEqual(['a@11']);
  });
});

describe('a list of split columns', () => {
  const pairs = [
    { Device: 'a/b', Mode: 'c', Level: 9 },
    { Device: 'a', Mode: 'b/c', Level: 9 },
    { Device: 'a', Mode: 'x', Level: 9 },
  ];
  const splitColumn = ['Device', 'Mode'];

  test('keeps different lists apart, even where their names are the same', () => {
    const gateway = new Gateway([{ ...warm, splitColumn, andStays: '5s' }])
      .send(0, ...pairs)
      .restart()
      .send(1, ...pairs);
    expect(gateway.wait(9).seen).toEqual(['a/b/c@5', 'a/b/c@5', 'a/x@5']);
    expect(gateway.alerts.map(({ row }) => row.get('Mode'))).toEqual(['c', 'b/c', 'x']);
  });

  test('does so in a query rule', () => {
    expect(
      fleetWith({ ...listed, splitColumn }, pairs)
        .wait(10)
        .restart()
        .wait(30).seen,
    ).toEqual(['a/b/c@10', 'a/b/c@10', 'a/x@10']);
  });

  test('takes any types, and expected objects', () => {
    const rule = {
      splitColumn: ['Device', 'Level'],
      when: { noPresenceOfData: '10s' },
      expectedObjects: { query: 'Fleet' },
    };
    const gateway = fleetWith(
      rule,
      [1, 2].map((Level) => ({ Device: 'a', Level })),
    );
    expect(gateway.wait(0).send(3, 1, { Device: 'b' }).wait(30).seen).toEqual(['a/2@10', 'a/1@13', 'b/@13']);
  });
});

test.each([
  [{ leavesRange: { low: 2, high: 8 } }, { low: 3, high: 7 }, [5, 9, 8, 9, 7, 1, 2, 1]],
  [{ entersRange: { low: 2, high: 8 } }, { low: 1, high: 10 }, [0, 5, 9, 5, 10, 5, 9, 8]],
])('%j recovers at %j', (when, recoversAt, levels) => {
  const gateway = new Gateway([{ ...warm, when, recoversAt }]);
  for (const [second, level] of levels.entries()) gateway.send(second, level);
  expect(gateway.seen).toEqual(['a@1', 'a@5']);
});
