import { constants, getPriority, setPriority } from 'node:os';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { parentPort } from 'node:worker_threads';
import { compressColumn } from './column-compressor.js';
import { receivedColumn, type SharedColumn } from './shared-column.js';

/** Dead buffers may take this much in each of V8's two generations. */
const GARBAGE_BYTES = 4 * 1024 * 1024;

/** Only a context that is made while the flag is set has the function. */
function exposedCollector(): NodeJS.GCFunction {
  setFlagsFromString('--expose-gc');
  const collector = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  return collector;
}

// Alerts and acknowledgements must not wait for a core while this compresses. Only on Linux is a priority a thread's own.
if (process.platform === 'linux' && getPriority() < constants.priority.PRIORITY_BELOW_NORMAL) {
  try {
    setPriority(constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // A sandbox may forbid it.
  }
}

const collect = globalThis.gc ?? exposedCollector();
/** The least that buffers have taken since the last collection, and since the last full one. */
let leastBytes = Number.POSITIVE_INFINITY;
let leastOldBytes = Number.POSITIVE_INFINITY;

/** This thread makes many buffers and few objects, so V8 by itself would let tens of megabytes of them wait. */
function collectBuffers(): void {
  const bytes = getHeapStatistics().external_memory;
  leastBytes = Math.min(leastBytes, bytes);
  leastOldBytes = Math.min(leastOldBytes, bytes);
  if (bytes < leastBytes + GARBAGE_BYTES) return;
  if (leastBytes < leastOldBytes + GARBAGE_BYTES) collect({ type: 'minor' });
  else {
    collect();
    leastOldBytes = Number.POSITIVE_INFINITY;
  }
  leastBytes = Number.POSITIVE_INFINITY;
}

parentPort?.on('message', (shared: SharedColumn) => {
  const steps = compressColumn(receivedColumn(shared), shared.length);
  let step = steps.next();
  for (; !step.done; step = steps.next()) collectBuffers();
  parentPort?.postMessage(step.value);
});
