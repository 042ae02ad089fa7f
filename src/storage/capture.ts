// A checkpoint is of one moment, but takes many turns to write. So in that moment the state is cut into parts. What
// never changes is only referred to. What does is cut into pages, and a page is copied only if no block holds it yet.
import { createHash } from 'node:crypto';
import { ByteWriter } from '../core/bytes.js';

/** It yields wherever it can pause, and `BOUNDARY` where a block should end if it can, so that later changes spare it. */
export type Encode = (out: ByteWriter) => Iterable<unknown>;

export const BOUNDARY = Symbol('boundary');

/** Takes a state, in the order in which it will be read. */
export interface StateSink {
  /** For small things. */
  readonly out: ByteWriter;
  /** For what stays as it is. */
  fixed(encode: Encode): void;
  /** For what changes after this turn. Pages with the same fingerprint must have the same encoding. */
  page(fingerprint: () => string, copy: () => Encode): void;
}

/** A stretch of encoded state in a file of blocks. */
export interface Block {
  readonly hash: string;
  readonly file: number;
  /** Those of its frame. */
  readonly start: number;
  readonly byteLength: number;
}

export type Part =
  | { readonly bytes: Buffer }
  | { readonly blocks: readonly Block[]; readonly fingerprint: string }
  | { readonly encode: Encode; readonly fingerprint?: string };

const HASH_BYTES = 16;

export function hashOf(...pieces: readonly (Uint8Array | string)[]): string {
  const hash = createHash('sha256');
  for (const piece of pieces) hash.update(piece);
  return hash.digest().toString('latin1', 0, HASH_BYTES);
}

export class Capture implements StateSink {
  readonly out = new ByteWriter();
  private readonly parts: Part[] = [];

  constructor(private readonly blocksOf: (fingerprint: string) => readonly Block[] | undefined) {}

  fixed(encode: Encode): void {
    this.add({ encode });
  }

  page(fingerprintOf: () => string, copy: () => Encode): void {
    const fingerprint = fingerprintOf();
    const blocks = this.blocksOf(fingerprint);
    this.add(blocks ? { blocks, fingerprint } : { encode: copy(), fingerprint });
  }

  /** Lets go of each part as it gives it. */
  *drain(): Generator<Part> {
    this.flush();
    const parts = this.parts.reverse();
    for (let part = parts.pop(); part; part = parts.pop()) yield part;
  }

  private add(part: Part): void {
    this.flush();
    this.parts.push(part);
  }

  private flush(): void {
    const { out } = this;
    if (out.length > 0) this.parts.push({ bytes: Buffer.from(out.bytes.subarray(0, out.length)) });
    out.length = 0;
  }
}

/** Encodes everything at once, as for an entry of the log. */
export function directSink(out: ByteWriter): StateSink {
  const fixed = (encode: Encode): void => {
    for (const _ of encode(out));
  };
  return { out, fixed, page: (_, copy) => fixed(copy()) };
}
