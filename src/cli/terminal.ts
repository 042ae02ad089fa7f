import { styleText } from 'node:util';
import type { Log } from '../health/log.js';
import { type Alert, alertJson } from '../rules/alert.js';
import type { Engine } from '../runtime/engine.js';
import { formatDatetime } from '../values/datetime.js';

type Style = Parameters<typeof styleText>[0];

/** Past this much unread output, lines are left out: a reader that has stopped must not use up the memory. */
const BACKLOG_BYTES = 4 * 1024 * 1024;

export function styled(style: Style, text: string, stream: NodeJS.WriteStream): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text) : text;
}

/** Shows control characters, so that a device's text cannot steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same for a message of several lines. */
export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

const LEVEL_STYLES = { info: 'dim', warn: 'yellow', error: 'red' } as const;

export const plainLog: Log = (level, message) => {
  const { stderr } = process;
  if (stderr.writableLength > BACKLOG_BYTES) return;
  stderr.write(
    `${level === 'info' ? '' : `${styled(LEVEL_STYLES[level], `${level}:`, stderr)} `}${printableLines(message)}\n`,
  );
};

export const jsonLog: Log = (level, message, fields) => {
  if (process.stderr.writableLength > BACKLOG_BYTES) return;
  process.stderr.write(`${JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })}\n`);
};

export function alertLine({ time, rule, message, state }: Alert): string {
  const { stdout } = process;
  const clock = styled('dim', formatDatetime(time).slice(11, 19), stdout);
  return `${clock}  ${styled(state === 'resolved' ? 'green' : 'yellow', printable(rule).padEnd(18), stdout)}  ${printable(message)}`;
}

/** Prints each alert: as a line to read, or as JSON. */
export function printAlerts(engine: Engine, isForPeople: boolean): void {
  const unprinted = engine.metrics
    .counter('edgehouse_unprinted_alerts_total', 'Alerts left out of stdout, as it was not read.')
    .for();
  const format = isForPeople ? alertLine : alertJson;
  engine.events.on('alerts', (alerts) => {
    if (process.stdout.writableLength > BACKLOG_BYTES || process.stdout.destroyed) unprinted.value += alerts.length;
    else process.stdout.write(`${alerts.map((alert) => format(alert)).join('\n')}\n`);
  });
}
