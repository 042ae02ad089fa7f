import { text } from 'node:stream/consumers';
import { EdgehouseError, invalid } from '../core/errors.js';
import { causeOf, type OpenReply, request } from '../net/http/client.js';

const DEFAULT_URL = 'http://127.0.0.1:8080';

export interface ServerOptions {
  readonly url?: string;
  /** The path of a control socket, in place of the URL. */
  readonly control?: string;
}

/** A running Edgehouse, as the commands reach it. */
export class Client {
  /** Without any password or query that the URL had, so that it can be shown. */
  readonly address: string;
  private readonly socketPath: string | undefined;
  private readonly token = process.env.EDGEHOUSE_TOKEN?.trim();

  /** `advice` follows the error for a server that is not there. */
  constructor(
    { url = DEFAULT_URL, control }: ServerOptions,
    private readonly advice = "Start one with 'edgehouse serve', or name one with --url.",
  ) {
    const whole = url.includes('://') ? url : `http://${url}`;
    if (!URL.canParse(whole) || !/^https?:/i.test(whole)) throw invalid(`--url takes a URL such as ${DEFAULT_URL}.`);
    if (/[^!-~]/.test(this.token ?? '')) throw invalid('EDGEHOUSE_TOKEN holds a space or a letter outside ASCII.');
    const { origin, pathname } = new URL(whole);
    this.socketPath = control;
    this.address = origin + pathname.replace(/\/+$/, '');
  }

  /** Posts the body if there is one. */
  async json<Reply>(path: string, body?: object): Promise<Reply> {
    const reply = jsonOf(await this.text(path, body));
    if (reply === undefined) throw this.strangeReply();
    return reply as Reply;
  }

  async text(path: string, body?: object, signal?: AbortSignal): Promise<string> {
    const { status, content } = await this.send(path, body, signal, async (reply) => ({
      status: reply.status,
      content: await text(reply.body),
    }));
    if (status === 200) return content;
    throw this.refusal(status, content);
  }

  /** Posts, and gives a long reply of some type as it comes. */
  async stream(path: string, type: string): Promise<AsyncIterable<Uint8Array>> {
    const { status, headers, body } = await this.send(path, {}, undefined, async (reply) => reply);
    if (status === 200 && headers['content-type'] === type) return body;
    throw this.refusal(status, await text(body).catch(() => ''));
  }

  private refusal(status: number, content: string): EdgehouseError {
    if (status === 401) {
      return invalid(
        this.token
          ? 'The server refused the token in EDGEHOUSE_TOKEN.'
          : 'The server needs a token. Put it in EDGEHOUSE_TOKEN.',
      );
    }
    const message = (jsonOf(content) as { error?: { message?: unknown } } | undefined)?.error?.message;
    return typeof message === 'string' ? invalid(message) : this.strangeReply(` (HTTP ${status})`);
  }

  strangeReply(detail = ''): EdgehouseError {
    return new EdgehouseError('failed', `The reply of ${this.address} is not one that Edgehouse gives${detail}.`);
  }

  private async send<T>(
    path: string,
    body: object | undefined,
    signal: AbortSignal | undefined,
    read: (reply: OpenReply) => Promise<T>,
  ): Promise<T> {
    const url = new URL(this.address + path);
    const { socketPath } = this;
    const headers = {
      'content-type': 'application/json',
      ...(this.token && { authorization: `Bearer ${this.token}` }),
    };
    try {
      const method = body ? 'POST' : 'GET';
      const reply = await request(url, { method, headers, body: body && JSON.stringify(body), signal, socketPath });
      return await read(reply);
    } catch (error) {
      signal?.throwIfAborted();
      const code = causeOf(error, url);
      const advice = /CERT|SIGNATURE/.test(code)
        ? "Name its authority's PEM file in NODE_EXTRA_CA_CERTS."
        : this.advice;
      throw new EdgehouseError(
        'unavailable',
        `No server answered at ${socketPath ?? this.address} (${code}). ${advice}`,
      );
    }
  }
}

function jsonOf(content: string): unknown {
  try {
    return JSON.parse(content) ?? undefined;
  } catch {
    return undefined;
  }
}
