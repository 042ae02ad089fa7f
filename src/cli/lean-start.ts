import { availableParallelism } from 'node:os';
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** The memory budget at which the heap may double between collections. */
const DOUBLING_BUDGET = 128 * 1024 * 1024;
/** The part of the budget up to which the young heap grows. */
const YOUNG_SHARE = 1 / 8;
/** V8's own limit. */
const LARGEST_YOUNG_BYTES = 32 * 1024 * 1024;

const WATCH_MILLISECONDS = 50;
/** Node's own modules that every server needs. */
const NODE_MODULES = [
  'cluster',
  'crypto',
  'dns',
  'fs/promises',
  'http',
  'os',
  'timers/promises',
  'worker_threads',
  'zlib',
];

export interface LeanStart {
  /** To be called before much data is handled. */
  end(): void;
  /** Ends it once the process has worked as long again as so far: then the start has real work, such as a backfill. */
  endIfLong(): void;
  /** For when the server is ready. */
  finish(): void;
}

/**
 * V8 takes the burst of work that loads the program and its project for a lasting load: it enlarges the young heap
 * and compiles code that never runs again. An idle server would keep over 10 MB for that, so this holds both back.
 */
export function beginLeanStart(): LeanStart {
  // Node's compiled copies of its modules suit only the flags that it started with.
  for (const name of NODE_MODULES) process.getBuiltinModule(name);
  setFlagsFromString('--no-opt --no-sparkplug --semi-space-growth-factor=1');
  let hasEnded = false;
  let watch: NodeJS.Timeout | undefined;
  const end = (): void => {
    if (!hasEnded) setFlagsFromString('--opt --sparkplug --semi-space-growth-factor=2');
    hasEnded = true;
    clearInterval(watch);
  };
  const endIfLong = (): void => {
    const limit = 2 * process.cpuUsage().user;
    watch = setInterval(() => process.cpuUsage().user > limit && end(), WATCH_MILLISECONDS).unref();
  };
  const finish = (): void => {
    // After a long start the heap may be large, and its collection a long pause.
    if (!hasEnded) setImmediate(returnFreeMemory);
    end();
  };
  return { end, endIfLong, finish };
}

/**
 * Gives the system back the heap's free pages. V8 would do so only after it had been idle for many seconds, and
 * offers no way to ask but the inspector's. A session within the process opens no port.
 */
function returnFreeMemory(): void {
  try {
    const session = new (process.getBuiltinModule('node:inspector').Session)();
    session.connect();
    session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
  } catch {
    // This Node was built without an inspector, or its permission model forbids one.
  }
}

/**
 * Left to itself, V8 lets a flood quadruple the heap, with every buffer that dead objects hold, and under a light load
 * stops to collect it every few megabytes. This ties the growth between collections to the budget: half at 64 MB.
 */
export function paceCollections(memoryBytes: number): void {
  const percent = Math.min(Math.max(Math.round((100 * memoryBytes) / DOUBLING_BUDGET), 50), 300);
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  // With no core to spare, a collection of the young heap spends longer waiting for its helpers than they save it.
  if (availableParallelism() <= 2) setFlagsFromString('--no-parallel-scavenge');
  if (memoryBytes * YOUNG_SHARE < LARGEST_YOUNG_BYTES) limitYoungHeap(memoryBytes * YOUNG_SHARE);
}

/**
 * Under any lasting load V8 doubles the young heap up to its limit, and lets as many bytes of dead buffers wait for its
 * next collection. Its largest size is fixed before a program runs, but whether it grows can be changed at any time.
 */
function limitYoungHeap(bytes: number): void {
  // Once for each start of a thread. A small budget's share is less than V8's smallest young heap, and trying again
  // and again would collect the whole heap without end.
  let mayShrink = true;
  const hold = (): void => {
    const size = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')?.space_size ?? 0;
    setFlagsFromString(`--semi-space-growth-factor=${2 * size <= bytes ? 2 : 1}`);
    if (size <= bytes || !mayShrink) return;
    mayShrink = false;
    returnFreeMemory();
  };
  new PerformanceObserver(hold).observe({ entryTypes: ['gc'] });
  // The start of a worker thread puts the factor back to 2. Now and then the heap doubles before that is undone, and
  // under a lasting load only `returnFreeMemory` shrinks it again.
  process.on('worker', (worker) =>
    worker.once('online', () => {
      mayShrink = true;
      hold();
    }),
  );
}
