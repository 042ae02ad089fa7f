import { isDeepStrictEqual } from 'node:util';
import type { Moment } from '../../core/clock.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import { networkLimits } from '../../net/limits.js';
import type { Losses } from './losses.js';
import { type MessageContent, RelayedMessage } from './message.js';
import type { Store } from './store.js';
import { TopicTree } from './topic-tree.js';

/** The last retained message of each topic. */
export class RetainedMessages {
  private readonly byTopic = new Map<string, RelayedMessage>();
  /** Of the same topics. It changes only when one comes or goes. */
  private readonly tree = new TopicTree<string>();
  private bytes = 0;
  private nextSweep: Ticks = 0n;

  constructor(
    private readonly store: Store,
    private readonly losses: Losses,
    private readonly moment: () => Moment,
  ) {
    for (const content of store.readRetained()) this.put(new RelayedMessage(content));
  }

  get count(): number {
    return this.byTopic.size;
  }

  /** An empty message removes the topic's. False if there is no room, and then the older one goes too. */
  set(message: RelayedMessage): boolean {
    const { topic, payload } = message.content;
    const earlier = this.byTopic.get(topic);
    if (earlier && isSame(earlier.content, message.content)) return true;
    if (payload.length > 0 && (this.hasRoom(message) || (this.sweep() && this.hasRoom(message)))) {
      this.put(message.keep());
      this.store.saveRetained(topic, message.content);
      return true;
    }
    this.remove(topic);
    if (payload.length > 0) this.losses.add('retained_full', 1);
    return payload.length === 0;
  }

  matchedBy(filter: string): RelayedMessage[] {
    const messages = this.tree.matchedBy(filter).map((topic) => this.byTopic.get(topic) as RelayedMessage);
    return messages.filter((message) => !this.removeIfExpired(message));
  }

  private hasRoom({ content, bytes }: RelayedMessage): boolean {
    const earlier = this.byTopic.get(content.topic);
    if (!earlier && (this.count >= networkLimits.retainedMessages || this.tree.isFull)) return false;
    return this.bytes - (earlier?.bytes ?? 0) + bytes <= networkLimits.retainedBytes;
  }

  /** Removes those that have expired, at most once a second. False if it did not look. */
  private sweep(): boolean {
    const { uptime } = this.moment();
    if (uptime < this.nextSweep) return false;
    this.nextSweep = uptime + TICKS_PER_SECOND;
    for (const message of this.byTopic.values()) this.removeIfExpired(message);
    return true;
  }

  private removeIfExpired(message: RelayedMessage): boolean {
    const isExpired = message.secondsLeft(this.moment) === 0;
    if (isExpired) this.remove(message.content.topic);
    return isExpired;
  }

  private put(message: RelayedMessage): void {
    const { topic } = message.content;
    const earlier = this.byTopic.get(topic);
    if (!earlier) this.tree.set(topic, topic);
    this.byTopic.set(topic, message);
    this.bytes += message.bytes - (earlier?.bytes ?? 0);
  }

  private remove(topic: string): void {
    const earlier = this.byTopic.get(topic);
    if (!earlier) return;
    this.bytes -= earlier.bytes;
    this.byTopic.delete(topic);
    this.tree.delete(topic);
    this.store.saveRetained(topic);
  }
}

function isSame(left: MessageContent, right: MessageContent): boolean {
  if (left.qos !== right.qos || left.expiresAt || right.expiresAt) return false;
  return Buffer.compare(left.payload, right.payload) === 0 && isDeepStrictEqual(left.properties, right.properties);
}
