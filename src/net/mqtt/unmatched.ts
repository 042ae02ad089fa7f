import type { Ticks } from '../../core/types.js';
import type { Sample } from '../../health/metrics.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import { networkLimits } from '../limits.js';
import type { MqttHost } from './host.js';
import type { Publish } from './packets.js';

interface LatestPublish {
  readonly count: number;
  readonly time: Ticks;
  /** The start of it. */
  readonly payload: Buffer;
}

/** Counts the publishes that nothing took, and remembers the latest topics, so that a mistyped one can be found. */
export class UnmatchedTopics {
  /** In order of last publish. */
  private readonly byTopic = new Map<string, LatestPublish>();
  private readonly total: Sample;

  constructor(private readonly engine: MqttHost) {
    const help = 'MQTT publishes that no source and no subscriber took.';
    this.total = engine.metrics.counter('edgehouse_mqtt_unmatched_total', help).for();
  }

  add({ topic, payload }: Publish): void {
    const { byTopic } = this;
    const count = (byTopic.get(topic)?.count ?? 0) + 1;
    const start = Buffer.from(payload.subarray(0, networkLimits.unmatchedPayloadBytes));
    this.total.value++;
    byTopic.delete(topic);
    byTopic.set(topic, { count, time: this.engine.clock.now(), payload: start });
    if (byTopic.size <= networkLimits.unmatchedTopics) return;
    const [oldest] = byTopic.keys();
    byTopic.delete(oldest);
  }

  forget(isTaken: (topic: string) => boolean): void {
    for (const topic of this.byTopic.keys()) if (isTaken(topic)) this.byTopic.delete(topic);
  }

  payloadOf(topic: string): Buffer | undefined {
    return this.byTopic.get(topic)?.payload;
  }

  newestFirst(): { topic: string; count: number; time: string; sample: string }[] {
    return [...this.byTopic].reverse().map(([topic, { count, time, payload }]) => ({
      topic,
      count,
      time: formatIsoDatetime(time),
      sample: payload.toString('utf8', 0, networkLimits.unmatchedSampleBytes),
    }));
  }
}
