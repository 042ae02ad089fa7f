import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, useCli, writeFiles } from '../support/cli.js';

const { run, serve } = useCli();

const ADMIN = 'admin-0123456789abcdef0123456789';
const READER = 'reader-0123456789abcdef012345678';
const PROJECT = {
  'schema.kql': '.create table T (N: long)',
  'edgehouse.yaml': `
disk: 1GB
whenFull: dropOldest
tokens:
  - { name: operator, role: admin, token: "${ADMIN}" }
  - { name: viewer, role: read, token: "${READER}" }`,
};

test("backup copies a running server's data for an admin, and serve opens the copy", async () => {
  const project = folderWith(PROJECT);
  const copy = join(folderWith(), 'nightly', 'one');
  const { url } = await serve(project);
  const as = (token, ...args) => run(args, { env: { EDGEHOUSE_TOKEN: token } });
  await as(ADMIN, 'query', '.append T <| range N from 1 to 200000 step 1', '--url', url);

  expect(await as(READER, 'backup', copy, '--url', url)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('admin'),
  });
  const done = await as(ADMIN, 'backup', copy, '--url', url);
  expect(done).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Backed up [\d.]+ [KM]B to .*one\.\n$/) });
  expect([statSync(copy).mode & 0o777, readdirSync(join(copy, 'tables', 'T')).length]).toEqual([0o700, 3]);
  expect(await as(ADMIN, 'backup', copy, '--url', url)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not empty'),
  });

  const restored = await serve(project, ['--data', copy]);
  const { stdout } = await as(READER, 'query', 'T | summarize sum(N)', '--format', 'json', '--url', restored.url);
  expect(JSON.parse(stdout)).toEqual({ sum_N: 20_000_100_000 });

  await restored.stop();
  writeFiles(copy, { 'unfinished-backup': '' });
  const refused = await run(['serve', project, '--data', copy, '--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('a backup that was cut short') });
});
