import { createServer, type Server, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { networkLimits } from '../../net/limits.js';
import { Dispatcher, type OpenSource } from '../../net/mqtt/dispatcher.js';
import type { Receipts } from '../../net/mqtt/memory.js';
import type { UnmatchedTopics } from '../../net/mqtt/unmatched.js';
import { nodeTls } from '../../net/tls.js';
import type { Engine } from '../../runtime/engine.js';
import { type Endpoint, Listener } from '../listener.js';
import { Broker, type BrokerSettings } from './broker.js';
import type { Peer } from './client.js';

export interface BrokerContext {
  readonly engine: Engine;
  readonly receipts: Receipts;
  readonly unmatched: UnmatchedTopics;
}

export interface BrokerSetup extends BrokerSettings {
  readonly endpoint: Endpoint;
  readonly sources: readonly OpenSource[];
}

/** The embedded broker, joined to its sources and its port. */
export class BrokerService {
  readonly broker: Broker;
  /** It is set by `open`. */
  listener!: Listener;
  private readonly dispatcher: Dispatcher;
  private readonly server: Server;

  private constructor(
    context: BrokerContext,
    private setup: BrokerSetup,
  ) {
    const { tls } = setup.endpoint;
    this.dispatcher = new Dispatcher(context.engine, context.unmatched, (message) => this.broker.reaches(message));
    this.broker = new Broker(context.engine, this.dispatcher, context.receipts, setup.access);
    this.reconfigure(setup);
    const accept = (socket: Socket): void => {
      socket.setNoDelay(true).setKeepAlive(true, networkLimits.stallMilliseconds);
      this.broker.accept(socket, this.peerOf(socket));
    };
    const options = { allowHalfOpen: true, handshakeTimeout: networkLimits.stallMilliseconds, ...tls };
    this.server = tls ? nodeTls().createServer(options, accept) : createServer(options, accept);
    this.server.on('tlsClientError', (error: NodeJS.ErrnoException, socket: TLSSocket) => {
      this.broker.losses.warn(`An MQTT client failed to start TLS: ${socket.authorizationError ?? error.code}.`);
      socket.destroy();
    });
  }

  static async open(context: BrokerContext, setup: BrokerSetup): Promise<BrokerService> {
    const service = new BrokerService(context, setup);
    try {
      const { server } = service;
      service.listener = await Listener.open(server, setup.endpoint, networkLimits.mqttConnections, context.engine.log);
      return service;
    } catch (error) {
      await service.close();
      throw error;
    }
  }

  /** Whether a client must have shown a certificate, by whichever port it comes. */
  get needsCertificate(): boolean {
    return this.setup.endpoint.tls?.requestCert === true;
  }

  reconfigure(setup: BrokerSetup): void {
    this.setup = setup;
    this.dispatcher.use(setup.sources);
    this.broker.reconfigure(setup);
  }

  peerOf(socket: Socket): Peer {
    const address = socket.remoteAddress;
    if (!this.setup.endpoint.certifiesClientId) return { address };
    const name: unknown = (socket as TLSSocket).getPeerCertificate().subject?.CN;
    // No client id holds NUL, so a certificate with no common name, or with several, fits none.
    return { address, certifiedId: typeof name === 'string' ? name : '\0' };
  }

  close(): Promise<void> {
    this.server.close();
    return this.broker.close();
  }
}
