import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** The memory budget at which the heap may double between collections. */
const DOUBLING_BUDGET = 128 * 1024 * 1024;
/** The part of the budget up to which the young heap grows. */
const YOUNG_SHARE = 1 / 8;
/** V8's own limit. */
const LARGEST_YOUNG_BYTES = 32 * 1024 * 1024;

/**
 * V8 takes the burst of work that loads the program and its project for a lasting load: it enlarges the young heap
 * and optimizes code that never runs again. An idle server would keep over 10 MB for that, so this holds both back.
 * Gives the function that lets them go, to be called before any data is handled.
 */
export function beginLeanStart(): () => void {
  setFlagsFromString('--no-opt --semi-space-growth-factor=1');
  return () => setFlagsFromString('--opt --semi-space-growth-factor=2');
}

/**
 * Left to itself, V8 lets a flood quadruple the heap, with every buffer that dead objects hold, and under a light load
 * stops to collect it every few megabytes. This ties the growth between collections to the budget: half at 64 MB.
 */
export function paceCollections(memoryBytes: number): void {
  const percent = Math.min(Math.max(Math.round((100 * memoryBytes) / DOUBLING_BUDGET), 50), 300);
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  if (memoryBytes * YOUNG_SHARE < LARGEST_YOUNG_BYTES) limitYoungHeap(memoryBytes * YOUNG_SHARE);
}

/**
 * Under any lasting load V8 doubles the young heap up to its limit, and lets as many bytes of dead buffers wait for its
 * next collection. Its largest size is fixed before a program runs, but whether it grows can be changed at any time.
 */
function limitYoungHeap(bytes: number): void {
  new PerformanceObserver(() => {
    const size = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')?.space_size ?? 0;
    // Each time, since the start of a worker thread puts the factor back to 2.
    setFlagsFromString(`--semi-space-growth-factor=${2 * size <= bytes ? 2 : 1}`);
  }).observe({ entryTypes: ['gc'] });
}
