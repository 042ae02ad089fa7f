import { isUtf8 } from 'node:buffer';
import { EdgehouseError } from '../../core/errors.js';

/** The reason codes of MQTT 5 that Edgehouse gives or looks for. From 0x80 on, they are failures. */
export const Reason = {
  success: 0x00,
  noSubscriptionExisted: 0x11,
  unspecified: 0x80,
  malformedPacket: 0x81,
  protocolError: 0x82,
  unsupportedVersion: 0x84,
  invalidClientId: 0x85,
  badPassword: 0x86,
  notAuthorized: 0x87,
  shuttingDown: 0x8b,
  badAuthenticationMethod: 0x8c,
  keepaliveTimeout: 0x8d,
  sessionTakenOver: 0x8e,
  invalidFilter: 0x8f,
  invalidTopic: 0x90,
  packetIdNotFound: 0x92,
  receiveMaximumExceeded: 0x93,
  invalidTopicAlias: 0x94,
  packetTooLarge: 0x95,
  quotaExceeded: 0x97,
} as const;

export type ReasonCode = (typeof Reason)[keyof typeof Reason];

/** It ends a connection. An MQTT 5 client is told the code and the reason. */
export class ProtocolError extends EdgehouseError {
  constructor(
    readonly code: ReasonCode,
    reason: string,
  ) {
    super('invalid', reason);
  }
}

export function malformed(detail?: string): ProtocolError {
  return new ProtocolError(Reason.malformedPacket, `It sent a malformed MQTT packet${detail ? `: ${detail}` : ''}.`);
}

/** Reads the fields of one packet in turn, and throws rather than read past its end. */
export class FieldReader {
  constructor(
    private readonly bytes: Buffer,
    public offset: number,
    private readonly end: number,
  ) {}

  get hasMore(): boolean {
    return this.offset < this.end;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  uint16(): number {
    return this.bytes.readUInt16BE(this.skip(2));
  }

  uint32(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  varint(): number {
    let value = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = this.byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw malformed();
  }

  /** A view, not a copy. */
  binary(): Buffer {
    return this.bytes.subarray(this.skip(this.uint16()), this.offset);
  }

  text(): string {
    const bytes = this.binary();
    if (!isUtf8(bytes) || bytes.includes(0)) throw malformed('a text is not UTF-8, or holds NUL');
    return bytes.toString();
  }

  /** A reader of the fields that follow a length. */
  section(): FieldReader {
    return new FieldReader(this.bytes, this.skip(this.varint()), this.offset);
  }

  finish(): void {
    if (this.hasMore) throw malformed();
  }

  /** Gives the offset of what it passed. */
  private skip(count: number): number {
    if (this.offset + count > this.end) throw malformed();
    this.offset += count;
    return this.offset - count;
  }
}

export function varintSize(value: number): number {
  return value < 2 ** 7 ? 1 : value < 2 ** 14 ? 2 : value < 2 ** 21 ? 3 : 4;
}

/** Gives the offset after it. */
export function writeVarint(bytes: Buffer, offset: number, value: number): number {
  let at = offset;
  let rest = value;
  for (; rest >= 0x80; rest >>= 7) bytes[at++] = (rest & 0x7f) | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** The bytes of each kind of field, for packets that are not on a hot path. */
export const field = {
  byte: (value: number): Buffer => Buffer.of(value),
  uint16: (value: number): Buffer => Buffer.of(value >> 8, value),
  uint32: (value: number): Buffer => Buffer.of(value >>> 24, value >>> 16, value >>> 8, value),
  varint(value: number): Buffer {
    const bytes = Buffer.allocUnsafe(varintSize(value));
    writeVarint(bytes, 0, value);
    return bytes;
  },
  binary: (value: Uint8Array): Buffer => Buffer.concat([field.uint16(value.length), value]),
  text: (value: string): Buffer => field.binary(Buffer.from(value)),
  section(...parts: Uint8Array[]): Buffer {
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    return Buffer.concat([field.varint(length), ...parts]);
  },
};
