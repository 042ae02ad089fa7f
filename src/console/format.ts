const grouped = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });
const precise = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const scientific = new Intl.NumberFormat('en-US', { notation: 'scientific', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

/** The viewer's. */
export const { timeZone } = clock.resolvedOptions();

/** Whether plain digits would be mostly zeros. */
function isExtreme(value: number | bigint, from: number): boolean {
  const size = Math.abs(Number(value));
  return size >= from || (size > 0 && size < 1e-6);
}

/** Past this, a difference from a whole number is taken for the noise of floating point. */
const MOST_DECIMALS = 9;

/** For reading at a glance. Any long keeps every digit, and 0.9996 is not rounded to a whole number. */
export function numberText(value: number | bigint): string {
  if (isExtreme(value, 1e19)) return scientific.format(value);
  const text = (value > -1 && value < 1 ? precise : grouped).format(value);
  if (typeof value === 'bigint' || !Number.isFinite(value) || text.includes('.')) return text;
  for (let decimals = 3; decimals <= MOST_DECIMALS; decimals++)
    if (!Number.isInteger(Number(value.toFixed(decimals))))
      return value.toLocaleString('en-US', { maximumFractionDigits: decimals });
  return text;
}

/** Milliseconds, as KQL writes a timespan. */
export function timespanText(milliseconds: number): string {
  const size = Math.abs(milliseconds);
  const days = Math.floor(size / 86_400_000);
  const time = new Date(size % 86_400_000).toISOString().slice(11, 19);
  const fraction = ((size % 1000) / 1000)
    .toFixed(7)
    .slice(1)
    .replace(/\.?0+$/, '');
  return `${milliseconds < 0 ? '-' : ''}${days > 0 ? `${days}.` : ''}${time}${fraction}`;
}

export function compactText(value: number): string {
  if (isExtreme(value, 1e15)) return scientific.format(value);
  return (Math.abs(value) < 10_000 ? precise : compact).format(value);
}

export function counted(count: number, noun: string): string {
  return `${numberText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** In the viewer's time zone, with the date unless it is today's. */
export function timeText(time: string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

const AGE_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
] as const;

/** In the largest unit of which there are two. */
export function ageText(milliseconds: number): string {
  const [unit, size] = AGE_UNITS.find(([, each]) => milliseconds >= 2 * each) ?? ['s', 1000];
  return `${Math.max(0, Math.floor(milliseconds / size))} ${unit}`;
}
