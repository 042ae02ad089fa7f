export const MILLISECONDS_IN = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** As a KQL timespan, in the largest unit that leaves it whole. */
export function durationText(milliseconds: number): string {
  const [unit, size] = Object.entries(MILLISECONDS_IN).find(([, each]) => milliseconds % each === 0) ?? ['ms', 1];
  return `${milliseconds / size}${unit}`;
}
