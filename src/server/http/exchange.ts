import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type * as z from 'zod';
import { invalid, messageOf, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { Serial } from '../../core/serial.js';
import { networkLimits } from '../../net/limits.js';
import { checked, readJson } from '../../settings/json.js';
import type { Grant } from '../access.js';
import { HttpError } from './errors.js';

export type PathParameters = ReadonlyMap<string, string>;

const JSON_TYPE = 'application/json; charset=utf-8';
/** UTF-16 units of a long reply that are written between two pauses. */
const WRITE_LENGTH = 64 * 1024;

/** One body is inflated at a time, since its size is not known until then and the disk needs the same threads. */
const inflating = new Serial();

export interface ExchangeContext {
  readonly url: URL;
  readonly parameters: PathParameters;
  /** Absent on a public route, for a client with no valid token. */
  readonly grant: Grant | undefined;
  /** The bytes of all bodies that the server holds. */
  readonly bodies: { bytes: number };
}

/** One request and its reply. */
export class Exchange {
  readonly search: URLSearchParams;
  readonly grant: Grant | undefined;
  /** Aborted when the client leaves. */
  readonly signal: AbortSignal;
  private heldBytes = 0;

  constructor(
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
    private readonly context: ExchangeContext,
  ) {
    this.search = context.url.searchParams;
    this.grant = context.grant;
    const leaving = new AbortController();
    this.signal = leaving.signal;
    response.once('close', () => response.writableFinished || leaving.abort());
  }

  parameter(name: string): string {
    const value = this.context.parameters.get(name);
    if (value === undefined) throw new Error(`The route's path has no ':${name}'.`);
    return value;
  }

  /** Gzip is told by its first bytes, because Kusto's own client labels some plain bodies as gzip. */
  async body(): Promise<Buffer> {
    const { request } = this;
    if (Number(request.headers['content-length']) > limits.messageBytes) throw tooLarge();
    const chunks: Buffer[] = [];
    // A sender that stops half way would keep its part of the bodies' budget.
    request.setTimeout(networkLimits.stallMilliseconds);
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      if (this.heldBytes + chunk.length > limits.messageBytes) throw tooLarge();
      this.hold(chunk.length);
      chunks.push(chunk);
    }
    request.setTimeout(0);
    const body = Buffer.concat(chunks);
    return body[0] === 0x1f && body[1] === 0x8b ? this.inflate(body) : body;
  }

  /** An empty body is an empty object. */
  async json<T>(schema: z.ZodType<T>): Promise<T> {
    return readJson(new TextDecoder().decode(await this.body()) || '{}', schema, 'The request');
  }

  query<T>(schema: z.ZodType<T>): T {
    return checked(Object.fromEntries(this.search), schema, 'The query string');
  }

  send(type: string, body: string | Uint8Array, status = 200): void {
    this.response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
  }

  sendJson(value: unknown, status = 200): void {
    this.send(JSON_TYPE, JSON.stringify(value), status);
  }

  streamJson(pieces: Iterable<string>): Promise<void> {
    return this.stream(JSON_TYPE, pieces);
  }

  /** Takes the next pieces only as the client reads, and makes way for ingestion between them. */
  async stream(type: string, pieces: Iterable<string>): Promise<void> {
    const { response, signal } = this;
    response.setHeader('content-type', type);
    let text = '';
    for (const piece of pieces) {
      text += piece;
      if (text.length < WRITE_LENGTH) continue;
      response.setTimeout(networkLimits.stallMilliseconds);
      if (!response.write(text)) await once(response, 'drain', { signal });
      await setImmediate(undefined, { signal });
      text = '';
    }
    response.end(text);
  }

  /** The server calls it when the route has finished. */
  release(): void {
    this.context.bodies.bytes -= this.heldBytes;
    this.heldBytes = 0;
  }

  private hold(bytes: number): void {
    const { bodies } = this.context;
    if (bodies.bytes + bytes > networkLimits.bodyBytesAtOnce)
      throw new HttpError(429, overLimit('The size of all requests under way', networkLimits.bodyBytesAtOnce).message);
    bodies.bytes += bytes;
    this.heldBytes += bytes;
  }

  private async inflate(body: Buffer): Promise<Buffer> {
    const inflated = await inflating
      .run(() => promisify(gunzip)(body, { maxOutputLength: limits.messageBytes }))
      .catch((error) => {
        throw error instanceof RangeError ? tooLarge() : invalid(`The body is not valid gzip: ${messageOf(error)}.`);
      });
    this.hold(inflated.length);
    return inflated;
  }
}

function tooLarge(): HttpError {
  return new HttpError(413, overLimit('The size of the body in bytes', limits.messageBytes).message);
}
