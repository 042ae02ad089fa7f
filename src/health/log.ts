export type LogLevel = 'info' | 'warn' | 'error';

export type LogFields = Readonly<Record<string, string | number | boolean | undefined>>;

/** Takes what an operator should know. Neither the message nor a field may hold a secret. */
export type Log = (level: LogLevel, message: string, fields?: LogFields) => void;
