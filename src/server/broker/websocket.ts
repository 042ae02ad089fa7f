import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { invalid } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { networkLimits } from '../../net/limits.js';
import { ENVELOPE_BYTES } from '../../net/mqtt/channel.js';
import { HttpError } from '../http/errors.js';
import type { BrokerService } from './service.js';

/** The second is that of MQTT 3.1. */
const PROTOCOLS = ['mqtt', 'mqttv3.1'];

const handshakes = new WebSocketServer({
  noServer: true,
  clientTracking: false,
  maxPayload: limits.messageBytes + 2 * ENVELOPE_BYTES,
  handleProtocols: (offered) => PROTOCOLS.find((protocol) => offered.has(protocol)) ?? false,
});

/** `/mqtt`. The token comes in the CONNECT, as over TCP. Throws what the client should hear in place of the handshake. */
export function acceptMqtt(service: BrokerService, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  if (service.needsCertificate && !(request.socket as TLSSocket).authorized)
    throw new HttpError(403, "The broker needs a client certificate. Add 'http' to listen.tls.clients.listeners.");
  const peer = service.peerOf(request.socket);
  handshakes.handleUpgrade(request, socket, head, (webSocket) => {
    const stream = createWebSocketStream(webSocket);
    let frameBytes = 0;
    webSocket.prependListener('message', (_, isBinary) => {
      frameBytes = 0;
      if (!isBinary) stream.destroy(invalid('It sent MQTT in a text frame.'));
    });
    // A frame is held until it is whole, and only a client that has been let in may make Edgehouse hold a large one.
    let bytes = 0;
    const count = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (bytes > 2 * networkLimits.controlPacketBytes) stream.destroy(invalid('It sent too much before its CONNECT.'));
    };
    socket.on('data', count);
    const admitted = (): void => void socket.off('data', count);
    const client = service.broker.accept(stream, { ...peer, admitted, heldBytes: () => frameBytes });
    socket.prependListener('data', (chunk: Buffer) => {
      frameBytes += chunk.length;
      client?.onGrowth();
    });
  });
}
