import { isUtf8 } from 'node:buffer';
import { FieldReader, malformed } from './fields.js';
import { MESSAGE_PROPERTIES, type Properties, type PropertyName, readProperties } from './properties.js';

export const PacketType = {
  connect: 1,
  connack: 2,
  publish: 3,
  puback: 4,
  pubrec: 5,
  pubrel: 6,
  pubcomp: 7,
  subscribe: 8,
  suback: 9,
  unsubscribe: 10,
  unsuback: 11,
  pingreq: 12,
  pingresp: 13,
  disconnect: 14,
} as const;

export type QoS = 0 | 1 | 2;

/** The most that the header, topic and id of a PUBLISH take. */
const LONGEST_PUBLISH_HEAD = 5 + 2 + 65_535 + 2;

/** A packet where it lies in what was read. Its body follows the fixed header. */
export interface Packet {
  readonly bytes: Buffer;
  readonly start: number;
  readonly body: number;
  readonly end: number;
  /** It was too large to keep, so this is only its start. */
  readonly isCut: boolean;
}

export interface Publish {
  readonly topic: string;
  readonly payload: Buffer;
  readonly qos: QoS;
  /** Zero at QoS 0. */
  readonly id: number;
  readonly retained: boolean;
  /** It was over the limit on size, and its payload is left out. */
  readonly isCut?: boolean;
  /** Only MQTT 5 has them. The embedded broker honours `expirySeconds` for subscribers of any version. */
  readonly properties?: Properties;
  /** That of a `Publication` of this gateway. No client can set it, and it is never sent. */
  readonly origin?: string;
}

export function typeOf({ bytes, start }: Packet): number {
  return bytes[start] >> 4;
}

export function qosOf({ bytes, start }: Packet): number {
  return (bytes[start] >> 1) & 3;
}

export function isMarkedDuplicate({ bytes, start }: Packet): boolean {
  return (bytes[start] & 8) !== 0;
}

/** The offset after the variable-length integer at `offset`, or -1 if it does not end before `end`. */
function afterLength(bytes: Buffer, offset: number, end: number): number {
  for (let at = offset; at < end; at++) {
    if (bytes[at] < 0x80) return at + 1;
    if (at === offset + 3) throw malformed();
  }
  return -1;
}

function lengthBetween(bytes: Buffer, offset: number, after: number): number {
  let length = 0;
  for (let at = after - 1; at >= offset; at--) length = length * 0x80 + (bytes[at] & 0x7f);
  return length;
}

/** Topics that came lately, each in the place that a hash of its bytes gives. */
const recentTopics = new Array<string>(2 ** 14).fill('');
const LONGEST_RECENT_TOPIC = 128;

/** A topic that comes again is the same string, which costs neither decoding nor, in a map, hashing. */
function readTopic(bytes: Buffer, start: number, end: number, isStrict: boolean): string {
  const length = end - start;
  if (length > LONGEST_RECENT_TOPIC) return decodeTopic(bytes, start, end, isStrict);
  let hash = 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x9e3779b1);
  const place = hash >>> 18;
  const recent = recentTopics[place];
  let matched = 0;
  if (recent.length === length)
    while (matched < length && recent.charCodeAt(matched) === bytes[start + matched]) matched++;
  if (matched > 0 && matched === length) return recent;
  const topic = decodeTopic(bytes, start, end, isStrict);
  // Only in ASCII is a character its byte.
  if (topic.length === length) recentTopics[place] = topic;
  return topic;
}

function decodeTopic(bytes: Buffer, start: number, end: number, isStrict: boolean): string {
  const topic = bytes.toString('utf8', start, end);
  if (isStrict && topic.includes('\ufffd') && !isUtf8(bytes.subarray(start, end)))
    throw malformed('a topic is not UTF-8');
  return topic;
}

const PUBLISH_PROPERTIES: readonly PropertyName[] = [...MESSAGE_PROPERTIES, 'topicAlias', 'subscriptionIds'];

function readPublishProperties(section: FieldReader, isStrict: boolean): Properties | undefined {
  try {
    return section.hasMore ? readProperties(section, PUBLISH_PROPERTIES) : undefined;
  } catch (error) {
    if (isStrict) throw error;
    return undefined;
  }
}

/**
 * `isStrict` refuses a topic that is not UTF-8, and properties that cannot be read. An outside broker is not held to
 * that, as it would send the same message again on every connection.
 */
export function readPublish(packet: Packet, hasProperties: boolean, isStrict = false): Publish {
  const { bytes, start, body, end, isCut } = packet;
  const qos = qosOf(packet);
  const topicEnd = body + 2 + ((bytes[body] << 8) | bytes[body + 1]);
  let offset = qos === 0 ? topicEnd : topicEnd + 2;
  let properties: Properties | undefined;
  if (isCut) offset = end;
  else if (hasProperties) {
    const reader = new FieldReader(bytes, offset, end);
    properties = readPublishProperties(reader.section(), isStrict);
    offset = reader.offset;
  }
  const id = qos === 0 ? 0 : (bytes[topicEnd] << 8) | bytes[topicEnd + 1];
  if (offset > end || qos === 3 || (qos > 0 && id === 0)) throw malformed();
  return {
    topic: readTopic(bytes, body + 2, topicEnd, isStrict),
    payload: bytes.subarray(offset, end),
    qos: qos as QoS,
    id,
    retained: (bytes[start] & 1) === 1,
    isCut,
    properties,
  };
}

export function readPacketId({ bytes, body, end }: Packet): number {
  if (body + 2 > end) throw malformed();
  return bytes.readUInt16BE(body);
}

/** The type of packet that first answers a message of QoS 1 or 2. */
export function answerTo(qos: number): number {
  return qos === 1 ? PacketType.puback : PacketType.pubrec;
}

/** A packet that waits for the disk. The usual ones are four bytes, which are kept as one number. */
export type Acknowledgement = number | Buffer;

/** A PUBACK, PUBREC, PUBREL or PUBCOMP that reports success, which is the same in every version. */
export function acknowledgement(type: number, id: number): number {
  return (type << 28) | (type === PacketType.pubrel ? 2 << 24 : 0) | (2 << 16) | id;
}

export function acknowledgementBytes(acknowledgements: readonly Acknowledgement[]): Buffer {
  let size = 0;
  for (const each of acknowledgements) size += typeof each === 'number' ? 4 : each.length;
  const bytes = Buffer.allocUnsafe(size);
  let offset = 0;
  for (const each of acknowledgements)
    offset = typeof each === 'number' ? bytes.writeInt32BE(each, offset) : offset + each.copy(bytes, offset);
  return bytes;
}

export interface PacketSink {
  /** Hears of a packet before its body is kept. Gives false to get only its start, and throws to refuse it. */
  admits(type: number, bodyBytes: number): boolean;
  take(packet: Packet): void;
}

/** About what a buffer takes, besides its bytes. */
const BUFFER_BYTES = 128;

/** Cuts a stream of bytes into packets. It copies only one that spans several reads, and only once. */
export class Framer {
  private parts: Buffer[] = [];
  private heldBytes = 0;
  private neededBytes = 0;
  private bytesToSkip = 0;

  constructor(private readonly sink: PacketSink) {}

  /** The memory of the packet that is not whole yet. */
  get bytes(): number {
    return this.heldBytes + this.parts.length * BUFFER_BYTES;
  }

  feed(chunk: Buffer): void {
    for (let offset = 0; offset < chunk.length; ) {
      const wanted = this.bytesToSkip || (this.heldBytes > 0 ? this.neededBytes - this.heldBytes : chunk.length);
      const part = chunk.subarray(offset, offset + wanted);
      offset += part.length;
      if (this.bytesToSkip > 0) this.bytesToSkip -= part.length;
      else if (this.heldBytes === 0) this.cut(part);
      else {
        this.hold(part);
        if (this.heldBytes === this.neededBytes) this.cut(this.release());
      }
    }
  }

  /** Forgets the packet that is not whole yet. */
  clear(): void {
    this.parts = [];
    this.heldBytes = 0;
  }

  private cut(bytes: Buffer): void {
    for (let start = 0; start < bytes.length; ) {
      const body = afterLength(bytes, start + 1, bytes.length);
      const fullEnd = body < 0 ? bytes.length + 1 : body + lengthBetween(bytes, start + 1, body);
      const isCut = body >= 0 && !this.sink.admits(bytes[start] >> 4, fullEnd - body);
      const end = isCut ? Math.min(fullEnd, start + LONGEST_PUBLISH_HEAD) : fullEnd;
      if (end > bytes.length) {
        this.neededBytes = end - start;
        this.hold(bytes.subarray(start));
        return;
      }
      this.sink.take({ bytes, start, body, end, isCut });
      if (fullEnd > bytes.length) this.bytesToSkip = fullEnd - bytes.length;
      start = fullEnd;
    }
  }

  private hold(part: Buffer): void {
    this.parts.push(part);
    this.heldBytes += part.length;
  }

  private release(): Buffer {
    const bytes = Buffer.concat(this.parts, this.heldBytes);
    this.clear();
    return bytes;
  }
}
