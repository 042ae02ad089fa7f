import type { Client } from 'pg';

type Conversion = (column: string) => string;

/** PostgreSQL's infinities stand as the first and the last datetime, so that comparisons with them still hold. */
const finite = (column: string, text: string): string =>
  `CASE ${column} WHEN 'infinity' THEN '9999-12-31T23:59:59.9999999Z' WHEN '-infinity' THEN '0001-01-01T00:00:00Z'
    ELSE ${text} END`;
const isoText = (value: string): string => `(to_json(${value}) #>> '{}')`;
const localTime: Conversion = (column) => finite(column, isoText(column));

/** As `[-]d.hh:mm:ss.ffffff`. A month counts 30 days and a year 365.25, as in `extract(epoch FROM ...)`. */
function timespan(column: string): string {
  const seconds = `extract(epoch FROM ${column})::numeric`;
  return `CASE WHEN ${seconds} < 0 THEN '-' ELSE '' END || div(abs(${seconds}), 86400) ||
    to_char(mod(abs(${seconds}), 86400) * interval '1 second', '"."HH24:MI:SS.US')`;
}

/** By the OID of a type whose JSON no column could read, or depends on the server's settings. A domain has its base's. */
const CONVERSIONS = new Map<number, Conversion>([
  [790 /* money */, (column) => `${column}::numeric`],
  [791 /* money[] */, (column) => `${column}::numeric[]`],
  [1082 /* date */, localTime],
  [1114 /* timestamp */, localTime],
  [1184 /* timestamptz */, (column) => finite(column, `${isoText(`${column} AT TIME ZONE 'UTC'`)} || '+00:00'`)],
  [1186 /* interval */, timespan],
  [
    1187 /* interval[] */,
    (column) =>
      `CASE WHEN ${column} IS NOT NULL THEN ARRAY(SELECT ${timespan('item')} FROM unnest(${column}) item) END`,
  ],
]);

/** Wraps a query so that it gives each row as JSON text, in a column `line`. The server writes every number exactly. */
export async function asJsonRows(client: Client, query: string, values: unknown[]): Promise<string> {
  const source = `(\n${query.replace(/;\s*$/, '')}\n) edgehouse_query`;
  const { fields } = await client.query(`SELECT * FROM ${source} LIMIT 0`, values);
  // Columns go by their places, as two may share a name.
  const places = fields.map((_, index) => `c${index}`);
  const columns = fields.map(({ name, dataTypeID }, index) => {
    const value = CONVERSIONS.get(dataTypeID)?.(places[index]) ?? places[index];
    return `${value} AS ${client.escapeIdentifier(name)}`;
  });
  return `SELECT to_json(edgehouse_row)::text AS line FROM (SELECT ${columns} FROM ${source} (${places})) edgehouse_row`;
}
