import { Alarm } from '../core/alarm.js';
import { messageOf } from '../core/errors.js';
import { TICKS_PER_SECOND } from '../core/types.js';
import type { Engine } from '../runtime/engine.js';
import type { Delivery } from './delivery.js';

/** Holds back one action's deliveries from when they are noted until they are safe from a power cut. */
export class Holding {
  readonly held = new Set<Delivery>();
  /** Set while it waits for the disk. It never rejects. */
  releasing: Promise<void> | undefined;
  /** Tries again after the disk has failed. */
  private readonly retry: Alarm;
  private isDiskFailing = false;
  private isClosed = false;

  constructor(
    private readonly action: string,
    private readonly engine: Engine,
    private readonly onSafe: (deliveries: readonly Delivery[]) => void,
  ) {
    this.retry = new Alarm(engine.clock, () => this.releaseWhenSafe());
  }

  releaseWhenSafe(): void {
    if (this.held.size > 0) this.releasing ??= this.release();
  }

  close(): void {
    this.isClosed = true;
    this.retry.cancel();
  }

  private async release(): Promise<void> {
    const { engine, held } = this;
    try {
      while (held.size > 0) {
        const noted = [...held];
        await engine.durable();
        this.isDiskFailing = false;
        this.onSafe(noted.filter((delivery) => held.delete(delivery)));
      }
    } catch (error) {
      if (!this.isDiskFailing)
        engine.log('error', `Alerts for the action '${this.action}' wait for the disk: ${messageOf(error)}`);
      this.isDiskFailing = true;
      if (!this.isClosed) this.retry.setBy(engine.clock.monotonic() + TICKS_PER_SECOND);
    }
    this.releasing = undefined;
  }
}
