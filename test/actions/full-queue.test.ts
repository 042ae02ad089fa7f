import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Action, Notification } from '../../src/actions/action.js';
import { Shares } from '../../src/actions/backlog.js';
import { deliveryOf, MAX_DELIVERIES } from '../../src/actions/delivery.js';
import { giveUp } from '../../src/connector/retry.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_HOUR } from '../../src/core/types.js';
import { RULE, start, until } from './support.js';

/** Fewer than 70 rows with this fill a queue. */
const LARGE = 'x'.repeat(1_000_000);

/** `too-hot` alerts above 80 and `too-cold` below 0, to a receiver that is down until it is mended. */
async function withTwoRules(settings: Partial<Action> = {}) {
  const gateway = await start({ ops: { mqtt: { topic: 'unused' } } });
  const cold = { ...RULE, name: 'too-cold', when: { isBelow: 0 }, actions: ['ops'] };
  gateway.engine.editRules({ verb: 'add', definition: cold });
  const receiver = { error: new Error('Down.') as Error | undefined, notifications: [] as Notification[] };
  const send = async (notification: Notification) => {
    if (receiver.error) throw receiver.error;
    receiver.notifications.push(notification);
  };
  await gateway.outbox.setAction('ops', { kind: 'test', timeout: TICKS_PER_HOUR, send, ...settings });
  return {
    ...gateway,
    receiver,
    many: (count: number, row: (index: number) => object) =>
      Array.from({ length: count }, (_, index) => row(index)).reduce(
        (done: Promise<void>, each) => done.then(() => gateway.ingest(each)),
        Promise.resolve(),
      ),
    dropped: () => gateway.outbox.deliveries('dropped', {}, 1000),
    async mend() {
      receiver.error = undefined;
      await until(() => {
        gateway.advance(600);
        return gateway.status()?.pending === 0;
      });
      return receiver.notifications.flatMap(({ alerts }) => alerts);
    },
  };
}

test('a rule that fills the queue by number loses its newest, and another rule nothing', async () => {
  const { ingest, status, outbox, dropped } = await withTwoRules();
  for (let batch = 0; batch < 10; batch++) await ingest(...Array.from({ length: MAX_DELIVERIES / 10 }, () => ({})));
  await ingest({ Device: 'freezer', Celsius: -5 }, {}, {});
  expect(status()).toMatchObject({ state: 'full', pending: MAX_DELIVERIES, dropped: 3 });
  expect(dropped().map(({ rule }) => rule)).toEqual(['too-hot', 'too-hot', 'too-hot']);
  expect(outbox.deliveries('pending', {}, MAX_DELIVERIES).at(-1)).toMatchObject({ rule: 'too-cold' });
}, 60_000);

test.each([
  ['one object', () => 'oven'],
  ['an object for each alert', (index: number) => `oven ${index}`],
])('a rule that fills the queue by size, with %s, makes room, and what it lost is not sent', async (_, nameOf) => {
  const { ingest, many, status, dropped, mend, engine } = await withTwoRules();
  await many(80, (index) => ({ Device: nameOf(index), Note: LARGE }));
  await ingest({ Celsius: -5 });
  const { pending } = status() ?? {};
  const sent = await mend();
  expect(sent.filter(({ rule }) => rule === 'too-cold')).toHaveLength(1);
  expect([sent.length, sent.length + dropped().length]).toEqual([pending, 81]);
  expect(dropped().filter(({ alert }) => sent.some(({ id }) => id === alert))).toEqual([]);
  expect(engine.ledger('outbox').entries.size).toBe(0);
});

test("a noisy object loses its own deliveries before the rule's other objects", async () => {
  const { ingest, many, mend } = await withTwoRules();
  await many(80, () => ({ Note: LARGE }));
  await ingest({ Device: 'kiln' });
  expect((await mend()).map(({ object }) => object)).toContain('kiln');
});

test("a noisy rule does not push out another rule's failed delivery", async () => {
  const { ingest, many, status, receiver } = await withTwoRules();
  receiver.error = giveUp('Refused.');
  await ingest({ Device: 'freezer', Celsius: -5 });
  await until(() => status()?.failed === 1);
  receiver.error = new Error('Down.');
  await many(80, () => ({ Note: LARGE }));
  expect(status()).toMatchObject({ state: 'full', failed: 1 });
});

test('a delivery that is dropped while it is under way does not come back as failed', async () => {
  const attempts: ((error: Error) => void)[] = [];
  const send = () => new Promise<void>((_, reject) => attempts.push(reject));
  const { ingest, many, status } = await withTwoRules({ send, isPipelined: true });
  await many(80, (index) => ({ Device: `oven ${index}`, Note: LARGE }));
  await ingest({ Celsius: -5 });
  const { pending = 0 } = status() ?? {};
  await until(() => attempts.length === pending + 1);
  for (const fail of attempts) fail(giveUp('Refused.'));
  await setImmediate();
  expect(status()).toMatchObject({ pending: 0, failed: pending });
});

test("a digest lists each rule's first alert, however many came before it", async () => {
  const { ingest, receiver } = await withTwoRules({ rateLimit: { count: 1, per: TICKS_PER_HOUR } });
  receiver.error = undefined;
  await ingest(...Array.from({ length: 50 }, () => ({})), { Celsius: -5 });
  await until(() => receiver.notifications.length === 1);
  expect(receiver.notifications[0].alerts.map(({ rule }) => rule)).toEqual([...Array(19).fill('too-hot'), 'too-cold']);
});

test('the delivery to drop is always the newest of a noisiest object', () => {
  const random = seededRandom(1);
  const shares = new Shares([]);
  const held: ReturnType<typeof deliveryOf>[] = [];
  for (let step = 0; step < 3000; step++) {
    if (random() < (step % 600 < 300 ? 0.3 : 0.7) && held.length > 0)
      shares.remove(held.splice(Math.floor(random() * held.length), 1)[0]);
    else {
      const object = String(Math.floor(random() * 6));
      held.push(deliveryOf({ action: 'ops', id: String(step), rule: 'noisy', object, alert: '', since: 0n }));
      shares.add(held[held.length - 1]);
    }
    const lists = [...new Set(held.map(({ note }) => note.object))].map((object) =>
      held.filter(({ note }) => note.object === object),
    );
    const longest = Math.max(...lists.map(({ length }) => length));
    const expected = lists.filter(({ length }) => length === longest).map((list) => list.at(-1));
    expect(held.length > 0 ? expected : [undefined]).toContain(shares.toDropFor({ rule: 'quiet', object: '' }));
  }
});
