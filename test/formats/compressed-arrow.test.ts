import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CompressionType, compressionRegistry } from 'apache-arrow';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { decompressLz4 } from '../../src/formats/compression/lz4.js';
import { inputOf, read } from '../files/support.js';
import { serve } from '../messages/support.js';
import { decoded } from './support.js';

const fixture = (name: string) => readFileSync(join(import.meta.dirname, '../fixtures/arrow', name));
const COLUMNS = 'N:long Celsius:real Device:string Tags:dynamic';
/** As fixtures/arrow/write.py has them. */
const rowsUpTo = (length: number) =>
  Array.from({ length }, (_, n) => [
    n % 300,
    n % 7 === 0 ? null : (n % 40) / 4,
    `pump-${n % 3}`,
    n < 50 ? Array(n % 3).fill(n % 2) : [],
  ]);

describe.each(['lz4', 'zstd'])('Arrow that pyarrow compressed with %s', (codec) => {
  it('is read from a file', async () => {
    expect(await read(inputOf('arrow', fixture(`${codec}.arrow`)), COLUMNS)).toEqual({
      rows: rowsUpTo(20_000),
      faults: [],
    });
  });

  it('is read from a message', () => {
    const rows = rowsUpTo(100).map((row, n) => [...row, 'é'.repeat(n % 5)]);
    expect(decoded(`${COLUMNS} Note:string`, 'arrow', fixture(`${codec}.arrows`))).toEqual(rows);
  });

  it('is read or refused, whatever bytes are damaged', () => {
    const stream = fixture(`${codec}.arrows`);
    const damage = fc.array(fc.tuple(fc.nat(stream.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
    const reasons = new Set<string>();
    const check = (changes: [number, number][]) => {
      const damaged = Buffer.from(stream);
      for (const [position, byte] of changes) damaged[position] = byte;
      try {
        decoded(COLUMNS, 'arrow', damaged);
      } catch (error) {
        expect(error).toBeInstanceOf(EdgehouseError);
        reasons.add(error.message);
      }
    };
    fc.assert(fc.property(damage, check), { seed: 1, numRuns: 500 });
    expect(reasons).toContain(`The message is not valid Arrow IPC: its ${codec.toUpperCase()} data is damaged.`);
  });
});

it('refuses a message whose batches together expand past the limit', () => {
  expect(() => decoded('Note:string', 'arrow', fixture('20MB.arrows'))).toThrow(/after decompression.*limit/);
});

it('bounds a batch by what its messages expand to', async () => {
  const { engine } = await serve('.create table T (Note: string)');
  const batches: number[] = [];
  engine.events.on('rows', (_, { length }) => batches.push(length));
  const inlet = engine.inlet({ source: 'test', table: 'T', format: 'arrow' });
  for (const _ of [1, 2, 3, 4]) engine.accept(inlet, { payload: fixture('3MB.arrows') });
  await engine.durable();
  expect(batches).toEqual([2, 2]);
});

it("leaves a program's own codec in place", () => {
  const own = { decode: () => new Uint8Array(0) };
  compressionRegistry.set(CompressionType.ZSTD, own);
  onTestFinished(() => compressionRegistry.set(CompressionType.ZSTD, {}));
  expect(decoded(COLUMNS, 'arrow', fixture('zstd.arrows'))).toHaveLength(100);
  expect(compressionRegistry.get(CompressionType.ZSTD)).toBe(own);
});

describe('an LZ4 frame', () => {
  const text = (hex: string, size: number) =>
    Buffer.from(decompressLz4(Buffer.from(hex.replaceAll(' ', ''), 'hex'), size)).toString();
  /** The literal `a`, a match of four at a distance of one, and the literal `b`. */
  const BLOCK = '06000000 10610100 1062';

  it('may have a size, checksums, stored blocks and a frame after it', () => {
    const first = `04224d18 5c40 0600000000000000 00 ${BLOCK} ffffffff 00000000 ffffffff`;
    expect(text(`${first} 04224d18 4040 00 02000080 6364 00000000`, 8)).toBe('aaaaabcd');
  });

  it.each([
    ['holds more than it should', `${BLOCK} 00000000`, 5],
    ['holds less', `${BLOCK} 00000000`, 7],
    ['has no end', BLOCK, 6],
    ['stores too much', '02000080 6364 00000000', 1],
    ['reaches before its start', '06000000 10610200 1062 00000000', 6],
    ['ends in the middle of a length', '02000000 f0ff 00000000', 300],
  ])('is refused if it %s', (_, blocks, size) => {
    expect(() => text(`04224d18 4040 00 ${blocks}`, size)).toThrow('damaged');
  });
});
