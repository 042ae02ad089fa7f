import type { EpochUnit } from './epoch.js';

export const dateOrders = ['dmy', 'mdy'] as const;
export const decimalMarks = ['.', ','] as const;

export type DateOrder = (typeof dateOrders)[number];
export type DecimalMark = (typeof decimalMarks)[number];

/** What a value cannot always tell about itself. Every way in has these, under the same names. */
export interface ValueSettings {
  /** The IANA zone of times that name none. The default is UTC. */
  readonly timeZone?: string;
  /** The unit of numbers sent to datetime columns. Without it, such a number is refused. */
  readonly epoch?: EpochUnit;
  /** Whether the day or the month comes first in 04/07/2026. Without it, such a date is refused. */
  readonly dateOrder?: DateOrder;
  /** Whether 1,234 has a fraction. Without it, such a number is refused. */
  readonly decimalMark?: DecimalMark;
}

/** A setting as the user would write it, for a message. */
export type SettingWriter = (name: string, value: string) => string;

export const asFlag: SettingWriter = (name, value) =>
  `\`--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${quoted(value)}\``;

export const asKey: SettingWriter = (name, value) => `\`${name}: ${quoted(value)}\``;

export const asParameter: SettingWriter = (name, value) => `\`?${name}=${value}\``;

function quoted(value: string): string {
  return /^[\w|-]+$/.test(value) ? value : `'${value}'`;
}
