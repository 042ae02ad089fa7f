import { networkLimits } from '../../net/limits.js';
import { SlowClientError } from '../../net/mqtt/outflow.js';
import type { Publish, QoS } from '../../net/mqtt/packets.js';
import type { Subscription } from './control-packets.js';
import type { BrokerHost } from './host.js';
import { type QueueEntry, RelayedMessage, type Terms } from './message.js';
import { isClientWaitingFor, type QueueContext } from './queue.js';
import type { RetainedMessages } from './retained.js';
import type { Session } from './session.js';
import type { Audience, Subscriptions } from './subscriptions.js';

const PROBLEM = 'broker queues';
/** The last part of the memory for all queues is kept for those that hold less than an equal share. */
const UNRESERVED = 7 / 8;

/** What became of a message. */
export interface Outcome {
  /** Whether a session got it, or it was retained. */
  isTaken: boolean;
  /** Whether that lasts only once the store is safe. */
  needsStore: boolean;
  /** The sessions that had no room for it. The caller passes them to `noteMissed`, unless it will try again. */
  missed: Session[] | undefined;
  /** The connected sessions that got it, and are far behind. */
  behind: Session[] | undefined;
}

/** Passes each message to the sessions that have subscribed to it, within the bounds on their queues. */
export class Router {
  /** Those that have lost messages, until their clients are back or they end. */
  private readonly overflowing = new Set<Session>();

  constructor(
    private readonly host: Pick<BrokerHost, 'problems'>,
    private readonly context: QueueContext,
    private readonly subscriptions: Subscriptions,
    private readonly retained: RetainedMessages,
    private readonly sessions: ReadonlyMap<string, Session>,
  ) {
    host.problems.clear(PROBLEM);
  }

  /** Whether some session gets the message, or would have it queued. */
  reaches({ topic, qos }: Publish): boolean {
    for (const { members } of this.subscriptions.of(topic))
      for (const [session, subscription] of members) if (wants(session, lower(qos, subscription.qos))) return true;
    return false;
  }

  /** Undefined if the message concerns nobody. */
  route(publish: Publish, sender?: Session): Outcome | undefined {
    const audiences = this.subscriptions.of(publish.topic);
    if (audiences.length === 0 && !publish.retained) return undefined;
    const message = RelayedMessage.of(publish, this.context.moment);
    const outcome = noOutcome();
    if (publish.retained) {
      outcome.isTaken = this.retained.set(message);
      outcome.needsStore = true;
    }
    // A session with several subscriptions that match gets the message once.
    const merged = audiences.length > 1 ? new Map<Session, Terms>() : undefined;
    for (const audience of audiences) {
      if (audience.isShared) {
        this.share(audience, message, publish.retained, outcome);
        continue;
      }
      for (const [session, subscription] of audience.members) {
        if (subscription.noLocal && session === sender) continue;
        const terms = termsOf(subscription, message, publish.retained && subscription.retainAsPublished);
        if (merged) merged.set(session, merge(terms, merged.get(session)));
        else this.deliver(session, message, terms, outcome);
      }
    }
    if (merged) for (const [session, terms] of merged) this.deliver(session, message, terms, outcome);
    return outcome;
  }

  sendRetained(session: Session, subscription: Subscription): void {
    const outcome = noOutcome();
    for (const message of this.retained.matchedBy(subscription.filter))
      this.deliver(session, message, termsOf(subscription, message, true), outcome);
    this.noteMissed(outcome);
  }

  /** Gives what an ended session had from shared subscriptions to their other members. Gives the number of the rest. */
  handOver(entries: readonly QueueEntry[]): number {
    const handed = entries.filter((entry) => {
      const audience = entry.group === undefined ? undefined : this.subscriptions.withFilter(entry.group);
      const outcome = noOutcome();
      if (audience && !isClientWaitingFor(entry)) this.share(audience, entry.message, entry.retain, outcome);
      this.noteMissed(outcome);
      return outcome.isTaken;
    });
    // Their publishers do not wait for the new queues, so these get no grace.
    if (handed.length > 0) this.context.store.flush();
    return entries.length - handed.length;
  }

  noteMissed({ missed }: Outcome): void {
    if (missed) for (const session of missed) this.noteOverflow(session, 1);
  }

  /** Call it when a session's client is back, or the session has ended. */
  forgetOverflow(session: Session): void {
    if (this.overflowing.delete(session)) this.report();
  }

  private share({ filter, members }: Audience, message: RelayedMessage, isRetained: boolean, outcome: Outcome): void {
    const chosen = nextMember(members, message.content.qos);
    if (!chosen) return;
    const [session, subscription] = chosen;
    members.delete(session);
    members.set(session, subscription);
    const terms = termsOf(subscription, message, isRetained && subscription.retainAsPublished, filter);
    this.deliver(session, message, terms, outcome);
  }

  private deliver(session: Session, message: RelayedMessage, terms: Terms, outcome: Outcome): void {
    const { queue } = session;
    if (!wants(session, terms.qos)) return;
    // Making room can disconnect this very session, and so end it.
    if (!queue.sendsAtOnce(terms) && !(this.makeRoom(session, message) && wants(session, terms.qos))) {
      (outcome.missed ??= []).push(session);
      return;
    }
    queue.add(message, terms);
    outcome.isTaken = true;
    if (terms.qos > 0 && session.storedAs !== undefined) outcome.needsStore = true;
    if (session.client && queue.isFull) (outcome.behind ??= []).push(session);
  }

  /** A connected client may fall further behind than one that is away. Past that it is disconnected, so that it knows. */
  private makeRoom(session: Session, message: RelayedMessage): boolean {
    const { queue, client } = session;
    const { usage } = this.context;
    const { allQueuedBytes, unsentBytes } = networkLimits;
    if (!client && queue.isFull) queue.sweep();
    const isCrowding = usage.bytes > UNRESERVED * allQueuedBytes && queue.bytes > allQueuedBytes / usage.queues;
    if (isCrowding || (client ? queue.bytes >= unsentBytes : queue.isFull)) {
      client?.drop(fellBehind());
      return false;
    }
    while (usage.bytes > 0 && usage.bytes + (message.holders > 0 ? 0 : message.bytes) > allQueuedBytes)
      this.shrinkLongestQueues();
    return true;
  }

  /** All the longest shrink together, since a message that they share is freed only when the last gives it up. */
  private shrinkLongestQueues(): void {
    const sessions = [...this.sessions.values()];
    const kept = UNRESERVED * sessions.reduce((most, { queue }) => Math.max(most, queue.bytes), 0);
    for (const session of sessions) {
      if (session.queue.bytes <= kept) continue;
      session.client?.drop(fellBehind());
      const removed = session.queue.shrinkTo(kept);
      if (removed > 0) this.noteOverflow(session, removed);
    }
  }

  private noteOverflow(session: Session, count: number): void {
    this.context.losses.add('queue_full', count, session.clientId);
    if (session.isEnded || this.overflowing.has(session)) return;
    this.overflowing.add(session);
    this.report();
  }

  private report(): void {
    const { problems } = this.host;
    const [first] = this.overflowing;
    if (!first) return void problems.clear(PROBLEM);
    const others = this.overflowing.size > 1 ? ' and others' : '';
    problems.report(
      PROBLEM,
      `Messages for the MQTT client '${first.clientId}'${others} are being dropped, as it is away and its queue is full. ` +
        'If it is gone for good, connect once with its id and a clean session.',
    );
  }
}

function noOutcome(): Outcome {
  return { isTaken: false, needsStore: false, missed: undefined, behind: undefined };
}

function fellBehind(): SlowClientError {
  return new SlowClientError('It left more messages unacknowledged than the broker can keep for it.');
}

function lower(left: QoS, right: QoS): QoS {
  return left < right ? left : right;
}

/** QoS 0 messages are not queued for a client that is away. */
function wants(session: Session, qos: QoS): boolean {
  return session.client !== undefined || (qos > 0 && !session.isEnded);
}

function termsOf({ qos, id }: Subscription, message: RelayedMessage, retain: boolean, group?: string): Terms {
  return { qos: lower(qos, message.content.qos), retain, subscriptionIds: id === undefined ? undefined : [id], group };
}

function merge(terms: Terms, earlier: Terms | undefined): Terms {
  if (!earlier) return terms;
  const ids = [...(earlier.subscriptionIds ?? []), ...(terms.subscriptionIds ?? [])];
  const qos = Math.max(terms.qos, earlier.qos) as QoS;
  return { ...terms, qos, retain: terms.retain || earlier.retain, subscriptionIds: ids.length > 0 ? ids : undefined };
}

/** The first that is connected and keeps up. Failing that, the first that is connected, that has room, or at all. */
function nextMember(members: Audience['members'], qos: QoS): [Session, Subscription] | undefined {
  let best: [Session, Subscription] | undefined;
  let bestRank = 0;
  for (const member of members) {
    const [session, subscription] = member;
    const { client, queue } = session;
    if (client && queue.length < client.window) return member;
    if (!wants(session, lower(qos, subscription.qos))) continue;
    const rank = client ? 3 : queue.isFull ? 1 : 2;
    if (rank > bestRank) [best, bestRank] = [member, rank];
  }
  return best;
}
