import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type AbortedTransaction, batchesIn, batchOf, crc32c } from '../../src/net/kafka/records.js';
import { BadDataError, bytes } from '../../src/net/kafka/wire.js';

const HEADER_BYTES = 61;
const [TRANSACTIONAL, CONTROL] = [0x10, 0x30];

function batch(
  offset: number,
  values: string[],
  { attributes = 0, producer = -1n, change = (body: Buffer) => body } = {},
) {
  const plain = batchOf(
    values.map((value) => ({ key: undefined, value: Buffer.from(value) })),
    1000n,
  );
  const data = Buffer.concat([plain.subarray(0, HEADER_BYTES), change(plain.subarray(HEADER_BYTES))]);
  data.writeBigInt64BE(BigInt(offset));
  data.writeInt32BE(data.length - 12, 8);
  data.writeInt16BE(attributes, 21);
  data.writeBigInt64BE(producer, 43);
  data.writeInt32BE(crc32c(data.subarray(21)), 17);
  return data;
}

async function read(batches: Buffer[], aborted: AbortedTransaction[] = []) {
  const found: unknown[] = [];
  for await (const { records, nextOffset } of batchesIn(Buffer.concat(batches), aborted))
    found.push(...[...records].map(({ offset, value }) => `${value}@${offset}`), nextOffset);
  return found;
}

it('leaves out aborted transactions, their markers, and a batch that is cut short', async () => {
  const batches = [
    batch(0, ['kept'], { attributes: TRANSACTIONAL, producer: 7n }),
    batch(1, ['commit'], { attributes: CONTROL, producer: 7n }),
    batch(2, ['gone', 'gone'], { attributes: TRANSACTIONAL, producer: 7n }),
    batch(4, ['other'], { attributes: TRANSACTIONAL, producer: 8n }),
    batch(5, ['abort'], { attributes: CONTROL, producer: 7n }),
    batch(6, ['again'], { attributes: TRANSACTIONAL, producer: 7n }),
    batch(7, ['cut']).subarray(0, -1),
  ];
  expect(await read(batches, [{ producer: 7n, firstOffset: 2n }])).toEqual([
    'kept@0',
    1n,
    2n,
    4n,
    'other@4',
    5n,
    6n,
    'again@6',
    7n,
  ]);
});

it("reads Snappy in the frames of Java's clients", async () => {
  const literal = (part: Buffer) => bytes.write(Buffer.of(part.length, (part.length - 1) << 2, ...part), 0);
  const header = Buffer.from('82534e41505059000000000100000001', 'hex');
  const change = (body: Buffer) => Buffer.concat([header, literal(body.subarray(0, 5)), literal(body.subarray(5))]);
  expect(await read([batch(3, ['a', 'b'], { attributes: 2, change })])).toEqual(['a@3', 'b@4', 5n]);
});

it('names what it cannot read', async () => {
  const changed = (at: number) => batch(0, ['a']).fill(1, at, at + 1);
  await expect(read([changed(16)])).rejects.toThrow('message format 1');
  await expect(read([changed(67)])).rejects.toThrow('checksum is wrong');
  const bomb = batch(0, ['a'], { attributes: 1, change: () => gzipSync(Buffer.alloc(2 ** 25 + 1), { level: 1 }) });
  await expect(read([bomb])).rejects.toThrow('over 32 MiB');
});

it('reads any damaged records, or says that they are damaged', async () => {
  const edits = fc.array(fc.tuple(fc.nat(40), fc.nat(255)), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(edits, fc.constantFrom(0, 0, 0, 1, 2, 3), async (changes, attributes) => {
    const change = (body: Buffer) =>
      changes.reduce((each, [at, byte]) => each.fill(byte, at % body.length, (at % body.length) + 1), body);
    await read([batch(0, ['one', 'two', 'three'], { attributes, change })]).catch((error) =>
      expect(error).toBeInstanceOf(BadDataError),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});
