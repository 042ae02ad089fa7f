/** The first and the last index of points that a line joins. */
export type Run = readonly [first: number, last: number];

export interface Continuity {
  readonly runs: readonly Run[];
  /** Whether it reaches the end of the axis with no gap. */
  readonly isCurrent: boolean;
}

/** Among uneven times, how many usual steps make a gap. Rows that come at random leave one so long 4 times in 1,000. */
const UNEVEN_STEPS = 4;

/** `summarize by bin()` has no row for an outage, so only the step from one time to the next can show it. */
function longestStep(times: readonly number[]): number {
  const steps = times
    .slice(1)
    .map((time, index) => time - times[index])
    .filter((step) => step > 0)
    .sort((left, right) => left - right);
  if (steps.length === 0) return 0;
  const usual = steps[Math.floor(0.75 * (steps.length - 1))];
  const isBinned = steps.every((step) => step % usual === 0);
  return isBinned ? usual : UNEVEN_STEPS * usual;
}

/**
 * A line breaks at a null and, on an axis of time, where rows are missing. It passes over an undefined value, which
 * is only an x that another series has.
 */
export function continuityOf(
  xs: readonly number[],
  values: readonly (number | null | undefined)[],
  isTime: boolean,
): Continuity {
  const reach = isTime ? longestStep(xs.filter((_, index) => values[index] !== undefined)) : Infinity;
  const runs: [number, number][] = [];
  let open: [number, number] | undefined;
  for (const [index, value] of values.entries()) {
    if (value === undefined) continue;
    if (value === null) open = undefined;
    else if (open && xs[index] - xs[open[1]] <= reach) open[1] = index;
    else runs.push((open = [index, index]));
  }
  return { runs, isCurrent: open !== undefined && xs[xs.length - 1] - xs[open[1]] <= reach };
}
