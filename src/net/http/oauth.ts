import { retryLater } from '../../connector/retry.js';
import type { Clock } from '../../core/clock.js';
import type { EdgehouseError } from '../../core/errors.js';
import { TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import { type HttpReply, post, replyMembers } from './client.js';

const RENEW_SECONDS_EARLY = 300;
const USUAL_LIFE_SECONDS = 3600;

/** Only codes that cannot be an echo of a secret are shown: those of RFC 6749, and Entra's numbered ones. */
const ERROR_CODE =
  /\b(?:invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_grant_type|AADSTS\d{5,7})\b/g;

/** Gets OAuth 2.0 access tokens by one grant, and keeps each until shortly before it ends. */
export class TokenSource {
  private current: { readonly token: string; readonly renewAt: Ticks } | undefined;
  private fetching: Promise<string> | undefined;

  constructor(
    private readonly url: URL,
    private readonly grant: Readonly<Record<string, string>>,
    private readonly clock: Clock,
  ) {}

  /** Callers at the same time share one request, which the first one's signal ends. */
  async token(signal: AbortSignal): Promise<string> {
    if (this.current && this.clock.monotonic() < this.current.renewAt) return this.current.token;
    this.fetching ??= this.fetch(signal).finally(() => {
      this.fetching = undefined;
    });
    return this.fetching;
  }

  /** Call when a service has refused the token. */
  forget(token: string): void {
    if (this.current?.token === token) this.current = undefined;
  }

  private async fetch(signal: AbortSignal): Promise<string> {
    const askedAt = this.clock.monotonic();
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const body = new URLSearchParams(this.grant).toString();
    const reply = await post('The sign-in service', { url: this.url, headers, body }, signal).catch((error) => {
      // Those who share the request did not abort it themselves.
      throw signal.aborted ? retryLater('The sign-in service did not answer in time.') : error;
    });
    const members = replyMembers(reply);
    const token = members.get('access_token');
    if (reply.status !== 200 || typeof token !== 'string' || token === '') throw noToken(reply);
    const stated = Number(members.get('expires_in'));
    const life = Number.isFinite(stated) ? stated : USUAL_LIFE_SECONDS;
    const useFor = Math.floor(Math.max(life - RENEW_SECONDS_EARLY, life / 2));
    this.current = { token, renewAt: askedAt + BigInt(useFor) * TICKS_PER_SECOND };
    return token;
  }
}

function noToken({ status, body }: HttpReply): EdgehouseError {
  const details = [`HTTP ${status}`, ...new Set(body.match(ERROR_CODE))].slice(0, 3);
  return retryLater(`The sign-in service gave no token (${details.join(', ')}).`);
}
