import type { Clock, Moment } from '../../core/clock.js';
import type { Ledger } from '../../core/ledger.js';
import type { Shape } from '../../core/shape.js';
import type { Log } from '../../health/log.js';
import type { Metrics } from '../../health/metrics.js';
import type { Problems } from '../../health/problems.js';
import type { Pace } from '../../net/mqtt/channel.js';
import type { Publish } from '../../net/mqtt/packets.js';

/** All that the broker needs of the engine. */
export interface BrokerHost extends Pace {
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly problems: Problems;
  moment(): Moment;
  ledger<T>(name: string, shape?: Shape<T>): Ledger<T>;
}

/** The sources that take messages from the broker. */
export interface Sources {
  /** False if the message cannot be taken now. `stored` is called in the turn that stores it, if any source does. */
  offer(message: Publish, stored?: () => void): boolean;
  /** Where the messages of a topic go. Throws if it is not a valid topic. */
  tablesOf(topic: string, origin?: string): readonly string[];
}
