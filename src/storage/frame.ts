import { crc32 } from 'node:zlib';

/** A mark, the checksum of all that follows it, the payload's length, and a 48-bit sequence number. */
export const FRAME_HEADER_BYTES = 18;
const MARK = Buffer.from([0xed, 0x9e, 0x48, 0x05]);
/** What a log file may end in: room for frames to come. It is not zero, which is what damage tends to leave. */
export const FILLER = 0xa5;
const CHECKSUM_AT = 4;
const LENGTH_AT = 8;
const SEQUENCE_AT = 12;

export interface Frame {
  readonly sequence: number;
  readonly payload: Buffer;
  /** Where the next frame starts. */
  readonly end: number;
}

export function encodeFrame(payload: Uint8Array, sequence: number): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEADER_BYTES + payload.length);
  frame.set(payload, FRAME_HEADER_BYTES);
  return withHeader(frame, sequence);
}

/** Fills in the header of a frame whose payload is in place already. */
export function withHeader(frame: Buffer, sequence: number): Buffer {
  frame.set(MARK);
  frame.writeUInt32LE(frame.length - FRAME_HEADER_BYTES, LENGTH_AT);
  frame.writeUIntLE(sequence, SEQUENCE_AT, 6);
  frame.writeUInt32LE(crc32(frame.subarray(LENGTH_AT)), CHECKSUM_AT);
  return frame;
}

/** The length that a header claims for its whole frame. */
export function frameBytesOf(header: Buffer): number {
  return FRAME_HEADER_BYTES + header.readUInt32LE(LENGTH_AT);
}

/** Gives nothing unless a whole and sound frame starts there. */
export function frameAt(bytes: Buffer, start: number): Frame | undefined {
  if (start + FRAME_HEADER_BYTES > bytes.length || bytes.readInt32LE(start) !== MARK.readInt32LE()) return undefined;
  const end = start + FRAME_HEADER_BYTES + bytes.readUInt32LE(start + LENGTH_AT);
  if (end > bytes.length) return undefined;
  if (crc32(bytes.subarray(start + LENGTH_AT, end)) !== bytes.readUInt32LE(start + CHECKSUM_AT)) return undefined;
  return {
    sequence: bytes.readUIntLE(start + SEQUENCE_AT, 6),
    payload: bytes.subarray(start + FRAME_HEADER_BYTES, end),
    end,
  };
}

/** Whether a sound frame with a number past `sequence` lies anywhere after `start`. */
export function hasFrameAfter(bytes: Buffer, start: number, sequence: number): boolean {
  for (let at = bytes.indexOf(MARK, start + 1); at >= 0; at = bytes.indexOf(MARK, at + 1)) {
    if ((frameAt(bytes, at)?.sequence ?? -1) > sequence) return true;
  }
  return false;
}
