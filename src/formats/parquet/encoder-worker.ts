import { parentPort } from 'node:worker_threads';
import { compressColumn } from './column-compressor.js';
import { receivedColumn, type SharedColumn } from './shared-column.js';

parentPort?.on('message', (shared: SharedColumn) => {
  const steps = compressColumn(receivedColumn(shared), shared.length);
  let step = steps.next();
  while (!step.done) step = steps.next();
  parentPort?.postMessage(step.value);
});
