import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';
import { describe, expect, it } from 'vitest';
import { plant, READER, TOKENS } from './support.js';

const TILE = { title: 'Rows', query: 'T | count' };
const PAGES = `dashboards:
  - title: Plant
    pages:
      - title: Now
        tiles:
          - markdown: Hello # stays
      # The second
      - title: Later
        tiles: []
`;

describe('pinning', () => {
  it('starts a dashboard, and takes what was typed as text', async () => {
    const { call } = await plant('');
    const tile = { title: '#: "x"', query: `T\n| where Device == "\${HOME}" // why` };
    expect(await call('POST tiles', tile)).toEqual({ status: 200, file: 'edgehouse.yaml' });
    const [{ pages }] = (await call('GET dashboard')).dashboards;
    expect(pages[0].tiles).toMatchObject([{ title: tile.title, query: { text: tile.query } }]);
  });

  it('finds the page in the file as it is now, and keeps its comments', async () => {
    const { call, read, directory } = await plant(PAGES);
    const edited = PAGES.replace('dashboards:\n', 'dashboards:\n  - { title: New, tiles: [] }\n');
    writeFileSync(join(directory, 'edgehouse.yaml'), TOKENS + edited);
    expect(await call('POST tiles', { ...TILE, dashboard: 'Plant', page: 'Now' })).toEqual({
      status: 200,
      file: 'edgehouse.yaml',
    });
    expect(read()).toBe(edited.replace('stays\n', '$&          - title: Rows\n            query: T | count\n'));
  });

  it.each([
    [{ query: 'Missing | count' }, 400, "'Missing'"],
    [{ query: '.drop table T' }, 400, 'Nothing was changed'],
    [{ query: 'print h"secret"' }, 400, 'hidden string'],
    [{ dashboard: 'Gone' }, 404, 'no dashboard'],
    [{ dashboard: 'Plant', page: 'Gone' }, 404, 'no page'],
  ])('refuses %j', async (change, status, reason) => {
    const { call, read } = await plant(PAGES);
    const error = { message: expect.stringContaining(reason) };
    expect(await call('POST tiles', { ...TILE, ...change })).toMatchObject({ status, error });
    expect(read()).toBe(PAGES);
  });

  it('is not for a read token', async () => {
    const { call, read } = await plant(PAGES);
    expect((await call('POST tiles', TILE, { authorization: `Bearer ${READER}` })).status).toBe(403);
    expect(read()).toBe(PAGES);
  });
});

describe('encoding rows', () => {
  async function reader() {
    const { gateway, call } = await plant('');
    const headers = { authorization: `Bearer ${READER}` };
    const post = (path: string, body: string) =>
      fetch(`${gateway.network.httpUrl}/api/${path}`, { method: 'POST', headers, body });
    return { post, call };
  }

  it('gives the values of every type as the query itself would', async () => {
    const { post, call } = await reader();
    const query = `datatable(B:bool, I:int, L:long, R:real, M:decimal, T:datetime, S:timespan, X:string, G:guid, D:dynamic) [
      true, 1, 5, 2.0, decimal(0.1234567890123456789012345), datetime(2025-01-01 00:00:00.0000001), -1.5d, "[1]",
        guid(74be27de-1e4e-49d9-b579-fe0b331d3642), dynamic({"a": ["1", 2.5]}),
      false, 2, -6, real(-inf), 1, datetime(2025-01-02), 1tick, "\\n", guid(null), dynamic("[1]"),
      bool(null), int(null), long(null), real(nan), decimal(null), datetime(null), timespan(null), "", guid(null), dynamic(null)]`;
    const [{ Columns, Rows }] = (await call('POST /v1/rest/query', { csl: query })).Tables;
    const columns = Columns.map((column: Record<string, string>) => ({
      name: column.ColumnName,
      type: column.ColumnType,
    }));
    const body = [columns, ...Rows].map((line) => JSON.stringify(line)).join('\n');
    const [encoded, queried] = await Promise.all(
      [post('encode?format=arrow', body), post('download', JSON.stringify({ query, format: 'arrow' }))].map(
        async (reply) =>
          tableFromIPC(await (await reply).arrayBuffer())
            .toArray()
            .map((row) => row.toArray()),
      ),
    );
    expect(encoded).toHaveLength(3);
    expect(encoded).toEqual(queried);
  });

  it('refuses what is not a table', async () => {
    const { post } = await reader();
    const columns = '[{"name":"A","type":"dynamic"}]\n';
    for (const body of ['', '[]', `${columns}[1,2]`, `${columns}[1`, `${columns}["${'x'.repeat(1 << 20)}"]`])
      expect((await post('encode?format=parquet', body)).status).toBe(400);
  });
});
