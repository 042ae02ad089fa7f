import { overLimit } from '../../core/errors.js';
import { networkLimits } from '../limits.js';
import { type FieldReader, field, malformed, ProtocolError, Reason } from './fields.js';

/** The properties of MQTT 5 that can come at most once in a packet, each with its number and its kind of field. */
const SINGLE = {
  payloadFormat: [0x01, 'byte'],
  expirySeconds: [0x02, 'uint32'],
  contentType: [0x03, 'text'],
  responseTopic: [0x08, 'text'],
  correlationData: [0x09, 'binary'],
  sessionExpirySeconds: [0x11, 'uint32'],
  assignedClientId: [0x12, 'text'],
  serverKeepalive: [0x13, 'uint16'],
  authenticationMethod: [0x15, 'text'],
  authenticationData: [0x16, 'binary'],
  requestsProblems: [0x17, 'byte'],
  willDelaySeconds: [0x18, 'uint32'],
  requestsResponse: [0x19, 'byte'],
  serverReference: [0x1c, 'text'],
  reasonString: [0x1f, 'text'],
  receiveMaximum: [0x21, 'uint16'],
  topicAliasMaximum: [0x22, 'uint16'],
  topicAlias: [0x23, 'uint16'],
  maximumPacketSize: [0x27, 'uint32'],
} as const;

const SUBSCRIPTION_ID = 0x0b;
const USER_PROPERTY = 0x26;

type SingleName = keyof typeof SINGLE;

export type Properties = { [Name in SingleName]?: ReturnType<FieldReader[(typeof SINGLE)[Name][1]]> } & {
  subscriptionIds?: number[];
  /** In the order in which they were sent. A name can repeat. */
  userProperties?: [name: string, value: string][];
};

export type PropertyName = keyof Properties;

const NAMES = new Map<number, PropertyName>([
  ...Object.entries(SINGLE).map(([name, [id]]) => [id, name as SingleName] as const),
  [SUBSCRIPTION_ID, 'subscriptionIds'],
  [USER_PROPERTY, 'userProperties'],
]);

/** Those that belong to a message, and not to one hop of it. */
export const MESSAGE_PROPERTIES: readonly PropertyName[] = [
  'payloadFormat',
  'expirySeconds',
  'contentType',
  'responseTopic',
  'correlationData',
];

/** Reads all of a section. User properties are allowed in every packet. */
export function readProperties(section: FieldReader, allowed: readonly PropertyName[]): Properties {
  const properties: Properties = {};
  while (section.hasMore) {
    const name = NAMES.get(section.byte());
    if (name === 'userProperties') {
      const count = (properties.userProperties ??= []).push([section.text(), section.text()]);
      if (count > networkLimits.userProperties) {
        const { reason } = overLimit('The number of user properties in a packet', networkLimits.userProperties);
        throw new ProtocolError(Reason.quotaExceeded, reason);
      }
    } else if (!name || !allowed.includes(name)) throw malformed('a property does not belong there');
    else if (name === 'subscriptionIds') (properties.subscriptionIds ??= []).push(section.varint());
    else if (name in properties) throw new ProtocolError(Reason.protocolError, 'It sent a property twice.');
    else (properties as Record<SingleName, unknown>)[name] = section[SINGLE[name][1]]();
  }
  return properties;
}

/** Without the length that comes before them in a packet, so that several runs can be joined. */
export function propertyBytes({ subscriptionIds = [], userProperties = [], ...single }: Properties): Buffer {
  const parts: Buffer[] = [];
  for (const [name, value] of Object.entries(single)) {
    const [id, kind] = SINGLE[name as SingleName];
    if (value !== undefined) parts.push(field.byte(id), field[kind](value as never));
  }
  for (const id of subscriptionIds) parts.push(field.byte(SUBSCRIPTION_ID), field.varint(id));
  for (const [name, value] of userProperties)
    parts.push(field.byte(USER_PROPERTY), field.text(name), field.text(value));
  return Buffer.concat(parts);
}
