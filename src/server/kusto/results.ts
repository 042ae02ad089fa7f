import { randomUUID } from 'node:crypto';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { piecesOfBytes } from '../../columns/sizes.js';
import type { ScalarType, Schema } from '../../core/types.js';
import type { ResultTable } from '../../engine/query.js';
import { jsonArrays } from '../../formats/text-encoders.js';
import { toJsonText } from '../../values/json.js';
import type { Dynamic, Value } from '../../values/value.js';

/** Few enough to be turned into text without keeping ingestion waiting. */
const PIECE_ROWS = 256;
const PIECE_BYTES = 256 * 1024;
const NEXT_FRAME = '\n,';

const DOT_NET_TYPES: Readonly<Record<ScalarType, string>> = {
  bool: 'SByte',
  int: 'Int32',
  long: 'Int64',
  real: 'Double',
  decimal: 'SqlDecimal',
  datetime: 'DateTime',
  timespan: 'TimeSpan',
  string: 'String',
  guid: 'Guid',
  dynamic: 'Object',
};

export function piecesOf(schema: Schema, rows: Batch): Iterable<Batch> {
  return piecesOfBytes(rows, schema.length, PIECE_BYTES, PIECE_ROWS);
}

/** The text of a JSON array of rows, without its brackets. */
export function* rowPieces(schema: Schema, rows: Batch, encode = jsonArrays): Generator<string> {
  let separator = '';
  for (const piece of piecesOf(schema, rows)) {
    yield `${separator}${encode(schema, piece).join(',')}`;
    separator = ',';
  }
}

export function smallTable(columns: Readonly<Record<string, ScalarType>>, rows: Value[][]): ResultTable {
  const schema = Object.entries(columns).map(([name, type]) => ({ name, type }));
  return { schema, rows: BatchBuilder.fromRows(schema, rows) };
}

export function* v1Tables(tables: readonly ResultTable[]): Generator<string> {
  yield '{"Tables":[';
  for (const [index, table] of tables.entries()) {
    if (index > 0) yield ',';
    yield* tableObject({ TableName: `Table_${index}` }, table, true);
  }
  yield ']}';
}

/** The results, their properties, the status, and last a table that says which is which. */
export function v1Query(results: readonly ResultTable[], now: bigint): Generator<string> {
  const properties = smallTable(
    { Value: 'string' },
    results.map((result) => [toJsonText(visualizationOf(result))]),
  );
  const status = smallTable(
    { Timestamp: 'datetime', Severity: 'int', SeverityName: 'string', StatusCode: 'int', StatusDescription: 'string' },
    [[now, 4, 'Info', 0, 'Query completed successfully']],
  );
  const parts = [
    ...results.map(({ name = 'PrimaryResult' }) => ['QueryResult', name]),
    ['QueryProperties', '@ExtendedProperties'],
    ['QueryStatus', 'QueryStatus'],
  ];
  const contents = smallTable(
    { Ordinal: 'long', Kind: 'string', Name: 'string', Id: 'string', PrettyName: 'string' },
    parts.map(([kind, name], ordinal) => [BigInt(ordinal), kind, name, randomUUID(), '']),
  );
  return v1Tables([...results, properties, status, contents]);
}

export function v1Command(results: readonly ResultTable[]): Generator<string> {
  // Clients read the last of three or more tables as a table of contents, so a script's reply is its last command's.
  return v1Tables(results.slice(-1));
}

/** The Go client reads a line for each frame, with the comma first, and expects the keys in this order. */
export function* v2Frames(results: readonly ResultTable[], now: bigint, isFragmented: boolean): Generator<string> {
  const properties = smallTable(
    { TableId: 'int', Key: 'string', Value: 'dynamic' },
    results.map((result, index) => [index + 1, 'Visualization', toJsonText(visualizationOf(result))]),
  );
  const completion = smallTable(
    { Timestamp: 'datetime', Level: 'int', LevelName: 'string', StatusCode: 'int', Payload: 'string' },
    [[now, 4, 'Info', 0, '{"Count":1,"Text":"Query completed successfully"}']],
  );
  const frames = [
    { kind: 'QueryProperties', name: '@ExtendedProperties', table: properties },
    ...results.map((table) => ({ kind: 'PrimaryResult', name: table.name ?? 'PrimaryResult', table })),
    { kind: 'QueryCompletionInformation', name: 'QueryCompletionInformation', table: completion },
  ];
  const form = isFragmented && { IsFragmented: true, ErrorReportingPlacement: 'EndOfTable' };
  yield `[${JSON.stringify({ FrameType: 'DataSetHeader', IsProgressive: false, Version: 'v2.0', ...form })}`;
  for (const [index, { kind, name, table }] of frames.entries()) {
    const head = { TableId: index, TableKind: kind, TableName: name };
    yield NEXT_FRAME;
    if (isFragmented && kind === 'PrimaryResult') yield* fragments(head, table);
    else yield* tableObject({ FrameType: 'DataTable', ...head }, table, false);
  }
  yield `${NEXT_FRAME}{"FrameType":"DataSetCompletion","HasErrors":false,"Cancelled":false}\n]`;
}

function* fragments(head: { TableId: number }, { schema, rows }: ResultTable): Generator<string> {
  const { TableId } = head;
  yield JSON.stringify({ FrameType: 'TableHeader', ...head, Columns: columnsOf(schema, false) });
  for (const piece of piecesOf(schema, rows)) {
    const text = jsonArrays(schema, piece).join(',');
    yield `${NEXT_FRAME}{"FrameType":"TableFragment","TableFragmentType":"DataAppend","TableId":${TableId},"Rows":[${text}]}`;
  }
  yield NEXT_FRAME + JSON.stringify({ FrameType: 'TableCompletion', TableId, RowCount: rows.length });
}

function columnsOf(schema: Schema, hasDataTypes: boolean): object[] {
  return schema.map(({ name, type }) => ({
    ColumnName: name,
    DataType: hasDataTypes ? DOT_NET_TYPES[type] : undefined,
    ColumnType: type,
  }));
}

function* tableObject(head: object, { schema, rows }: ResultTable, hasDataTypes: boolean): Generator<string> {
  yield `${JSON.stringify({ ...head, Columns: columnsOf(schema, hasDataTypes) }).slice(0, -1)},"Rows":[`;
  yield* rowPieces(schema, rows);
  yield ']}';
}

const RENDER_PROPERTIES = [
  ...['Title', 'XColumn', 'Series', 'YColumns', 'AnomalyColumns', 'XTitle', 'YTitle', 'XAxis', 'YAxis', 'Legend'],
  ...['YSplit', 'Accumulate', 'Kind', 'Ymin', 'Ymax', 'Xmin', 'Xmax'],
];

/** What `render` asked for, under the names that Kusto gives to clients. */
export function visualizationOf({ visualization }: ResultTable): Map<string, Dynamic> {
  const bag = new Map<string, Dynamic>([['Visualization', visualization?.kind ?? null]]);
  for (const name of RENDER_PROPERTIES) bag.set(name, name === 'Accumulate' ? false : null);
  for (const [key, value] of visualization?.properties ?? [])
    bag.set(RENDER_PROPERTIES.find((name) => name.toLowerCase() === key.toLowerCase()) ?? key, value);
  return bag;
}
