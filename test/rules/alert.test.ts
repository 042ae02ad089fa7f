import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowAt } from '../../src/columns/batch.js';
import { BatchBuilder } from '../../src/columns/builder.js';
import { EdgehouseError } from '../../src/core/errors.js';
import { alertJson } from '../../src/rules/alert.js';
import { AlertIds } from '../../src/rules/alert-ids.js';
import { compileTemplate } from '../../src/rules/template.js';
import { ALERTS_SCHEMA, appendAlert } from '../../src/runtime/alerts-table.js';
import { date, Gateway } from './harness.js';

const rule = {
  property: 'Level',
  when: { isAbove: 0 },
  severity: 'critical',
  subject: 'S {object}',
  headline: 'H',
  context: ['Heat'],
};
const row = { Device: 'a/b', At: 1, Level: 2n ** 63n - 1n, Heat: 85, Mode: '{Heat}' };
const [alert] = new Gateway([rule]).send(2, row).alerts;
const render = (text, encode) => compileTemplate(text, alert.row.keys())(alert, encode);

test('JSON has every member, with longs exact', () => {
  expect(alertJson(alert)).toContain('"value":9223372036854775807,');
  expect(JSON.parse(alertJson(alert))).toMatchObject({
    id: alert.id,
    rule: 'r',
    object: 'a/b',
    time: '2025-06-15T12:00:02Z',
    message: 'a/b: Level is above 0 (9223372036854775807)',
    row: { Device: 'a/b', Limit: null },
    state: 'firing',
    severity: 'critical',
    subject: 'S a/b',
    headline: 'H',
    context: { Heat: 85 },
  });
});

test('an alert is a row of the Alerts table', () => {
  const builder = new BatchBuilder(ALERTS_SCHEMA);
  appendAlert(builder, alert);
  const expected = [alert.id, 'r', 'a/b', date(2), row.Level, alert.message, new Map(alert.row), 'firing', 'critical'];
  expect(rowAt(builder, ALERTS_SCHEMA, 0)).toEqual(expected);
});

test('an id is the installation, the time in hexadecimal, and a number', () => {
  const ids = new AlertIds('gateway');
  const property = fc.property(fc.bigInt(0n, 2n ** 62n), fc.maxSafeNat(), (time, sequence) => {
    expect(ids.text(time, sequence)).toMatch(new RegExp(`^[0-9a-f]{16}-${time.toString(16)}-${sequence}$`));
  });
  fc.assert(property, { seed: 18 });
});

test('ids differ between alerts and between installations, and have no dots', () => {
  const ids = ['gateway.one', 'gateway.two'].flatMap((origin) =>
    new Gateway([rule], origin)
      .send(0, 1, 1)
      .restart()
      .send(0, 1)
      .alerts.map(({ id }) => id),
  );
  expect(new Set(ids).size).toBe(6);
  expect(ids.join('')).toMatch(/^[a-z0-9-]+$/);
});

test('a sample alert is worded like a real one, and counts for nothing', () => {
  const { engine, moment } = new Gateway([{ ...rule, message: '{Device} {Heat}', actions: ['ops'] }]);
  expect(engine.sampleAlert('r', moment)).toMatchObject({ message: 'test 1.5', actions: ['ops'], time: moment.now });
  expect(engine.list()[0].alerts).toBe(0);
});

test.each([
  ['{Device} at @Heat.', 'a/b at 85.'],
  [
    '{ rule } {object} {time} {At} {state} {severity}',
    'r a/b 2025-06-15T12:00:02Z 2025-06-15T12:00:01Z firing critical',
  ],
  ['null is empty: {Limit}', 'null is empty: '],
  ['a value is not a template: {Mode}', 'a value is not a template: {Heat}'],
  ['mail ops@Heat.org or {rule}@example.com @ once', 'mail ops@Heat.org or r@example.com @ once'],
  ['@@channel {{Device}}', '@channel {Device}'],
  ['{"a":{"heat":{Heat}}} {}', '{"a":{"heat":85}} {}'],
])('%s', (text, expected) => {
  expect(render(text)).toBe(expected);
});

test('only values are encoded', () => {
  expect(render('alerts/{Device}', encodeURIComponent)).toBe('alerts/a%2Fb');
});

test.each(['{Devise}', '@Devise'])('%s is refused with the nearest name', (text) => {
  expect(() => render(text)).toThrow("Unknown placeholder 'Devise'. Did you mean 'Device'?");
});

test('a format is refused, and not sent as text', () => {
  expect(() => render('{Heat:0.1f} degrees')).toThrow('{Heat:0.1f} cannot have a format');
  expect(render('{{Heat:0.1f}} {note:hot}')).toBe('{Heat:0.1f} {note:hot}');
});

test('any text renders or is refused by name', () => {
  const piece = fc.constantFrom('{', '}', '@', '.', ' ', '"', 'Heat', 'constructor', '__proto__');
  const property = fc.property(fc.string({ unit: piece }), (text) => {
    try {
      return typeof render(text) === 'string';
    } catch (error) {
      return error instanceof EdgehouseError;
    }
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
