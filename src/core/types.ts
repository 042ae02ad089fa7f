export const scalarTypes = [
  'bool',
  'int',
  'long',
  'real',
  'decimal',
  'datetime',
  'timespan',
  'string',
  'guid',
  'dynamic',
] as const;

export type ScalarType = (typeof scalarTypes)[number];

export interface Field {
  readonly name: string;
  readonly type: ScalarType;
}

export type Schema = readonly Field[];

/** 100 ns units. A datetime counts them from 0001-01-01T00:00:00Z. */
export type Ticks = bigint;

export const TICKS_PER_MILLISECOND = 10_000n;
export const TICKS_PER_SECOND = 1000n * TICKS_PER_MILLISECOND;
export const TICKS_PER_MINUTE = 60n * TICKS_PER_SECOND;
export const TICKS_PER_HOUR = 60n * TICKS_PER_MINUTE;
export const TICKS_PER_DAY = 24n * TICKS_PER_HOUR;
export const UNIX_EPOCH: Ticks = 719_162n * TICKS_PER_DAY;
/** The last tick of the year 9999. */
export const MAX_DATETIME: Ticks = 3_652_059n * TICKS_PER_DAY - 1n;

export function secondsIn(duration: Ticks): number {
  return Number(duration) / Number(TICKS_PER_SECOND);
}

export function millisecondsIn(duration: Ticks): number {
  return Number(duration) / Number(TICKS_PER_MILLISECOND);
}

export function isNumeric(type: ScalarType): boolean {
  return type === 'int' || type === 'long' || type === 'real' || type === 'decimal';
}

export function isInteger(type: ScalarType): boolean {
  return type === 'int' || type === 'long';
}

export function describeSchema(schema: Schema): string {
  return `(${schema.map((field) => `${field.name}:${field.type}`).join(', ')})`;
}
