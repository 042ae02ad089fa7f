import type { CancelTimer } from '../../core/clock.js';
import type { Ticks } from '../../core/types.js';
import type { Subscription } from './control-packets.js';
import type { Outlet, Queue } from './queue.js';

/** A connected client, as its session knows it. */
export interface Connected extends Outlet {
  /** Ends the connection, and leaves the session before it returns. */
  drop(error: Error): void;
}

/**
 * What the broker keeps for one client. It is known by its token and its client id together. Two tokens that use one
 * client id have two sessions, so neither can read, end or take the other's, nor keep it out by connecting first.
 */
export class Session {
  readonly key: string;
  /** By filter. */
  readonly subscriptions = new Map<string, Subscription>();
  client: Connected | undefined;
  /** The uptime at which its client left. */
  leftAt: Ticks | undefined;
  cancelExpiry: CancelTimer | undefined;
  /** The will of a client that has left, until its delay is over. */
  will: { readonly send: () => void; readonly cancel: CancelTimer } | undefined;
  isEnded = false;

  constructor(
    readonly tokenId: string,
    readonly clientId: string,
    /** How long its client asked for it to outlast a connection. */
    public expirySeconds: number,
    /** Its number in the store. Only a persistent session has one. */
    readonly storedAs: number | undefined,
    readonly queue: Queue,
  ) {
    this.key = sessionKey(tokenId, clientId);
  }
}

/** A token's id has no slash, so no client id can make the key of another token's session. */
export function sessionKey(tokenId: string, clientId: string): string {
  return `${tokenId}/${clientId}`;
}

/** The name under which a session's QoS 2 receipts are kept. */
export function receiptsName({ key }: Session): string {
  return `embedded/${key}`;
}
