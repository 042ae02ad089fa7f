import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import { createBinaryDecoder } from './binary-decoder.js';
import { createCsvDecoder, createTextDecoder } from './csv-decoder.js';
import type { Decoder, DecoderOptions, Format } from './decoder.js';
import { createJsonDecoder } from './json/decoder.js';

type DecoderFactory = (schema: Schema, options: DecoderOptions) => Decoder;

const factories = new Map<Format, DecoderFactory>([
  ['json', createJsonDecoder],
  ['csv', createCsvDecoder],
  ['text', createTextDecoder],
  ['binary', createBinaryDecoder],
]);

/** Brings in the library that a format needs. JSON, CSV, text and binary are ready without it. */
export async function loadFormat(format: Format): Promise<void> {
  if (factories.has(format)) return;
  if (format === 'msgpack') factories.set(format, (await import('./msgpack/decoder.js')).createMessagePackDecoder);
  if (format === 'sparkplug') factories.set(format, (await import('./sparkplug/decoder.js')).createSparkplugDecoder);
  if (format === 'arrow') {
    await (await import('./compression/zstd.js')).loadZstd();
    factories.set(format, (await import('./arrow/decoder.js')).createArrowDecoder);
  }
}

/** Throws an `EdgehouseError` if the options do not suit the schema or the format. */
export function createDecoder(schema: Schema, format: Format, options: DecoderOptions = {}): Decoder {
  const factory = factories.get(format);
  if (!factory) throw new Error(`loadFormat('${format}') must finish before createDecoder.`);
  if (options.records !== undefined && format !== 'json' && format !== 'msgpack') {
    throw invalid(`'records' is for json and msgpack, and not for ${format}.`);
  }
  return factory(schema, options);
}
