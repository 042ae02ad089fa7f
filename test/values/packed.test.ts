import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadInput } from '../../src/formats/bytes/input.js';
import { packWholeJson } from '../../src/formats/json/pack.js';
import { valueAtPath, withoutPath } from '../../src/formats/path.js';
import { parseDeviceJson, parseJson, toJsonText } from '../../src/values/json.js';
import { Arena } from '../../src/values/packed/arena.js';
import { jsonTextAt } from '../../src/values/packed/json-text.js';
import { endOf } from '../../src/values/packed/layout.js';
import { itemOf, MemberFinder, memberOf } from '../../src/values/packed/members.js';
import { pack, packText } from '../../src/values/packed/pack.js';
import { unpack } from '../../src/values/packed/unpack.js';
import { dropping } from '../../src/values/packed/without.js';
import { jsonText, KEYS } from '../support/json-texts.js';
import { dynamic } from '../support/values.js';

/** Unlike `toEqual`, it tells the order of a bag's keys. */
const spelt = (value) => (value === undefined ? undefined : [value, toJsonText(value)]);

function packed(bytes, takesNotFinite = true) {
  const arena = new Arena();
  loadInput(Buffer.from(bytes));
  const at = packWholeJson(arena, takesNotFinite);
  if (at !== undefined) expect(endOf(arena.view, at)).toBe(arena.length);
  return { arena, at, value: at === undefined ? undefined : unpack(arena, at) };
}

test('any value comes back from its bytes as it was, and gives the same JSON', () => {
  const property = fc.property(dynamic, (value) => {
    const arena = new Arena();
    const at = pack(arena, value);
    expect(endOf(arena.view, at)).toBe(arena.length);
    expect(spelt(unpack(arena, at))).toEqual(spelt(value));
    expect(jsonTextAt(arena, at)).toBe(toJsonText(value));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('JSON in any spelling packs to what the plain parser reads', () => {
  const property = fc.property(jsonText, (text) => {
    const bytes = Buffer.from(text);
    expect(spelt(packed(bytes).value)).toEqual(spelt(parseDeviceJson(String(bytes))));
    expect(spelt(packed(bytes, false).value)).toEqual(spelt(parseJson(String(bytes))));
  });
  fc.assert(property, { seed: 2, numRuns: 3000 });
});

test('damaged JSON is refused exactly when the plain parser refuses it', () => {
  const byte = fc.oneof(fc.integer({ min: 0, max: 255 }), fc.constantFrom(...Buffer.from('{}[]",:\\-+.0eEu ')));
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 2 })), {
    minLength: 1,
    maxLength: 3,
  });
  const outcomes = { read: 0, refused: 0 };
  const property = fc.property(jsonText, damage, (text, changes) => {
    const bytes = [...Buffer.from(text)];
    for (const [place, removed, added] of changes) bytes.splice(place % (bytes.length + 1), removed, ...added);
    const expected = parseDeviceJson(String(Buffer.from(bytes)));
    outcomes[expected === undefined ? 'refused' : 'read']++;
    expect(spelt(packed(bytes).value)).toEqual(spelt(expected));
  });
  fc.assert(property, { seed: 3, numRuns: 6000 });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(500);
});

const path = fc.array(fc.oneof(fc.constantFrom(...KEYS), fc.nat(2)), { minLength: 1, maxLength: 3 });

test('a path finds in the bytes what it finds in the tree, and drops the same', () => {
  const property = fc.property(jsonText, fc.array(path, { maxLength: 6 }), (text, paths) => {
    const { arena, at, value } = packed(text);
    const keys = new Arena();
    for (const steps of paths) {
      const found = steps.reduce((inside, step) => {
        if (typeof step === 'number') return itemOf(arena.view, inside, step);
        const key = packText(keys, step);
        return memberOf(arena.view, inside, keys.view, key);
      }, at);
      expect(unpack(arena, found)).toEqual(valueAtPath(value, steps));
    }
    expect(spelt(unpack(arena, dropping(paths)(arena, at)))).toEqual(spelt(paths.reduce(withoutPath, value)));
  });
  fc.assert(property, { seed: 4, numRuns: 1500 });
});

test('a large bag keeps the first place and the last value of a repeated key, and is found in by its index', () => {
  const members = Array.from({ length: 5000 }, (_, index) => `"key ${index % 3000}": [${index}]`);
  const text = `{${members}}`;
  const { arena, at, value } = packed(text);
  expect(spelt(value)).toEqual(spelt(parseJson(text)));
  const [finder, keys] = [new MemberFinder(), new Arena()];
  for (let index = 3100; index >= 0; index -= 7) {
    const key = packText(keys, `key ${index}`);
    expect(unpack(arena, finder.member(arena, at, keys.view, key))).toEqual(value.get(`key ${index}`) ?? null);
  }
});

test('a large array is found in by its index, from either end', () => {
  const items = Array.from({ length: 2000 }, (_, index) => (index % 2 ? `text ${index}` : BigInt(index)));
  const arena = new Arena();
  const at = pack(arena, items);
  const finder = new MemberFinder();
  for (let index = -2100; index < 2100; index += 13) {
    expect(unpack(arena, finder.item(arena, at, index))).toBe(items.at(index) ?? null);
  }
});

test.each([
  ['small integers', '[1,2,3,4,5,6,7,8,9,0]'],
  ['short fractions', '[1.5,2.5,3.5,4.5,5.5]'],
  ['empty bags', '[{},{},{},{},{},{},{}]'],
  ['short keys', '{"a":1,"b":200,"c":{"d":null},"e":""}'],
])('%s take at most one and a half times their JSON', (_, text) => {
  const { arena, at } = packed(text);
  expect(arena.length - at).toBeLessThanOrEqual(1.5 * text.length);
});

test('a value is refused past 128 levels, and when its tree would fill the heap', () => {
  expect(packed(`${'['.repeat(128)}${']'.repeat(128)}`).at).toBeDefined();
  expect(() => packed('['.repeat(129))).toThrow('nesting depth');
  const text = `[${'{"a":1},'.repeat(500_000)}0]`;
  expect(() => packed(text)).toThrow('The memory of a dynamic value that is read whole');
  expect(() => parseJson(text)).toThrow('The memory of a dynamic value that is read whole');
});
