import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_DATETIME } from '../../src/core/types.js';
import { loadInput } from '../../src/formats/bytes/input.js';
import { packWholeJson } from '../../src/formats/json/pack.js';
import { valueAtPath, withoutPath } from '../../src/formats/path.js';
import { formatDatetime, formatIsoDatetime } from '../../src/values/datetime.js';
import { parseDeviceJson, parseJson, toJsonText } from '../../src/values/json.js';
import { Arena } from '../../src/values/packed/arena.js';
import { isValidUtf8 } from '../../src/values/packed/bytes.js';
import { writeDatetime } from '../../src/values/packed/datetime-text.js';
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

test('a real of up to twenty digits packs to the double that JSON.parse reads', () => {
  const digits = fc.oneof(
    fc.bigInt({ min: 10n ** 14n, max: 10n ** 20n }).map(String),
    fc.tuple(fc.integer({ min: 50, max: 64 }), fc.bigInt({ min: -3000n, max: 3000n })).map(([power, step]) => {
      return String(2n ** BigInt(power) + step);
    }),
  );
  const anyPoint = fc.tuple(digits, fc.nat(18)).map(([text, place]) => {
    const point = 1 + (place % (text.length - 1));
    return `${text.slice(0, point)}.${text.slice(point)}`;
  });
  const nearPowerOfTwo = fc
    .tuple(fc.integer({ min: -8, max: 50 }), fc.integer({ min: -40, max: 40 }), fc.integer({ min: 16, max: 19 }))
    .map(([power, step, precision]) => (2 ** power * (1 + step * 2 ** -53)).toPrecision(precision))
    .filter((text) => text.includes('.'));
  const property = fc.property(fc.array(fc.oneof(anyPoint, nearPowerOfTwo), { minLength: 50 }), (reals) => {
    const text = `[${reals.map((real, index) => (index % 2 ? `-${real}` : real))}]`;
    expect(packed(text).value).toEqual(JSON.parse(text));
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('bytes at the edges of UTF-8 are judged and read as Node does', () => {
  const edges = [0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0];
  for (const lead of [0x80, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xf8, 0xff]) {
    for (const rest of edges.flatMap((second) => [[second], [second, 0x80], [second, 0xbf, 0x80]])) {
      const text = Buffer.from([lead, ...rest]);
      const { arena, at } = packed([0x22, ...text, 0x22]);
      expect(arena.bytes.subarray(at + 1, arena.length)).toEqual(Buffer.from(String(text)));
      const padded = new DataView(Uint8Array.from([...text, 0x80, 0x80, 0x80, 0x80]).buffer);
      expect(isValidUtf8(padded, 0, text.length)).toBe(isUtf8(text));
    }
  }
});

test('an input that grows most when packed fits, at the size where a larger packer takes over', () => {
  for (const size of [512 * 1024, 512 * 1024 + 1]) {
    const text = Buffer.alloc(size, 0xff)
      .fill('"', 0, 1)
      .fill('"', size - 1);
    expect(packed(text).value).toBe('\ufffd'.repeat(size - 2));
  }
});

test('JSON packs to the same values where there is no WebAssembly', async () => {
  vi.resetModules();
  vi.stubGlobal('WebAssembly', undefined);
  onTestFinished(() => void vi.unstubAllGlobals());
  const plain = {
    ...(await import('../../src/formats/bytes/input.js')),
    ...(await import('../../src/formats/json/pack.js')),
  };
  const property = fc.property(jsonText, (text) => {
    const arena = new Arena();
    const expected = spelt(packed(text).value);
    plain.loadInput(Buffer.from(text));
    expect(spelt(unpack(arena, plain.packWholeJson(arena, true)))).toEqual(expected);
    const at = arena.length;
    plain.loadInput(Buffer.from(`[${text}] and more`));
    expect(plain.packJson(0, arena)).toBe(Buffer.byteLength(text) + 2);
    expect(spelt(unpack(arena, at)[0])).toEqual(expected);
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

test('a datetime is written from its words as it is from its ticks', () => {
  const bytes = Buffer.alloc(32);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const property = fc.property(fc.bigInt(0n, MAX_DATETIME), fc.bigInt(0n, 8n), (any, zeros) => {
    const ticks = any - (any % 10n ** zeros);
    const [low, high] = new Int32Array(BigInt64Array.of(ticks).buffer);
    expect(bytes.toString('latin1', 0, writeDatetime(view, 0, low, high, false))).toBe(formatDatetime(ticks));
    expect(bytes.toString('latin1', 0, writeDatetime(view, 0, low, high, true))).toBe(formatIsoDatetime(ticks));
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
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
