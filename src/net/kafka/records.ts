// Records travel and are stored in batches: a header with a checksum, and then the records, perhaps compressed.
import { decompressBatch } from './codecs.js';
import { kafkaLimits } from './limits.js';
import { BadDataError, fixed, int8, int16, int32, int64, Reader, struct, type ValueOf } from './wire.js';

const FORMAT = 2;
/** The bytes of a batch up to its length, which counts the rest. */
const LENGTH_END = 12;
const Attribute = { codec: 0x07, hasAppendTime: 0x08, isTransactional: 0x10, isControl: 0x20 };
const NO_BYTES = Buffer.alloc(0);
const ZERO = Buffer.alloc(1);
const NO_HEADERS: KafkaRecord['headers'] = [];

const frame = struct({
  firstOffset: int64,
  length: int32,
  leaderEpoch: fixed(int32, -1),
  format: int8,
  checksum: int32,
});
const FRAME_BYTES = 21;
const header = struct({
  attributes: int16,
  lastOffsetDelta: int32,
  firstTime: int64,
  lastTime: int64,
  producer: int64,
  producerEpoch: fixed(int16, -1),
  firstSequence: fixed(int32, -1),
  count: int32,
});

/** A null key or value is empty. */
export interface KafkaRecord {
  readonly offset: bigint;
  /** Milliseconds since 1970, or -1. */
  readonly time: number;
  readonly key: Buffer;
  readonly value: Buffer;
  readonly headers: readonly (readonly [name: Buffer, value: Buffer])[];
}

export interface AbortedTransaction {
  readonly producer: bigint;
  readonly firstOffset: bigint;
}

export interface Batch {
  /** Throws at a record that is damaged. They are read as they are asked for, since a batch can hold millions. */
  readonly records: Iterable<KafkaRecord>;
  /** Compaction and transactions leave gaps, so it may lie well past the last record. */
  readonly nextOffset: bigint;
}

/** The whole batches of a fetch, without the markers of transactions and the records of aborted ones. */
export async function* batchesIn(data: Buffer, aborted: readonly AbortedTransaction[]): AsyncGenerator<Batch> {
  const open = new Set(aborted);
  const from = new Reader(data);
  // A broker cuts the last batch short at the size that was asked for.
  while (from.remaining >= FRAME_BYTES) {
    const { firstOffset, length, format, checksum } = frame.read(from, 0);
    if (format !== FORMAT)
      throw new BadDataError(`it is in message format ${format}, and only that of Kafka 0.11 and later is read`);
    const size = LENGTH_END + length - FRAME_BYTES;
    if (size > from.remaining) return;
    const body = new Reader(from.take(size));
    if (crc32c(body.bytes) !== checksum) throw new BadDataError('its checksum is wrong');
    const fields = header.read(body, 0);
    const { attributes, producer, lastOffsetDelta } = fields;
    const nextOffset = firstOffset + BigInt(lastOffsetDelta + 1);
    const abort =
      attributes & Attribute.isTransactional
        ? [...open].find((each) => each.producer === producer && each.firstOffset < nextOffset)
        : undefined;
    if (abort && attributes & Attribute.isControl) open.delete(abort);
    if (abort || attributes & Attribute.isControl || fields.count === 0) yield { records: [], nextOffset };
    else {
      const plain = await decompressBatch(body.take(body.remaining), attributes & Attribute.codec);
      yield { records: recordsIn(new Reader(plain), firstOffset, fields), nextOffset };
    }
  }
}

function* recordsIn(from: Reader, firstOffset: bigint, fields: ValueOf<typeof header>): Generator<KafkaRecord> {
  const [firstTime, lastTime] = [Number(fields.firstTime), Number(fields.lastTime)];
  const field = (): Buffer => {
    const length = from.varint();
    return length > 0 ? from.take(length) : NO_BYTES;
  };
  for (let left = fields.count; left > 0; left--) {
    const end = from.varint() + from.at;
    from.skip(1);
    const ownTime = firstTime + from.varint();
    const offset = firstOffset + BigInt(from.varint());
    const [key, value, count] = [field(), field(), from.varint()];
    if (count > kafkaLimits.headers) throw new BadDataError(`a record has over ${kafkaLimits.headers} headers`);
    const headers = count > 0 ? Array.from({ length: count }, () => [field(), field()] as const) : NO_HEADERS;
    from.skip(end - from.at);
    yield { offset, time: fields.attributes & Attribute.hasAppendTime ? lastTime : ownTime, key, value, headers };
  }
}

export interface NewRecord {
  readonly key: Buffer | undefined;
  readonly value: Buffer;
}

/** It is not compressed, as most tiers of Event Hubs refuse that. */
export function batchOf(records: readonly NewRecord[], time: bigint): Buffer {
  const encoded = records.flatMap(({ key, value }, index) => {
    // No attributes, and no time of its own. No headers follow the value.
    const beforeKey = [0, 0, ...varint(index), ...varint(key?.length ?? -1)];
    const beforeValue = varint(value.length);
    const length = beforeKey.length + (key?.length ?? 0) + beforeValue.length + value.length + 1;
    return [Buffer.from([...varint(length), ...beforeKey]), key ?? NO_BYTES, Buffer.from(beforeValue), value, ZERO];
  });
  const count = records.length;
  const fields = { attributes: 0, lastOffsetDelta: count - 1, firstTime: time, lastTime: time, producer: -1n, count };
  const body = Buffer.concat([header.write(fields, 0), ...encoded]);
  const length = FRAME_BYTES - LENGTH_END + body.length;
  return Buffer.concat([frame.write({ firstOffset: 0n, length, format: FORMAT, checksum: crc32c(body) }, 0), body]);
}

function varint(value: number): number[] {
  const bytes: number[] = [];
  let rest = (value << 1) ^ (value >> 31);
  for (; rest > 127; rest >>>= 7) bytes.push((rest & 127) | 128);
  return [...bytes, rest];
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Castagnoli's CRC, which is not the one in node:zlib. */
export function crc32c(data: Uint8Array): number {
  let crc = -1;
  for (let at = 0; at < data.length; at++) crc = CRC_TABLE[(crc ^ data[at]) & 255] ^ (crc >>> 8);
  return ~crc;
}
