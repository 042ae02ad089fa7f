import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { EdgehouseError, messageOf, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { droppedClients } from '../../net/counters.js';
import { networkLimits } from '../../net/limits.js';
import { Channel, ENVELOPE_BYTES, type Pace, type PacketHandler } from '../../net/mqtt/channel.js';
import { ProtocolError, Reason, type ReasonCode } from '../../net/mqtt/fields.js';
import { SlowClientError } from '../../net/mqtt/outflow.js';
import { type Packet, PacketType, qosOf, typeOf } from '../../net/mqtt/packets.js';
import { checkTopic } from '../../net/mqtt/topics.js';
import type { Grant } from '../access.js';
import { TopicRights } from '../topic-rights.js';
import type { ConnectionMemory, Holder } from './connection-memory.js';
import * as packets from './control-packets.js';
import { Conversation, type ConversationHost } from './conversation.js';
import type { BrokerHost } from './host.js';

const LONGEST_CLIENT_ID = 256;
const NEVER_EXPIRES = 0xffff_ffff;
/** The longest pause between two looks at whether a client is still there. */
const WATCH_MILLISECONDS = 15_000;

/** Who is at the other end of a connection, as far as its transport knows. */
export interface Peer {
  readonly address: string | undefined;
  /** Where the listener asks for it, the common name in its certificate, which must be its client id. */
  readonly certifiedId?: string;
  /** Called once it has been let in. */
  readonly admitted?: () => void;
  /** What the transport has read and not passed on. */
  readonly heldBytes?: () => number;
}

export interface ClientHost extends ConversationHost {
  readonly engine: BrokerHost;
  readonly pace: Pace;
  readonly memory: ConnectionMemory;
  readonly maxKeepaliveSeconds: number | undefined;
}

/** One connection to the broker: how it is let in, is watched and ends. In between, its `Conversation` has the packets. */
export class Client implements PacketHandler, Holder {
  readonly channel: Channel;
  grant: Grant | undefined;
  private conversation: Conversation | undefined;
  private version: packets.Version | undefined;
  private greeting: packets.Greeting | undefined;
  private greetingBytes = 0;
  private timer: NodeJS.Timeout;
  private closed: Promise<void> | undefined;

  constructor(
    private readonly host: ClientHost,
    socket: Duplex,
    private readonly peer: Peer,
  ) {
    this.channel = new Channel(host.pace, socket, this, true);
    const silence = new EdgehouseError('failed', `It sent no CONNECT in ${networkLimits.stallMilliseconds / 1000} s.`);
    this.timer = setTimeout(() => this.fail(silence), networkLimits.stallMilliseconds).unref();
  }

  get heldBytes(): number {
    const { channel, conversation, peer } = this;
    return channel.heldBytes + this.greetingBytes + (conversation?.aliasBytes ?? 0) + (peer.heldBytes?.() ?? 0);
  }

  onGrowth(): void {
    if (!this.channel.socket.destroyed) this.host.memory.check(this);
  }

  evict(reason: string): void {
    this.channel.evict(reason);
  }

  admits(type: number, bodyBytes: number): boolean {
    if (!this.conversation && type !== PacketType.connect)
      throw new ProtocolError(Reason.protocolError, 'It does not speak MQTT, or speaks TLS to a port that does not.');
    const limit = type === PacketType.publish ? limits.messageBytes : networkLimits.controlPacketBytes;
    if (bodyBytes <= limit + ENVELOPE_BYTES) return true;
    throw new ProtocolError(Reason.packetTooLarge, overLimit('The size of its packet in bytes', limit).reason);
  }

  handle(packet: Packet): boolean {
    try {
      if (this.conversation) return this.conversation.handle(packet);
      this.greet(packet);
      return true;
    } catch (error) {
      if (!(error instanceof EdgehouseError))
        this.host.engine.log('error', `An MQTT packet failed: ${messageOf(error)}`, { stack: (error as Error).stack });
      throw error;
    }
  }

  /** Any other message was not acknowledged, so its sender still has it. */
  discard(packet: Packet): void {
    if (this.conversation && typeOf(packet) === PacketType.publish && qosOf(packet) === 0)
      this.host.losses.add('disconnected', 1);
  }

  end(): void {
    void this.close();
  }

  fail(error: Error): void {
    if (this.closed) return;
    const { engine, losses } = this.host;
    const isSlow = error instanceof SlowClientError;
    const code = error instanceof ProtocolError ? error.code : isSlow ? Reason.quotaExceeded : Reason.unspecified;
    if (isSlow) droppedClients(engine, 'mqtt').value++;
    // Networks drop connections all the time, and a device that comes back takes over its own.
    if (!('errno' in error) && code !== Reason.sessionTakenOver) {
      const fields = { client: this.greeting?.clientId.slice(0, LONGEST_CLIENT_ID), address: this.peer.address };
      losses.warn(`An MQTT client was ${this.conversation ? 'disconnected' : 'refused'}. ${messageOf(error)}`, fields);
    }
    // A slow client is dropped while a message is being routed, and its will must not start another round in that one.
    if (isSlow) this.conversation?.putWillOff();
    const isItsFault = error instanceof EdgehouseError && (error.kind === 'invalid' || error.kind === 'limit');
    void this.close(this.farewell(code, isItsFault ? error.reason : undefined));
  }

  /** Edgehouse ends the connection for reasons of its own, so the client has not gone away and leaves no will. */
  dismiss(code: ReasonCode, reason: string): Promise<void> {
    this.conversation?.forgetWill();
    return this.close(this.farewell(code, reason));
  }

  private close(last?: Buffer): Promise<void> {
    if (this.closed) return this.closed;
    clearTimeout(this.timer);
    this.closed = this.channel.close(last);
    this.conversation?.leave();
    return this.closed;
  }

  private farewell(code: ReasonCode, reason?: string): Buffer | undefined {
    const { version = 4, conversation, greeting } = this;
    const write = (text?: string): Buffer | undefined => {
      if (!conversation) return packets.refusingConnack(version, code, text);
      return version === 5 ? packets.disconnect(code, text) : undefined;
    };
    const whole = write(reason);
    return whole && whole.length > (greeting?.properties.maximumPacketSize ?? Infinity) ? write() : whole;
  }

  private greet(packet: Packet): void {
    const { sessions, maxKeepaliveSeconds } = this.host;
    const version = (this.version = packets.readVersion(packet));
    const greeting = (this.greeting = packets.readConnect(packet));
    this.greetingBytes = packet.end - packet.start;
    const { grant, rights } = this.check(greeting, version);
    const clientId = greeting.clientId || randomUUID();
    const asked =
      version === 5 ? (greeting.properties.sessionExpirySeconds ?? 0) : greeting.isClean ? 0 : NEVER_EXPIRES;
    const granted = sessions.grantedExpirySeconds(asked);
    // Only MQTT 5 can tell a client to use another keepalive. One of 0 is none at all.
    const isTooRare = version === 5 && (greeting.keepaliveSeconds || Infinity) > (maxKeepaliveSeconds ?? Infinity);
    const serverKeepalive = isTooRare ? maxKeepaliveSeconds : undefined;
    const [session, isResumed] = sessions.open(grant.id, clientId, greeting.isClean, asked);
    this.channel.send(
      packets.connack(version, isResumed, {
        receiveMaximum: networkLimits.receivedInFlight,
        maximumPacketSize: limits.messageBytes + ENVELOPE_BYTES,
        topicAliasMaximum: networkLimits.topicAliases,
        sessionExpirySeconds: granted < asked ? granted : undefined,
        assignedClientId: greeting.clientId ? undefined : clientId,
        serverKeepalive,
      }),
    );
    const link = { channel: this.channel, end: () => this.end(), fail: (error: Error) => this.fail(error) };
    this.grant = grant;
    this.conversation = new Conversation(this.host, link, {
      version,
      greeting,
      session,
      rights,
      address: this.peer.address,
    });
    this.watch(serverKeepalive ?? greeting.keepaliveSeconds);
    this.peer.admitted?.();
    this.conversation.start();
  }

  private check(greeting: packets.Greeting, version: packets.Version): { grant: Grant; rights: TopicRights } {
    const { clientId, isClean, password, will, properties } = greeting;
    const { certifiedId = clientId } = this.peer;
    const badId = (reason: string): Error => new ProtocolError(Reason.invalidClientId, reason);
    if (properties.authenticationMethod !== undefined)
      throw new ProtocolError(
        Reason.badAuthenticationMethod,
        'It asked for an authentication method. Send a token as the password.',
      );
    const grant = this.host.access.grantFor(password);
    if (!grant) throw new ProtocolError(Reason.badPassword, 'Its password is not a valid token.');
    if (clientId.length > LONGEST_CLIENT_ID) throw badId(`Its client id is over ${LONGEST_CLIENT_ID} characters.`);
    if (clientId === '' && !isClean && version < 5) throw badId('A persistent session needs a client id.');
    if (clientId !== certifiedId) throw badId('Its client id is not the common name in its certificate.');
    const rights = new TopicRights(grant, clientId);
    if (rights.clientIdFault) throw badId(rights.clientIdFault);
    if (will) checkTopic(will.topic);
    return { grant, rights };
  }

  /** MQTT allows a client one and a half times its keepalive. */
  private watch(keepaliveSeconds: number): void {
    const look = (): void => {
      if (keepaliveSeconds > 0 && this.channel.silentMilliseconds > keepaliveSeconds * 1500)
        this.fail(
          new ProtocolError(Reason.keepaliveTimeout, 'It sent nothing for one and a half times its keepalive.'),
        );
      else if (this.conversation?.isStuck)
        this.fail(new SlowClientError(`It acknowledged nothing for ${networkLimits.stallMilliseconds / 1000} s.`));
    };
    clearTimeout(this.timer);
    this.timer = setInterval(look, Math.min(keepaliveSeconds * 250 || Infinity, WATCH_MILLISECONDS)).unref();
  }
}
