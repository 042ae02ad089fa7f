import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { throttled, type Warn } from '../../health/log.js';
import type { Engine } from '../../runtime/engine.js';
import { drained } from '../../runtime/flow.js';
import { InletCache } from '../../runtime/request-inlets.js';
import type { Access, Grant } from '../access.js';
import { HttpError } from '../http/errors.js';
import { requireTable, requireToken, tablesFor, urlOf } from '../http/guard.js';
import { matchPath } from '../http/router.js';
import type { QueryGate } from '../query-gate.js';
import { IngestSession, ingestOptions } from './ingest.js';
import { LiveSession } from './live.js';
import { Peer } from './peer.js';

/** A browser that offers a token must be answered with some subprotocol, and the token is not sent back. */
const PROTOCOL = 'edgehouse';
const GOING_AWAY = 1001;
const POLICY_VIOLATION = 1008;

interface Session {
  /** Takes no more, and resolves once all that is owed has been sent. */
  finish(): Promise<void>;
}

export class WebSockets {
  private readonly server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: limits.messageBytes,
    // Text that is not UTF-8 is one bad frame, and must not end the connection.
    skipUTF8Validation: true,
    handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
  });
  private readonly sessions = new Map<WebSocket, { session: Session; grant: Grant }>();
  private readonly inlets: InletCache;
  private readonly warn: Warn;

  constructor(
    private readonly engine: Engine,
    private readonly gate: QueryGate,
  ) {
    this.inlets = new InletCache(engine);
    this.warn = throttled(engine.log);
  }

  /** Throws what the client should hear in place of the handshake. */
  accept(request: IncomingMessage, stream: Duplex, head: Buffer, grant: Grant | undefined): void {
    const { pathname, searchParams } = urlOf(request);
    const table = matchPath('/ingest/:table', pathname)?.get('table');
    if (table === undefined && pathname !== '/live')
      throw new HttpError(404, 'WebSockets are served at /ingest/{table}, /live and /mqtt.');
    requireToken(grant);
    const readable = table === undefined ? tablesFor(grant, 'read') : undefined;
    if (table !== undefined) requireTable(grant, 'ingest', table);
    const inlet = table === undefined ? undefined : this.inlets.get(ingestOptions(table, searchParams));
    this.server.handleUpgrade(request, stream, head, (socket) => {
      const peer = new Peer(socket, this.engine, this.warn);
      const session = inlet
        ? new IngestSession(this.engine, peer, inlet)
        : new LiveSession(this.engine, peer, this.gate, grant, readable);
      this.sessions.set(socket, { session, grant });
      socket.on('close', () => this.sessions.delete(socket));
      socket.on('error', (error: NodeJS.ErrnoException) => {
        const isTooLarge = error.code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH';
        const cause = isTooLarge ? overLimit('The size of a frame in bytes', limits.messageBytes) : error;
        this.warn(`A WebSocket was closed. ${cause.message}`, { client: request.socket.remoteAddress });
      });
    });
  }

  review(access: Access): void {
    for (const [socket, { session, grant }] of this.sessions)
      if (!access.upholds(grant)) void end(socket, session, POLICY_VIOLATION, 'The token no longer holds.');
  }

  async close(): Promise<void> {
    this.server.close();
    const open = [...this.sessions];
    await Promise.all(open.map(([socket, { session }]) => end(socket, session, GOING_AWAY, 'Edgehouse is stopping.')));
  }
}

async function end(socket: WebSocket, session: Session, code: number, reason: string): Promise<void> {
  const closed = once(socket, 'close').catch(() => {});
  await session.finish();
  socket.resume();
  socket.close(code, reason);
  await drained(closed);
  socket.terminate();
}
