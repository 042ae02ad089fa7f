import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { pieces } from '../../columns/batch.js';
import { piecesOfBytes } from '../../columns/sizes.js';
import { invalid } from '../../core/errors.js';
import type { ResultTable } from '../../engine/query.js';
import { BYTE_ORDER_MARK } from '../../formats/csv-text.js';
import { exportParquet } from '../../formats/parquet/writer.js';
import { csvHeader, csvLines, jsonLines } from '../../formats/text-encoders.js';
import { networkLimits } from '../../net/limits.js';
import type { Engine } from '../../runtime/engine.js';
import type { Exchange } from '../http/exchange.js';

export const downloadSchema = z.strictObject({
  query: z.string(),
  format: z.enum(['csv', 'json', 'arrow', 'parquet']),
  /** Which of the query's results. */
  result: z.int().min(0).default(0),
});

const PIECE_BYTES = 256 * 1024;

async function* textOf({ schema, rows }: ResultTable, format: 'csv' | 'json'): AsyncGenerator<string> {
  if (format === 'csv') yield BYTE_ORDER_MARK + csvHeader(schema);
  for (const piece of piecesOfBytes(rows, schema.length, PIECE_BYTES)) {
    yield (format === 'csv' ? csvLines : jsonLines)(schema, piece);
    await setImmediate();
  }
}

export async function sendDownload(
  engine: Engine,
  { query, format, result }: z.infer<typeof downloadSchema>,
  exchange: Exchange,
  sent: Promise<void>,
): Promise<void> {
  const { response, signal } = exchange;
  const table = (await engine.query({ text: query }, { signal, sent, caller: exchange.grant })).at(result);
  if (!table) throw invalid(`The query has no result number ${result}. The first is 0.`);
  response.setTimeout(networkLimits.stallMilliseconds);
  if (format === 'arrow') {
    const { toArrowIpc } = await import('../../formats/arrow/encoder.js');
    return exchange.send('application/vnd.apache.arrow.stream', toArrowIpc(table.schema, pieces(table.rows)));
  }
  if (format === 'parquet')
    return exchange.send('application/vnd.apache.parquet', await exportParquet(table.schema, table.rows));
  response.setHeader('content-type', `${format === 'csv' ? 'text/csv' : 'application/jsonl'}; charset=utf-8`);
  await pipeline(Readable.from(textOf(table, format)), response);
}
