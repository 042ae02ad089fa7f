import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { networkLimits } from '../../net/limits.js';
import type { Engine } from '../../runtime/engine.js';
import { drained } from '../../runtime/flow.js';
import type { Access } from '../access.js';
import type { BrokerService } from '../broker/service.js';
import { type Endpoint, Listener } from '../listener.js';
import type { QueryGate } from '../query-gate.js';
import type { WebSockets } from '../websocket/server.js';
import { errorReply, HttpError } from './errors.js';
import { Exchange } from './exchange.js';
import { checkSite, grantOf, requireRole, tablesFor, urlOf } from './guard.js';
import { findRoute, type Route } from './router.js';

export interface HttpContext {
  readonly engine: Engine;
  readonly gate: QueryGate;
  readonly routes: readonly Route[];
  /** It changes with the settings. */
  readonly access: Access;
  /** Absent while the embedded broker is off. */
  readonly mqtt: BrokerService | undefined;
}

/** The HTTP port: every request passes the same checks before it reaches a route or becomes a WebSocket. */
export class HttpServer {
  private readonly underWay = new Map<ServerResponse, Promise<void>>();
  private readonly outliving = new WeakSet<ServerResponse>();
  private readonly bodies = { bytes: 0 };
  private webSockets: Promise<WebSockets> | undefined;

  private constructor(
    private readonly context: HttpContext,
    private readonly server: Server,
    readonly listener: Listener,
  ) {
    server.on('request', (request, response) => {
      const answered = this.answer(request, response).then(() => void this.underWay.delete(response));
      this.underWay.set(response, answered);
    });
    server.on('upgrade', (request, socket, head) => void this.upgrade(request, socket, head));
  }

  static async open(context: HttpContext, endpoint: Endpoint): Promise<HttpServer> {
    const { stallMilliseconds, httpConnections } = networkLimits;
    const options = {
      headersTimeout: stallMilliseconds,
      connectionsCheckingInterval: stallMilliseconds / 10,
      keepAlive: true,
      keepAliveInitialDelay: stallMilliseconds,
    };
    const server = endpoint.tls
      ? process
          .getBuiltinModule('node:https')
          .createServer({ ...options, ...endpoint.tls, handshakeTimeout: stallMilliseconds })
      : createServer(options);
    return new HttpServer(context, server, await Listener.open(server, endpoint, httpConnections, context.engine.log));
  }

  /** Ends the WebSockets whose tokens no longer hold. */
  async review(): Promise<void> {
    (await this.webSockets)?.review(this.context.access);
  }

  async close(): Promise<void> {
    this.server.close();
    const ordinary = [...this.underWay].flatMap(([response, answered]) =>
      this.outliving.has(response) ? [] : answered,
    );
    await Promise.all([drained(Promise.all(ordinary)), (await this.webSockets)?.close()]);
    const last = [...this.underWay].flatMap(([response, answered]) => (this.outliving.has(response) ? answered : []));
    void Promise.all(last).then(() => this.server.closeAllConnections());
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { access, routes, engine } = this.context;
    let exchange: Exchange | undefined;
    try {
      setHeaders(request, response, access);
      if (!this.server.listening) throw new HttpError(503, 'Edgehouse is shutting down.');
      if (request.method === 'OPTIONS') return allowPreflight(request, response, access);
      const url = urlOf(request);
      const [route, parameters] = findRoute(routes, request.method ?? '', url.pathname);
      checkSite(request, access, route.role === 'public');
      const grant = grantOf(request, access);
      if (route.role !== 'public') (route.honoursTables ? tablesFor : requireRole)(grant, route.role);
      if (route.outlivesListener) this.outliving.add(response);
      exchange = new Exchange(request, response, { url, parameters, grant, bodies: this.bodies });
      await route.handle(exchange);
    } catch (error) {
      if (request.socket.destroyed) return;
      const { status, headers, body } = errorReply(error, engine.log);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, headers).end(body);
      // A client that is still sending may not read the reply until it has finished.
      request.resume();
    } finally {
      exchange?.release();
    }
  }

  private async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const { engine, gate } = this.context;
    socket.on('error', () => socket.destroy());
    try {
      if (urlOf(request).pathname === '/mqtt') return await this.upgradeToMqtt(request, socket, head);
      this.webSockets ??= import('../websocket/server.js').then(({ WebSockets }) => new WebSockets(engine, gate));
      const webSockets = await this.webSockets;
      const { access } = this.context;
      checkSite(request, access, false);
      webSockets.accept(request, socket, head, grantOf(request, access));
    } catch (error) {
      const { status, headers, body } = errorReply(error, engine.log);
      const lines = Object.entries({ ...headers, connection: 'close' }).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join('')}\r\n${body}`, () => socket.destroy());
    }
  }

  /** From then on the connection is the broker's, which closes it. */
  private async upgradeToMqtt(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const { acceptMqtt } = await import('../broker/websocket.js');
    const { access, mqtt } = this.context;
    checkSite(request, access, false);
    if (!mqtt) throw new HttpError(404, 'The embedded broker is off. Give listen.mqtt an address.');
    acceptMqtt(mqtt, request, socket, head);
  }
}

function setHeaders({ headers }: IncomingMessage, response: ServerResponse, access: Access): void {
  const activity = randomUUID();
  response.setHeader('x-ms-activity-id', activity);
  response.setHeader('x-ms-client-request-id', headers['x-ms-client-request-id'] ?? activity);
  response.setHeader('x-content-type-options', 'nosniff');
  response.setHeader('cache-control', 'no-store');
  if (headers.origin && access.trusts(headers.origin))
    response.setHeader('access-control-allow-origin', headers.origin);
}

function allowPreflight(request: IncomingMessage, response: ServerResponse, access: Access): void {
  checkSite(request, access, false);
  response.setHeader('access-control-allow-methods', 'GET, POST, PUT, DELETE');
  response.setHeader('access-control-allow-headers', request.headers['access-control-request-headers'] ?? '');
  response.writeHead(204).end();
}
