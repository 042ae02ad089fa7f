import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith, useCli } from '../support/cli.js';
import { startMosquitto } from '../support/programs.js';
import { ordeals, SMALL_HEAP } from '../support/small-heap.js';

const cli = useCli();
let broker: Awaited<ReturnType<typeof startMosquitto>>;
beforeAll(async () => {
  broker = await startMosquitto();
});
afterAll(() => broker.stop());

test.each(ordeals)('on a heap of 256 MB: $name', { timeout: 180_000 }, async ({ files, play }) => {
  const folder = folderWith(files(broker.url));
  const start = () => cli.serve(folder, [], { env: { NODE_OPTIONS: SMALL_HEAP } });
  let server = await start();
  const gateway = {
    get url() {
      return server.url;
    },
    async restart() {
      expect(await server.stop()).toBe(0);
      server = await start();
    },
  };
  await play(gateway, broker.url);
  expect((await fetch(`${server.url}/healthz`)).status).toBe(200);
});
