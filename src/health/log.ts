export type LogLevel = 'info' | 'warn' | 'error';

export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

/** Takes what an operator should know. Neither the message nor a field may hold a secret. */
export type Log = (level: LogLevel, message: string, fields?: LogFields) => void;

export type Warn = (message: string, fields?: LogFields) => void;

const WINDOW_MILLISECONDS = 60_000;
const LINES_PER_WINDOW = 50;

/** For warnings that clients cause. Each is given once a minute, so that no client can fill the disk with them. */
export function throttled(log: Log): Warn {
  const given = new Set<string>();
  let windowStart = performance.now();
  return (message, fields) => {
    if (performance.now() - windowStart > WINDOW_MILLISECONDS) {
      given.clear();
      windowStart = performance.now();
    }
    if (given.has(message) || given.size >= LINES_PER_WINDOW) return;
    given.add(message);
    log('warn', message, fields);
  };
}
