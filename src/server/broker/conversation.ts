import type { Moment } from '../../core/clock.js';
import { messageOf } from '../../core/errors.js';
import { networkLimits } from '../../net/limits.js';
import type { Channel } from '../../net/mqtt/channel.js';
import { receiverFor } from '../../net/mqtt/dispatcher.js';
import { ProtocolError, Reason } from '../../net/mqtt/fields.js';
import type { Receiver } from '../../net/mqtt/link.js';
import type { Receipts } from '../../net/mqtt/memory.js';
import {
  acknowledgement,
  answerTo,
  isMarkedDuplicate,
  type Packet,
  PacketType,
  type Publish,
  readPublish,
  typeOf,
} from '../../net/mqtt/packets.js';
import { propertyBytes } from '../../net/mqtt/properties.js';
import { checkFilter, checkTopic, covers, isShared } from '../../net/mqtt/topics.js';
import type { Access } from '../access.js';
import type { TopicRights, TopicRoutes } from '../topic-rights.js';
import * as packets from './control-packets.js';
import type { Losses } from './losses.js';
import type { RelayedMessage, Terms } from './message.js';
import { type Connected, receiptsName, type Session } from './session.js';
import type { DelayedWill, Sessions } from './sessions.js';

/** Where a Mosquitto bridge says that it is up or down. It cannot connect unless this is taken. */
export const BRIDGE_NOTICES = '$SYS/broker/connection/+/state';

const LOGGED_TOPIC_LENGTH = 200;
/** About what a will or a user property takes, besides its text. */
const OBJECT_BYTES = 128;
const NO_BYTES = Buffer.alloc(0);

export interface ConversationHost extends TopicRoutes {
  readonly access: Access;
  readonly sessions: Sessions;
  readonly receipts: Receipts;
  readonly losses: Losses;
  moment(): Moment;
  /** Sources and subscribers get the message. False if the engine cannot take it now. */
  offer(message: Publish, sender: Session, stored?: () => void): boolean;
  sendWill(will: Publish, sender: Session): void;
}

interface Link {
  readonly channel: Channel;
  end(): void;
  fail(error: Error): void;
}

interface Party {
  readonly version: packets.Version;
  readonly greeting: packets.Greeting;
  readonly session: Session;
  readonly rights: TopicRights;
  readonly address: string | undefined;
}

/** The packets that pass between the broker and a client that it has let in. */
export class Conversation implements Connected {
  readonly window: number;
  /** The size of the topics that aliases stand for, in both directions. */
  aliasBytes = 0;
  private will: Publish | undefined;
  private isWillPutOff = false;
  private readonly receiver: Receiver;
  /** The ids of its QoS 2 messages that it has not released. */
  private readonly unreleased = new Set<number>();
  private readonly theirAliases = new Map<number, string>();
  private readonly ourAliases = new Map<string, number>();

  constructor(
    private readonly host: ConversationHost,
    private readonly link: Link,
    private readonly party: Party,
  ) {
    const { greeting, session } = party;
    this.window = Math.min(greeting.properties.receiveMaximum ?? Infinity, networkLimits.sentInFlight);
    this.will = greeting.will;
    this.receiver = receiverFor(
      { name: receiptsName(session), isLasting: session.storedAs !== undefined },
      host.receipts,
      (message, stored) => host.offer(message, session, stored),
    );
  }

  /** It is far behind, and has stopped acknowledging. Time in which Edgehouse was not reading is not its fault. */
  get isStuck(): boolean {
    const { queue } = this.party.session;
    const isIdle = performance.now() - queue.lastProgress > networkLimits.stallMilliseconds;
    return queue.isFull && isIdle && !this.link.channel.socket.isPaused();
  }

  /** Call it after the CONNACK. */
  start(): void {
    const { host, will } = this;
    const { greeting, session, rights } = this.party;
    if (greeting.isClean) host.receipts.forget(this.oldReceiptsName());
    const refusal = will && !covers(BRIDGE_NOTICES, will.topic) && refusalOf(will.topic, rights, host);
    if (refusal) this.warn(`An MQTT client's will is ignored: ${refusal}.`, will.topic);
    host.sessions.attach(session, this);
  }

  /** False if a message has to wait. */
  handle(packet: Packet): boolean {
    const type = typeOf(packet);
    if (type === PacketType.publish) return this.onPublish(packet);
    if (type >= PacketType.puback && type <= PacketType.pubcomp) this.onAcknowledgement(type, packet);
    else if (type === PacketType.subscribe) this.onSubscribe(packet);
    else if (type === PacketType.unsubscribe) this.onUnsubscribe(packet);
    else if (type === PacketType.disconnect) this.onDisconnect(packet);
    else if (type === PacketType.pingreq) {
      packets.readPing(packet);
      this.link.channel.send(packets.PINGRESP);
    } else throw new ProtocolError(Reason.protocolError, 'It sent a packet that a connected client may not.');
    return true;
  }

  send(message: RelayedMessage, { qos, retain, subscriptionIds }: Terms, id: number, isDuplicate: boolean): boolean {
    const { host, ourAliases } = this;
    const { version, greeting, session } = this.party;
    const { topic, payload, properties = NO_BYTES } = message.content;
    const header = { qos, id, retain, isDuplicate };
    if (version < 5) {
      this.link.channel.send(packets.publish(header, topic, undefined, payload));
      return true;
    }
    const { topicAliasMaximum = 0, maximumPacketSize = Infinity } = greeting.properties;
    const known = ourAliases.get(topic);
    const hasFreeAlias = ourAliases.size < Math.min(topicAliasMaximum, networkLimits.topicAliases);
    const topicAlias = known ?? (hasFreeAlias ? ourAliases.size + 1 : undefined);
    const expirySeconds = message.secondsLeft(host.moment);
    const hasOwn = (topicAlias ?? expirySeconds ?? subscriptionIds) !== undefined;
    const all = hasOwn
      ? Buffer.concat([propertyBytes({ topicAlias, expirySeconds, subscriptionIds }), properties])
      : properties;
    const bytes = packets.publish(header, known ? '' : topic, all, payload);
    if (bytes.length > maximumPacketSize) {
      host.losses.add('too_large', 1, session.clientId);
      return false;
    }
    if (topicAlias && !known) {
      ourAliases.set(topic, topicAlias);
      this.aliasBytes += topic.length;
    }
    this.link.channel.send(bytes);
    return true;
  }

  release(id: number): void {
    this.link.channel.acknowledge(acknowledgement(PacketType.pubrel, id));
  }

  drop(error: Error): void {
    this.link.fail(error);
  }

  forgetWill(): void {
    this.will = undefined;
  }

  /** It is sent only after the work that is under way. */
  putWillOff(): void {
    this.isWillPutOff = true;
  }

  /** The connection has ended. */
  leave(): void {
    const { host, will } = this;
    host.sessions.detach(this.party.session, will && delayedWill(host, this.party, will, this.isWillPutOff));
  }

  private onPublish(packet: Packet): boolean {
    const { version, session, rights } = this.party;
    const read = readPublish(packet, version === 5, true);
    const message = read.properties ? this.withoutAlias(read) : read;
    const { qos, id } = message;
    const refusal = refusalOf(message.topic, rights, this.host);
    if (refusal) return this.refuse(message, refusal);
    if (qos === 2) {
      if (version === 5 && this.unreleased.add(id).size > networkLimits.receivedInFlight)
        throw new ProtocolError(
          Reason.receiveMaximumExceeded,
          'It sent more messages than the Receive Maximum allows.',
        );
      if (isMarkedDuplicate(packet)) this.host.receipts.move(this.oldReceiptsName(), receiptsName(session), id);
    }
    if (!this.receiver.publish(message)) return false;
    this.acknowledge(message);
    return true;
  }

  private acknowledge({ qos, id }: Publish): void {
    if (qos > 0) this.link.channel.acknowledge(acknowledgement(answerTo(qos), id));
  }

  /** Only MQTT 5 can say no to one message, and not at QoS 0. To acknowledge it would be to claim that it is stored. */
  private refuse(message: Publish, refusal: string): true {
    const { topic, qos, id } = message;
    const reason = `It may not publish on '${topic.slice(0, LOGGED_TOPIC_LENGTH)}': ${refusal}.`;
    checkTopic(topic);
    if (covers(BRIDGE_NOTICES, topic)) this.acknowledge(message);
    else if (this.party.version < 5 || qos === 0) throw new ProtocolError(Reason.notAuthorized, reason);
    else {
      this.warn(`An MQTT client's message was refused. ${reason}`, topic);
      this.link.channel.acknowledge(packets.refusal(answerTo(qos), id, Reason.notAuthorized));
    }
    return true;
  }

  private withoutAlias(message: Publish): Publish {
    const { topicAlias, subscriptionIds, responseTopic } = message.properties ?? {};
    if (subscriptionIds || /[+#]/.test(responseTopic ?? ''))
      throw new ProtocolError(
        Reason.protocolError,
        'Its message has a subscription id, or a wildcard in its response topic.',
      );
    if (topicAlias === undefined) return message;
    if (topicAlias === 0 || topicAlias > networkLimits.topicAliases)
      throw new ProtocolError(Reason.invalidTopicAlias, `A topic alias is from 1 to ${networkLimits.topicAliases}.`);
    if (message.topic !== '') {
      this.aliasBytes += message.topic.length - (this.theirAliases.get(topicAlias)?.length ?? 0);
      this.theirAliases.set(topicAlias, message.topic);
    }
    const topic = this.theirAliases.get(topicAlias);
    if (topic === undefined)
      throw new ProtocolError(Reason.protocolError, 'It used a topic alias that it had not set.');
    return { ...message, topic };
  }

  private onAcknowledgement(type: number, packet: Packet): void {
    const { version, session } = this.party;
    const { id, isRefusal } = packets.readAcknowledgement(packet, version);
    if (type === PacketType.pubrel) {
      this.unreleased.delete(id);
      this.receiver.release(id);
      this.host.receipts.release(this.oldReceiptsName(), id);
      this.link.channel.acknowledge(acknowledgement(PacketType.pubcomp, id));
    } else if (type === PacketType.pubrec && !isRefusal) session.queue.received(id);
    else session.queue.complete(id);
  }

  private onSubscribe(packet: Packet): void {
    const { version, greeting, session } = this.party;
    const { id, requests } = packets.readSubscribe(packet, version);
    const retainedSends = new Map<string, () => void>();
    const codes = requests.map(({ subscription: asked, sendsRetained }) => {
      const { filter } = asked;
      if (asked.noLocal && isShared(filter))
        throw new ProtocolError(Reason.protocolError, 'A shared subscription cannot have No Local.');
      const fault = this.faultOf(filter);
      if (fault) return this.refuseFilter(filter, ...fault);
      const subscription = greeting.isBridge ? { ...asked, noLocal: true, retainAsPublished: true } : asked;
      const sendRetained = this.host.sessions.subscribe(session, { subscription, sendsRetained });
      if (!sendRetained) return this.refuseFilter(filter, Reason.quotaExceeded, 'It is at a limit on subscriptions.');
      if (!retainedSends.has(filter)) retainedSends.set(filter, sendRetained);
      return subscription.qos;
    });
    this.reply(packet, packets.suback(version, id, codes));
    for (const sendRetained of retainedSends.values())
      if (session.client === this && this.link.channel.socket.writable) sendRetained();
  }

  private faultOf(filter: string): [code: number, reason: string] | undefined {
    try {
      if (filter === '') return [Reason.invalidFilter, 'A filter cannot be empty.'];
      checkFilter(filter);
    } catch (error) {
      return [Reason.invalidFilter, messageOf(error).replace(`'${filter}'`, 'That')];
    }
    if (this.party.rights.maySubscribe(filter)) return undefined;
    return [
      Reason.notAuthorized,
      "Its token needs the role 'read' with no list, or a 'subscribe' list that covers the filter.",
    ];
  }

  private refuseFilter(filter: string, code: number, reason: string): number {
    this.warn(`An MQTT client could not subscribe. ${reason}`, filter);
    return code;
  }

  private onUnsubscribe(packet: Packet): void {
    const { version, session } = this.party;
    const { id, filters } = packets.readUnsubscribe(packet, version);
    const codes = filters.map((filter) =>
      this.host.sessions.unsubscribe(session, filter) ? Reason.success : Reason.noSubscriptionExisted,
    );
    this.reply(packet, packets.unsuback(version, id, codes));
  }

  /** A change to a persistent session is confirmed only once it would survive a power cut. */
  private reply(request: Packet, reply: Buffer): void {
    if (this.party.session.storedAs === undefined) this.link.channel.send(reply);
    else this.link.channel.confirm(request, reply);
  }

  private onDisconnect(packet: Packet): void {
    const { version, session } = this.party;
    const { sendsWill, expirySeconds = session.expirySeconds } = packets.readDisconnect(packet, version);
    if (session.expirySeconds === 0 && expirySeconds > 0)
      throw new ProtocolError(Reason.protocolError, 'It gave its session an expiry only as it left.');
    session.expirySeconds = expirySeconds;
    if (!sendsWill) this.forgetWill();
    this.link.end();
  }

  /** Version 0.1.0 stored receipts with no token and no session. They pass to the first client that resends one. */
  private oldReceiptsName(): string {
    return `embedded ${this.party.session.clientId}`;
  }

  private warn(message: string, topic: string): void {
    const { session, address } = this.party;
    this.host.losses.warn(message, { client: session.clientId, address, topic: topic.slice(0, LOGGED_TOPIC_LENGTH) });
  }
}

function refusalOf(topic: string, rights: TopicRights, routes: TopicRoutes): string | undefined {
  if (topic.startsWith('$SYS/') && !covers(BRIDGE_NOTICES, topic)) return 'topics under $SYS/ are reserved';
  return rights.publishRefusal(topic, routes);
}

/** It can wait for days, so it keeps nothing of the connection, and its token is checked only when it is due. */
function delayedWill(
  host: ConversationHost,
  { session, rights }: Party,
  will: Publish,
  isPutOff: boolean,
): DelayedWill {
  const { topic, payload, properties = {} } = will;
  const objects = 1 + (properties.userProperties?.length ?? 0);
  const sendNow = (): void => {
    if (host.access.upholds(rights.grant) && !refusalOf(topic, rights, host)) host.sendWill(will, session);
  };
  return {
    delaySeconds: properties.willDelaySeconds ?? 0,
    bytes: topic.length + payload.length + propertyBytes(properties).length + objects * OBJECT_BYTES,
    send: isPutOff ? (): void => queueMicrotask(sendNow) : sendNow,
  };
}
