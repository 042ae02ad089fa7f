import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import { type Log, throttled } from '../health/log.js';
import { type Address, addressText, parseAddress } from '../net/address.js';
import { type Certificates, nodeTls } from '../net/tls.js';

export interface Endpoint extends Address {
  readonly protocol: 'http' | 'mqtt';
  /** With `requestCert`, every client must show a certificate that `ca` has signed. */
  readonly tls?: Certificates & { readonly requestCert?: boolean };
  /** An MQTT client's id must be the common name in that certificate. */
  readonly certifiesClientId?: boolean;
}

export function parseEndpoint(protocol: Endpoint['protocol'], address: string, tls?: Endpoint['tls']): Endpoint {
  const parts = parseAddress(address);
  if (parts) return { protocol, ...parts, tls };
  throw invalid(`listen.${protocol} must be HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, with no scheme.`);
}

/** Throws what listening there would. */
export async function tryEndpoint(endpoint: Endpoint): Promise<void> {
  const server = createServer((socket) => socket.destroy());
  await Listener.open(server, endpoint, 1, () => {});
  await once(server.close(), 'close');
}

/** One listening port. */
export class Listener {
  /** It holds the port that was given for a port of 0. */
  readonly url: string;
  readonly port: number;

  private constructor(
    private readonly server: Server,
    private readonly endpoint: Endpoint,
  ) {
    const { protocol, host, tls } = endpoint;
    const { port } = server.address() as AddressInfo;
    this.port = port;
    this.url = `${protocol}${tls ? 's' : ''}://${addressText({ host, port })}`;
  }

  static async open(server: Server, endpoint: Endpoint, connections: number, log: Log): Promise<Listener> {
    const { protocol, host, port } = endpoint;
    const warn = throttled(log);
    server.maxConnections = connections;
    server.on('drop', () => warn(`A connection was refused: listen.${protocol} is at its limit of ${connections}.`));
    try {
      await once(server.listen(port, host), 'listening');
    } catch (error) {
      const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      const cause = isTaken ? 'another program is using that port' : messageOf(error);
      const fix = `Choose another address with --${protocol} or listen.${protocol}.`;
      throw new EdgehouseError('failed', `Cannot listen on ${host}:${port}: ${cause}. ${fix}`);
    }
    server.on('error', (error) => warn(`A connection to listen.${protocol} failed: ${error.message}`));
    return new Listener(server, endpoint);
  }

  /** Takes renewed certificates. False if the endpoint differs in more than those. */
  renew({ host, port, tls, certifiesClientId }: Endpoint): boolean {
    const { server, endpoint } = this;
    if (host !== endpoint.host || port !== endpoint.port || !tls !== !endpoint.tls) return false;
    // Those who are connected were let in under the old rules for clients' certificates.
    if (tls?.ca !== endpoint.tls?.ca || certifiesClientId !== endpoint.certifiesClientId) return false;
    if (tls && server instanceof nodeTls().Server) server.setSecureContext(tls);
    return true;
  }
}
