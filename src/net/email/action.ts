import type { NodemailerError, SendMailOptions, SMTPTransportOptions } from 'nodemailer';
import * as z from 'zod';
import { defineAction, type Notification, rateLimitKey, timeoutKey } from '../../actions/action.js';
import { type Notice, noticeOf, plainText } from '../../actions/notice.js';
import { giveUp, retryLater } from '../../connector/retry.js';
import type { Clock } from '../../core/clock.js';
import { invalid } from '../../core/errors.js';
import { TICKS_PER_HOUR } from '../../core/types.js';
import { oneOrMore, text } from '../../settings/text.js';
import { isLoopback } from '../address.js';
import { entraSchema, entraTokens } from '../azure/entra.js';
import { privateUrl } from '../http/client.js';
import { TokenSource } from '../http/oauth.js';
import { readCertificates } from '../tls.js';

const emailSchema = z.strictObject({
  host: text,
  port: z.coerce.number().int().min(1).max(65_535).optional().describe('The default is 587, or 465 with tls.'),
  security: z.enum(['starttls', 'tls', 'none']).optional().describe('The default is starttls, or tls on port 465.'),
  ca: text.optional().describe("A PEM file of the authorities that may sign the server's certificate."),
  username: text.optional(),
  password: z.string().min(1).optional(),
  entra: entraSchema.optional().describe('OAuth for Exchange Online.'),
  oauth: z
    .strictObject({ tokenUrl: text, clientId: text, clientSecret: text, refreshToken: text })
    .optional()
    .describe('OAuth by a refresh token, as for Gmail.'),
  from: text,
  to: oneOrMore,
  cc: oneOrMore.optional(),
  rateLimit: rateLimitKey,
  timeout: timeoutKey,
});

type Settings = z.infer<typeof emailSchema>;

const EXCHANGE_RESOURCE = 'https://outlook.office365.com';
const IMPLICIT_TLS_PORT = 465;
const DEFAULT_PORTS = { starttls: 587, tls: IMPLICIT_TLS_PORT, none: 25 };

export const email = defineAction({
  settings: emailSchema,
  timeout: '60s',
  rateLimit: { count: 30, per: TICKS_PER_HOUR },
  create(settings, { clock, directory }) {
    checkAddresses(settings);
    const connection = connectionOf(settings, directory);
    const tokens = tokensOf(settings, clock);
    const { username: user, password: pass } = settings;
    return {
      async send(notification, signal) {
        const { createTransport } = await import('nodemailer');
        const accessToken = await tokens?.token(signal);
        const auth = accessToken ? { type: 'OAuth2' as const, user, accessToken } : pass ? { user, pass } : undefined;
        const { rejectedErrors = [] } = await createTransport({ ...connection, auth })
          .sendMail({ ...mailOf(settings, notification), signal })
          .catch((error: NodemailerError) => {
            const needsNewToken = accessToken !== undefined && error.code === 'EAUTH';
            if (needsNewToken) tokens?.forget(accessToken);
            throw failureOf(error, needsNewToken ? 2 : 1);
          });
        // The other recipients have the mail, and get it again on each retry.
        if (rejectedErrors.length > 0) throw failureOf(rejectedErrors[0], 1);
      },
    };
  },
});

function checkAddresses({ from, to, cc = [] }: Settings): void {
  for (const address of [from, to, cc].flat()) {
    if (!/[^\s@]@[^\s@]/.test(address) || /[{}\p{Cc}]/u.test(address))
      throw invalid(`${JSON.stringify(address)} is not an e-mail address.`);
  }
}

function connectionOf(settings: Settings, directory: string): SMTPTransportOptions {
  const { host, username, password, entra, oauth } = settings;
  const security = settings.security ?? (settings.port === IMPLICIT_TLS_PORT ? 'tls' : 'starttls');
  const ways = [password, entra, oauth].filter((way) => way !== undefined).length;
  if (ways !== (username === undefined ? 0 : 1))
    throw invalid("To sign in, give 'username' and exactly one of 'password', 'entra' and 'oauth'.");
  if (security === 'none' && username !== undefined && !isLoopback(host))
    throw invalid("Signing in with 'security: none' would send the secret in the clear. Use starttls or tls.");
  return {
    host,
    port: settings.port ?? DEFAULT_PORTS[security],
    secure: security === 'tls',
    requireTLS: security === 'starttls',
    ignoreTLS: security === 'none',
    tls: { ca: readCertificates({ ca: settings.ca }, directory).ca },
  };
}

function tokensOf({ entra, oauth }: Settings, clock: Clock): TokenSource | undefined {
  if (!oauth) return entra && entraTokens(entra, EXCHANGE_RESOURCE, clock);
  const grant = {
    grant_type: 'refresh_token',
    client_id: oauth.clientId,
    client_secret: oauth.clientSecret,
    refresh_token: oauth.refreshToken,
  };
  return new TokenSource(privateUrl(oauth.tokenUrl, 'tokenUrl'), grant, clock);
}

function mailOf({ from, to, cc }: Settings, notification: Notification): SendMailOptions {
  const notice = noticeOf(notification);
  return {
    from,
    to,
    cc,
    messageId: `<${notification.id}@edgehouse.invalid>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
    // A zero-width space keeps a reader from decoding a value that looks like an encoded word.
    subject: notice.subject.replaceAll('=?', '=\u200b?'),
    text: plainText(notice),
    html: htmlOf(notice),
  };
}

function htmlOf({ headline, message, facts }: Notice): string {
  const html = (text: string): string =>
    text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`).replace(/\r?\n/g, '<br>');
  const rows = facts.map(([name, value]) => `<tr><th align="left">${html(name)}</th><td>${html(value)}</td></tr>`);
  return `<h2>${html(headline)}</h2>\n<p>${html(message)}</p>\n<table cellpadding="4">\n${rows.join('\n')}\n</table>`;
}

/** Of the server's answer only the numbers are shown, since its text may echo a secret. */
function failureOf({ code, command, response, responseCode, message }: NodemailerError, maxRefusals: number): Error {
  if (responseCode === undefined) {
    const cause = response === undefined ? message.split('\n')[0] : code;
    return retryLater(`The mail server could not be reached (${cause}).`);
  }
  const [detailed = ''] = / [245]\.\d{1,3}\.\d{1,3}\b/.exec(response ?? '') ?? [];
  const hint = command === 'STARTTLS' ? " If it has no TLS, set 'security: none'." : '';
  const reason = `The mail server answered ${responseCode}${detailed} to ${command ?? 'the message'}.${hint}`;
  return responseCode >= 500 ? giveUp(reason, maxRefusals) : retryLater(reason);
}
