import { TICKS_PER_MINUTE, TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import { sparkplugLimits } from './limits.js';
import { DataType, MetricField, PayloadField, Slot } from './payload.js';
import { field } from './protobuf.js';

const FIRST_WAIT = 5n * TICKS_PER_SECOND;
const LONGEST_WAIT = 10n * TICKS_PER_MINUTE;

/**
 * Paces the requests for rebirths, since each makes a node send all its metrics to every host. The wait for one node
 * doubles for as long as it keeps needing them.
 */
export class RebirthPace {
  private readonly asked = new Map<string, { next: Ticks; wait: Ticks }>();
  private secondEnd: Ticks | undefined;
  private inThisSecond = 0;

  /** Whether the node may be asked now, which then counts. */
  allows(node: string, now: Ticks): boolean {
    const { asked } = this;
    const last = asked.get(node);
    if (last && now < last.next) return false;
    if (this.secondEnd === undefined || now >= this.secondEnd)
      [this.secondEnd, this.inThisSecond] = [now + TICKS_PER_SECOND, 0];
    if (++this.inThisSecond > sparkplugLimits.rebirthsPerSecond) return false;
    const doubled = last && now < last.next + last.wait + TICKS_PER_MINUTE ? 2n * last.wait : FIRST_WAIT;
    const wait = doubled < LONGEST_WAIT ? doubled : LONGEST_WAIT;
    asked.delete(node);
    asked.set(node, { next: now + wait, wait });
    const [oldest] = asked.keys();
    if (asked.size > sparkplugLimits.askedNodes) asked.delete(oldest);
    return true;
  }
}

export function rebirthRequest(milliseconds: number): Buffer {
  const metric = [
    field(MetricField.Name, Buffer.from('Node Control/Rebirth')),
    field(MetricField.Timestamp, milliseconds),
    field(MetricField.DataType, DataType.Boolean),
    field(MetricField.FirstValue + Slot.Boolean, 1),
  ];
  return Buffer.concat([
    field(PayloadField.Timestamp, milliseconds),
    field(PayloadField.Metric, Buffer.concat(metric)),
  ]);
}
