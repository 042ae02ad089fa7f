import type { ScalarType } from '../../core/types.js';
import type { Cell, Result } from '../results/result.js';
import { request } from './http.js';

interface Frame {
  readonly TableKind?: string;
  readonly Columns: readonly { readonly ColumnName: string; readonly ColumnType: ScalarType }[];
  readonly Rows: readonly Cell[][];
}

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
