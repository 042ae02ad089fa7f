import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import type { Action, Notification } from '../../src/actions/action.js';
import { MAX_DELIVERIES } from '../../src/actions/delivery.js';
import { MAX_PARALLEL, MAX_PIPELINED } from '../../src/actions/scheduler.js';
import { DeliveryError, giveUp } from '../../src/connector/retry.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_HOUR, TICKS_PER_SECOND } from '../../src/core/types.js';
import { receiver, start, temporaryFolder, until } from './support.js';

/** A gateway whose action `ops` is this function. */
async function startWith(
  send: (notification: Notification) => unknown,
  settings: Partial<Action> = {},
  dataDir?: string,
) {
  const gateway = await start({ ops: { mqtt: { topic: 'unused' } } }, { dataDir });
  const action = {
    kind: 'test',
    timeout: TICKS_PER_HOUR,
    send: async (notification) => void (await send(notification)),
  };
  await gateway.outbox.setAction('ops', { ...action, ...settings });
  return gateway;
}

function rows(count: number, row: (index: number) => object) {
  return Array.from({ length: count }, (_, index) => row(index));
}

async function turns() {
  for (let turn = 0; turn < 5; turn++) await setImmediate();
}

test('keeps the order of each object, whatever fails', async () => {
  const random = seededRandom(1);
  const received = new Map<string, unknown[]>();
  const gateway = await startWith(({ alerts: [{ object, value }] }) => {
    if (random() < 0.4) throw new Error('Not now.');
    received.set(object, [...(received.get(object) ?? []), value]);
  });
  await gateway.ingest(...rows(200, (index) => ({ Device: `d${index % 20}`, Celsius: 100 + index })));
  await until(() => {
    gateway.advance(60);
    return gateway.status()?.delivered === 200;
  });
  for (let device = 0; device < 20; device++)
    expect(received.get(`d${device}`)).toEqual(Array.from({ length: 10 }, (_, turn) => 100 + device + 20 * turn));
});

test('sends objects in parallel up to a bound, and a dead receiver delays no other', async () => {
  const [dead, alive] = await Promise.all([receiver('hang'), receiver()]);
  const gateway = await start({ dead: { webhook: { url: dead.url } }, ops: { webhook: { url: alive.url } } });
  await gateway.ingest(...rows(50, (index) => ({ Device: `d${index}` })));
  await until(() => gateway.status()?.delivered === 50 && dead.requests.length >= MAX_PARALLEL);
  expect(dead.requests).toHaveLength(MAX_PARALLEL);
});

test('a pipelined action has many objects under way, and a time-out fails only the unanswered, in order', async () => {
  const sent: string[] = [];
  let isAnswering = false;
  const send = ({ alerts: [{ object, value }] }) => {
    sent.push(`${object} ${value}`);
    return isAnswering || object === 'd0' ? undefined : new Promise(() => {});
  };
  const gateway = await startWith(send, { isPipelined: true, timeout: TICKS_PER_SECOND });
  const count = MAX_PIPELINED + 50;
  await gateway.ingest(...rows(count, (index) => ({ Device: `d${index}`, Celsius: 100 })));
  await gateway.ingest({ Device: 'd1', Celsius: 101 });
  await until(() => sent.length > MAX_PIPELINED);
  await turns();
  expect(sent).toHaveLength(MAX_PIPELINED + 1);
  isAnswering = true;
  await until(() => {
    gateway.advance(60);
    return gateway.status()?.delivered === count + 1;
  });
  expect(sent.filter((each) => each.startsWith('d0 '))).toEqual(['d0 100']);
  expect(sent.filter((each) => each.startsWith('d1 '))).toEqual(['d1 100', 'd1 100', 'd1 101']);
});

test('sends an alert that the disk failed on once the disk works, with no further alert to prompt it', async () => {
  const send = vi.fn();
  const gateway = await startWith(send);
  const failing = vi.spyOn(gateway.engine, 'durable').mockRejectedValue(new Error('The disk failed.'));
  await expect(gateway.ingest({})).rejects.toThrow();
  for (let second = 0; second < 3; second++) {
    await turns();
    gateway.advance(1);
  }
  await turns();
  expect(send).not.toHaveBeenCalled();
  expect(gateway.logged.filter((line) => line.includes('wait for the disk'))).toHaveLength(1);
  failing.mockRestore();
  gateway.advance(1);
  await until(() => gateway.status()?.delivered === 1);
});

test('sends nothing before the batch is safe', async () => {
  const send = vi.fn();
  const gateway = await startWith(send);
  let sync = () => {};
  vi.spyOn(gateway.engine, 'durable').mockReturnValue(new Promise((resolve) => (sync = resolve)));
  const ingested = gateway.ingest({});
  await turns();
  expect(gateway.status()?.pending).toBe(1);
  expect(send).not.toHaveBeenCalled();
  sync();
  await ingested;
  await until(() => send.mock.calls.length === 1);
});

test('retries within 10 seconds, backs off for a day, and then fails visibly until it is retried', async () => {
  const send = vi.fn().mockRejectedValue(new Error('Down.'));
  const gateway = await startWith(send);
  await gateway.ingest({});
  await gateway.waiting(1);
  gateway.advance(10);
  await gateway.waiting(2);
  let minutes = 0;
  for (; gateway.status()?.failed === 0; minutes++) {
    gateway.advance(60);
    await turns();
  }
  expect(minutes).toSatisfy((count) => count >= 1440 && count <= 1446);
  expect(send.mock.calls.length).toSatisfy((count) => count > 280 && count < 600);
  expect(gateway.engine.problems.causeOf('action ops')).toBe("The action 'ops' gave up on 1 alert. Down.");
  const [failed] = (await gateway.api('/api/deliveries')).body.deliveries;
  expect(failed).toMatchObject({ action: 'ops', rule: 'too-hot', object: 'oven', state: 'failed', error: 'Down.' });

  send.mockResolvedValue(undefined);
  expect((await gateway.api('/api/deliveries/retry', { alert: failed.alert })).body).toEqual({ retried: 1 });
  await until(() => gateway.status()?.delivered === 1);
  const { body } = await gateway.api(`/api/deliveries?alert=${failed.alert}`);
  expect(body.deliveries).toMatchObject([{ state: 'delivered', attempts: 1 }]);
  expect(gateway.engine.problems.list().length).toBe(0);
  expect(gateway.logged.filter((line) => line.includes("'ops'"))).toEqual([
    "The action 'ops' is failing, with 1 alert to try again. Down.",
    "The action 'ops' gave up on 1 alert. Down.",
    "The action 'ops' has no more trouble.",
  ]);
});

test('a failure lets the next alert go, and lasts over a restart', async () => {
  const { url, script } = await receiver();
  script.push(410);
  const [actions, dataDir] = [{ ops: { webhook: { url } } }, temporaryFolder()];
  const first = await start(actions, { dataDir });
  await first.ingest({}, {});
  await until(() => first.status()?.delivered === 1);
  await first.close();
  const second = await start(actions, { dataDir });
  expect(second.status()).toMatchObject({ state: 'failed', failed: 1, lastError: 'The receiver answered 410 Gone.' });
  expect((await second.api('/api/deliveries/discard', { action: 'ops' })).body).toEqual({ discarded: 1 });
  expect(second.engine.ledger('outbox').entries.size).toBe(0);
});

test('Retry-After holds back every object', async () => {
  const send = vi.fn().mockRejectedValueOnce(new DeliveryError('Busy.', { retryAfterSeconds: 100 }));
  const gateway = await startWith(send);
  await gateway.ingest({ Device: 'a' });
  await gateway.waiting(1);
  await gateway.ingest({ Device: 'b' });
  gateway.advance(99);
  await turns();
  expect(send).toHaveBeenCalledTimes(1);
  gateway.advance(1);
  await until(() => gateway.status()?.delivered === 2);
});

test('folds what exceeds the rate limit into digests', async () => {
  const { url, requests, script } = await receiver();
  const gateway = await start({ ops: { slack: { url, rateLimit: { count: 3, per: '3m' } } } });
  await gateway.ingest(...rows(100, (index) => ({ Device: `d${index}` })));
  await until(() => gateway.status()?.delivered === 100);
  await gateway.ingest({}, {});
  await turns();
  expect(gateway.status()).toMatchObject({ state: 'ok', pending: 2 });
  script.push(500);
  gateway.advance(60);
  await gateway.waiting(1);
  await gateway.ingest({});
  gateway.advance(10);
  await until(() => gateway.status()?.delivered === 102);
  const texts = requests.map(({ body }) => JSON.parse(body).text);
  const headlines = ['too-hot: d0', 'too-hot: d1', ...[98, 2, 2].map((count) => `${count} alerts from too-hot`)];
  expect(texts.map((text) => text.split('\n')[0])).toEqual(headlines);
  expect(texts[2]).toMatch(/d21 is at 90.5\n… and 78 more\./);
  expect(gateway.outbox.deliveries('delivered', {}, 1)[0].digest).toMatch(/-digest-2$/);
});

test.each([
  ['teams', {}, 10],
  ['slack', {}, 10],
  ['slack', { rateLimit: false }, 40],
])('%s with %j sends 40 alerts in %i messages', async (kind, settings, messages) => {
  const { url, requests } = await receiver();
  const gateway = await start({ ops: { [kind]: { url, ...settings } } });
  await gateway.ingest(...rows(40, () => ({})));
  await until(() => gateway.status()?.delivered === 40);
  expect(requests).toHaveLength(messages);
});

test('a full queue drops failures first, then new alerts, and says so', async () => {
  const send = vi.fn().mockRejectedValueOnce(giveUp('No.')).mockRejectedValue(new Error('Down.'));
  const gateway = await startWith(send, { timeout: TICKS_PER_SECOND });
  await gateway.ingest({});
  await until(() => gateway.status()?.failed === 1);
  for (let batch = 0; batch < 10; batch++) await gateway.ingest(...rows(MAX_DELIVERIES / 10, () => ({})));
  await gateway.ingest({}, {});
  expect(gateway.status()).toMatchObject({ state: 'full', pending: MAX_DELIVERIES, failed: 0, dropped: 3 });
  expect(gateway.engine.problems.causeOf('action ops')).toMatch(/limit of 100000 alerts or 64 MB.*dropped 3 alerts/);
  expect(gateway.engine.ledger('outbox-dropped').get('ops')).toBe(3);
  expect(gateway.outbox.deliveries('dropped', {}, 9)).toHaveLength(3);
  const metrics = await (await fetch(`${gateway.network.httpUrl}/metrics`)).text();
  expect(metrics).toContain('edgehouse_deliveries_total{action="ops",outcome="dropped"} 3\n');
  expect(metrics).toContain('edgehouse_deliveries_queued{action="ops",state="pending"} 100000\n');
}, 60_000);

test('keeps what is owed to a removed action until it is back', async () => {
  const [old, mended] = await Promise.all([receiver(500), receiver()]);
  const dataDir = temporaryFolder();
  const first = await start({ ops: { webhook: { url: old.url } } }, { dataDir });
  await first.ingest({ Celsius: 91 }, { Celsius: 92 });
  await first.waiting(1);
  await first.reload({});
  expect(first.status()).toMatchObject({ state: 'removed', pending: 2 });
  await first.close();

  const second = await start({}, { dataDir });
  expect(second.logged.join()).toContain("No action is named 'ops', which is owed 2 alerts.");
  await second.reload({ ops: { webhook: { url: mended.url } } });
  await until(() => second.status()?.delivered === 2);
  expect(mended.requests.map(({ body }) => JSON.parse(body).value)).toEqual([91, 92]);
});

test('a reload leaves an unchanged action waiting, and a retry cuts the wait short', async () => {
  const { url, requests, script } = await receiver();
  script.push(500);
  const gateway = await start({ ops: { webhook: { url } } });
  await gateway.ingest({});
  await gateway.waiting(1);
  await gateway.reload({ ops: { webhook: { url } } });
  await turns();
  expect(gateway.outbox.deliveries('pending', {}, 1)).toMatchObject([{ attempts: 1 }]);
  await gateway.api('/api/deliveries/retry', {});
  await until(() => gateway.status()?.delivered === 1);
  expect(requests).toHaveLength(2);
});

test("a test alert reports each action's outcome, and is not kept", async () => {
  const [good, bad] = await Promise.all([receiver(), receiver(503)]);
  const gateway = await start({ ops: { webhook: { url: good.url } }, chat: { teams: { url: bad.url } } });
  const { body } = await gateway.api('/api/rules/too-hot/test', {});
  expect(body.outcomes).toEqual([
    { action: 'ops', delivered: true },
    { action: 'chat', delivered: false, error: 'The receiver answered 503 Service Unavailable.' },
  ]);
  expect(good.requests[0].headers['webhook-id']).toBe(body.alert);
  expect((await gateway.api('/api/deliveries')).body).toEqual({ deliveries: [] });
  expect((await gateway.api('/api/rules/too-hat/test', {})).status).toBe(404);
  expect((await gateway.api('/api/deliveries?state=lost')).status).toBe(400);
  expect((await gateway.api('/api/deliveries/retry', { action: 'opps' })).body.error.message).toContain("mean 'ops'");
});
