import { networkLimits } from '../../net/limits.js';
import { isShared, TopicCache, unshared } from '../../net/mqtt/topics.js';
import type { Subscription } from './control-packets.js';
import type { Session } from './session.js';
import { TopicTree } from './topic-tree.js';

/** About what a subscription takes, besides its filter. */
const SUBSCRIPTION_BYTES = 256;

/** The sessions that have subscribed with one filter. Those of a shared subscription take its messages in turn. */
export interface Audience {
  readonly filter: string;
  readonly isShared: boolean;
  readonly members: Map<Session, Subscription>;
}

const NOBODY: readonly Audience[] = [];

/** Finds who has subscribed to a topic. It also keeps each session's own list in step. */
export class Subscriptions {
  private readonly byFilter = new Map<string, Audience>();
  /** Several shared subscriptions, and a plain one, can match the same topics. */
  private readonly tree = new TopicTree<Set<Audience>>();
  private readonly byTopic = new TopicCache((topic) => this.tree.matching(topic).flatMap((each) => [...each]));
  private bytes = 0;

  of(topic: string): readonly Audience[] {
    return this.byFilter.size === 0 ? NOBODY : this.byTopic.get(topic);
  }

  withFilter(filter: string): Audience | undefined {
    return this.byFilter.get(filter);
  }

  hasRoom({ subscriptions }: Session, filter: string): boolean {
    if (subscriptions.has(filter)) return true;
    if (subscriptions.size >= networkLimits.mqttSubscriptions) return false;
    return this.bytes + bytesOf(filter) <= networkLimits.subscriptionBytes && !this.tree.isFull;
  }

  /** It takes the place of the session's subscription with the same filter. */
  add(session: Session, subscription: Subscription): void {
    const { filter } = subscription;
    if (!session.subscriptions.has(filter)) this.bytes += bytesOf(filter);
    session.subscriptions.set(filter, subscription);
    (this.byFilter.get(filter) ?? this.addAudience(filter)).members.set(session, subscription);
  }

  /** False if there was none. */
  remove(session: Session, filter: string): boolean {
    const audience = this.byFilter.get(filter);
    if (!audience?.members.delete(session)) return false;
    session.subscriptions.delete(filter);
    this.bytes -= bytesOf(filter);
    if (audience.members.size === 0) this.removeAudience(audience);
    return true;
  }

  private addAudience(filter: string): Audience {
    const audience = { filter, isShared: isShared(filter), members: new Map() };
    const key = unshared(filter);
    this.byFilter.set(filter, audience);
    this.tree.set(key, (this.tree.get(key) ?? new Set<Audience>()).add(audience));
    this.byTopic.clear();
    return audience;
  }

  private removeAudience(audience: Audience): void {
    const key = unshared(audience.filter);
    const alike = this.tree.get(key);
    alike?.delete(audience);
    if (alike?.size === 0) this.tree.delete(key);
    this.byFilter.delete(audience.filter);
    this.byTopic.clear();
  }
}

function bytesOf(filter: string): number {
  return filter.length + SUBSCRIPTION_BYTES;
}
