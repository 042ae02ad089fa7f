import { isDeepStrictEqual } from 'node:util';
import { TICKS_PER_HOUR, TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import type { DropReason } from '../../net/counters.js';
import { networkLimits } from '../../net/limits.js';
import { ProtocolError, Reason } from '../../net/mqtt/fields.js';
import type { Receipts } from '../../net/mqtt/memory.js';
import { isShared } from '../../net/mqtt/topics.js';
import type { TopicRights } from '../topic-rights.js';
import type { SubscribeRequest } from './control-packets.js';
import type { BrokerHost } from './host.js';
import type { Losses } from './losses.js';
import { ticksOfSeconds } from './message.js';
import { Queue, type QueueContext } from './queue.js';
import { RetainedMessages } from './retained.js';
import { Router } from './router.js';
import { type Connected, receiptsName, Session, sessionKey } from './session.js';
import type { Store } from './store.js';
import { Subscriptions } from './subscriptions.js';

/** A shorter absence is not written down, to spare the disk. A restart in the middle of one starts it anew. */
const NOTED_ABSENCE = TICKS_PER_HOUR;

export interface DelayedWill {
  readonly delaySeconds: number;
  readonly bytes: number;
  send(): void;
}

/** The life of every session: how it starts, is resumed, subscribes, expires and ends. */
export class Sessions {
  readonly router: Router;
  readonly retained: RetainedMessages;
  readonly usage = { bytes: 0, queues: 0 };
  private readonly byKey = new Map<string, Session>();
  /** In the order in which their clients last came or went. */
  private readonly persistent = new Set<Session>();
  private readonly subscriptions = new Subscriptions();
  private readonly context: QueueContext;
  private longestExpiry: Ticks = 0n;
  private delayedWillBytes = 0;

  /** Nothing expires before the first `review`. */
  constructor(
    private readonly host: BrokerHost,
    private readonly store: Store,
    private readonly losses: Losses,
    private readonly receipts: Receipts,
  ) {
    this.context = { store, losses, moment: () => host.moment(), usage: this.usage };
    this.retained = new RetainedMessages(store, losses, host.problems, this.context.moment);
    this.router = new Router(host, this.context, this.subscriptions, this.retained, this.byKey);
    const { uptime } = host.moment();
    const stored = store
      .readSessions()
      .sort((left, right) => Number((left.leftAt ?? uptime) - (right.leftAt ?? uptime)));
    for (const { tokenId, clientId, expirySeconds, number, leftAt = uptime, entries, subscriptions } of stored) {
      const session = new Session(tokenId, clientId, expirySeconds, number, new Queue(this.context, number, entries));
      session.leftAt = leftAt;
      this.byKey.set(session.key, session);
      this.persistent.add(session);
      for (const subscription of subscriptions) this.subscriptions.add(session, subscription);
    }
  }

  get persistentCount(): number {
    return this.persistent.size;
  }

  /** How long a session that asks for so long is kept. */
  grantedExpirySeconds(asked: number): number {
    return Math.min(asked, Math.ceil(Number(this.longestExpiry) / Number(TICKS_PER_SECOND)));
  }

  /**
   * Takes new settings. A session whose client is away ends if its token may no longer read all that it holds, so that
   * the client is told, and subscribes anew.
   */
  review(longestExpiry: Ticks, rightsOf: (session: Session) => TopicRights | undefined): void {
    this.longestExpiry = longestExpiry;
    for (const session of this.persistent) {
      if (session.client) continue;
      const rights = rightsOf(session);
      if (rights && holdsOnlyWhatItMay(session, rights)) this.watchExpiry(session);
      else this.end(session, 'token_revoked');
    }
  }

  /** Finds or makes a client's session, and disconnects whoever has it. `attach` must follow in the same turn. */
  open(tokenId: string, clientId: string, isClean: boolean, expirySeconds: number): [Session, isResumed: boolean] {
    const key = sessionKey(tokenId, clientId);
    this.byKey
      .get(key)
      ?.client?.drop(new ProtocolError(Reason.sessionTakenOver, 'Another client connected with its id.'));
    const known = this.byKey.get(key);
    if (known && !isClean) {
      known.expirySeconds = expirySeconds;
      return [known, true];
    }
    if (known) this.end(known);
    const number = expirySeconds > 0 ? this.store.nextNumber() : undefined;
    if (number !== undefined && this.persistent.size >= networkLimits.sessions) this.evict();
    const session = new Session(tokenId, clientId, expirySeconds, number, new Queue(this.context, number));
    this.byKey.set(key, session);
    this.receipts.forget(receiptsName(session));
    return [session, false];
  }

  attach(session: Session, client: Connected): void {
    stopTimers(session);
    session.client = client;
    session.leftAt = undefined;
    this.touch(session);
    this.router.forgetOverflow(session);
    session.queue.connect(client);
  }

  /** The will is sent after its delay or when the session ends, whichever comes first, unless the client is back. */
  detach(session: Session, will?: DelayedWill): void {
    session.client = undefined;
    session.queue.disconnect();
    if (session.expirySeconds === 0) this.end(session);
    else {
      session.leftAt = this.host.moment().uptime;
      this.touch(session);
      this.watchExpiry(session);
    }
    if (!will) return;
    const hasRoom = this.delayedWillBytes + will.bytes <= networkLimits.delayedWillBytes;
    if (will.delaySeconds > 0 && !session.isEnded && hasRoom) this.delayWill(session, will);
    else will.send();
  }

  /** Gives what sends the retained messages that are due, or undefined if there is no room for the subscription. */
  subscribe(session: Session, { subscription, sendsRetained }: SubscribeRequest): (() => void) | undefined {
    const { filter } = subscription;
    if (!this.subscriptions.hasRoom(session, filter)) return undefined;
    const earlier = session.subscriptions.get(filter);
    this.subscriptions.add(session, subscription);
    if (session.storedAs !== undefined && !isDeepStrictEqual(earlier, subscription))
      this.store.saveSubscription(session.storedAs, subscription);
    const isDue = !isShared(filter) && (sendsRetained === 'always' || (sendsRetained === 'ifNew' && !earlier));
    return () => isDue && this.router.sendRetained(session, subscription);
  }

  /** False if there was no such subscription. */
  unsubscribe(session: Session, filter: string): boolean {
    if (!this.subscriptions.remove(session, filter)) return false;
    if (session.storedAs !== undefined) this.store.removeSubscription(session.storedAs, filter);
    return true;
  }

  /** Call it once every client has been disconnected. The persistent sessions stay in the store. */
  close(): void {
    for (const session of this.persistent) {
      stopTimers(session);
      this.router.forgetOverflow(session);
    }
  }

  private delayWill(session: Session, will: DelayedWill): void {
    const { clock } = this.host;
    const cancelTimer = clock.at(clock.monotonic() + ticksOfSeconds(will.delaySeconds), () => {
      cancel();
      will.send();
    });
    const cancel = (): void => {
      cancelTimer();
      session.will = undefined;
      this.delayedWillBytes -= will.bytes;
    };
    this.delayedWillBytes += will.bytes;
    session.will = { send: will.send, cancel };
  }

  private touch(session: Session): void {
    if (session.storedAs === undefined) return;
    this.persistent.delete(session);
    this.persistent.add(session);
    this.save(session);
  }

  private save({ storedAs, tokenId, clientId, expirySeconds }: Session, leftAt?: Ticks): void {
    if (storedAs === undefined) return;
    this.store.saveSession(storedAs, { tokenId, clientId, expirySeconds, ...(leftAt !== undefined && { leftAt }) });
  }

  private watchExpiry(session: Session): void {
    const { clock } = this.host;
    const { uptime } = this.host.moment();
    const { leftAt = uptime } = session;
    const absence = uptime - leftAt;
    const expiry = ticksOfSeconds(this.grantedExpirySeconds(session.expirySeconds));
    session.cancelExpiry?.();
    if (absence >= expiry) {
      this.end(session, session.queue.length > 0 ? 'session_expired' : undefined);
      return;
    }
    if (absence >= NOTED_ABSENCE) this.save(session, leftAt);
    const next = absence < NOTED_ABSENCE && NOTED_ABSENCE < expiry ? NOTED_ABSENCE : expiry;
    session.cancelExpiry = clock.at(clock.monotonic() + next - absence, () => this.watchExpiry(session));
  }

  /**
   * The token with the most sessions loses one, so that it cannot crowd out another's. That is the one longest away,
   * among those with no subscription if there are any.
   */
  private evict(): void {
    const sessions = [...this.persistent];
    const counts = new Map<string, number>();
    for (const { tokenId } of sessions) counts.set(tokenId, (counts.get(tokenId) ?? 0) + 1);
    const away = sessions.filter(({ client }) => !client);
    const most = away.reduce((highest, { tokenId }) => Math.max(highest, counts.get(tokenId) ?? 0), 0);
    const candidates = away.filter(({ tokenId }) => counts.get(tokenId) === most);
    const evicted = candidates.find(({ subscriptions }) => subscriptions.size === 0) ?? candidates.at(0);
    if (evicted) this.end(evicted, 'session_evicted');
  }

  /** Its client is away. Without a reason, the client asked for this, and what was queued is no loss. */
  private end(session: Session, reason?: DropReason): void {
    const { will, storedAs } = session;
    stopTimers(session);
    session.isEnded = true;
    this.byKey.delete(session.key);
    this.persistent.delete(session);
    for (const filter of session.subscriptions.keys()) this.unsubscribe(session, filter);
    const lost = this.router.handOver(session.queue.keepOnly(() => false));
    if (storedAs !== undefined) this.store.removeSession(storedAs);
    this.receipts.forget(receiptsName(session));
    this.router.forgetOverflow(session);
    if (reason) this.losses.add(reason, lost, session.clientId);
    if (reason !== 'token_revoked') will?.send();
  }
}

function stopTimers(session: Session): void {
  session.cancelExpiry?.();
  session.will?.cancel();
}

function holdsOnlyWhatItMay({ subscriptions, queue }: Session, rights: TopicRights): boolean {
  if (![...subscriptions.keys()].every((filter) => rights.maySubscribe(filter))) return false;
  // A message stays queued after its subscription has gone.
  return queue.entries().every(({ message }) => rights.mayReceive(message.content.topic));
}
