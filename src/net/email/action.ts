import type { NodemailerError, SendMailOptions, SMTPTransportOptions } from 'nodemailer';
import { DeliveryError, type Parcel } from '../../actions/action.js';
import type { Kind } from '../../actions/kind.js';
import { type Notice, noticeOf, plainText } from '../../actions/notice.js';
import type { ActionSettings } from '../../actions/settings.js';
import type { Clock } from '../../core/clock.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { TICKS_PER_HOUR } from '../../core/types.js';
import { isLoopback } from '../../server/listener.js';
import { entraTokens } from '../azure/entra.js';
import { privateUrl } from '../http/client.js';
import { TokenSource } from '../http/oauth.js';
import { readCertificates } from '../tls.js';

type Settings = ActionSettings['email'];

const EXCHANGE_RESOURCE = 'https://outlook.office365.com';
const IMPLICIT_TLS_PORT = 465;
const DEFAULT_PORTS = { starttls: 587, tls: IMPLICIT_TLS_PORT, none: 25 };

export const email: Kind<Settings> = {
  timeout: '60s',
  rateLimit: { count: 30, per: TICKS_PER_HOUR },
  create(settings, { clock, directory }) {
    checkAddresses(settings);
    const connection = connectionOf(settings, directory);
    const tokens = tokensOf(settings, clock);
    const { username: user, password: pass } = settings;
    return {
      async send(parcel, signal) {
        const { createTransport } = await import('nodemailer');
        const accessToken = await tokens?.token(signal);
        const auth = accessToken ? { type: 'OAuth2' as const, user, accessToken } : pass ? { user, pass } : undefined;
        const { rejectedErrors = [] } = await createTransport({ ...connection, auth })
          .sendMail({ ...mailOf(settings, parcel), signal })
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
};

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

function mailOf({ from, to, cc }: Settings, parcel: Parcel): SendMailOptions {
  const notice = noticeOf(parcel);
  return {
    from,
    to,
    cc,
    messageId: `<${parcel.id}@edgehouse.invalid>`,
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
    return new EdgehouseError('unavailable', `The mail server could not be reached (${cause}).`);
  }
  const [detailed = ''] = / [245]\.\d{1,3}\.\d{1,3}\b/.exec(response ?? '') ?? [];
  const hint = command === 'STARTTLS' ? " If it has no TLS, set 'security: none'." : '';
  const reason = `The mail server answered ${responseCode}${detailed} to ${command ?? 'the message'}.${hint}`;
  return new DeliveryError(reason, responseCode >= 500 ? { maxRefusals } : {});
}
