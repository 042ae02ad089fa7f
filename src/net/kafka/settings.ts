import * as z from 'zod';
import { invalid } from '../../core/errors.js';
import { oneOrMore, text } from '../../settings/text.js';
import { type Address, parseAddress } from '../address.js';
import { type Certificates, readCertificates } from '../tls.js';

const EVENT_HUBS_PORT = 9093;
const KAFKA_PORT = 9092;

const saslSchema = z.strictObject({
  mechanism: z.enum(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']).optional().describe('The default is PLAIN.'),
  username: z.string().min(1),
  password: z.string().min(1),
});

const certificatesSchema = z.strictObject({
  ca: text.optional().describe("A PEM file of the authorities that may sign the brokers' certificates."),
  cert: text.optional().describe('A PEM file of the client certificate.'),
  key: text.optional().describe("A PEM file of the client certificate's key."),
});

/** How to reach a topic. A source and a forward share these keys. */
export const topicKeys = {
  brokers: oneOrMore.optional().describe('HOST:PORT of one or more brokers, which tell of the others.'),
  connectionString: text.optional().describe('That of an event hub or a Fabric Eventstream, in place of brokers.'),
  topic: text.optional().describe("The default is the connection string's EntityPath."),
  tls: z
    .union([z.boolean(), certificatesSchema])
    .optional()
    .describe('true, or PEM files. The default is true with sasl or a connection string.'),
  sasl: saslSchema.optional(),
};

export type TopicSettings = z.infer<z.ZodObject<typeof topicKeys>>;
export type Sasl = z.infer<typeof saslSchema>;

/** A topic, and the way in to its cluster. */
export interface Access {
  readonly brokers: readonly Address[];
  readonly topic: string;
  readonly tls: Certificates | undefined;
  readonly sasl: Sasl | undefined;
}

export function describeTopic({ topic, connectionString }: TopicSettings): string {
  return `${connectionString === undefined ? 'Kafka topic' : 'event hub'} ${topic ?? ''}`.trim();
}

/** Throws if the settings cannot work. */
export function accessOf(settings: TopicSettings, directory: string): Access {
  const hub = settings.connectionString === undefined ? undefined : readConnectionString(settings.connectionString);
  const listed = [settings.brokers ?? []].flat().flatMap((list) => list.split(','));
  const brokers = listed.length > 0 ? listed.map(addressOf) : hub && [hub.address];
  if (!brokers) throw invalid("Kafka needs 'brokers' or a 'connectionString'.");
  if (hub && settings.sasl) throw invalid("A 'connectionString' signs in by itself. Remove 'sasl'.");
  const topic = settings.topic ?? hub?.topic;
  if (topic === undefined)
    throw invalid(`Kafka needs a 'topic'${hub ? ', as the connection string has no EntityPath' : ''}.`);
  if (!/^[\w.-]{1,249}$/.test(topic))
    throw invalid(`'${topic}' is not the name of a Kafka topic, which holds only letters, digits, '.', '_' and '-'.`);
  if (hub?.topic !== undefined && hub.topic.toLowerCase() !== topic.toLowerCase())
    throw invalid(`The connection string is for '${hub.topic}', and not for the topic '${topic}'.`);
  const sasl = hub?.sasl ?? settings.sasl;
  const { tls = sasl !== undefined && !hub?.isEmulator } = settings;
  return { brokers, topic, sasl, tls: tls ? readCertificates(tls === true ? {} : tls, directory) : undefined };
}

function addressOf(broker: string): Address {
  const address = parseAddress(broker.trim().toLowerCase(), KAFKA_PORT);
  if (address?.port) return address;
  throw invalid('Each of the brokers is HOST:PORT, such as kafka.example.com:9092, with no scheme.');
}

interface EventHub {
  readonly address: Address;
  readonly topic: string | undefined;
  readonly sasl: Sasl;
  readonly isEmulator: boolean;
}

/** No error quotes the string, which holds a key. */
function readConnectionString(password: string): EventHub {
  const pairs = [...password.matchAll(/(?:^|;)\s*(\w+)\s*=([^;]*)/g)];
  const parts = new Map(pairs.map(([, name, value]) => [name.toLowerCase(), value.trim()]));
  const [, host] = /^sb:\/\/([\w.-]+)/i.exec(parts.get('endpoint') ?? '') ?? [];
  const hasKey = parts.get('sharedaccesskeyname') && parts.get('sharedaccesskey');
  if (!host || !(hasKey || parts.get('sharedaccesssignature'))) {
    throw invalid(
      'A connection string looks like Endpoint=sb://NAME.servicebus.windows.net/;SharedAccessKeyName=…;SharedAccessKey=…. ' +
        'Paste the whole of it, from an event hub or from the custom endpoint of an Eventstream.',
    );
  }
  const isEmulator = parts.get('usedevelopmentemulator')?.toLowerCase() === 'true';
  return {
    address: { host: host.toLowerCase(), port: isEmulator ? KAFKA_PORT : EVENT_HUBS_PORT },
    topic: parts.get('entitypath') || undefined,
    sasl: { username: '$ConnectionString', password },
    isEmulator,
  };
}
