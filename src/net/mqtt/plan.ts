import { EdgehouseError, invalid } from '../../core/errors.js';
import type { BrokerConfig } from '../../settings/listen.js';
import { type Address, withoutBrackets } from '../address.js';
import { type Certificates, readCertificates } from '../tls.js';
import type { QoS } from './packets.js';
import type { MqttSourceConfig } from './source.js';
import { checkFilter, covering, isShared, overlaps, unshared } from './topics.js';

/** Each with its usual name and port. */
const SCHEMES = new Map([
  ['mqtt:', { scheme: 'mqtt', port: 1883 }],
  ['tcp:', { scheme: 'mqtt', port: 1883 }],
  ['mqtts:', { scheme: 'mqtts', port: 8883 }],
  ['ssl:', { scheme: 'mqtts', port: 8883 }],
  ['ws:', { scheme: 'ws', port: 80 }],
  ['wss:', { scheme: 'wss', port: 443 }],
]);

const CONNECTION_KEYS = ['version', 'clientId', 'username', 'password', 'ca', 'cert', 'key', 'keepalive'] as const;

/** An outside broker, with its URL taken apart. */
export interface RemoteAddress extends Address, Omit<BrokerConfig, 'url'> {
  /** The URL without its credentials and its query, which is safe to show. */
  readonly label: string;
  readonly isSecure: boolean;
  /** Where the WebSocket is opened, if there is one. Its query may hold a secret. */
  readonly webSocketUrl?: string;
}

export interface RemotePlan {
  readonly address: RemoteAddress;
  readonly certificates: Certificates;
  readonly subscriptions: ReadonlyMap<string, QoS>;
}

/** No error quotes the URL, which may hold a password. */
export function addressOf(config: BrokerConfig): RemoteAddress {
  const url = URL.canParse(config.url ?? '') ? new URL(config.url ?? '') : undefined;
  const usual = url && SCHEMES.get(url.protocol);
  const isWebSocket = usual?.scheme.startsWith('ws');
  if (!url?.hostname || !usual || url.hash || (!isWebSocket && (url.pathname.length > 1 || url.search)))
    throw invalid(
      "A broker's url must be mqtt://HOST:PORT, mqtts://HOST:PORT, ws://HOST:PORT/PATH or wss://HOST:PORT/PATH. Give a password with special characters as 'password'.",
    );
  const port = Number(url.port || usual.port);
  const label = `${usual.scheme}://${url.hostname.toLowerCase()}:${port}${isWebSocket ? url.pathname : ''}`;
  const given = CONNECTION_KEYS.flatMap((key) => (config[key] === undefined ? [] : [[key, config[key]]]));
  return {
    ...(url.username && { username: decoded(url.username) }),
    ...(url.password && { password: decoded(url.password) }),
    ...Object.fromEntries(given),
    ...(isWebSocket && { webSocketUrl: label + url.search }),
    label,
    host: withoutBrackets(url.hostname.toLowerCase()),
    port,
    isSecure: usual.scheme === 'mqtts' || usual.scheme === 'wss',
  };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid("The credentials in a broker's url are not percent-encoded. Give them as 'username' and 'password'.");
  }
}

/** All that use the same broker as the same client share one connection. */
export function identityOf({ label, username, clientId }: RemoteAddress): string {
  return JSON.stringify([label, username, clientId]);
}

export function planRemote(
  address: RemoteAddress,
  subscriptions: ReadonlyMap<string, QoS>,
  directory?: string,
): RemotePlan {
  const { ca, cert, key, isSecure, username, password, version } = address;
  if (!isSecure && (ca ?? cert ?? key))
    throw invalid("'ca', 'cert' and 'key' need a url that starts with mqtts:// or wss://.");
  if (!cert !== !key) throw invalid("A client certificate needs both 'cert' and 'key'.");
  if (password !== undefined && username === undefined && version !== 5)
    throw invalid("'password' needs a 'username'.");
  return { address, subscriptions, certificates: isSecure ? readCertificates(address, directory) : {} };
}

export interface SourcePlans {
  readonly embedded: readonly MqttSourceConfig[];
  /** By identity. */
  readonly remotes: ReadonlyMap<string, RemotePlan & { readonly sources: readonly MqttSourceConfig[] }>;
}

export function planSources(sources: readonly MqttSourceConfig[], hasBroker: boolean, directory?: string): SourcePlans {
  const embedded: MqttSourceConfig[] = [];
  const remotes = new Map<string, RemotePlan & { sources: MqttSourceConfig[] }>();
  for (const [index, source] of sources.entries()) {
    try {
      if (sources.findIndex(({ name }) => name === source.name) < index) throw invalid('Another source has this name.');
      checkFilter(source.mqtt.topic);
      if (source.mqtt.url === undefined) {
        checkEmbedded(source.mqtt, hasBroker);
        embedded.push(source);
        continue;
      }
      const own = addressOf(source.mqtt);
      const earlier = remotes.get(identityOf(own));
      const subscriptions = withFilter(earlier?.subscriptions ?? new Map(), source.mqtt.topic, source.mqtt.qos ?? 2);
      const plan = planRemote(earlier ? merged(earlier.address, own) : own, subscriptions, directory);
      remotes.set(identityOf(own), { ...plan, sources: [...(earlier?.sources ?? []), source] });
    } catch (error) {
      throw error instanceof EdgehouseError ? invalid(`In the source '${source.name}': ${error.reason}`) : error;
    }
  }
  for (const plan of remotes.values()) checkClientId(plan.address, [...remotes.values()]);
  return { embedded, remotes };
}

function checkEmbedded(mqtt: MqttSourceConfig['mqtt'], hasBroker: boolean): void {
  if (!hasBroker) throw invalid("The embedded broker is off. Give the source a 'url', or listen.mqtt an address.");
  const misplaced = isShared(mqtt.topic)
    ? mqtt.topic.split('/')[0]
    : CONNECTION_KEYS.find((key) => mqtt[key] !== undefined);
  if (misplaced) throw invalid(`'${misplaced}' is for an outside broker, and needs a 'url'.`);
}

function checkClientId({ label, clientId }: RemoteAddress, plans: readonly RemotePlan[]): void {
  const sharing = plans.filter(({ address }) => address.label === label && address.clientId === clientId);
  if (clientId !== undefined && sharing.length > 1)
    throw invalid(`Two users of ${label} have the client id '${clientId}', and would disconnect each other.`);
}

function merged(earlier: RemoteAddress, later: RemoteAddress): RemoteAddress {
  const address = { ...earlier, ...later };
  const clash = CONNECTION_KEYS.find((key) => key in earlier && earlier[key] !== address[key]);
  if (clash) throw invalid(`Its '${clash}' differs from that of an earlier source on the same connection.`);
  return address;
}

/** A broker may send a message once for each subscription that it matches, so those that overlap become one. */
function withFilter(subscriptions: ReadonlyMap<string, QoS>, filter: string, qos: QoS): Map<string, QoS> {
  const rest = new Map(subscriptions);
  for (const [other, otherQos] of subscriptions) {
    if (!overlaps(unshared(other), unshared(filter))) continue;
    if (other !== filter && (isShared(other) || isShared(filter)))
      throw invalid(`'${filter}' overlaps '${other}', and one is shared. Give one of them its own 'clientId'.`);
    rest.delete(other);
    return withFilter(rest, covering(other, filter), qos > otherQos ? qos : otherQos);
  }
  return rest.set(filter, qos);
}
