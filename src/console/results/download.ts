// A download is made from the rows on screen. Running the query again could give others.
import { limits } from '../../core/limits.js';
import { BYTE_ORDER_MARK, csvField, csvRecord } from '../../formats/csv-text.js';
import { send } from '../server/http.js';
import { stringifyExactly } from '../server/json.js';
import { type Cell, cellText, type Result } from './result.js';

export type DownloadFormat = 'csv' | 'json' | 'arrow' | 'parquet';

export function csvOf({ columns, rows }: Result): string[] {
  const mayHoldText = columns.map(({ type }) => type === 'string' || type === 'dynamic');
  const field = (cell: Cell, index: number): string =>
    csvField(cellText(cell), mayHoldText[index] && typeof cell === 'string');
  const records = [columns.map(({ name }) => csvField(name, true)), ...rows.map((row) => row.map(field))];
  return records.map((fields) => `${csvRecord(fields.join(','))}\n`);
}

/** Not by way of objects, which would put a column named `1` first. */
export function jsonLinesOf({ columns, rows }: Result): string[] {
  const keys = columns.map(({ name }) => JSON.stringify(name));
  return rows.map((row) => `{${row.map((cell, index) => `${keys[index]}:${stringifyExactly(cell)}`)}}\n`);
}

async function fileOf(result: Result, format: DownloadFormat): Promise<Blob> {
  if (format === 'csv') return new Blob([BYTE_ORDER_MARK, ...csvOf(result)]);
  if (format === 'json') return new Blob(jsonLinesOf(result));
  const body = new Blob([result.columns, ...result.rows].map((line) => `${stringifyExactly(line)}\n`));
  if (body.size > limits.messageBytes)
    throw new Error(
      'These rows are too many to send back for this format. Choose CSV or JSON, or use `edgehouse query`.',
    );
  return (await send(`api/encode?format=${format}`, { body })).blob();
}

export async function download(result: Result, format: DownloadFormat): Promise<void> {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await fileOf(result, format));
  link.download = `result.${format === 'json' ? 'jsonl' : format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
