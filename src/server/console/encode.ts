// Turns the rows that a browser shows into a file of a format that it cannot write itself.
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { pieces } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { invalid, overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { type Schema, scalarTypes } from '../../core/types.js';
import { exportParquet } from '../../formats/parquet/writer.js';
import { readJson } from '../../settings/json.js';
import { converter } from '../../values/convert.js';
import { parseJson } from '../../values/json.js';
import type { Exchange } from '../http/exchange.js';

const searchSchema = z.strictObject({ format: z.enum(['arrow', 'parquet']) });
const columnsSchema = z
  .array(z.strictObject({ name: z.string(), type: z.enum(scalarTypes) }))
  .min(1)
  .max(limits.columns);

const LINES_IN_A_TURN = 256;
/** A row is built of objects, which can take a hundred times its text. */
const MAX_ROW_LENGTH = 1024 * 1024;

/** The first line has the columns, and each other a row, as a query's reply gives it. */
async function tableOf(text: string): Promise<{ schema: Schema; rows: BatchBuilder }> {
  const lines = text.matchAll(/[^\n]+/g);
  const schema = readJson(lines.next().value?.[0] ?? '', columnsSchema, 'The first line');
  const converters = schema.map(({ type }) => converter('dynamic', type));
  const rows = new BatchBuilder(schema);
  for (const [line] of lines) {
    if (rows.length >= limits.resultRows) throw overLimit('The number of rows', limits.resultRows);
    if (line.length > MAX_ROW_LENGTH) throw overLimit('The length of a row', MAX_ROW_LENGTH);
    const cells = parseJson(line);
    if (!Array.isArray(cells) || cells.length !== schema.length)
      throw invalid(`Row ${rows.length + 1} is not a JSON array with a value for each column.`);
    rows.appendValues(cells.map((cell, index) => converters[index]?.(cell) ?? null));
    if (rows.length % LINES_IN_A_TURN === 0) await setImmediate();
  }
  return { schema, rows };
}

export async function sendEncoded(exchange: Exchange): Promise<void> {
  const { format } = exchange.query(searchSchema);
  const { schema, rows } = await tableOf((await exchange.body()).toString());
  if (format === 'parquet') return exchange.send('application/vnd.apache.parquet', await exportParquet(schema, rows));
  const { toArrowIpc } = await import('../../formats/arrow/encoder.js');
  exchange.send('application/vnd.apache.arrow.file', toArrowIpc(schema, pieces(rows), 'file'));
}
