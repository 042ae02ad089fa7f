import type { ScalarType } from '../../core/types.js';
import type { Cell, Result } from '../results/result.js';
import { request, send } from './http.js';

interface Frame {
  readonly TableKind?: string;
  readonly Columns: readonly { readonly ColumnName: string; readonly ColumnType: ScalarType }[];
  readonly Rows: readonly Cell[][];
}

export type DownloadFormat = 'csv' | 'json' | 'arrow' | 'parquet';

/** Runs a query or commands once. */
export async function runQuery(text: string, isReadOnly: boolean, signal: AbortSignal): Promise<Result[]> {
  const body = { csl: text, properties: { Options: { request_readonly: isReadOnly } } };
  const frames = await request<Frame[]>('v2/rest/query', { body, signal });
  const properties = frames.find(({ TableKind }) => TableKind === 'QueryProperties')?.Rows;
  return frames
    .filter(({ TableKind }) => TableKind === 'PrimaryResult')
    .map(({ Columns, Rows }, index) => ({
      columns: Columns.map(({ ColumnName, ColumnType }) => ({ name: ColumnName, type: ColumnType })),
      rows: Rows,
      visualization: JSON.parse(String(properties?.[index][2])),
    }));
}

export async function download(query: string, result: number, format: DownloadFormat): Promise<void> {
  const response = await send('api/download', { body: { query, result, format } });
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await response.blob());
  link.download = `result.${format === 'json' ? 'jsonl' : format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
