import { setImmediate } from 'node:timers/promises';
import type { RecordBatch } from 'apache-arrow';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { createArrowRangeDecoder, type RowRange } from '../arrow/decoder.js';
import { readIpc } from '../arrow/ipc.js';
import { loadZstd } from '../compression/zstd.js';
import { type FileInput, MAX_WHOLE_BYTES, wholeBytesOf } from './input.js';
import type { Part, RecordFile } from './records.js';

const ROWS_PER_BLOCK = 2048;

export async function openArrow(input: FileInput): Promise<RecordFile<RowRange>> {
  const bytes = await wholeBytesOf(input, 'Arrow');
  await loadZstd();
  const batches = batchesOf(bytes, input.name);
  return {
    createDecoder: createArrowRangeDecoder,
    async *blocks() {
      let place = 1;
      for (const batch of batches) {
        for (let start = 0; start < batch.numRows; start += ROWS_PER_BLOCK) {
          await setImmediate();
          const whole = { batch, start, end: Math.min(start + ROWS_PER_BLOCK, batch.numRows) };
          const first = place;
          place += whole.end - start;
          yield { whole, parts: () => rowsOf(whole, first) };
        }
      }
    },
  };
}

function rowsOf({ batch, start, end }: RowRange, firstPlace: number): Part<RowRange>[] {
  return Array.from({ length: end - start }, (_, row) => ({
    place: firstPlace + row,
    value: { batch, start: start + row, end: start + row + 1 },
    source: '',
  }));
}

function batchesOf(bytes: Buffer, name: string): RecordBatch[] {
  try {
    return readIpc(bytes, MAX_WHOLE_BYTES).batches;
  } catch (error) {
    if (error instanceof EdgehouseError)
      throw invalid(`${name}: ${error.message.replace('a message', 'an Arrow file')}`);
    throw invalid(`${name} is not valid Arrow IPC: ${messageOf(error).replace(/\.$/, '')}.`);
  }
}
