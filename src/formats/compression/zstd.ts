// Zstandard's own decoder, as WebAssembly. Those in JavaScript check no bounds, so that a few bad bytes could keep them
// copying for minutes.
import { ZSTDDecoder } from 'zstddec';

const decoder = new ZSTDDecoder();

/** Must finish before `decompressZstd`. */
export async function loadZstd(): Promise<void> {
  await decoder.init();
}

/** Throws unless the frames hold exactly `size` bytes, and never writes more. */
export function decompressZstd(frames: Uint8Array, size: number): Uint8Array {
  // Given a size of zero, the decoder would trust the one in the frame.
  const output = size === 0 ? new Uint8Array(0) : decoder.decode(frames, size);
  if (output.length !== size) throw new Error('its ZSTD data is damaged');
  return output;
}

/** Throws unless the frames hold from one to `size` bytes. */
export function decompressZstdUpTo(frames: Uint8Array, size: number): Uint8Array {
  // The decoder gives nothing for any failure.
  const output = decoder.decode(frames, size);
  if (output.length === 0) throw new Error('its ZSTD data is damaged');
  return output;
}
