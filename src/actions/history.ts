import type { Ticks } from '../core/types.js';
import { formatIsoDatetime } from '../values/datetime.js';
import type { DeliveryStatus } from './delivery.js';

const REMEMBERED = 1000;

interface Departure {
  readonly status: DeliveryStatus;
  readonly time: Ticks;
  readonly digest: string | undefined;
}

/** The latest deliveries that left a queue. It is not stored. */
export class History {
  private readonly ring: Departure[] = [];
  private oldest = 0;

  add(status: DeliveryStatus, time: Ticks, digest?: string): void {
    const departure = { status, time, digest };
    if (this.ring.length < REMEMBERED) this.ring.push(departure);
    else {
      this.ring[this.oldest] = departure;
      this.oldest = (this.oldest + 1) % REMEMBERED;
    }
  }

  newestFirst(): DeliveryStatus[] {
    return [...this.ring.slice(this.oldest), ...this.ring.slice(0, this.oldest)]
      .reverse()
      .map(({ status, time, digest }) => ({ ...status, time: formatIsoDatetime(time), digest }));
  }
}
