import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { signature } from '../../src/net/http/webhook.js';
import { formOf, type Received, receiver, START_SECONDS, signIn, start, temporaryFolder, until } from './support.js';

const KEY = Buffer.from('k'.repeat(32));
const SECRET_PATH = '/hook@tenant/run?api-version=1&sig=hushhush';
const PARAMETERS = { device: 'the {Device}', celsius: '{value}', serial: '{Serial}', fixed: 3 };
const TYPED_PARAMETERS = '{"device":"the oven","celsius":90.5,"serial":9007199254740993,"fixed":3}';

function expectAlert({ headers, body }: Received, id: string) {
  expect(headers['webhook-id']).toBe(id);
  expect(body).toContain('"Serial":9007199254740993');
  expect(JSON.parse(body)).toMatchObject({
    id,
    rule: 'too-hot',
    object: 'oven',
    time: '2023-11-14T22:13:20Z',
    value: 90.5,
    message: 'oven is at 90.5',
    row: { Device: 'oven', Celsius: 90.5 },
  });
}

interface Case {
  settings(url: string, entra: object): object;
  readonly path: string;
  readonly scope?: (url: string) => string;
  check(request: Received, id: string): void;
}

const flow: Case = { settings: (url) => ({ url: url + SECRET_PATH }), path: SECRET_PATH, check: expectAlert };

const cases: Record<string, Case> = {
  webhook: {
    settings: (url) => ({
      url: url + SECRET_PATH,
      secret: `whsec_${KEY.toString('base64')}`,
      headers: { 'X-Key': 'hushhush' },
    }),
    path: SECRET_PATH,
    check(request, id) {
      expectAlert(request, id);
      const { headers, body } = request;
      const signed = createHmac('sha256', KEY).update(`${id}.${headers['webhook-timestamp']}.${body}`);
      expect(headers).toMatchObject({ 'webhook-signature': `v1,${signed.digest('base64')}`, 'x-key': 'hushhush' });
      expect(Number(headers['webhook-timestamp']) - START_SECONDS).toSatisfy((age) => age >= 0 && age < 3600);
    },
  },
  powerAutomate: flow,
  logicApp: flow,
  teams: {
    ...flow,
    check({ body }) {
      const content = { type: 'AdaptiveCard', version: '1.4', body: expect.any(Array) };
      const attachments = [{ contentType: 'application/vnd.microsoft.card.adaptive', content }];
      expect(JSON.parse(body)).toEqual({ type: 'message', attachments });
      expect(body).toContain('{"type":"TextRun","text":"oven is at 90.5"}');
    },
  },
  slack: {
    ...flow,
    check({ body }, id) {
      const text = `too-hot: oven\noven is at 90.5\n\nRule: too-hot\nTime: 2023-11-14T22:13:20Z\nAlert: ${id}`;
      expect(JSON.parse(body)).toMatchObject({ text, mrkdwn: false });
    },
  },
  databricks: {
    settings: (url, entra) => ({ url, entra, jobId: '9007199254740995', parameters: PARAMETERS }),
    path: '/api/2.2/jobs/run-now',
    scope: () => '2ff814a6-3304-4ab8-85cb-cd0e6f879c1d/.default',
    check({ body }, id) {
      const parameters = '{"device":"the oven","celsius":"90.5","serial":"9007199254740993","fixed":"3"}';
      expect(body).toBe(`{"job_id":9007199254740995,"idempotency_token":"${id}","job_parameters":${parameters}}`);
      expect(id.length).toBeLessThanOrEqual(64);
    },
  },
  dataFactory: {
    settings: (endpoint, entra) => ({
      endpoint,
      entra,
      subscriptionId: 's',
      resourceGroup: 'g',
      factory: 'f',
      pipeline: 'cool down',
      parameters: PARAMETERS,
    }),
    path: '/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories/f/pipelines/cool%20down/createRun?api-version=2018-06-01',
    scope: (url) => `${url}/.default`,
    check: ({ body }) => expect(body).toBe(TYPED_PARAMETERS),
  },
  fabricFunction: {
    settings: (url, entra) => ({ url: `${url}/functions/cool/invoke`, entra, parameters: PARAMETERS }),
    path: '/functions/cool/invoke',
    scope: () => 'https://analysis.windows.net/powerbi/api/.default',
    check: ({ body }) => expect(body).toBe(TYPED_PARAMETERS),
  },
};

describe.each(Object.entries(cases))('%s', (kind, { settings, path, scope, check }) => {
  test('sends the documented request through a 429, a 500, a hang and a restart', async () => {
    const [{ url, requests, script }, authority] = await Promise.all([receiver(202), signIn()]);
    const actions = { ops: { [kind]: settings(url, authority.entra) } };
    const dataDir = temporaryFolder();
    script.push((response) => response.writeHead(429, { 'retry-after': '20' }).end(), 500, 'hang');

    const first = await start(actions, { dataDir });
    await first.ingest({});
    await first.waiting(1);
    const [{ alert: id, retryAt }] = first.outbox.deliveries('pending', {}, 1);
    expect(retryAt).toBe('2023-11-14T22:13:40Z');
    first.advance(20);
    await first.waiting(2);
    first.advance(10);
    await until(() => requests.length === 3);
    first.advance(250);
    await first.waiting(3);
    expect(first.engine.problems.causeOf('action ops')).toContain('There was no answer within');
    await first.close();

    const second = await start(actions, { dataDir });
    await until(() => second.status()?.delivered === 1);
    expect(second.engine.problems.list().length).toBe(0);
    await second.close();
    expect((await start(actions, { dataDir })).status()).toMatchObject({ pending: 0, failed: 0 });

    expect(requests).toHaveLength(4);
    for (const request of requests) {
      expect(request).toMatchObject({ method: 'POST', url: path, headers: { 'content-type': 'application/json' } });
      check(request, id);
    }
    const tokens = scope ? [1, 1, 1, 2].map((number) => `Bearer token-${number}`) : Array(4).fill(undefined);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(tokens);
    for (const request of authority.requests) {
      expect(request.url).toBe('/tenant/oauth2/v2.0/token');
      const credentials = { client_id: 'client', client_secret: 'hush&=+hush' };
      expect(formOf(request)).toEqual({ grant_type: 'client_credentials', ...credentials, scope: scope?.(url) });
    }
  });

  test('shows and stores no secret that is echoed', async () => {
    const echo = (response, request) => {
      const text = JSON.stringify(request);
      response.writeHead(410, text.replace(/[^ -~]/g, '')).end(text);
    };
    const [{ url }, authority] = await Promise.all([receiver(echo), signIn()]);
    const gateway = await start({ ops: { [kind]: settings(url, authority.entra) } });
    if (scope) authority.script.push(echo);
    await gateway.ingest({});
    if (scope) await gateway.waiting(1).then(() => gateway.advance(10));
    await until(() => gateway.status()?.failed);
    const shown = JSON.stringify([
      await gateway.api('/api/actions'),
      await gateway.api('/api/deliveries'),
      await gateway.api('/api/rules/too-hot/test', {}),
      gateway.logged,
      [...gateway.engine.problems.list().map(({ name, cause }) => [name, cause])],
      [...gateway.engine.ledger('outbox').entries.values()].map((note) => ({ ...note, since: 0, date: 0 })),
    ]);
    expect(shown).toContain('The receiver answered 410 Gone.');
    expect(shown).not.toMatch(/hush|token-|127\.0\.0\.1/);
  });
});

test('signs as Standard Webhooks does', () => {
  const signed = signature(Buffer.from('a'.repeat(24)), 'msg_1', '1700000000', '{"a":1}');
  expect(signed).toBe('v1,ms+8vVIYxIhSUPo6SGMW3FXfIvMJIndPthbWwA4Byqk=');
});

test('follows no redirect, and gives up on a refusal after three attempts', async () => {
  const elsewhere = await receiver();
  const { url } = await receiver((response) => response.writeHead(307, { location: elsewhere.url }).end());
  const gateway = await start({ ops: { webhook: { url } } });
  await gateway.ingest({});
  for (const attempts of [1, 2]) await gateway.waiting(attempts).then(() => gateway.advance(10));
  await until(() => gateway.status()?.failed);
  expect(gateway.status()?.lastError).toContain('Redirects are not followed');
  expect(elsewhere.requests).toEqual([]);
});

test('stops reading a reply that never ends', async () => {
  const { url } = await receiver((response) => void response.write('x'.repeat(200_000)));
  const gateway = await start({ ops: { webhook: { url } } });
  await gateway.ingest({});
  await until(() => gateway.status()?.delivered === 1);
});

test("counts a Retry-After date from the receiver's own", async () => {
  const headers = { date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:02:00 GMT' };
  const { url } = await receiver((response) => response.writeHead(503, headers).end());
  const gateway = await start({ ops: { webhook: { url } } });
  await gateway.ingest({});
  await gateway.waiting(1);
  expect(gateway.outbox.deliveries('pending', {}, 1)[0].retryAt).toBe('2023-11-14T22:15:20Z');
});

test('keeps values as text in a URL', async () => {
  const { url, requests } = await receiver();
  const gateway = await start({ ops: { webhook: { url: `${url}/devices/{Device}/hot?note={Note}&to=a@b` } } });
  await gateway.ingest({ Device: 'a/../b?c#d', Note: 'x&y=é z' }, { Device: '..' });
  await until(() => gateway.status()?.pending === 0);
  expect(requests.map((request) => request.url)).toEqual([
    '/devices/a%2F..%2Fb%3Fc%23d/hot?note=x%26y%3D%C3%A9%20z&to=a@b',
  ]);
  expect(gateway.outbox.deliveries('failed', {}, 9)).toMatchObject([{ object: '..' }]);
});

test('keeps values as text in Teams and Slack', async () => {
  const [teams, slack] = await Promise.all([receiver(), receiver()]);
  const rule = { headline: 'Hot: {Device}', context: ['Note'] };
  const gateway = await start({ teams: { teams: { url: teams.url } }, slack: { slack: { url: slack.url } } }, { rule });
  await gateway.ingest({ Device: '<!channel> & "co"', Note: '[a](b) {{DATE(2020-01-01T00:00:00Z)}}' });
  await until(() => teams.requests.length > 0 && slack.requests.length > 0);
  expect(JSON.parse(slack.requests[0].body).text).toContain('Hot: &lt;!channel&gt; &amp; "co"');
  const blocks = JSON.parse(teams.requests[0].body).attachments[0].content.body;
  expect(new Set(blocks.map((block) => block.type))).toEqual(new Set(['RichTextBlock']));
  expect(blocks[2].inlines.map((run) => run.text)).toEqual(['Note: ', '[a](b) {\u200b{DATE(2020-01-01T00:00:00Z)}}']);
});

test.each(['é', '\n\u0001', '\u0001', '😀'])('fits a huge card of %j into what Teams takes', async (text) => {
  const { url, requests } = await receiver();
  const rule = { headline: '{Note}', message: '{Note}', context: ['Note'] };
  const gateway = await start({ ops: { teams: { url } } }, { rule });
  await gateway.ingest({ Note: text.repeat(50_000) });
  await until(() => requests.length > 0);
  expect(Buffer.byteLength(requests[0].body)).toBeLessThanOrEqual(20_000);
  expect(requests[0].body).toContain('…');
});

test('shares a token, and renews it when it ends or is refused', async () => {
  const [{ url, requests, script }, { entra }] = await Promise.all([receiver(), signIn()]);
  const gateway = await start({ ops: { fabricFunction: { url, entra } } });
  await gateway.ingest({ Device: 'a' }, { Device: 'b' });
  await until(() => gateway.status()?.delivered === 2);
  gateway.advance(3400);
  script.push(401);
  await gateway.ingest({});
  await gateway.waiting(1);
  gateway.advance(10);
  await until(() => gateway.status()?.delivered === 3);
  expect(requests.map(({ headers }) => headers.authorization?.slice(-1))).toEqual(['1', '1', '2', '3']);
});

test("names Entra's reason for giving no token", async () => {
  const { url, entra, script } = await signIn();
  const reply = { error: 'invalid_client', error_description: 'AADSTS7000222: hush&=+hush has expired.' };
  script.push((response) => response.writeHead(401).end(JSON.stringify(reply)));
  const gateway = await start({ ops: { fabricFunction: { url, entra } } });
  await gateway.ingest({});
  await gateway.waiting(1);
  expect(gateway.status()?.lastError).toBe(
    'The sign-in service gave no token (HTTP 401, invalid_client, AADSTS7000222).',
  );
});

test('a Fabric function that reports a failure has failed', async () => {
  const [{ url }, { entra }] = await Promise.all([
    receiver((response) => response.end('{"status":"Failed"}')),
    signIn(),
  ]);
  const gateway = await start({ ops: { fabricFunction: { url, entra } } });
  await gateway.ingest({});
  await until(() => gateway.status()?.failed === 1);
});

test('Databricks takes a token of its own', async () => {
  const { url, requests } = await receiver();
  const gateway = await start({ ops: { databricks: { url: `${url}/?o=1`, jobId: 7, token: 'dapi1' } } });
  await gateway.ingest({});
  await until(() => requests.length > 0);
  expect(requests[0]).toMatchObject({ url: '/api/2.2/jobs/run-now', headers: { authorization: 'Bearer dapi1' } });
});

test('a Fabric function that ran out of time is not run again', async () => {
  const [{ url, requests, script }, { entra }] = await Promise.all([receiver(), signIn()]);
  script.push(408, (response) => response.end('{"status":"Timeout"}'));
  const gateway = await start({ ops: { fabricFunction: { url, entra } } });
  await gateway.ingest({ Device: 'a' }, { Device: 'b' });
  await until(() => gateway.status()?.failed === 2);
  expect([requests.length, gateway.status()?.lastError]).toEqual([2, 'The function ran out of time.']);
});

test('Power Automate gets an Entra token whose audience ends in a slash, as its trigger demands', async () => {
  const [{ url, requests }, service] = await Promise.all([receiver(), signIn()]);
  const gateway = await start({ ops: { powerAutomate: { url, entra: service.entra } } });
  await gateway.ingest({});
  await until(() => gateway.status()?.delivered === 1);
  expect(requests[0].headers.authorization).toBe('Bearer token-1');
  expect(formOf(service.requests[0]).scope).toBe('https://service.flow.microsoft.com//.default');
});

test("a webhook's login is sent as Basic authentication", async () => {
  const { url, requests } = await receiver();
  const gateway = await start({ ops: { webhook: { url: url.replace('//', '//me:p%40ss@') } } });
  await gateway.ingest({});
  await until(() => gateway.status()?.delivered === 1);
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});
