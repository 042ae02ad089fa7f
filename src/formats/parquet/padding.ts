/** Loops read whole words, and so a little past the end of what they want. */
export const PADDING = 32;

/** A view of the bytes, or of a copy, that goes on for `PADDING` more of any value. */
export function paddedView(bytes: Buffer): DataView {
  const length = bytes.length + PADDING;
  const { buffer, byteOffset } =
    bytes.byteOffset + length <= bytes.buffer.byteLength ? bytes : Buffer.concat([bytes], length);
  return new DataView(buffer, byteOffset, length);
}
