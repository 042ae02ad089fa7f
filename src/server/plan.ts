import { invalid } from '../core/errors.js';
import { isLoopback } from '../net/address.js';
import { planSources, type SourcePlans } from '../net/mqtt/plan.js';
import type { MqttSourceConfig } from '../net/mqtt/source.js';
import { readCertificates } from '../net/tls.js';
import type { NetworkConfig } from '../settings/listen.js';
import { Access } from './access.js';
import { type Endpoint, parseEndpoint } from './listener.js';

export interface NetworkSettings extends NetworkConfig {
  readonly sources?: readonly MqttSourceConfig[];
  /** The topics, with placeholders, on which actions and forwards publish to the embedded broker. */
  readonly ownTopics?: readonly string[];
  /** Whether a table's rows could bring about a publication of this origin. */
  readonly leadsTo?: (table: string, origin: string) => boolean;
  /** What the paths of certificates are relative to. The default is the working directory. */
  readonly directory?: string;
  /** The engine keeps nothing, so no later run will come back for a session on an outside broker. */
  readonly inMemory?: boolean;
}

export interface NetworkPlan extends SourcePlans {
  readonly access: Access;
  readonly http: Endpoint;
  readonly mqtt: Endpoint | undefined;
}

/** Checks the settings and reads the files that they name. It opens no socket. */
export function planNetwork(settings: NetworkSettings): NetworkPlan {
  const { listen = {}, sources = [], directory } = settings;
  const access = new Access(settings);
  const clients = listen.tls?.clients;
  const certificates = listen.tls && readCertificates({ ...listen.tls, ca: clients?.ca }, directory);
  if (clients && !certificates?.ca?.includes('-----BEGIN CERTIFICATE-----'))
    throw invalid('listen.tls.clients.ca holds no certificate in PEM form.');
  if (clients?.matchClientId && clients.listeners?.includes('mqtt') === false)
    throw invalid("listen.tls.clients.matchClientId needs 'mqtt' among its listeners.");
  const endpointOf = (protocol: Endpoint['protocol'], address: string): Endpoint => {
    const requestCert = clients !== undefined && (clients.listeners?.includes(protocol) ?? true);
    const tls = certificates && { ...certificates, ca: requestCert ? certificates.ca : undefined, requestCert };
    const certifiesClientId = protocol === 'mqtt' && clients?.matchClientId === true;
    const endpoint = { ...parseEndpoint(protocol, address, tls), certifiesClientId };
    if (access.isOpen && !isLoopback(endpoint.host))
      throw invalid(
        `Listening for ${protocol.toUpperCase()} on ${address} would let in anyone who can reach it. ` +
          "Add 'tokens' to edgehouse.yaml, or listen on 127.0.0.1.",
      );
    return endpoint;
  };
  const http = endpointOf('http', listen.http ?? '127.0.0.1:8080');
  const mqtt = listen.mqtt === false ? undefined : endpointOf('mqtt', listen.mqtt ?? '127.0.0.1:1883');
  if (http.port !== 0 && http.port === mqtt?.port && http.host === mqtt.host)
    throw invalid(`HTTP and MQTT cannot share the port ${http.port}.`);
  return { access, http, mqtt, ...planSources(sources, mqtt !== undefined, directory) };
}
