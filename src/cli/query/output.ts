import { pieces, rowsOf } from '../../columns/batch.js';
import { invalid } from '../../core/errors.js';
import type { ResultTable } from '../../engine/query.js';
import { csvHeader, csvLines, displayText, jsonLines } from '../../formats/text-encoders.js';
import { grid } from '../grid.js';
import { printableLines } from '../terminal.js';

export type OutputFormat = 'table' | 'json' | 'csv' | 'arrow' | 'parquet';

const NUMERIC_TYPES = ['int', 'long', 'real', 'decimal'];

function* textOf({ schema, rows }: ResultTable, format: OutputFormat): Generator<string> {
  if (format === 'table') {
    yield grid(
      schema.map(({ name, type }) => ({ name, isNumeric: NUMERIC_TYPES.includes(type) })),
      rowsOf(rows, schema).map((row) => row.map((value, index) => displayText(value, schema[index].type))),
    );
    return;
  }
  if (format === 'csv') yield csvHeader(schema);
  for (const piece of pieces(rows)) {
    const lines = (format === 'csv' ? csvLines : jsonLines)(schema, piece);
    yield process.stdout.isTTY ? printableLines(lines) : lines;
  }
}

async function printBinary(results: readonly ResultTable[], format: 'arrow' | 'parquet'): Promise<void> {
  const name = format === 'arrow' ? 'Arrow' : 'Parquet';
  if (process.stdout.isTTY)
    throw invalid(`${name} is binary. Send it to a file or a pipe, as with > result.${format}.`);
  if (results.length !== 1) throw invalid(`${name} holds one table, and there are ${results.length} results.`);
  const [{ schema, rows }] = results;
  process.stdout.write(
    format === 'arrow'
      ? (await import('../../formats/arrow/encoder.js')).toArrowIpc(schema, [rows])
      : await (await import('../../formats/parquet/writer.js')).exportParquet(schema, rows),
  );
}

export async function printResults(results: readonly ResultTable[], format: OutputFormat): Promise<void> {
  if (format === 'arrow' || format === 'parquet') return printBinary(results, format);
  for (const [index, result] of results.entries()) {
    if (index > 0 && format !== 'json') process.stdout.write('\n');
    for (const text of textOf(result, format)) process.stdout.write(text);
  }
}
