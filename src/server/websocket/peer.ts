import type { WebSocket } from 'ws';
import type { Warn } from '../../health/log.js';
import { droppedClients } from '../../net/counters.js';
import { networkLimits } from '../../net/limits.js';
import type { Engine } from '../../runtime/engine.js';

const TRY_AGAIN_LATER = 1013;

/** The far end of a WebSocket. Nothing waits for it: when it leaves too much unread, it is dropped. */
export class Peer {
  constructor(
    readonly socket: WebSocket,
    private readonly engine: Engine,
    private readonly warn: Warn,
  ) {
    socket.on('ping', () => this.dropIfSlow());
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  send(text: string, written?: () => void): void {
    this.dropIfSlow();
    this.socket.send(text, written);
  }

  /** `waiting` is what is kept for it besides what the socket holds. */
  dropIfSlow(waiting = 0): void {
    const { unsentBytes } = networkLimits;
    if (!this.isOpen || this.socket.bufferedAmount + waiting <= unsentBytes) return;
    const reason = `It left more than the limit of ${unsentBytes.toLocaleString('en-US')} bytes unread.`;
    droppedClients(this.engine, 'websocket').value++;
    this.warn(`A slow WebSocket client was dropped. ${reason}`);
    this.socket.close(TRY_AGAIN_LATER, reason);
  }
}
