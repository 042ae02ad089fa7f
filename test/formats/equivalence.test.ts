import fc from 'fast-check';
import { pack, Unpackr } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { coercer } from '../../src/formats/coerce.js';
import { findAtPath, valueAtPath } from '../../src/formats/path.js';
import { parseJson } from '../../src/values/json.js';
import { fromNative } from '../../src/values/native.js';
import { ingestion, mappingOf } from './support.js';

const COLUMNS = 'b:bool i:int l:long r:real at:datetime span:timespan s:string g:guid d:dynamic x:real y:long z:int';
const LONG_KEY = 'a key that is longer than thirty-two bytes';
const mapping = mappingOf({
  b: '$.a',
  i: '$.ab',
  l: '$.abc',
  r: '$.blåbær',
  at: '$.at',
  span: `$['${LONG_KEY}']`,
  s: '$.text',
  g: '$.__proto__',
  d: '$.in',
  x: '$.in.a',
  y: '$.in.ab[1]',
  z: `$['"']`,
});
const options = { mapping, epoch: 'milliseconds', timeZone: 'Europe/Oslo' };

const key = fc.constantFrom(...'a ab abc abcd blåbær at at text text __proto__ in in "'.split(' '), '', LONG_KEY);
const dates = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
const isoText = fc
  .tuple(
    dates,
    fc.constantFrom('', '.', '.5', '.123456789', '.1234567891'),
    fc.constantFrom('', 'Z', '+05:30', '-15:00', 'Zx'),
  )
  .map(([date, fraction, zone]) => date.toISOString().slice(0, 19) + fraction + zone);
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string(),
  isoText,
  fc.uuid(),
  fc.constantFrom('true', '12', '1.5', '01:02:03', '2026-02-30T00:00:00Z', 'a\\nb', 'a\nb'),
);
const number = fc.oneof(
  fc.integer({ min: -2, max: 2 }),
  fc.integer(),
  fc.maxSafeInteger(),
  fc.integer({ min: 1e12, max: 2e12 }),
  fc.integer().map((value) => value / 1000),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);
const scalar = fc.oneof(text, isoText, number, number, fc.boolean(), fc.constant(null));

/** An object is a list of entries, so that keys can repeat. */
const { record } = fc.letrec((tie) => ({
  record: fc.array(fc.tuple(key, tie('value')), { maxLength: 8 }).map((entries) => ({ entries })),
  value: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: scalar, weight: 4 },
    tie('record'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
}));

function asJson(value, space, escapes) {
  const inner = (item) => space + asJson(item, space, escapes) + space;
  if (Array.isArray(value)) return `[${value.map(inner)}${space}]`;
  if (value?.entries) return `{${value.entries.map(([name, item]) => `${inner(name)}:${inner(item)}`)}${space}}`;
  const json = JSON.stringify(value);
  return escapes && /^"\w/.test(json) ? `"\\u00${json.charCodeAt(1).toString(16)}${json.slice(2)}` : json;
}

function asMessagePack(value) {
  if (Array.isArray(value)) return Buffer.concat([Buffer.of(0x90 + value.length), ...value.map(asMessagePack)]);
  if (!value?.entries) return pack(value);
  return Buffer.concat([Buffer.of(0xde, 0, value.entries.length), ...value.entries.flat().map(asMessagePack)]);
}

function plainRow(schema, parsed) {
  return schema.map(
    (field, index) => coercer(field, options)(valueAtPath(parsed, mapping.columns[index].path)) ?? null,
  );
}

function expectRefusal(error, parsed) {
  const isFilled = mapping.columns.some(({ path }) => findAtPath(parsed, path) !== undefined);
  expect(error.message).toContain(isFilled ? 'epoch: ' : 'No field of the record fills a column');
}

/** Sends a message, which may only fail with an error for users and no change. */
function trySend(table, payload) {
  const before = table.rows();
  try {
    table.send(payload);
  } catch (error) {
    expect(error).toBeInstanceOf(EdgehouseError);
    expect(table.rows()).toEqual(before);
    return error;
  }
}

function broken(payload, place, removed, inserted) {
  const at = place % payload.length;
  return Buffer.concat([payload.subarray(0, at), Buffer.from(inserted), payload.subarray(at + removed)]);
}

const jsonText = fc
  .tuple(record, fc.constantFrom('', '', ' ', '\r\n\t'), fc.boolean())
  .map((parts) => asJson(...parts));

describe('the JSON decoder', () => {
  /** A number in a string column stays as it was written, so that is compared by value. */
  function expectRow(table, json) {
    const parsed = parseJson(json);
    const actual = table.rows().at(-1);
    const expected = plainRow(table.schema, parsed);
    const written = JSON.parse(json).text;
    if (typeof written === 'number') [actual[6], expected[6]] = [Number(actual[6]), written];
    expect(actual).toEqual(expected);
    if (typeof JSON.parse(json).blåbær === 'number') expect(actual[3]).toBe(JSON.parse(json).blåbær);
  }

  it('equals parsing and then coercing', () => {
    const table = ingestion(COLUMNS, 'json', options);
    const property = fc.property(jsonText, (json) => {
      if (table.builder.length > 8) table.builder.clear();
      const error = trySend(table, json);
      if (error) expectRefusal(error, parseJson(json));
      else expectRow(table, json);
    });
    fc.assert(property, { seed: 4, numRuns: 3000 });
  });

  it('takes a broken message only if JSON.parse does', () => {
    const table = ingestion(COLUMNS, 'json', options);
    const byte = fc.constantFrom(...Buffer.from('"\\,:[]{}0-.eu \n\0'), 0xff, 0xc3, 0xa2, 0xdc);
    const property = fc.property(jsonText, fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 1 }), (json, ...edit) => {
      const payload = broken(Buffer.from(json), ...edit);
      if (table.builder.length > 4) table.builder.clear();
      const error = trySend(table, payload);
      if (!error) expectRow(table, String(payload));
      else if (error.message.includes('not valid JSON')) expect(() => JSON.parse(String(payload))).toThrow();
    });
    fc.assert(property, { seed: 5, numRuns: 3000 });
  });

  it('reads reals as JSON.parse does, and longs exactly', () => {
    const table = ingestion('r:real l:long', 'json');
    const real = fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/);
    const property = fc.property(real, fc.bigInt(-(2n ** 63n) - 9n, 2n ** 63n + 9n), (r, l) => {
      table.builder.clear();
      table.send(`{"r":${r},"l":${l}}`);
      expect(table.rows()).toEqual([[JSON.parse(r), BigInt.asIntN(64, l) === l ? l : null]]);
    });
    fc.assert(property, { seed: 6, numRuns: 3000 });
  });
});

describe.each([
  ['json', (value) => asJson(value, '', false), parseJson],
  ['msgpack', asMessagePack, (payload) => fromNative(new Unpackr({ mapsAsObjects: false }).unpack(payload))],
])('a wide table in %s', (format, encode, parse) => {
  const types = Array.from({ length: 80 }, (_, index) => ['string', 'real', 'long', 'int'][index % 4]);
  const words = fc.constantFrom(
    '',
    'a',
    'ab',
    'abc',
    'abcd',
    'abcde',
    'abcdf',
    'blåbær',
    'x'.repeat(31),
    'x'.repeat(200),
  );
  const field = fc.tuple(fc.nat(9), fc.oneof(words, text), fc.oneof(number, fc.constant(null)));

  it('reads fields in the order of its columns, with gaps, repeats and texts that come again', () => {
    const table = ingestion(types.map((type, index) => `c${index}:${type}`).join(' '), format);
    const property = fc.property(fc.nat(79), fc.array(field, { minLength: 1, maxLength: 30 }), (first, fields) => {
      let column = first;
      const entries = fields.map(([chance, word, value]) => {
        column = (column + (chance < 2 ? 2 * chance : 1)) % types.length;
        return [`c${column}`, types[column] === 'string' ? word : value];
      });
      const payload = encode({ entries });
      const parsed = parse(payload);
      if (table.builder.length > 4) table.builder.clear();
      table.send(payload);
      expect(table.rows().at(-1)).toEqual(
        table.schema.map((each) => coercer(each, {})(parsed.get(each.name) ?? null) ?? null),
      );
    });
    fc.assert(property, { seed: 9, numRuns: 500 });
  });
});

describe.each([
  ['json', (value, space) => Buffer.from(asJson(value, space, false))],
  ['msgpack', asMessagePack],
])('a decoder of %s that has met the same layouts many times', (format, encode) => {
  const outcome = (table, payload) => {
    table.builder.clear();
    return trySend(table, payload)?.message ?? table.rows();
  };

  it('reads them, others and broken ones as a new decoder does', () => {
    const payloads = fc.array(fc.tuple(record, fc.constantFrom('', ' ', '\n  ')), { minLength: 4, maxLength: 4 });
    const byte = fc.constantFrom(...Buffer.from('",:{}0a \n'), 0x81, 0xa1);
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 1 })), {
      minLength: 7,
      maxLength: 7,
    });
    const property = fc.property(payloads, edits, (records, changes) => {
      const messages = records.map(([value, space]) => encode(value, space));
      const [fitted, fresh] = [0, 1].map(() => ingestion(COLUMNS, format, options));
      for (let turn = 0; turn < 40; turn++) outcome(fitted, messages[turn % 3]);
      for (const message of messages) {
        for (const payload of [message, ...changes.map((edit) => broken(message, ...edit))]) {
          expect(outcome(fitted, payload)).toEqual(outcome(fresh, payload));
        }
      }
    });
    fc.assert(property, { seed: 10, numRuns: 50 });
  });
});

describe('the MessagePack decoder', () => {
  const reference = new Unpackr({ useRecords: false, mapsAsObjects: false });

  it('equals unpacking and then coercing', () => {
    const table = ingestion(COLUMNS, 'msgpack', options);
    const property = fc.property(record, (value) => {
      const payload = asMessagePack(value);
      if (table.builder.length > 8) table.builder.clear();
      const error = trySend(table, payload);
      if (error) expectRefusal(error, fromNative(reference.unpack(payload)));
      else expect(table.rows().at(-1)).toEqual(plainRow(table.schema, fromNative(reference.unpack(payload))));
    });
    fc.assert(property, { seed: 7, numRuns: 3000 });
  });

  it('takes a broken message only if it is whole', () => {
    const table = ingestion(COLUMNS, 'msgpack', options);
    const property = fc.property(record, fc.nat(), fc.nat(2), fc.uint8Array({ maxLength: 2 }), (value, ...edit) => {
      const payload = broken(asMessagePack(value), ...edit);
      if (table.builder.length > 4) table.builder.clear();
      if (!trySend(table, payload)) expect(() => reference.unpackMultiple(payload)).not.toThrow();
    });
    fc.assert(property, { seed: 8, numRuns: 3000 });
  });
});
