import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from './engine.js';

/** How long closing waits for requests under way, and for last acknowledgements to leave. */
export const DRAIN_MILLISECONDS = 3000;
const REFUSAL_POLL_MILLISECONDS = 100;

/** Resolves once the engine takes messages again, or the connection that waits has gone. */
export async function untilTaking(
  engine: Pick<Engine, 'refusal' | 'congestion'>,
  isGone: () => boolean,
): Promise<void> {
  while (!isGone() && (engine.refusal !== undefined || engine.congestion)) {
    await (engine.congestion ?? sleep(REFUSAL_POLL_MILLISECONDS, undefined, { ref: false }));
  }
}

export function whenClosed(stream: Duplex): Promise<void> {
  return new Promise((resolve) => (stream.closed ? resolve() : stream.once('close', () => resolve())));
}

/** Waits for last work, but not for so long that a frozen client holds up a shutdown. */
export function drained(work: Promise<unknown>, milliseconds = DRAIN_MILLISECONDS): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds);
    const finish = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(finish, finish);
  });
}

/** Holds a connection's acknowledgements until what they answer is safe. Those of one turn share one promise. */
export class Acknowledger<T> {
  /** Resolves once all that was added has been sent, or has failed. */
  sent: Promise<void> = Promise.resolve();
  private gathered: T[] = [];

  constructor(
    private readonly engine: Pick<Engine, 'durable'>,
    private readonly send: (items: readonly T[]) => void,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** Call it after the message has been accepted. */
  add(item: T): void {
    if (this.gathered.push(item) === 1) this.sent = this.sendGathered(this.sent);
  }

  private async sendGathered(earlier: Promise<void>): Promise<void> {
    // The rest of the packets that were read with the first come before this goes on.
    await undefined;
    const items = this.gathered;
    this.gathered = [];
    try {
      await Promise.all([earlier, this.engine.durable()]);
      this.send(items);
    } catch (error) {
      this.fail(error);
    }
  }
}
