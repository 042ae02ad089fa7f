import { expect, test } from 'vitest';
import { notificationOf } from '../../src/actions/action.js';
import { noticeOf } from '../../src/actions/notice.js';
import { Gateway } from '../rules/harness.js';
import { receiver, start, temporaryFolder, until } from './support.js';

test('a severity reaches each kind of action, also from the stored queue', async () => {
  const server = await receiver(503);
  const at = (path) => ({ url: `${server.url}/${path}` });
  const actions = {
    ops: { webhook: at('hook/{severity}') },
    flow: { logicApp: at('flow') },
    teams: { teams: at('teams') },
    slack: { slack: at('slack') },
    job: { databricks: { url: server.url, jobId: 1, token: 't', parameters: { level: '{severity}' } } },
  };
  const options = { rule: { severity: 'critical' }, dataDir: temporaryFolder() };
  const first = await start(actions, options);
  await first.ingest({});
  await until(() => server.requests.length === 5);
  await first.close();
  server.requests.length = 0;
  (await start(actions, options)).advance(10);
  await until(() => server.requests.length >= 5);
  expect(Object.fromEntries(server.requests.map(({ url, body }) => [url, body]))).toEqual({
    '/hook/critical': expect.stringContaining('"severity":"critical"'),
    '/flow': expect.stringContaining('"severity":"critical"'),
    '/teams': expect.stringMatching(/Severity: .*critical/),
    '/slack': expect.stringContaining('Severity: critical'),
    '/api/2.2/jobs/run-now': expect.stringContaining('"level":"critical"'),
  });
});

test('it starts the subject of an e-mail', () => {
  const [alert] = new Gateway([{ when: { firstSeen: true }, severity: 2 }]).send(0, 1).alerts;
  expect(noticeOf(notificationOf(alert)).subject).toBe('[2] r: a');
});
