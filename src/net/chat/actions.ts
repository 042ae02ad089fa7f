import * as z from 'zod';
import { type ActionConnector, type Notification, rateLimitKey, timeoutKey } from '../../actions/action.js';
import { fitted, type Notice, noticeOf, plainText } from '../../actions/notice.js';
import type { RateLimit } from '../../connector/rate-limit.js';
import { TICKS_PER_MINUTE } from '../../core/types.js';
import { text } from '../../settings/text.js';
import { type HttpRequest, privateUrl } from '../http/client.js';
import { httpSender } from '../http/sender.js';

/** Teams takes 28 KB after a wrapping of its own, and Slack 40,000 characters. */
const MAX_BODY_BYTES = 20_000;

const chatSchema = z.strictObject({
  url: text.describe("The webhook's URL, which is a secret."),
  rateLimit: rateLimitKey,
  timeout: timeoutKey,
});

function chat(rateLimit: RateLimit, bodyOf: (notice: Notice) => string): ActionConnector<z.infer<typeof chatSchema>> {
  return {
    settings: chatSchema,
    timeout: '30s',
    rateLimit,
    create(settings, { clock }) {
      const url = privateUrl(settings.url);
      const request = (notification: Notification): HttpRequest => ({
        url,
        body: fitted(noticeOf(notification), MAX_BODY_BYTES, bodyOf),
      });
      return { send: httpSender({ request }, clock) };
    },
  };
}

export const teams = chat({ count: 10, per: 5n * TICKS_PER_MINUTE }, teamsMessage);

export const slack = chat({ count: 10, per: TICKS_PER_MINUTE }, slackMessage);

/** A TextRun, unlike a TextBlock or a Fact, is not read as Markdown. A zero-width space disarms `{{DATE(…)}}`. */
function run(text: string, style: object = {}): object {
  return { type: 'TextRun', text: text.replace(/\{(?=\{)/g, '{\u200b'), ...style };
}

function paragraph(spacing: string, ...inlines: object[]): object {
  return { type: 'RichTextBlock', spacing, inlines };
}

function teamsMessage({ headline, message, facts }: Notice): string {
  const body = [
    paragraph('None', run(headline, { size: 'Medium', weight: 'Bolder' })),
    ...message.split(/\r?\n/).flatMap((line) => (line === '' ? [] : paragraph('Small', run(line)))),
    ...facts.map(([name, value], index) =>
      paragraph(index === 0 ? 'Medium' : 'None', run(`${name}: `, { weight: 'Bolder' }), run(value || ' ')),
    ),
  ];
  const content = { type: 'AdaptiveCard', version: '1.4', body };
  const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', content }];
  return JSON.stringify({ type: 'message', attachments });
}

function slackMessage(notice: Notice): string {
  const text = plainText(notice).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false });
}
