import { deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { BatchBuilder } from '../../src/columns/builder.js';
import { EdgehouseError } from '../../src/core/errors.js';
import { DataType } from '../../src/formats/sparkplug/payload.js';
import { field } from '../../src/formats/sparkplug/protobuf.js';
import { plant, raw, TIME, tahu } from './support.js';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const SHOWN = 'T | project Text = strcat(Type, " ", gettype(Value), " ", Value)';

async function shown(payload: Buffer) {
  const { send, rows, reasons } = await plant();
  send('NBIRTH/edge', payload);
  expect(await reasons()).toEqual([]);
  return (await rows(SHOWN)).map(({ Text }) => Text);
}

it('gives a row for each metric', async () => {
  const { send, rows } = await plant();
  const properties = {
    Quality: { type: 'Int32', value: 500 },
    Range: { type: 'PropertySetList', value: [{ low: { type: 'Int8', value: -5 } }] },
  };
  const metrics = [
    { name: 'Speed', type: 'Double', value: 61.5, timestamp: TIME - 1000, isHistorical: true, properties },
    { name: 'Manual', type: 'File', value: Buffer.from('pdf'), metadata: { fileName: 'pump.pdf', size: 3 } },
  ];
  send('DBIRTH/edge/pump', tahu({ seq: 1, metrics }));
  const common = { Group: 'plant', Node: 'edge', Device: 'pump', Message: 'DBIRTH', Seq: 1 };
  expect(await rows('T | extend Timestamp = format_datetime(Timestamp, "yyyy-MM-dd HH:mm:ss.fff")')).toEqual([
    {
      ...common,
      Timestamp: '2026-03-01 09:59:59.123',
      Metric: 'Speed',
      Type: 'Double',
      Value: 61.5,
      IsHistorical: true,
      Properties: { Quality: 500, Range: [{ low: -5 }] },
      Metadata: null,
    },
    {
      ...common,
      Timestamp: '2026-03-01 10:00:00.123',
      Metric: 'Manual',
      Type: 'File',
      Value: 'cGRm',
      IsHistorical: false,
      Properties: null,
      Metadata: { fileName: 'pump.pdf', size: 3 },
    },
  ]);
});

it("reads every scalar as Tahu's JavaScript client writes it", async () => {
  const cases = [
    ['Int8', -128, 'long -128'],
    ['Int16', -32_768, 'long -32768'],
    ['Int32', -(2 ** 31), 'long -2147483648'],
    ['Int64', '-9223372036854775808', 'long -9223372036854775808'],
    ['Int64', -1, 'long -1'],
    ['UInt8', 255, 'long 255'],
    ['UInt16', 65_535, 'long 65535'],
    ['UInt32', 2 ** 32 - 1, 'long 4294967295'],
    ['UInt64', '9007199254740993', 'long 9007199254740993'],
    ['UInt64', '18446744073709551615', 'decimal 18446744073709551615'],
    ['Float', -1.5, 'double -1.5'],
    ['Double', 0.1, 'double 0.1'],
    ['Boolean', true, 'bool True'],
    ['String', 'blåbær', 'string blåbær'],
    ['Text', '', 'string '],
    ['UUID', 'any text', 'string any text'],
    ['DateTime', TIME, 'datetime 2026-03-01T10:00:00.1230000Z'],
    ['Bytes', hex('00ff'), 'string AP8='],
    ['Int32', null, 'null '],
  ];
  const metrics = cases.map(([type, value], index) => ({ name: `m${index}`, type, value }));
  const lower = (texts: string[]) => texts.map((text) => text.toLowerCase());
  expect(lower(await shown(tahu({ metrics })))).toEqual(lower(cases.map(([type, , text]) => `${type} ${text}`)));
});

it('reads integers as the other encoders write them, and arrays', async () => {
  const cases: [keyof typeof DataType, object, string][] = [
    ['Int8', { intValue: 256 - 23 }, 'long -23'],
    ['Int16', { intValue: 65_536 - 23 }, 'long -23'],
    ['Int16', { intValue: 233 }, 'long 233'],
    ['Int32', { longValue: '18446744073709551593' }, 'long -23'],
    ['UInt32', { intValue: 2 ** 32 - 1 }, 'long 4294967295'],
    ['Int8Array', { bytesValue: hex('e9 7b') }, 'array [-23,123]'],
    ['Int16Array', { bytesValue: hex('feff 0001') }, 'array [-2,256]'],
    ['Int32Array', { bytesValue: hex('ffffffff') }, 'array [-1]'],
    ['Int64Array', { bytesValue: hex('0100000000000080') }, 'array [-9223372036854775807]'],
    ['UInt8Array', { bytesValue: hex('fa') }, 'array [250]'],
    ['UInt16Array', { bytesValue: hex('feff') }, 'array [65534]'],
    ['UInt32Array', { bytesValue: hex('ffffffff') }, 'array [4294967295]'],
    ['UInt64Array', { bytesValue: hex('0100000000002000') }, 'array [9007199254740993]'],
    ['FloatArray', { bytesValue: hex('0000c03f') }, 'array [1.5]'],
    ['DoubleArray', { bytesValue: hex('000000000000f8bf') }, 'array [-1.5]'],
    [
      'BooleanArray',
      { bytesValue: hex('09000000 21 ff') },
      'array [false,false,true,false,false,false,false,true,true]',
    ],
    ['StringArray', { bytesValue: Buffer.from('a\0\0ø\0') }, 'array ["a","","ø"]'],
    ['DateTimeArray', { bytesValue: hex('e803000000000000') }, 'array ["1970-01-01T00:00:01.0000000Z"]'],
    ['Int32Array', { bytesValue: '' }, 'array []'],
  ];
  const metrics = cases.map(([type, value], index) => ({ name: `m${index}`, datatype: DataType[type], ...value }));
  expect(await shown(raw({ metrics }))).toEqual(cases.map(([type, , text]) => `${type} ${text}`));
});

const MOTOR = {
  name: 'Motor',
  alias: 1,
  type: 'Template',
  value: {
    templateRef: 'MotorType',
    isDefinition: false,
    parameters: [{ name: 'Poles', type: 'Int16', value: -4 }],
    metrics: [
      { name: 'Trim', type: 'Int8', value: -1, properties: { engUnit: { type: 'String', value: '%' } } },
      { name: 'Fan', type: 'Template', value: { metrics: [{ name: 'Hours', type: 'UInt32', value: 7 }] } },
    ],
  },
};
const BATCHES = {
  name: 'Batches',
  type: 'DataSet',
  value: {
    numOfColumns: 2,
    columns: ['Id', 'Drift'],
    types: ['String', 'Int16'],
    rows: [
      ['a', -3],
      ['b', 4],
    ],
  },
};

it('reads data sets and templates, whose members have their types from the birth', async () => {
  const { send, rows } = await plant();
  send('NBIRTH/edge', tahu({ seq: 0, metrics: [BATCHES, MOTOR] }));
  const members = [
    { name: 'Trim', intValue: 254 },
    { name: 'Fan', templateValue: { metrics: [{ name: 'Hours', intValue: 2 ** 32 - 1 }] } },
  ];
  send('NDATA/edge', raw({ seq: 1, metrics: [{ alias: 1, templateValue: { metrics: members } }] }));
  const about = {
    templateRef: 'MotorType',
    isDefinition: false,
    parameters: { Poles: -4 },
    members: { Trim: { properties: { engUnit: '%' } } },
  };
  expect(await rows('T | project Metric, Value, Metadata')).toEqual([
    {
      Metric: 'Batches',
      Value: [
        { Id: 'a', Drift: -3 },
        { Id: 'b', Drift: 4 },
      ],
      Metadata: null,
    },
    { Metric: 'Motor', Value: { Trim: -1, Fan: { Hours: 7 } }, Metadata: about },
    { Metric: 'Motor', Value: { Trim: -2, Fan: { Hours: 2 ** 32 - 1 } }, Metadata: {} },
  ]);
});

it.each([gzipSync, deflateSync])("unwraps Tahu's compressed payloads", async (compress) => {
  const body = compress(tahu({ metrics: [{ name: 'a', type: 'Int8', value: 1 }] }));
  expect(await shown(raw({ uuid: 'SPBV1.0_COMPRESSED', body }))).toEqual(['Int8 long 1']);
});

it('gives any integer its exact value in each kind of column, by shortcut or not', async () => {
  const paths = { D: 'Value', L: 'Value', R: 'Value', S: 'Value', Unit: 'Properties.engUnit' };
  const mapping = Object.entries(paths).map(([Column, path]) => ({ Column, Properties: { Path: `$.${path}` } }));
  const script = `.create table T ingestion json mapping "M" '${JSON.stringify(mapping)}'`;
  const { send, rows } = await plant({
    columns: 'D: dynamic, L: long, R: real, S: string, Unit: string',
    script,
    mapping: 'M',
  });
  const integer = fc
    .tuple(fc.constantFrom(8, 16, 32, 64), fc.boolean(), fc.bigInt(-(2n ** 64n), 2n ** 64n), fc.nat(64))
    .map(([bits, isSigned, any, shift]) => {
      const value = (isSigned ? BigInt.asIntN : BigInt.asUintN)(bits, any >> BigInt(shift));
      return { type: `${isSigned ? '' : 'U'}Int${bits}`, value, sent: bits === 64 ? `${value}` : Number(value) };
    });
  const integers = fc.sample(integer, { seed: 1, numRuns: 2000 });
  const properties = { engUnit: { type: 'String', value: 'rpm' } };
  send(
    'NDATA/edge',
    tahu({ metrics: integers.map(({ type, sent }) => ({ name: 'n', type, value: sent, properties })) }),
  );
  expect(await rows('T | project D = tostring(D), L = tostring(L), R = tostring(R == toreal(S)), S, Unit')).toEqual(
    integers.map(({ value }) => ({
      D: `${value}`,
      L: value < 2n ** 63n ? `${value}` : '',
      R: 'True',
      S: `${value}`,
      Unit: 'rpm',
    })),
  );
});

it('makes a dead letter of what it cannot read, and of what would take too much', async () => {
  const { send, reasons, rows } = await plant();
  const one = (metric: object) => raw({ metrics: [{ name: 'm', ...metric }] });
  const nested = (depth: number): object => ({
    datatype: 19,
    templateValue: { metrics: depth ? [{ name: 'in', ...nested(depth - 1) }] : [] },
  });
  const wide = { columns: ['c'.repeat(100_000)], types: [3], rows: Array(1000).fill({ elements: [{ intValue: 1 }] }) };
  const cases: [string, Uint8Array, string][] = [
    ['NDATA/edge', Buffer.from('{"Speed": 1}'), 'not Protocol Buffers'],
    ['NDATA/edge', Buffer.alloc(0), 'no metrics'],
    ['NDATA/edge', one({ doubleValue: 1 }).subarray(0, -1), 'ends inside a field'],
    ['NDATA/edge/pump', one({ doubleValue: 1 }), 'topic is not one of'],
    ['NDATA/edge', one({ datatype: 35, intValue: 1 }), 'unknown data type 35'],
    ['NDATA/edge', one({ datatype: 24, bytesValue: hex('010203') }), 'ends inside an element'],
    ['NDATA/edge', one({ datatype: 32, bytesValue: hex('ffffffff00') }), 'shorter than its count'],
    ['NDATA/edge', raw({ body: hex('01') }), 'body of its own kind'],
    ['NBIRTH/edge', raw({ metrics: [{ alias: 1, datatype: 3 }] }), 'has no name'],
    ['NBIRTH/edge', one(nested(40)), 'depth of templates'],
    ['NDATA/edge', one({ datasetValue: wide }), '64 MiB'],
    ['NDATA/edge', Buffer.alloc(200_002, field(2, Buffer.alloc(0))), 'number of metrics'],
  ];
  for (const [path, payload] of cases) send(path, payload);
  expect(await reasons()).toEqual(cases.map(([, , reason]) => expect.stringContaining(reason)));
  expect(await rows('T')).toEqual([]);
});

it('reads or refuses any damaged message, and then reads a sound one as before', async () => {
  const { engine } = await plant();
  const inlet = engine.inlet({ source: 'plant', table: 'T', format: 'sparkplug' });
  const arrays = [22, 25, 29, 32, 33, 34].map((datatype) => ({
    name: `a${datatype}`,
    datatype,
    bytesValue: hex('0800000041000000'),
  }));
  const seeds = [
    tahu({ seq: 0, metrics: [BATCHES, MOTOR, { name: 'bdSeq', type: 'UInt64', value: 1 }] }),
    raw({ seq: 1, metrics: arrays }),
  ];
  const builder = new BatchBuilder(inlet.table.schema);
  const decode = (kind: string, payload: Uint8Array) =>
    inlet.decode({ topic: `spBv1.0/plant/${kind}/edge`, payload }, builder);
  const outcomes = { read: 0, refused: 0 };
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.property(
    fc.constantFrom(...seeds),
    fc.constantFrom('NBIRTH', 'NDATA', 'NDEATH'),
    edits,
    (seed, kind, changes) => {
      const payload = Buffer.from(seed);
      for (const [at, byte] of changes) payload[at % payload.length] = byte;
      builder.clear();
      try {
        expect(decode(kind, payload)).toBe(builder.length);
        outcomes.read++;
      } catch (error) {
        if (!(error instanceof EdgehouseError) || builder.length > 0) throw error;
        outcomes.refused++;
      }
      return decode('NBIRTH', seeds[0]) === 3;
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(300);
});
