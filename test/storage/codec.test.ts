import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowsOf } from '../../src/columns/batch.js';
import { BatchBuilder } from '../../src/columns/builder.js';
import { ByteReader, ByteWriter } from '../../src/core/bytes.js';
import { BatchReader, BatchWriter } from '../../src/storage/batch-codec.js';
import { readData, writeData } from '../../src/values/data-codec.js';
import { decimal, dynamic, long, text } from '../support/values.js';

const readerOf = (out) => new ByteReader(out.bytes.subarray(0, out.length));

const valuesByType = {
  bool: fc.option(fc.boolean()),
  int: fc.option(fc.integer()),
  long: fc.option(long),
  real: fc.option(fc.double()),
  decimal: fc.option(decimal),
  string: fc.oneof(text, fc.constantFrom('', 'a', 'b')),
  guid: fc.option(fc.uuid()),
  dynamic,
};

function roundTrip(schema, batches) {
  const out = new ByteWriter();
  const writer = new BatchWriter(schema);
  const reused = new BatchBuilder(schema);
  for (const rows of batches) {
    reused.clear();
    for (const row of rows) reused.appendValues(row);
    writer.write(out, reused);
  }
  const from = readerOf(out);
  const reader = new BatchReader(schema);
  return { batches: batches.map(() => rowsOf(reader.read(from), schema)), bytes: out.length, isDone: from.isDone };
}

test('a series of batches of any values comes back as it was', () => {
  const schema = Object.keys(valuesByType).map((type) => ({ name: type, type }));
  const rows = fc.array(fc.tuple(...Object.values(valuesByType)), { maxLength: 50, size: 'max' });
  const property = fc.property(fc.array(rows, { maxLength: 4 }), (batches) => {
    const result = roundTrip(schema, batches);
    expect(result.batches).toEqual(batches);
    expect(result.isDone).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('unique texts outlast the dictionaries that they fill', () => {
  const batches = Array.from({ length: 30 }, (_, batch) =>
    Array.from({ length: 5000 }, (_, row) => [row % 10 ? `text ${batch} ${row}` : 'common']),
  );
  expect(roundTrip([{ name: 'Text', type: 'string' }], batches).batches).toEqual(batches);
});

test('a text that repeats is written once, and a near number takes a byte', () => {
  const schema = [
    { name: 'Text', type: 'string' },
    { name: 'Count', type: 'long' },
  ];
  const batch = Array.from({ length: 1000 }, (_, row) => ['a rather long station name', 2n ** 60n + BigInt(row)]);
  expect(roundTrip(schema, [batch, batch]).bytes).toBeLessThan(4100);
});

test('plain data comes back as it was, and nothing else is taken', () => {
  const data = {
    ...JSON.parse('{"__proto__": 1}'),
    nothing: undefined,
    set: new Set([1, 'a', 2n ** 80n]),
    map: new Map([[1n, [-0, Number.NaN]]]),
    numbers: [Uint8Array.of(1, 2), Float64Array.of(1, 2, 3).subarray(1), BigInt64Array.of(-1n)],
  };
  const out = new ByteWriter();
  writeData(out, data);
  expect(readData(readerOf(out))).toStrictEqual(data);
  expect(() => writeData(out, new Date())).toThrow('A Date is not plain data');
});
