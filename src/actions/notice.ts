import type { Alert } from '../rules/alert.js';
import { displayText } from '../rules/template.js';
import { formatIsoDatetime } from '../values/datetime.js';
import type { Notification } from './action.js';

export type Fact = readonly [name: string, value: string];

/** A notification as people read it. All of it is plain text, for each medium to escape. */
export interface Notice {
  /** One line. */
  readonly subject: string;
  readonly headline: string;
  readonly message: string;
  readonly facts: readonly Fact[];
}

const SUBJECT_LENGTH = 200;
const SHORTEST_CUT = 40;
const DIGEST_LINE_LENGTH = 200;

export function noticeOf(notification: Notification): Notice {
  return notification.count === 1 ? single(notification.alerts[0]) : digest(notification);
}

function single(alert: Alert): Notice {
  const { rule, object, message, severity, context = [] } = alert;
  const title = `${alert.state === 'resolved' ? 'Resolved: ' : ''}${rule}${object === '' ? '' : `: ${object}`}`;
  const facts: Fact[] = [
    ...Array.from(context, ([name, value]): Fact => [name, displayText(value)]),
    ...(severity === undefined ? [] : [['Severity', severity] as const]),
    ['Rule', rule],
    ['Time', formatIsoDatetime(alert.time)],
    ['Alert', alert.id],
  ];
  const subject = oneLine(severityTag(alert) + (alert.subject || alert.headline || title), SUBJECT_LENGTH);
  return { subject, headline: alert.headline || alert.subject || title, message, facts };
}

function severityTag({ severity }: Alert): string {
  return severity === undefined ? '' : `[${severity}] `;
}

function digest({ alerts, count, countByRule }: Notification): Notice {
  const headline = `${count} alerts from ${[...countByRule.keys()].join(', ')}`;
  const lines = alerts.map(
    (alert) => `${formatIsoDatetime(alert.time)} ${oneLine(severityTag(alert) + alert.message, DIGEST_LINE_LENGTH)}`,
  );
  if (count > alerts.length) lines.push(`… and ${count - alerts.length} more.`);
  lines.push('These alerts were over the rate limit. Each is in the Alerts table.');
  const facts = Array.from(countByRule, ([rule, alertCount]): Fact => [rule, String(alertCount)]);
  return { subject: oneLine(headline, SUBJECT_LENGTH), headline, message: lines.join('\n'), facts };
}

export function plainText({ headline, message, facts }: Notice): string {
  return [headline, message, '', ...facts.map(([name, value]) => `${name}: ${value}`)].join('\n');
}

/** The body of the notice, with its texts cut and its last facts left out as far as it takes to fit. */
export function fitted(notice: Notice, maxBytes: number, bodyOf: (notice: Notice) => string): string {
  for (let length = maxBytes; ; length = Math.floor(length * 0.75)) {
    const body = bodyOf(shortened(notice, length));
    if (Buffer.byteLength(body) <= maxBytes || length === 0) return body;
  }
}

function shortened({ subject, headline, message, facts }: Notice, length: number): Notice {
  const factLength = Math.max(SHORTEST_CUT, length / 8);
  const kept = facts.slice(0, length / 8).map(([name, value]): Fact => [cut(name, factLength), cut(value, factLength)]);
  if (kept.length < facts.length) kept.push(['Left out', `${facts.length - kept.length} more`]);
  return {
    subject,
    headline: cut(headline, SUBJECT_LENGTH),
    message: cut(message, Math.max(SHORTEST_CUT, length)),
    facts: kept,
  };
}

function oneLine(text: string, length: number): string {
  return cut(text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '), length);
}

function cut(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…`;
}
