import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { Edgehouse } from '../../src/index.js';
import { scratch } from '../files/support.js';
import { currentBinary, outputOf, ROOT } from '../support/shipped.js';

/** Three row groups of every type, with nulls, and with values that only the annex holds. */
const ROWS = `range n from 1 to 140001 step 1
  | extend b = iff(n % 7 == 0, bool(null), n % 3 == 0), i = toint(n % 1000), r = iff(n % 5 == 0, real(null), n / 8.0),
      m = todecimal(n % 90), t = datetime(2025-01-01) + n * 1tick, span = n * 1s, s = strcat("å-", n), few = strcat("d", n % 9)
  | extend d = iff(n % 11 == 0, dynamic(null), bag_pack("s", s, "list", pack_array(r, b), "t", iff(n % 100 == 0, t, datetime(null))))`;
const DIGEST = `| summarize rows = count(), digest = sum(hash(strcat(n, b, i, r, m, t, span, s, few, d, gettype(d.t))) % 1000003)`;

async function expectedDigest() {
  const edgehouse = await Edgehouse.open();
  const rows = (await edgehouse.query(`${ROWS} ${DIGEST}`)).toObjects();
  await edgehouse.close();
  return rows;
}

describe('the thread that encodes Parquet', () => {
  it('starts only for a large file, stores its rows exactly, and does not keep the process alive', async () => {
    const { directory } = scratch();
    writeFileSync(
      join(directory, 'program.mjs'),
      `import { Edgehouse } from '${pathToFileURL(join(ROOT, 'dist', 'index.js'))}';
      let threads = 0;
      process.on('worker', () => threads++);
      async function using(text, method) {
        const edgehouse = await Edgehouse.open({ dataDir: 'data' });
        const result = await edgehouse[method](text);
        await edgehouse.close();
        return result;
      }
      await using('.set Small <| range n from 1 to 5000 step 1', 'execute');
      const early = threads;
      await using(${JSON.stringify(`.set Large <| ${ROWS}`)}, 'execute');
      const rows = (await using(${JSON.stringify(`Large ${DIGEST}`)}, 'query')).toObjects();
      const isHeld = process.getActiveResourcesInfo().includes('MessagePort');
      console.log(JSON.stringify({ early, hasStarted: threads > 0, isHeld, rows }));`,
    );
    const output = await outputOf(process.execPath, ['program.mjs'], { cwd: directory });
    expect(JSON.parse(output)).toEqual({ early: 0, hasStarted: true, isHeld: false, rows: await expectedDigest() });
    expect(readdirSync(join(directory, 'data', 'tables', 'Large'))).not.toEqual([]);
  });

  it('works in the binary', async () => {
    const place = { cwd: scratch().directory };
    const binary = await currentBinary();
    writeFileSync(join(place.cwd, 'e.csv'), 'a\n1\n');
    await outputOf(
      'sh',
      ['-c', '"$0" query "$1" --table E=e.csv --format parquet > rows.parquet', binary, ROWS],
      place,
    );
    const words = ['query', `T ${DIGEST}`, '--table', 'T=rows.parquet', '--format', 'json'];
    expect([JSON.parse(await outputOf(binary, words, place))]).toEqual(await expectedDigest());
  }, 300_000);
});
