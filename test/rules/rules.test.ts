import { describe, expect, test, vi } from 'vitest';
import { Feed } from '../../src/engine/plan/source.js';
import { date, Gateway, objectsOf, schemaOf } from './harness.js';

const onLevel = (when, more = {}) => new Gateway([{ property: 'Level', when, ...more }]);
const devices = (count, prefix = 'd') => Array.from({ length: count }, (_, index) => ({ Device: `${prefix}${index}` }));

describe('mistakes that are easy to make in a rule engine', () => {
  test('a change is judged against the value before it', () => {
    expect(onLevel({ increasesAbove: 5 }).send(0, 5).send(1, 6, 7).seen).toEqual(['a@1']);
    expect(onLevel({ decreasesBelow: 5 }).send(0, 5).send(1, 4, 3).seen).toEqual(['a@1']);
    expect(onLevel({ changesTo: 5 }).send(0, 5, 4).send(1, 5, 5).seen).toEqual(['a@1']);
  });

  test('silence is noticed for each object that was seen', () => {
    const gateway = onLevel({ noPresenceOfData: '10s' }).send(0, 1).send(4, { Device: 'b' }).wait(60);
    expect(gateway.seen).toEqual(['a@10', 'b@14']);
  });

  test('everyNthTime counts occurrences, within its window', () => {
    const gateway = onLevel({ isAbove: 0 }, { everyNthTime: { n: 3, within: '10s' } });
    for (const second of [0, 5, 11, 15, 16, 17]) gateway.send(second, 1);
    expect(gateway.seen).toEqual(['a@15']);
  });

  test('andStays takes any test, fires by timer, and fires once', () => {
    const gateway = onLevel({ isBelow: 1 }, { andStays: '10s' }).send(0, 0).wait(30).send(31, 0).wait(90);
    expect(gateway.seen).toEqual(['a@10']);
  });

  test('each row is judged once, however old it is', () => {
    const gateway = onLevel({ isAbove: 0 }, { timeColumn: 'At' }).send(0, { At: -3600, Level: 1 }).wait(120);
    expect(gateway.send(121, 0).seen).toEqual(['a@-3600']);
  });

  test('state and ids do not depend on what becomes of an alert', () => {
    const gateway = onLevel({ increasesAbove: 0 }).send(0, 0);
    const saved = gateway.engine.save();
    gateway.send(1, 1).restart().send(2, 1);
    gateway.engine.restore(saved);
    gateway.send(1, 1);
    expect(gateway.seen).toEqual(['a@1', 'a@1']);
    expect(gateway.alerts[1].id).toBe(gateway.alerts[0].id);
  });

  test('templates fill in columns', () => {
    const gateway = onLevel({ isAbove: 0 }, { message: '{Device} is at @Level' }).send(0, 3);
    expect(gateway.alerts[0].message).toBe('a is at 3');
  });
});

describe('values', () => {
  test('longs compare exactly', () => {
    const gateway = onLevel({ isAbove: '9007199254740992' }).send(0, 2n ** 53n, 2n ** 53n + 1n);
    expect(gateway.alerts.map((alert) => alert.value)).toEqual([2n ** 53n + 1n]);
    expect(
      onLevel({ changesTo: '9007199254740993' })
        .send(0, 2n ** 53n)
        .send(1, 2n ** 53n + 1n).seen,
    ).toEqual(['a@1']);
  });

  test.each([
    [2, ['2.0', '2'], ['2.5']],
    ['2.0', ['2.0'], ['2']],
    [true, ['True', 'true'], ['False']],
  ])('changesTo %j matches the texts %j, and not %j', (changesTo, expected, others) => {
    const rows = [...expected, ...others];
    const gateway = new Gateway([{ property: 'Mode', when: { changesTo } }]);
    gateway.send(0, ...rows.flatMap((Mode) => [{ Mode: 'idle' }, { Mode }]));
    expect(gateway.alerts.map(({ value }) => value)).toEqual(expected);
  });

  test('a share may start with its point', () => {
    expect(onLevel({ increasesBy: '.5%' }).send(0, 1000, 1004).send(1, 1010).seen).toEqual(['a@1']);
  });

  test('a real moves by as much as was written', () => {
    const moves = (when, ...heats) =>
      new Gateway([{ property: 'Heat', when }]).send(0, ...heats.map((Heat) => ({ Heat })));
    expect(moves({ increasesBy: 0.2 }, 0.1, 0.3, 0.499_999).alerts.map(({ value }) => value)).toEqual([0.3]);
    expect(moves({ decreasesBy: '10%' }, 21, 18.9, 17.02).alerts.map(({ value }) => value)).toEqual([18.9]);
  });

  test('a null threshold leaves the state as it is', () => {
    const rows = [{ Level: 1, Limit: 2 }, { Level: 3, Limit: 2 }, { Level: 0 }, { Level: 3, Limit: 2 }];
    expect(onLevel({ increasesAbove: 'Limit' }).send(0, ...rows).seen).toEqual(['a@0']);
  });

  test('a dynamic can be the property and the object', () => {
    const rules = [{ isAbove: 1 }, { changes: true }, { increasesBy: 1 }, { changesTo: 'x' }].map((when, index) => ({
      name: `r${index}`,
      property: 'Extra',
      splitColumn: 'Mode',
      when,
    }));
    const gateway = new Gateway([...rules, { splitColumn: 'Extra', when: { firstSeen: true } }]);
    gateway.send(0, { Extra: 1n }, { Extra: 2.5 }, { Extra: 'x' });
    const raised = gateway.alerts.map(({ rule, object }) => rule + object);
    expect(raised).toEqual(['r1', 'r0', 'r1', 'r2', 'r2.5', 'r1', 'r3', 'rx']);
  });

  test('without splitColumn there is one object', () => {
    const gateway = onLevel({ increasesAbove: 0 }, { splitColumn: undefined }).send(0, 0, { Device: 'b', Level: 1 });
    expect(gateway.seen).toEqual(['@0']);
  });

  const fragile = 'strlen(strrep(Mode, 1000))';
  test.each([{ property: fragile }, { where: `${fragile} > 0` }, { when: { isAbove: `-${fragile}` } }])(
    'a row on which %j fails costs no other row',
    (keys) => {
      const rows = ['x', 'x'.repeat(40_000), 'y'].map((Mode, index) => ({ Device: `d${index}`, Mode, Level: 1 }));
      const gateway = onLevel({ isAbove: 0 }, keys).send(0, ...rows);
      expect(gateway.seen).toEqual(['d0@0', 'd2@0']);
      expect(gateway.errors).toEqual([expect.stringMatching(/^r: .*limit/)]);
    },
  );

  test('however many rows of a batch fail, the others are judged', () => {
    const failing = Array.from({ length: 500 }, () => ({ Device: 'odd', Level: 2_000_000 }));
    const gateway = onLevel({ isAbove: 0 }, { property: 'array_length(repeat(1, Level))' });
    expect(gateway.send(0, ...failing, { Device: 'hot', Level: 1 }).seen).toEqual(['hot@0']);
  });

  test.each(['Level > toscalar(SUBQUERY)', 'Level in (SUBQUERY)'])(
    'a subquery that fails in %s is not run for each row',
    (where) => {
      const subquery = 'Fleet | project array_length(repeat(1, Level))';
      const gateway = onLevel({ isAbove: 0 }, { where: where.replace('SUBQUERY', subquery) });
      gateway.setFleet([{ Level: 2_000_000 }]);
      const reads = vi.spyOn(gateway.tables.get('Fleet'), 'snapshot');
      expect(gateway.send(0, ...Array(500).fill(1)).errors).toEqual([expect.stringContaining('limit')]);
      expect(reads.mock.calls.length).toBeOneOf([1, 2]);
    },
  );
});

describe('time', () => {
  test('a row at the instant of a timer comes first', () => {
    expect(onLevel({ noPresenceOfData: '10s' }).send(0, 1).send(10, 1).wait(19).seen).toEqual([]);
    expect(onLevel({ isAbove: 0 }, { andStays: '10s' }).send(0, 1).send(10, 0).wait(99).seen).toEqual([]);
  });

  test('a backlog gives the alerts that it would have given on time', () => {
    const rows = [1, 2, 3, 0].map((Level, index) => ({ Level, At: -3600 + 60 * index }));
    const gateway = onLevel({ isAbove: 0 }, { timeColumn: 'At', andStays: '90s' }).send(0, ...rows);
    expect(gateway.seen).toEqual(['a@-3510']);
    expect(gateway.alerts[0].value).toBe(2n);
  });

  test.each([86_400, -86_400])('a step of %d s in the date neither fires nor starves a timer', (step) => {
    for (const timeColumn of [undefined, 'At']) {
      const gateway = onLevel({ isAbove: 0 }, { andStays: '10s', timeColumn }).send(0, { Level: 1, At: 10 ** 6 });
      gateway.step = step;
      expect(gateway.send(5, { Level: 1, At: step + 5 }).wait(9).seen).toEqual([]);
      expect(gateway.wait(10).seen).toEqual([`a@${step + 10}`]);
    }
  });

  test('a leap of years brings one reminder', () => {
    const gateway = onLevel({ isAbove: 0 }, { timeColumn: 'At', repeatEvery: '1s' });
    expect(gateway.send(0, { Level: 1, At: -(10 ** 8) }, { Level: 1, At: 0 }).seen).toEqual(['a@-100000000', 'a@-1']);
  });

  test('many timers fire in order of deadline', () => {
    const gateway = onLevel({ isAbove: 0 }, { timeColumn: 'At', andStays: '1000s' });
    const rows = devices(200).flatMap((row, index) => [0, (index * 37) % 200].map((At) => ({ ...row, At, Level: 1 })));
    expect(gateway.send(0, ...rows).wait(900).alerts.length).toBe(100);
    const headStarts = gateway.wait(1000).alerts.map((alert) => (Number(alert.object.slice(1)) * 37) % 200);
    expect(headStarts).toEqual(Array.from({ length: 200 }, (_, index) => 199 - index));
  });
});

describe('objects', () => {
  test('past the limit new objects are refused, and known ones go on', () => {
    const gateway = new Gateway([{ when: { everyEvent: true }, maxObjects: 2 }]);
    gateway
      .send(0, ...devices(3))
      .restart()
      .send(1, ...devices(4).reverse());
    expect(gateway.seen).toEqual(['d0@0', 'd1@0', 'd1@1', 'd0@1']);
    expect(gateway.errors).toEqual(["r: The number of objects of rule 'r' is over the limit of 2."]);
    expect(gateway.engine.list()[0]).toMatchObject({ objects: 2, refusedRows: 3 });
  });

  test('expired objects make room, and the others keep their timers and rows', () => {
    const gateway = onLevel({ increasesBy: 1 }, { andStays: '100s', expireAfter: '5s', maxObjects: 3001 });
    gateway.send(0, ...devices(3000), 1, 7);
    for (let round = 1; round <= 3; round++) gateway.send(10 * round, ...devices(3000, `round${round}`));
    expect(gateway.errors).toEqual([]);
    expect(gateway.wait(200).seen).toEqual(['a@100']);
    expect(gateway.alerts[0].value).toBe(7n);
    expect(objectsOf(gateway.engine, 'r')).toEqual([]);
  });

  test('an expected object that never reports is noticed once, unless it leaves the list', () => {
    const expectedObjects = { query: 'Fleet', every: '4s' };
    const gateway = onLevel({ noPresenceOfData: '10s' }, { expectedObjects, message: '{Device} {Mode} {Heat}.' });
    gateway.setFleet([{ Device: 'a' }, { Device: 'dead', Mode: 'pump' }, { Device: 'sold' }]);
    gateway
      .wait(0)
      .send(3, 1)
      .setFleet([{ Device: 'dead' }]);
    expect(gateway.restart().wait(60).seen).toEqual(['dead@10', 'a@13']);
    expect(gateway.alerts[0].message).toBe('dead pump .');
  });

  test('their states are listed by page', () => {
    const gateway = onLevel({ isAbove: 0 }, { andStays: '5s' }).send(0, 1).wait(6);
    gateway.send(7, { Device: 'b', Level: 1 }, { Device: 'c', Level: 0 }, { Device: 'd' });
    const states = objectsOf(gateway.engine, 'r').map(({ state }) => state);
    expect(states).toEqual(['active', 'pending', 'ok', 'unknown']);
    expect(objectsOf(gateway.engine, 'r')[2]).toEqual({ object: 'c', state: 'ok', lastSeen: date(7) });
  });
});

describe('query rules', () => {
  const watching = (more) => {
    const gateway = new Gateway([{ query: 'Fleet | where Level == 0', every: '10s', ...more }]);
    gateway.setFleet([{ Device: 'a', Level: 0 }]);
    return gateway;
  };

  test('alert on each row of each run', () => {
    expect(watching({}).wait(15).restart().wait(30).seen).toEqual(['@10', '@20', '@30']);
  });

  test('with splitColumn, alert again only after the object has left', () => {
    const gateway = watching({ splitColumn: 'Device', notifyResolved: true, property: 'Level' }).wait(20).restart();
    gateway.setFleet([]);
    gateway.wait(40).setFleet([{ Device: 'a', Level: 0 }]);
    expect(gateway.wait(60).seen).toEqual(['a@10', 'a@30 resolved', 'a@50']);
    expect(gateway.alerts[1].message).toBe('Resolved: a: matches r (0)');
  });

  test('repeat and suppress', () => {
    expect(watching({ splitColumn: 'Device', repeatEvery: '20s' }).wait(55).seen).toEqual(['a@10', 'a@30', 'a@50']);
    expect(watching({ suppressFor: '25s' }).wait(55).seen).toEqual(['@10', '@40']);
  });
});

describe('managing rules', () => {
  const rule = { property: 'Level', when: { increasesAbove: 0 } };

  test('a reload keeps the state of its rules', () => {
    const gateway = new Gateway([rule, { ...rule, name: 'edited' }]).send(0, 0);
    gateway.setRules([
      { ...rule, name: 'edited', when: { increasesAbove: 1 } },
      { message: 'new words', when: rule.when, property: 'Level' },
    ]);
    expect(gateway.send(1, 5).alerts.map((alert) => alert.message)).toEqual([
      'a: Level increases above 1 (5)',
      'new words',
    ]);
  });

  test('a reload with a mistake changes nothing', () => {
    const gateway = new Gateway([rule]).send(0, 0);
    expect(() =>
      gateway.setRules([
        { ...rule, name: 'good' },
        { ...rule, property: 'Nope' },
      ]),
    ).toThrow('Nope');
    expect(gateway.send(1, 1).alerts.map((alert) => alert.rule)).toEqual(['r']);
  });

  test('stopping and silences survive a restart', () => {
    const gateway = onLevel({ isAbove: 0 });
    gateway.edit({ verb: 'stop', rule: 'r' });
    expect(gateway.restart().send(0, 1).engine.list()[0].status).toBe('stopped');
    gateway.edit({ verb: 'start', rule: 'r' });
    gateway.engine.silence('r', date(10), 'a');
    gateway.engine.silence('r', date(5));
    gateway.restart();
    for (const second of [4, 5, 10]) gateway.send(second, 1, { Device: 'b', Level: 1 });
    expect(gateway.seen).toEqual(['b@5', 'a@10', 'b@10']);
    gateway.engine.silence('r', date(99), 'a');
    gateway.engine.unsilence('r', 'a');
    expect(gateway.send(11, 1).engine.list()[0]).toMatchObject({ alerts: 4, silenced: 3, silences: [] });
  });

  test('a rule follows its columns through a schema change, and is broken while one is missing', () => {
    const gateway = onLevel({ isAbove: 0 }, { andStays: '10s' }).send(0, 4);
    const alter = (columns) => {
      gateway.tables.set('Readings', new Feed(schemaOf(columns), true));
      gateway.edit({ verb: 'rebind' });
      return gateway.engine.list()[0].status;
    };
    expect(alter('Added:real, Level:long, Device:string')).toBe('running');
    expect(Object.fromEntries(gateway.wait(10).alerts[0].row)).toEqual({ Added: null, Level: 4n, Device: 'a' });
    expect(alter('Device:string')).toBe('broken');
    expect(gateway.send(11, 1).errors).toEqual([expect.stringContaining("'Level'")]);
    expect(alter('Device:string, Level:long')).toBe('running');
    expect(gateway.send(12, 1).wait(30).send(31, 0, 1).wait(60).seen).toEqual(['a@10', 'a@41']);
  });

  test('a broken rule keeps its objects, and does not count that time as their silence', () => {
    const gateway = onLevel({ noPresenceOfData: '10s' }).send(0, 4).wait(4);
    const table = gateway.tables.get('Readings');
    const rebind = () => {
      gateway.engine.setMoment(gateway.moment);
      gateway.edit({ verb: 'rebind' });
    };
    gateway.tables.delete('Readings');
    rebind();
    gateway.wait(50).restart().tables.set('Readings', table);
    rebind();
    expect(gateway.wait(99).seen).toEqual(['a@56']);
    expect(gateway.alerts[0].value).toBe(4n);
  });

  test('a removed rule fires no timer', () => {
    const gateway = onLevel({ noPresenceOfData: '1s' }).send(0, 1);
    gateway.edit({ verb: 'remove', rule: 'r' });
    expect(gateway.engine.nextDeadline()).toBeUndefined();
    expect(() => gateway.edit({ verb: 'stop', rule: 'r' })).toThrow("Unknown rule 'r'");
  });

  test.each([
    [{ table: 'Reading' }, ['table'], "Did you mean 'Readings'?"],
    [{ property: 'Levle' }, ['property'], "Did you mean 'Level'?"],
    [{ property: undefined }, ['when', 'increasesAbove'], "needs a 'property'"],
    [{ property: 'Mode' }, ['when', 'increasesAbove'], 'cannot be compared'],
    [{ where: 'Level' }, ['where'], 'must be a bool'],
    [{ splitColumn: 'device' }, ['splitColumn'], "Did you mean 'Device'?"],
    [{ timeColumn: 'Level' }, ['timeColumn'], 'not a datetime'],
    [{ when: { isAbove: 1, isBelow: 2 } }, ['when'], 'one condition'],
    [{ when: { isAbove: 2 ** 60 } }, ['when', 'isAbove'], 'in quotes'],
    [{ when: { changesTo: 'full' } }, ['when', 'changesTo'], 'is a long'],
    [{ when: { entersRange: { low: 2, high: 1 } } }, ['when', 'entersRange'], "'low' is above"],
    [{ andStays: '30' }, ['andStays'], 'with its unit'],
    [{ andStays: '0s' }, ['andStays'], 'above zero'],
    [{ splitColumn: ['Device', 'mode'] }, ['splitColumn', 1], "Did you mean 'Mode'?"],
    [{ splitColumn: ['Device', 'Device'] }, ['splitColumn'], 'listed twice'],
    [{ recoversAt: { low: -1, high: 0 } }, ['recoversAt'], 'a single level'],
    [{ when: { leavesRange: { low: 1, high: 5 } }, recoversAt: 3 }, ['recoversAt'], 'Write { low, high }'],
    [{ when: { leavesRange: { low: 1, high: 5 } }, recoversAt: { low: 0, high: 4 } }, ['recoversAt'], 'within'],
    [{ when: { entersRange: { low: 1, high: 5 } }, recoversAt: { low: 2, high: 6 } }, ['recoversAt'], 'around'],
    [{ recoversAt: 5 }, ['recoversAt'], 'below the threshold'],
    [{ summarize: { function: 'sum', window: '5m', step: '2m' } }, ['summarize'], 'whole number of steps'],
    [{ everyNthTime: { n: 10 ** 6, within: '1s' } }, ['everyNthTime', 'n'], 'limit of 10,000'],
    [{ message: '{Devcie}' }, ['message'], "Did you mean 'Device'?"],
    [{ context: ['Mode', 'Heta'] }, ['context', 1], "Did you mean 'Heat'?"],
    [{ query: 'Fleet' }, ['when'], 'for rules on a table'],
  ])('%j is refused at its key', (change, path, text) => {
    const error = expect.objectContaining({ rule: 'r', path, message: expect.stringContaining(text) });
    expect(() => new Gateway([{ ...rule, ...change }])).toThrow(error);
  });
});

describe('NaN counts as null', () => {
  const OUTSIDE = { isOutsideRange: { low: 1, high: 2 } };

  test.each(['Heat', 'Heat * 2', 'Extra'])('in the property %s', (property) => {
    const rows = [{ Heat: Number.NaN, Extra: Number.NaN }, { Extra: 'NaN' }];
    const gateway = onLevel(OUTSIDE, { property })
      .send(0, ...rows)
      .send(1, { Heat: 9, Extra: 9 });
    expect(gateway.seen).toEqual(['a@1']);
  });

  test('in a threshold, where it does not arm the rule again', () => {
    const gateway = onLevel({ increasesAbove: 'Heat' }, { fireOnFirst: true });
    for (const [second, Heat] of [1, Number.NaN, 1].entries()) gateway.send(second, { Level: 5, Heat });
    expect(gateway.seen).toEqual(['a@0']);
  });
});

test('a default message quotes the property and the threshold', () => {
  expect(onLevel({ isAbove: '987' }).send(0, 1000).alerts[0].message).toContain('Level is above 987');
});

test.each([
  [{ changesFrom: true }, 'a: Level > 0 changes from true (false)'],
  [{ becomesFalse: true }, 'a: Level > 0 becomes false (false)'],
])('the default message of %j has its operand, if it has one', (when, message) => {
  expect(onLevel(when, { property: 'Level > 0' }).send(0, 1, 0).alerts[0].message).toBe(message);
});
