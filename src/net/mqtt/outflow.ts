import type { Duplex } from 'node:stream';
import { EdgehouseError } from '../../core/errors.js';
import { networkLimits } from '../limits.js';

/** Smaller ones are measured once a turn. A copy of a large one for every subscriber could fill the memory within it. */
const LARGE_CHUNK_BYTES = 4096;

export class SlowClientError extends EdgehouseError {
  constructor(reason: string) {
    super('limit', reason);
  }
}

/** Writes to a socket once a turn. Nothing waits for it: a bounded one is destroyed when its reader falls behind. */
export class Outflow {
  private chunks: Buffer[] = [];
  private queuedBytes = 0;
  private stall: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: Duplex,
    private readonly isBounded: boolean,
    private readonly onGrowth: () => void,
  ) {
    socket.once('close', () => clearTimeout(this.stall));
  }

  /** What has not left yet. */
  get bytes(): number {
    return this.queuedBytes + this.socket.writableLength;
  }

  /** All the chunks of a packet must come in one synchronous step, so that `send` cannot split it. */
  queue(chunk: Buffer): void {
    if (this.socket.destroyed) return;
    if (this.chunks.push(chunk) === 1) setImmediate(() => this.flush());
    this.queuedBytes += chunk.length;
    // One turn can bring more than the bound, as when a client asks again and again for all retained messages.
    if (this.isBounded && this.queuedBytes > networkLimits.unsentBytes) this.flush();
    else if (chunk.length >= LARGE_CHUNK_BYTES) this.onGrowth();
  }

  send(packets: Buffer): void {
    this.chunks.push(packets);
    this.flush();
  }

  /** Closing with input unread would reset the connection and lose the last bytes, so the peer closes first. */
  end(): void {
    const { socket } = this;
    if (socket.writableEnded || socket.destroyed) return;
    this.flush();
    socket.end();
    const linger = setTimeout(() => socket.destroy(), networkLimits.drainMilliseconds).unref();
    socket.once('close', () => clearTimeout(linger));
    // A slow peer that is still sending has not yet come to the last bytes.
    const deadline = performance.now() + networkLimits.stallMilliseconds;
    socket.on('data', () => performance.now() < deadline && linger.refresh());
  }

  /** Ends the connection at once, with whatever has not left. */
  evict(reason: string): void {
    this.chunks = [];
    this.socket.destroy(new SlowClientError(reason));
  }

  private flush(): void {
    const { socket, chunks } = this;
    this.chunks = [];
    this.queuedBytes = 0;
    if (chunks.length === 0 || !socket.writable) return;
    const { unsentBytes, stallMilliseconds } = networkLimits;
    if (this.isBounded && socket.writableLength > unsentBytes) {
      this.evict(`It left more than the limit of ${unsentBytes.toLocaleString('en-US')} bytes unread.`);
      return;
    }
    socket.write(Buffer.concat(chunks), () => this.onWritten());
    if (this.isBounded && socket.writableLength > 0)
      this.stall ??= setTimeout(
        () => this.evict(`It read too little for ${stallMilliseconds / 1000} s.`),
        stallMilliseconds,
      );
    this.onGrowth();
  }

  private onWritten(): void {
    if (this.socket.writableLength > 0 && !this.socket.destroyed) this.stall?.refresh();
    else {
      clearTimeout(this.stall);
      this.stall = undefined;
    }
  }
}
