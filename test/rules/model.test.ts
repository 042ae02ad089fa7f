import fc from 'fast-check';
import { expect, test } from 'vitest';
import { alertJson } from '../../src/rules/alert.js';
import { conditions } from '../../src/rules/conditions.js';
import { Gateway, objectsOf, secondOf } from './harness.js';
import { conditionNames, Model } from './model.js';

const level = fc.integer({ min: 0, max: 5 });
const mode = fc.constantFrom('on', 'off', '');
const duration = fc.integer({ min: 1, max: 12 }).map((count) => `${count}s`);
const sometimes = (arbitrary) => fc.oneof(fc.constant(undefined), fc.constant(undefined), arbitrary);
const range = fc.record(
  { low: fc.constantFrom(1, 2), high: fc.constantFrom(2, 4), includeLow: fc.boolean(), includeHigh: fc.boolean() },
  { requiredKeys: ['low', 'high'] },
);
const summarize = fc
  .tuple(
    fc.constantFrom('average', 'minimum', 'maximum', 'sum', 'count'),
    fc.constantFrom(1, 2, 5),
    fc.constantFrom(1, 3),
  )
  .map(([name, step, panes]) => ({ function: name, step: `${step}s`, window: `${step * panes}s` }));

function conditionKeys(name) {
  const keys = (operand, property = 'Level', others = {}) =>
    fc.record({
      when: fc.record({ [name]: operand }, { noNullPrototype: true }),
      property: fc.constant(property),
      ...others,
    });
  const onNumbers = (operand, others) =>
    keys(operand, 'Level', { summarize: sometimes(summarize), property: fc.constantFrom('Level', 'Flow'), ...others });
  if (name === 'noPresenceOfData') return keys(duration);
  if (/True|False/.test(name)) return keys(fc.constant(true), 'Level > 2');
  if (/Range/.test(name)) {
    const recoversAt = /Inside|enters/.test(name) ? { low: 0, high: 5 } : { low: 2, high: 2 };
    return onNumbers(range, { recoversAt: sometimes(fc.constant(recoversAt)) });
  }
  if (/By$/.test(name)) return onNumbers(fc.constantFrom(1, 2, '50%', '100%'));
  if (/Above|Below/.test(name)) {
    const recoversAt = sometimes(fc.constant(name.includes('Above') ? 1 : 4));
    return onNumbers(fc.constantFrom(2, 2.5, 3, 'Limit'), { recoversAt });
  }
  if (/first|every/.test(name)) return onNumbers(fc.constant(true));
  const operand = (value) =>
    name === 'changes' ? fc.oneof(fc.constant(true), fc.record({ from: value, to: value })) : value;
  return fc.oneof(onNumbers(operand(level)), keys(operand(mode), 'Mode'));
}

const modifiers = fc.record({
  where: sometimes(fc.constant('Mode != "off"')),
  timeColumn: fc.constantFrom(undefined, 'At'),
  fireOnFirst: sometimes(fc.boolean()),
  andStays: sometimes(duration),
  everyNthTime: sometimes(
    fc.record({ n: fc.integer({ min: 1, max: 4 }), within: fc.option(duration, { nil: undefined }) }),
  ),
  suppressFor: sometimes(duration),
  repeatEvery: sometimes(duration),
  notifyResolved: fc.boolean(),
  expireAfter: sometimes(duration),
});
const ruleWith = (name) => fc.tuple(conditionKeys(name), modifiers).map(([keys, more]) => ({ ...keys, ...more }));
const anyRule = fc.constantFrom(...conditionNames).chain(ruleWith);

const device = fc.constantFrom('a', 'a', 'b', 'c');
const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 6 }, { arbitrary, weight: 1 });
const target = fc.option(device, { nil: undefined, freq: 2 });
const edit = fc.record(
  {
    threshold: fc.constantFrom(2, 2.5, 3),
    period: duration,
    n: fc.integer({ min: 1, max: 4 }),
    andStays: sometimes(duration),
    repeatEvery: sometimes(duration),
    suppressFor: sometimes(duration),
    notifyResolved: fc.boolean(),
  },
  { requiredKeys: [] },
);
const command = fc.oneof(
  fc.record({ verb: fc.constant('silence'), object: target, length: fc.constantFrom(1, 3, 10, 30) }),
  fc.record({ verb: fc.constant('unsilence'), object: target }),
  fc.record({ verb: fc.constant('acknowledge'), object: device }),
  fc.record({ verb: fc.constant('hear'), isHeard: fc.boolean() }),
  fc.record({ verb: fc.constant('edit'), edit }),
);

const events = fc.array(
  fc.record({
    pause: fc.constantFrom(0, 0, 0, 1, 1, 2, 5, 15),
    /** Of this row alone. */
    skew: fc.constantFrom(0, 0, 0, 0, 0, 0, -1, -4, -30, 3, 240, 1000),
    /** Of the device's clock from now on. The last is a clock that was never set. */
    offset: rarely(fc.constantFrom(0, 0, -7, -100, 20, -2e9)),
    /** It comes before the rows of its second. */
    command: fc.oneof(fc.constant(undefined), command),
    row: fc.record({
      Device: device,
      Level: fc.option(level, { freq: 8 }),
      Flow: fc.oneof(level, level, level, fc.constantFrom(null, Number.NaN, Number.NaN)),
      Limit: fc.constantFrom(2, 3),
      Mode: mode,
    }),
    before: fc.constantFrom('nothing', 'nothing', 'nothing', 'new batch', 'wake', 'restart'),
  }),
  { minLength: 20, maxLength: 60 },
);

function timeline(generated) {
  const offsets = { a: 0, b: 0, c: 0 };
  let second = 0;
  return generated.map(({ pause, skew, offset, command, row, before }, index) => {
    second += pause;
    offsets[row.Device] = offset ?? offsets[row.Device];
    const At = second + offsets[row.Device] + skew;
    return { second, before, command: pause > 0 ? command : undefined, row: { ...row, At, Heat: index } };
  });
}

function edited(rule, { threshold, period, n, ...keys }) {
  const [[name, operand]] = Object.entries(rule.when);
  const wanted = name === 'noPresenceOfData' ? period : /Above|Below/.test(name) ? threshold : undefined;
  const everyNthTime = rule.everyNthTime && { ...rule.everyNthTime, n: n ?? rule.everyNthTime.n };
  // A rule with no timers keeps no rows, so the first reminders after such an edit would show none.
  if (!(rule.repeatEvery ?? rule.summarize ?? rule.expireAfter ?? rule.when.noPresenceOfData)) delete keys.repeatEvery;
  return { ...rule, ...keys, when: { [name]: wanted ?? operand }, everyNthTime };
}

/** Commands go to the first rule, and the second shows that they touch no other. An outage is for both. */
function throughEngine(given, steps, end) {
  const rules = [...given];
  const gateway = new Gateway(rules);
  gateway.acknowledged = 0;
  for (let start = 0, next = 1; start < steps.length; start = next++) {
    const { second, before, command } = steps[start];
    while (steps[next]?.second === second && steps[next].before === 'nothing') next++;
    // An outage is reported at the first deadline that a wake-up comes to, so none is overslept then.
    const wakes = before === 'wake' || command || gateway.engine.unheard.size > 0;
    if (wakes && second > gateway.second) gateway.wait(second - 1);
    gateway.second = second;
    if (command?.verb === 'hear') gateway.hear(command.isHeard);
    else if (command?.verb === 'edit') gateway.setRules(rules.fill(edited(rules[0], command.edit), 0, 1));
    else if (command && (command.verb !== 'acknowledge' || canAcknowledge(gateway, command.object))) {
      gateway.operate(command.verb, { rule: 'r0', object: command.object, until: second + (command.length ?? 0) });
      if (command.verb === 'acknowledge') gateway.acknowledged++;
    }
    if (before === 'restart') gateway.restart();
    gateway.send(second, ...steps.slice(start, next).map((step) => step.row));
  }
  return gateway.wait(end);
}

function canAcknowledge({ engine }, object) {
  const { everyEvent, firstSeen } = engine.list()[0].definition.when;
  return !everyEvent && !firstSeen && objectsOf(engine, 'r0').some((each) => each.object === object && each.alarm);
}

function throughModel(rule, steps, end) {
  const model = Object.assign(new Model(rule), { acknowledged: 0 });
  for (let second = 0; second <= end; second++) {
    for (const { command, row } of steps.filter((step) => step.second === second)) {
      const verb = rule.name === 'r0' || command?.verb === 'hear' ? command?.verb : undefined;
      if (verb === 'hear') model.hear(second, command.isHeard);
      if (verb === 'edit') model.edit(second, edited(model.rule, command.edit));
      if (verb === 'silence' || verb === 'unsilence')
        model.silences.set(command.object, second + (command.length ?? 0));
      if (verb === 'acknowledge' && model.acknowledge(command.object)) model.acknowledged++;
      if (verb) model.expire(second - 1);
      model.row(second, row);
    }
    model.tick(second);
  }
  return model;
}

function lineOf({ object, time, state, value, row }) {
  return object === ''
    ? `~ ${secondOf(time)} ${state}`
    : `${object} ${secondOf(time)} ${state} ${value} ${row.get('Heat')}`;
}

const byObject = (alerts) => alerts.toSorted((left, right) => left[0].localeCompare(right[0]));

test('the model knows every condition', () => {
  expect(conditionNames.toSorted()).toEqual(Object.keys(conditions).sort());
});

test.each(conditionNames)(
  '%s equals the model through clock steps, silences, edits and outages, in any batches and over restarts',
  (name) => {
    let alerts = 0;
    const property = fc.property(ruleWith(name), anyRule, events, (first, second, generated) => {
      const rules = [first, second].map((rule, index) => ({ ...rule, name: `r${index}` }));
      const steps = timeline(generated);
      const end = steps.at(-1).second + 40;
      const gateway = throughEngine(rules, steps, end);
      expect(gateway.errors).toEqual([]);
      for (const [index, rule] of rules.entries()) {
        const model = throughModel(rule, steps, end);
        const raised = gateway.alerts.filter((alert) => alert.rule === rule.name).map(lineOf);
        expect(byObject(raised)).toEqual(byObject(model.alerts));
        expect(gateway.engine.list()[index]).toMatchObject({ lateRows: model.lateRows, objects: model.objects.size });
        if (index > 0) continue;
        expect(gateway.acknowledged).toBe(model.acknowledged);
        alerts += raised.length;
      }
      const rowByRow = steps.map((step) => ({ ...step, before: 'new batch' }));
      expect(gateway.alerts.map(alertJson)).toEqual(throughEngine(rules, rowByRow, end).alerts.map(alertJson));
    });
    fc.assert(property, { seed: 7, numRuns: 40 });
    expect(alerts).toBeGreaterThan(0);
  },
);
