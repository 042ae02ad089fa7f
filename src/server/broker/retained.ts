import { isDeepStrictEqual } from 'node:util';
import type { Moment } from '../../core/clock.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import type { Problems } from '../../health/problems.js';
import { networkLimits } from '../../net/limits.js';
import type { Losses } from './losses.js';
import { type MessageContent, RelayedMessage } from './message.js';
import type { Store } from './store.js';
import { TopicTree } from './topic-tree.js';

const PROBLEM = 'broker retained';
const SHOWN_TOPIC_LENGTH = 200;

/** The last retained message of each topic. */
export class RetainedMessages {
  private readonly byTopic = new Map<string, RelayedMessage>();
  /** Of the same topics. It changes only when one comes or goes. */
  private readonly tree = new TopicTree<string>();
  private bytes = 0;
  private nextSweep: Ticks = 0n;
  /** The first that found no room, until there would be. */
  private refused: { readonly topic: string; readonly bytes: number } | undefined;

  constructor(
    private readonly store: Store,
    private readonly losses: Losses,
    private readonly problems: Problems,
    private readonly moment: () => Moment,
  ) {
    problems.clear(PROBLEM);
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
    const { bytes } = message;
    if (payload.length > 0 && (this.hasRoom(topic, bytes) || (this.sweep() && this.hasRoom(topic, bytes)))) {
      this.put(message.keep());
      this.store.saveRetained(topic, message.content);
      this.reviewRefusal();
      return true;
    }
    this.remove(topic);
    if (payload.length > 0) this.refuse(topic, bytes);
    return payload.length === 0;
  }

  matchedBy(filter: string): RelayedMessage[] {
    const messages = this.tree.matchedBy(filter).map((topic) => this.byTopic.get(topic) as RelayedMessage);
    return messages.filter((message) => !this.removeIfExpired(message));
  }

  private refuse(topic: string, bytes: number): void {
    this.losses.add('retained_full', 1);
    if (this.refused) return;
    this.refused = { topic, bytes };
    this.problems.report(
      PROBLEM,
      `The broker is at its limit of retained messages, and did not retain one on '${topic.slice(0, SHOWN_TOPIC_LENGTH)}'. ` +
        'To remove one that is not needed, publish an empty retained message on its topic.',
    );
  }

  private reviewRefusal(): void {
    if (!this.refused || !this.hasRoom(this.refused.topic, this.refused.bytes)) return;
    this.refused = undefined;
    this.problems.clear(PROBLEM);
  }

  private hasRoom(topic: string, bytes: number): boolean {
    const earlier = this.byTopic.get(topic);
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
    this.reviewRefusal();
  }
}

function isSame(left: MessageContent, right: MessageContent): boolean {
  if (left.qos !== right.qos || left.expiresAt || right.expiresAt) return false;
  return Buffer.compare(left.payload, right.payload) === 0 && isDeepStrictEqual(left.properties, right.properties);
}
