import { Decimal } from './decimal.js';

export const MIN_LONG = -(2n ** 63n);
export const MAX_LONG = 2n ** 63n - 1n;
export const MIN_INT = -(2 ** 31);
export const MAX_INT = 2 ** 31 - 1;

/** Null outside 64 bits. */
export function checkedLong(value: bigint): bigint | null {
  return value >= MIN_LONG && value <= MAX_LONG ? value : null;
}

/** Null outside 32 bits. */
export function checkedInt(value: bigint | null): number | null {
  return value !== null && value >= MIN_INT && value <= MAX_INT ? Number(value) : null;
}

const INTEGER = /^[+-]?0*\d{1,19}$/;
const HEXADECIMAL = /^0x[\da-f]{1,16}$/i;
const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(?:inity)?$/i;

export function parseLong(text: string): bigint | null {
  const trimmed = text.trim();
  if (INTEGER.test(trimmed)) return checkedLong(BigInt(trimmed));
  return HEXADECIMAL.test(trimmed) ? BigInt.asIntN(64, BigInt(trimmed)) : null;
}

export function parseReal(text: string): number | null {
  const trimmed = text.trim();
  if (NUMBER.test(trimmed)) return Number(trimmed);
  if (INFINITY.test(trimmed)) return trimmed.startsWith('-') ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  return trimmed.toLowerCase() === 'nan' ? Number.NaN : null;
}

/** The exponent range of a 128-bit decimal. It also bounds the length of a decimal's text. */
const LARGEST_DECIMAL_EXPONENT = 6144;

export function parseDecimal(text: string): Decimal | null {
  const trimmed = text.trim();
  if (!NUMBER.test(trimmed)) return null;
  const value = new Decimal(trimmed).toSignificantDigits();
  return Math.abs(value.e) <= LARGEST_DECIMAL_EXPONENT ? value : null;
}

export function formatDecimal(value: Decimal): string {
  return value.toFixed();
}

/** The shortest text that reads back as the same real, and never as a long. */
export function formatReal(value: number): string {
  if (value === Number.POSITIVE_INFINITY) return 'inf';
  if (value === Number.NEGATIVE_INFINITY) return '-inf';
  if (Object.is(value, -0)) return '-0.0';
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value);
}

/** `Math.min`, for bigints. */
export function lesser(first: bigint, second: bigint): bigint {
  return first - second < 0n ? first : second;
}

export function greater(first: bigint, second: bigint): bigint {
  return first - second > 0n ? first : second;
}
