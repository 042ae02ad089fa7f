import { isUtf8 } from 'node:buffer';

export const REPLACEMENT_CHARACTER = '\ufffd';

/**
 * Set when a text was made from bytes that are not UTF-8. The column that takes the text reports it, and clears this.
 * Checking a text as it is made costs nothing for the texts that repeat, where checking each message would.
 */
export const badText = { isPending: false };

/** Bytes that are not UTF-8 become U+FFFD, and set `badText`. */
export function utf8Text(buffer: Buffer, start = 0, end = buffer.length): string {
  const text = buffer.toString(undefined, start, end);
  if (text.includes(REPLACEMENT_CHARACTER) && !isUtf8(buffer.subarray(start, end))) badText.isPending = true;
  return text;
}

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** A C client often sends the NUL that ends its string, or the rest of its buffer. */
export function withoutTrailingNuls(payload: Uint8Array): Buffer {
  let { length } = payload;
  while (length > 0 && payload[length - 1] === 0) length--;
  return Buffer.from(payload.buffer, payload.byteOffset, length);
}
