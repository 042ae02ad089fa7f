import { isUtf8 } from 'node:buffer';
import { invalid } from '../../core/errors.js';
import type { Message } from '../decoder.js';
import { createJsonDecoder } from '../json/decoder.js';
import { type FileInput, firstOf } from './input.js';
import { countLines, lineEnds, lineSpans, nestedSpans, type Span, withoutByteOrderMark } from './json-spans.js';
import type { ReadOptions } from './options.js';
import type { Part, RecordFile } from './records.js';

const NOT_UTF8 = 'The record is not UTF-8 text. Save the file as UTF-8.';

export async function openJson(input: FileInput, options: ReadOptions): Promise<RecordFile<Message>> {
  const top = (await firstOf(input.chunks())) ?? Buffer.alloc(0);
  if (top[0] >= 0xfe) throw invalid(`${input.name} is not UTF-8 text. Save it as UTF-8.`);
  const spans = hasRecordPerLine(input, top) ? lineSpans : nestedSpans;
  // A device's stray byte must not hide its reading. In a saved file it means the wrong encoding.
  const isReadable = (text: Buffer): boolean => options.holdsMessages === true || isUtf8(text);
  return {
    createDecoder: createJsonDecoder,
    async *blocks() {
      for await (const span of spans(input)) {
        const { bytes: payload } = span;
        if (payload.every(isSpace)) continue;
        yield { parts: () => partsOf(span, isReadable), whole: isReadable(payload) ? { payload } : undefined };
      }
    },
  };
}

/** People give either layout either extension. Reading by lines is faster, and a broken line costs no other. */
function hasRecordPerLine({ format }: FileInput, top: Buffer): boolean {
  const [first, second] = withoutByteOrderMark(top).toString('latin1').replaceAll('\0', '').trimStart().split('\n', 2);
  if (/^\{.*\}\s*$/.test(first)) return true;
  if (format !== 'jsonl' || /\r./.test(first)) return false;
  return first.startsWith('[') ? second !== undefined && /\]\s*$/.test(first) : !/^\s+"/.test(second ?? '');
}

function isSpace(byte: number): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09 || byte === 0;
}

function partsOf(span: Span, isReadable: (text: Buffer) => boolean): Part<Message>[] {
  // Parts outlast the span, as samples and in faults.
  const bytes = Buffer.from(span.bytes);
  const { ends = lineEnds(bytes) } = span;
  let line = span.firstLine;
  return ends.flatMap((end, index) => {
    const part = bytes.subarray(ends[index - 1] ?? 0, end);
    const start = part.findIndex((byte) => !isSpace(byte));
    const place = start > 0 ? line + countLines(part.subarray(0, start)) : line;
    line += countLines(part);
    if (start < 0) return [];
    const source = part.subarray(start, part.findLastIndex((byte) => !isSpace(byte)) + 1);
    return { place, value: { payload: source }, source, problem: isReadable(source) ? undefined : NOT_UTF8 };
  });
}
