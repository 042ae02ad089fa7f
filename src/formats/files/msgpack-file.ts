import { EdgehouseError, invalid } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { bytes, input as loaded, loadInput } from '../bytes/input.js';
import type { Message } from '../decoder.js';
import { createMessagePackDecoder } from '../msgpack/decoder.js';
import { checked, isList, readCount, skipValue } from '../msgpack/scan.js';
import type { FileInput } from './input.js';
import type { RecordFile } from './records.js';

/** Records one after another, or in arrays. */
export function openMessagePack(input: FileInput): RecordFile<Message> {
  return {
    createDecoder: createMessagePackDecoder,
    async *blocks() {
      const scanner = new RecordScanner();
      let place = 1;
      for await (const parts of scanner.recordsOf(input)) {
        const first = place;
        place += parts.length;
        yield {
          parts: () => parts.map((payload, index) => ({ place: first + index, value: { payload }, source: payload })),
          whole: { payload: Buffer.concat(parts) },
        };
      }
      if (scanner.problem) throw invalid(`${input.name} cannot be read from record ${place} on. ${scanner.problem}`);
    },
  };
}

class RecordScanner {
  /** Why scanning stopped before the end of the bytes so far. More bytes may mend it. */
  problem: string | undefined;
  private rest: Buffer = Buffer.alloc(0);
  private leftInList = 0;

  async *recordsOf(input: FileInput): AsyncGenerator<Buffer[]> {
    for await (const chunk of input.chunks()) {
      if (this.rest.length + chunk.length > limits.messageBytes) {
        this.problem = 'It is damaged there, or the record is over the limit of 16 MB.';
        return;
      }
      const records = this.take(Buffer.concat([this.rest, chunk]));
      if (records.length > 0) yield records;
    }
    if (this.leftInList > 0) this.problem ??= 'It ends before its list does.';
  }

  private take(data: Buffer): Buffer[] {
    const records: Buffer[] = [];
    let position = 0;
    this.problem = undefined;
    loadInput(data);
    try {
      while (position < data.length) position = this.step(data, position, records);
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      this.problem = error.message.replace(/^The message/, 'It');
    }
    this.rest = data.subarray(position);
    return records;
  }

  private step(data: Buffer, start: number, records: Buffer[]): number {
    if (this.leftInList === 0 && isList(bytes[start])) {
      const count = readCount(start);
      const end = checked(loaded.end);
      this.leftInList = count;
      return end;
    }
    const end = skipValue(start);
    records.push(data.subarray(start, end));
    if (this.leftInList > 0) this.leftInList--;
    return end;
  }
}
