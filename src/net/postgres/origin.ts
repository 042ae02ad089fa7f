import type { Client } from 'pg';
import { overLimit } from '../../core/errors.js';
import { memoryInput } from '../../formats/files/input.js';
import { keyedChanges } from '../../references/changes.js';
import { digestOf, MAX_DOWNLOAD_BYTES, timeoutOf } from '../../references/download.js';
import type { Origin } from '../../references/origin.js';
import type { PostgresConfig, ReferenceConfig } from '../../references/settings.js';
import { withClient } from './client.js';
import { nextDeltaStart } from './delta-start.js';
import { asJsonRows } from './json-rows.js';

const ROWS_PER_FETCH = 1000;

export function openPostgresOrigin(postgres: PostgresConfig, config: ReferenceConfig): Origin {
  const { url, query, deltaQuery, key = [] } = postgres;
  return {
    async latest(loaded, signal) {
      const isDelta = deltaQuery !== undefined && loaded?.since !== undefined;
      const timeout = timeoutOf(config);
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
}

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
