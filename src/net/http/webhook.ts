import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { defineAction, expiryKey, type Notification, timeoutKey } from '../../actions/action.js';
import { Bodies, bodySchema, type Syntax, urlText } from '../../actions/body.js';
import { fill } from '../../actions/templates.js';
import { giveUp } from '../../connector/retry.js';
import { invalid } from '../../core/errors.js';
import { TICKS_PER_SECOND, UNIX_EPOCH } from '../../core/types.js';
import type { Alert } from '../../rules/alert.js';
import { oneOrMore, text } from '../../settings/text.js';
import { checkedHeaders, type HttpRequest, httpUrl } from './client.js';
import { httpSender } from './sender.js';

const SHORTEST_KEY = 24;
const OWN_HEADERS = /^(?:webhook-(?:id|timestamp|signature)|content-length|transfer-encoding)$/i;
const CONTENT_TYPES: Readonly<Record<Syntax, string>> = {
  json: 'application/json',
  xml: 'application/xml',
  form: 'application/x-www-form-urlencoded',
  text: 'text/plain; charset=utf-8',
};

export const webhook = defineAction({
  settings: z.strictObject({
    url: text.describe('The path and the query may hold {Column}.'),
    secret: oneOrMore.optional().describe('whsec_ and a base64 key, to sign as in Standard Webhooks.'),
    headers: z.record(z.string(), z.string()).optional(),
    body: bodySchema.optional().describe('A template. The default is the alert as JSON.'),
    resolvedBody: bodySchema.optional().describe('A template for resolved notices.'),
    expiry: expiryKey,
    timeout: timeoutKey,
  }),
  timeout: '15s',
  create({ url, secret = [], headers = {}, body, resolvedBody }, { clock }) {
    const keys = [secret].flat().map(signingKey);
    const extraHeaders = checkedHeaders(headers);
    const taken = Object.keys(headers).find((name) => OWN_HEADERS.test(name));
    if (taken) throw invalid(`The header '${taken}' is set by Edgehouse.`);
    // `@` is common in URLs, so only braces mark a placeholder here.
    const [, start = '', path = '', query = ''] = /^(.*?\/\/[^/?]*)([^?]*)(.*)$/s.exec(url) ?? [];
    const [pathTemplate, queryTemplate] = [path, query].map((part) => part.replaceAll('@', '@@'));
    if (start.includes('{')) throw invalid("A placeholder may stand only in the path or the query of 'url'.");
    httpUrl(start);
    const bodies = new Bodies(['body', body], ['resolvedBody', resolvedBody], syntaxOf(extraHeaders['content-type']));
    const request = ({ id, alerts: [alert] }: Notification): HttpRequest => {
      const { text: body, syntax } = bodies.of(alert);
      const timestamp = String((clock.now() - UNIX_EPOCH) / TICKS_PER_SECOND);
      const signatures = keys.map((key) => signature(key, id, timestamp, body)).join(' ');
      return {
        url: new URL(start + filledPath(pathTemplate, alert) + fill(queryTemplate, alert, urlText)),
        headers: {
          'content-type': CONTENT_TYPES[syntax],
          ...extraHeaders,
          'webhook-id': id,
          'webhook-timestamp': timestamp,
          ...(signatures && { 'webhook-signature': signatures }),
        },
        body,
      };
    };
    // A 404 or a 401 often passes, as when the receiver is being deployed.
    const send = httpSender({ request, maxRefusals: 3 }, clock);
    return { send, takes: bodies.takes, templates: [[['url'], pathTemplate + queryTemplate], ...bodies.templates] };
  },
});

export function signature(key: Uint8Array, id: string, timestamp: string, body: string): string {
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

function signingKey(secret: string): Buffer {
  const [, base64 = ''] = /^(?:whsec_)?([A-Za-z0-9+/]+={0,2})$/.exec(secret) ?? [];
  const key = Buffer.from(base64, 'base64');
  if (key.length >= SHORTEST_KEY) return key;
  const how = 'Make one with: echo whsec_$(openssl rand -base64 32)';
  throw invalid(`'secret' must be whsec_ and then at least ${SHORTEST_KEY} bytes in base64. ${how}`);
}

/** Any other type leaves it to the template, as some receivers want JSON sent as plain text. */
function syntaxOf(contentType = ''): Syntax | undefined {
  if (/[/+]json\b/i.test(contentType)) return 'json';
  if (/[/+](?:xml|html)\b/i.test(contentType)) return 'xml';
  return contentType.toLowerCase().startsWith(CONTENT_TYPES.form) ? 'form' : undefined;
}

/** No encoding keeps `..` from meaning the parent, so a value that makes such a segment cannot be sent. */
function filledPath(template: string, alert: Alert): string {
  const path = fill(template, alert, urlText);
  const dotSegments = (text: string): number => text.split('/').filter((segment) => /^\.\.?$/.test(segment)).length;
  if (dotSegments(path) > dotSegments(template)) throw giveUp("A value would put '.' or '..' in the URL's path.");
  return path;
}
