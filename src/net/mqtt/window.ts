import { EdgehouseError } from '../../core/errors.js';
import { Fifo } from '../../core/fifo.js';

/** The broker hung up on a message that was larger than any that it had taken, and the only one under way. */
export class HangUpError extends EdgehouseError {
  constructor(
    reason: string,
    /** False for the messages that were waiting behind it, and were never sent. */
    readonly wasSent: boolean,
  ) {
    super('unavailable', reason);
  }
}

interface Waiting {
  readonly bytes: number;
  readonly start: () => void;
}

/**
 * Decides when each message of a connection may go, in order. No more are unacknowledged than the broker allows.
 * A broker need not state its largest packet, and hangs up on a larger one. So a message that is larger than any
 * acknowledged so far goes alone: if the connection then ends, it takes no other with it, and the cause is known.
 */
export class SendWindow {
  /** The broker's Receive Maximum. Packet ids allow no more than this. */
  capacity = 65_535;
  /** The size of the message that is going alone. */
  probeBytes: number | undefined;
  underWay = 0;
  private readonly waiting = new Fifo<Waiting>();
  private largestTaken = 0;

  /** Calls `start` in the message's turn. `leave` must follow it. */
  enter(bytes: number, start: () => void): void {
    this.waiting.push({ bytes, start });
    this.advance();
  }

  leave(bytes: number, wasTaken: boolean): void {
    if (wasTaken) this.largestTaken = Math.max(this.largestTaken, bytes);
    this.underWay--;
    this.probeBytes = undefined;
    this.advance();
  }

  private advance(): void {
    const { waiting } = this;
    while (waiting.oldest && this.underWay < this.capacity && this.probeBytes === undefined) {
      const { bytes, start } = waiting.oldest;
      if (bytes > this.largestTaken) {
        if (this.underWay > 0) return;
        this.probeBytes = bytes;
      }
      waiting.take(1);
      this.underWay++;
      start();
    }
  }
}
