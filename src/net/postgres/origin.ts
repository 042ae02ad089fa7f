import type { Client } from 'pg';
import * as z from 'zod';
import { invalid, overLimit } from '../../core/errors.js';
import { millisecondsIn } from '../../core/types.js';
import { memoryInput } from '../../formats/files/input.js';
import { keyColumnsOf, keyedChanges } from '../../references/changes.js';
import { defineOrigin, digestOf, MAX_DOWNLOAD_BYTES, timeoutOf } from '../../references/origin.js';
import { withClient } from './client.js';
import { nextDeltaStart } from './delta-start.js';
import { asJsonRows } from './json-rows.js';
import { splitTlsModes } from './tls-modes.js';

const ROWS_PER_FETCH = 1000;

const postgresSchema = z
  .strictObject({
    url: z.string().describe('postgres://user:password@host/database'),
    query: z.string().describe('Gives every row.'),
    deltaQuery: z.string().optional().describe('Gives the rows that changed since the time $1.'),
    key: z.array(z.string()).min(1).optional().describe('The columns that identify a row, for deltaQuery.'),
  })
  .refine(({ deltaQuery, key }) => !deltaQuery || key, {
    error: 'deltaQuery needs key, the list of columns that identify a row.',
    path: ['deltaQuery'],
  });

export const postgresOrigin = defineOrigin({
  settings: postgresSchema,
  describe: () => 'from a server',
  check: ({ key = [] }, { table }) => table && keyColumnsOf(table.schema, key),
  create({ url, query, deltaQuery, key = [] }, { config }) {
    if (!/^postgres(?:ql)?:\/\//.test(url)) throw invalid('The URL must start with postgres://.');
    splitTlsModes(url);
    if (deltaQuery !== undefined && !deltaQuery.includes('$1'))
      throw invalid('deltaQuery must use $1, the time since which rows have changed.');
    if (deltaQuery !== undefined && config.mapping)
      throw invalid('deltaQuery cannot have a mapping. Name the columns with AS.');
    return {
      async latest(loaded, signal) {
        const isDelta = deltaQuery !== undefined && loaded?.since !== undefined;
        const timeout = Math.min(Math.ceil(millisecondsIn(timeoutOf(config))), 2 ** 31 - 1);
        const { lines, next } = await withClient(url, timeout, signal, async (client) => {
          await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${timeout}`);
          const next = deltaQuery === undefined ? {} : await nextDeltaStart(client, loaded);
          const lines = await (isDelta ? readLines(client, deltaQuery, [loaded.since]) : readLines(client, query, []));
          // A pooler would drop a connection that is left inside a transaction.
          await client.query('ROLLBACK');
          return { lines, next };
        });
        if (isDelta && lines.length === 0) return undefined;
        const input = memoryInput(`the result of ${isDelta ? 'deltaQuery' : 'the query'}`, 'jsonl', lines);
        const bookmark = { tag: await digestOf(input), ...next };
        return { bookmark, input, changes: isDelta ? keyedChanges(key) : undefined };
      },
    };
  },
});

async function readLines(client: Client, query: string, values: unknown[]): Promise<Buffer[]> {
  const rows = await asJsonRows(client, query, values);
  await client.query(`DECLARE edgehouse_rows NO SCROLL CURSOR FOR ${rows}`, values);
  const lines: Buffer[] = [];
  for (let size = 0; ; ) {
    const fetched = await client.query<{ line: string }>(`FETCH ${ROWS_PER_FETCH} FROM edgehouse_rows`);
    if (fetched.rows.length === 0) return lines;
    // A json column keeps the line breaks that it was written with.
    const part = Buffer.from(fetched.rows.map(({ line }) => `${line.replace(/[\r\n]/g, ' ')}\n`).join(''));
    lines.push(part);
    size += part.length;
    if (size > MAX_DOWNLOAD_BYTES) throw overLimit("The size in bytes of the query's result", MAX_DOWNLOAD_BYTES);
  }
}
