// The packets that only a broker reads or writes. They are read strictly: MQTT has a broker close the connection on
// anything malformed, which the general libraries for its packets let pass.

import {
  FieldReader,
  field,
  malformed,
  ProtocolError,
  Reason,
  type ReasonCode,
  varintSize,
  writeVarint,
} from '../../net/mqtt/fields.js';
import { type Packet, PacketType, type Publish, type QoS, typeOf } from '../../net/mqtt/packets.js';
import {
  MESSAGE_PROPERTIES,
  type Properties,
  type PropertyName,
  propertyBytes,
  readProperties,
} from '../../net/mqtt/properties.js';

/** MQTT 3.1, 3.1.1 and 5. */
export type Version = 3 | 4 | 5;

export interface Greeting {
  readonly clientId: string;
  readonly isClean: boolean;
  /** Another broker, which must not get its own messages back. */
  readonly isBridge: boolean;
  readonly keepaliveSeconds: number;
  readonly password: Buffer | undefined;
  readonly will: Publish | undefined;
  readonly properties: Properties;
}

export interface Subscription {
  readonly filter: string;
  readonly qos: QoS;
  /** It leaves out what its own session publishes. */
  readonly noLocal: boolean;
  readonly retainAsPublished: boolean;
  /** The client's number for it, which comes with each of its messages. */
  readonly id?: number;
}

const RETAIN_HANDLING = ['always', 'ifNew', 'never'] as const;

export interface SubscribeRequest {
  readonly subscription: Subscription;
  readonly sendsRetained: (typeof RETAIN_HANDLING)[number];
}

/** Mosquitto sets this bit in the protocol's version to say that it is a bridge. */
const BRIDGE_BIT = 0x80;

const CONNECT_PROPERTIES: readonly PropertyName[] = [
  'sessionExpirySeconds',
  'receiveMaximum',
  'maximumPacketSize',
  'topicAliasMaximum',
  'requestsResponse',
  'requestsProblems',
  'authenticationMethod',
  'authenticationData',
];

/** Three types have the flags 2, and the others that come here have none. */
function bodyOf(packet: Packet): FieldReader {
  const type = typeOf(packet);
  const isFlagged = type === PacketType.pubrel || type === PacketType.subscribe || type === PacketType.unsubscribe;
  if ((packet.bytes[packet.start] & 0x0f) !== (isFlagged ? 2 : 0)) throw malformed('its flags are wrong');
  return new FieldReader(packet.bytes, packet.body, packet.end);
}

function propertiesOf(body: FieldReader, version: Version, allowed: readonly PropertyName[]): Properties {
  return version === 5 ? readProperties(body.section(), allowed) : {};
}

function packetIdOf(body: FieldReader): number {
  const id = body.uint16();
  if (id === 0) throw malformed('its id is 0');
  return id;
}

function readProtocol(body: FieldReader): { version: Version; isBridge: boolean } {
  const name = body.text();
  const level = body.byte();
  const version = level & ~BRIDGE_BIT;
  if (name !== 'MQTT' && name !== 'MQIsdp') throw malformed('it names another protocol');
  if (name === 'MQTT' ? version !== 4 && version !== 5 : version !== 3)
    throw new ProtocolError(Reason.unsupportedVersion, 'It speaks a version other than MQTT 3.1, 3.1.1 and 5.');
  return { version: version as Version, isBridge: level !== version };
}

/** It is read first, so that what is wrong with the rest of a CONNECT can be said in that version. */
export function readVersion(connect: Packet): Version {
  return readProtocol(bodyOf(connect)).version;
}

export function readConnect(packet: Packet): Greeting {
  const body = bodyOf(packet);
  const { version, isBridge } = readProtocol(body);
  const flags = body.byte();
  const has = (bit: number): boolean => (flags & (1 << bit)) !== 0;
  const [isClean, hasWill, isWillRetained, hasPassword, hasUser] = [1, 2, 5, 6, 7].map(has);
  const willQos = (flags >> 3) & 3;
  const hasStrayFlag = !hasWill && (willQos > 0 || isWillRetained);
  if (has(0) || willQos === 3 || hasStrayFlag || (hasPassword && !hasUser && version < 5))
    throw malformed('the flags of its CONNECT contradict each other');
  const keepaliveSeconds = body.uint16();
  const properties = propertiesOf(body, version, CONNECT_PROPERTIES);
  if (properties.maximumPacketSize === 0)
    throw new ProtocolError(Reason.protocolError, 'Its Maximum Packet Size is 0.');
  // MQTT forbids this too, but a Mosquitto bridge with `max_inflight_messages 0` sends it to mean no limit.
  if (properties.receiveMaximum === 0) properties.receiveMaximum = undefined;
  const clientId = body.text();
  const will = hasWill ? readWill(body, version, willQos as QoS, isWillRetained) : undefined;
  if (hasUser) body.text();
  const password = hasPassword ? body.binary() : undefined;
  body.finish();
  return { clientId, isClean, isBridge, keepaliveSeconds, password, will, properties };
}

function readWill(body: FieldReader, version: Version, qos: QoS, retained: boolean): Publish {
  const properties = propertiesOf(body, version, [...MESSAGE_PROPERTIES, 'willDelaySeconds']);
  // A will can outlast its connection, and a view would keep all that was read with it.
  const copyOf = (view: Buffer): Buffer => Buffer.from(new Uint8Array(view).buffer);
  if (properties.correlationData) properties.correlationData = copyOf(properties.correlationData);
  return { topic: body.text(), payload: copyOf(body.binary()), qos, retained, id: 0, properties };
}

function readList<T>(body: FieldReader, read: () => T): T[] {
  const items = [read()];
  while (body.hasMore) items.push(read());
  return items;
}

export function readSubscribe(packet: Packet, version: Version): { id: number; requests: SubscribeRequest[] } {
  const body = bodyOf(packet);
  const packetId = packetIdOf(body);
  const [id, second] = propertiesOf(body, version, ['subscriptionIds']).subscriptionIds ?? [];
  if (id === 0 || second !== undefined)
    throw new ProtocolError(Reason.protocolError, 'A SUBSCRIBE has at most one identifier, which is not 0.');
  const requests = readList(body, (): SubscribeRequest => {
    const filter = body.text();
    const options = body.byte();
    const qos = options & 3;
    const sendsRetained = RETAIN_HANDLING.at(options >> 4);
    if (qos === 3 || !sendsRetained || (version < 5 && options > 2)) throw malformed('its options are not valid');
    const [noLocal, retainAsPublished] = [(options & 4) !== 0, (options & 8) !== 0];
    return { subscription: { filter, qos: qos as QoS, noLocal, retainAsPublished, ...(id && { id }) }, sendsRetained };
  });
  return { id: packetId, requests };
}

export function readUnsubscribe(packet: Packet, version: Version): { id: number; filters: string[] } {
  const body = bodyOf(packet);
  const id = packetIdOf(body);
  propertiesOf(body, version, []);
  return { id, filters: readList(body, () => body.text()) };
}

/** In MQTT 5, a reason and properties can end a packet, and each can be left out. */
function readEnding(body: FieldReader, version: Version, allowed: readonly PropertyName[]): [number, Properties?] {
  const reason = version === 5 && body.hasMore ? body.byte() : Reason.success;
  const properties = body.hasMore ? propertiesOf(body, version, allowed) : undefined;
  body.finish();
  return [reason, properties];
}

const REASON_ONLY: readonly PropertyName[] = ['reasonString'];

/** A PUBACK, PUBREC, PUBREL or PUBCOMP. */
export function readAcknowledgement(packet: Packet, version: Version): { id: number; isRefusal: boolean } {
  const body = bodyOf(packet);
  const id = packetIdOf(body);
  return { id, isRefusal: body.hasMore && readEnding(body, version, REASON_ONLY)[0] >= Reason.unspecified };
}

export function readDisconnect(packet: Packet, version: Version): { sendsWill: boolean; expirySeconds?: number } {
  const [reason, properties] = readEnding(bodyOf(packet), version, [
    'sessionExpirySeconds',
    'reasonString',
    'serverReference',
  ]);
  return { sendsWill: reason !== Reason.success, expirySeconds: properties?.sessionExpirySeconds };
}

export function readPing(packet: Packet): void {
  bodyOf(packet).finish();
}

function packetOf(type: number, ...parts: Uint8Array[]): Buffer {
  return Buffer.concat([field.byte(type << 4), field.section(...parts)]);
}

export const PINGRESP = packetOf(PacketType.pingresp);

/** Before MQTT 5, a CONNACK has these codes. For any other fault, the connection is closed without one. */
const OLD_CONNACK_CODES = new Map<ReasonCode, number>([
  [Reason.success, 0],
  [Reason.unsupportedVersion, 1],
  [Reason.invalidClientId, 2],
  [Reason.badPassword, 4],
  [Reason.notAuthorized, 5],
]);

export function connack(version: Version, isSessionPresent: boolean, properties: Properties): Buffer {
  const head = Buffer.of(Number(isSessionPresent && version > 3), Reason.success);
  return packetOf(PacketType.connack, head, ...(version === 5 ? [field.section(propertyBytes(properties))] : []));
}

export function refusingConnack(version: Version, code: ReasonCode, reasonString?: string): Buffer | undefined {
  if (version === 5)
    return packetOf(PacketType.connack, Buffer.of(0, code), field.section(propertyBytes({ reasonString })));
  const old = OLD_CONNACK_CODES.get(code);
  return old === undefined ? undefined : packetOf(PacketType.connack, Buffer.of(0, old));
}

/** Only MQTT 5 has a broker send one. */
export function disconnect(code: ReasonCode, reasonString?: string): Buffer {
  return packetOf(PacketType.disconnect, field.byte(code), field.section(propertyBytes({ reasonString })));
}

/** A PUBACK, PUBREC or PUBCOMP of MQTT 5 that reports a failure. */
export function refusal(type: number, id: number, code: ReasonCode): Buffer {
  return packetOf(type, field.uint16(id), field.byte(code));
}

/** Each code is the QoS that was granted, or a failure. */
export function suback(version: Version, id: number, codes: readonly number[]): Buffer {
  const body = version === 5 ? [0, ...codes] : codes.map((code) => Math.min(code, Reason.unspecified));
  return packetOf(PacketType.suback, field.uint16(id), Buffer.from(body));
}

export function unsuback(version: Version, id: number, codes: readonly number[]): Buffer {
  return packetOf(PacketType.unsuback, field.uint16(id), Buffer.from(version === 5 ? [0, ...codes] : []));
}

interface PublishHeader {
  readonly qos: QoS;
  readonly id: number;
  readonly retain: boolean;
  readonly isDuplicate: boolean;
}

/** `properties` is absent before MQTT 5. */
export function publish(
  { qos, id, retain, isDuplicate }: PublishHeader,
  topic: string,
  properties: Uint8Array | undefined,
  payload: Uint8Array,
): Buffer {
  const topicBytes = Buffer.byteLength(topic);
  const propertiesSize = properties ? varintSize(properties.length) + properties.length : 0;
  const bodyBytes = 2 + topicBytes + (qos > 0 ? 2 : 0) + propertiesSize + payload.length;
  const bytes = Buffer.allocUnsafe(1 + varintSize(bodyBytes) + bodyBytes);
  bytes[0] = (PacketType.publish << 4) | (isDuplicate ? 8 : 0) | (qos << 1) | (retain ? 1 : 0);
  let offset = bytes.writeUInt16BE(topicBytes, writeVarint(bytes, 1, bodyBytes));
  offset += bytes.write(topic, offset);
  if (qos > 0) offset = bytes.writeUInt16BE(id, offset);
  if (properties) bytes.set(properties, writeVarint(bytes, offset, properties.length));
  bytes.set(payload, offset + propertiesSize);
  return bytes;
}
