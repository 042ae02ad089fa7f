import { hash } from 'node:crypto';
import * as z from 'zod';
import { limits } from '../../core/limits.js';
import { record } from '../../core/shape.js';
import { durationSchema, ticksOf } from '../../rules/duration.js';
import { defineSource, type SourceContext } from '../../sources/source.js';
import { checkRequest, conditionalGet, type Validators } from './fetch.js';

/** What is known of the last answer that was stored. */
export interface Position {
  /** A digest of the request and the table, so that no secret is stored and other settings start afresh. */
  readonly request: string;
  readonly validators: Validators;
}

/** Asks for one URL on a cadence. Each new answer is a message. */
export const httpSource = defineSource({
  settings: z
    .strictObject({
      url: z.string().min(1).describe('Each new answer is a message.'),
      every: durationSchema.optional().describe('How often to ask. The default is 1m.'),
      headers: z.record(z.string(), z.string()).optional().describe('Sent with each request.'),
      timeout: durationSchema.optional().describe('How long one answer may take. The default is 30s.'),
    })
    .describe('A URL to poll.'),
  describe: () => 'polled over HTTP',
  check: ({ url, headers }) => checkRequest(url, headers),
  every: ({ every = '1m' }) => every,
  positionShape: record<Position>({
    request: 'request',
    validators: ['validators', record<Validators>({ etag: 'etag', lastModified: 'lastModified' })],
  }),
  async run({ url, headers, timeout = '30s' }, { table, position, store, clock, signal }: SourceContext<Position>) {
    const request = hash('sha256', JSON.stringify([url, headers, table]), 'base64url');
    const fetched = await conditionalGet(url, {
      headers,
      validators: position?.request === request ? position.validators : undefined,
      timeout: ticksOf(timeout),
      maxBytes: limits.messageBytes,
      signal,
    });
    if (!fetched || fetched.chunks.length === 0) return;
    const message = { payload: Buffer.concat(fetched.chunks), receivedAt: clock.now() };
    await store([message], () => ({ request, validators: fetched.validators }));
  },
});
