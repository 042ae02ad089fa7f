import { setImmediate } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { sleep } from '../../src/connector/deadline.js';
import { retryLater } from '../../src/connector/retry.js';
import { limits } from '../../src/core/limits.js';
import { TICKS_PER_DAY, TICKS_PER_SECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { Retry } from '../../src/runtime/dead-letters/retry.js';
import type { Engine } from '../../src/runtime/engine.js';
import { Sources } from '../../src/sources/service.js';
import { inletOptionsOf } from '../../src/sources/settings.js';
import { defineSource, type SourceContext } from '../../src/sources/source.js';
import { objectsOf } from '../forward/support.js';
import { inMemory, openRig, turns } from '../storage/support.js';
import { eventually, quietSpell, range, startGateway } from '../support/network.js';

const SCRIPT = '.create table T (N: long, Key: string, Offset: long, Headers: dynamic)';
const SOURCE = {
  name: 'log',
  table: 'T',
  log: { password: 'hushhush' },
  metadata: { Key: 'key', Offset: 'offset', Headers: 'headers' },
};

/** A source that reads a list from an offset, as one of Kafka does a partition. */
function logSource(payloads: (string | Buffer)[]) {
  const state = { runs: 0, fetches: 0, failure: undefined as Error | undefined };
  const connector = defineSource({
    settings: z.strictObject({ password: z.string() }),
    attributes: { key: 'string', offset: 'long', headers: 'dynamic' },
    async run(_, { position = 0, store, durable, connected, clock, signal }: SourceContext<number>) {
      state.runs++;
      if (state.failure) throw state.failure;
      connected();
      for (let first = position; first < payloads.length; first += 2) {
        state.fetches++;
        const messages = payloads.slice(first, first + 2).map((payload, index) => ({
          payload: Buffer.from(payload),
          attributes: { key: 'k', offset: BigInt(first + index), headers: new Map([['unit', 'C']]) },
        }));
        await store(messages, (index) => first + index + 1);
        await durable();
      }
      await sleep(clock, TICKS_PER_DAY, signal);
    },
  });
  const start = async (engine: Engine, source: object = SOURCE) => {
    const sources = new Sources(engine);
    onTestFinished(() => sources.close());
    const config = { sources: [source as typeof SOURCE] };
    await sources.reconfigure({ config, connectors: { sources: { log: connector } }, files: { directory: '.' } });
    return sources;
  };
  return { state, start };
}

async function rigWithTable(open = inMemory) {
  const rig = await open({});
  await rig.execute(SCRIPT);
  return rig;
}

it('fills columns from its attributes, and passes a message that is bad or too large', async () => {
  const { engine } = await rigWithTable();
  const log = logSource(['not json', '{"N":1}', Buffer.alloc(limits.messageBytes + 1), '{"N":3}']);
  await log.start(engine);
  await eventually(() => objectsOf(engine, 'T')).toEqual([
    { N: 1, Key: 'k', Offset: 1, Headers: { unit: 'C' } },
    { N: 3, Key: 'k', Offset: 3, Headers: { unit: 'C' } },
  ]);
  expect(await objectsOf(engine, 'DeadLetters | count')).toEqual([{ Count: 2 }]);
  expect(engine.ledger('polled sources').get('log')).toBe(4);
  await expect(log.start(engine, { ...SOURCE, metadata: { Key: 'partition' } })).rejects.toThrow('have no partition');
});

it('keeps the attributes of a dead letter over a restart, for its retry', async () => {
  const types = { key: 'string', partition: 'int', offset: 'long', at: 'datetime', headers: 'dynamic' } as const;
  const connector = defineSource({ settings: z.strictObject({}), attributes: { ...types, unused: 'string' } });
  const metadata = Object.fromEntries(Object.keys(types).map((name) => [`_${name}`, name]));
  const options = inletOptionsOf({ name: 'log', table: 'T', metadata }, connector);
  const first = await openRig({});
  await first.execute(`.create table T (N: long, ${Object.entries(types).map(([name, type]) => `_${name}: ${type}`)})`);
  const headers = new Map([['unit', 'C']]);
  const attributes = { key: '007', partition: 3, offset: 2n ** 60n + 1n, at: UNIX_EPOCH + 1n, headers, unused: 'x' };
  const message = { payload: Buffer.from('{"N":1}'), attributes };
  first.engine.accept(first.engine.inlet(options), message);
  first.engine.accept(first.engine.inlet({ ...options, compression: 'gzip' }), message);
  await first.engine.durable();
  const second = await first.afterPowerCut({});
  expect(await objectsOf(second.engine, 'DeadLetters | project Keys = bag_keys(Attributes)')).toEqual([
    { Keys: Object.keys(types) },
  ]);
  expect(await new Retry(second.engine, [options], {}).run()).toMatchObject({ stored: 1, failed: 0 });
  const [direct, retried] = await second.rows('T');
  expect(retried).toEqual(direct);
  expect(retried).toContain(attributes.offset);
});

it('stores each message once, wherever the power is cut', async () => {
  const payloads = range(40).map((N) => (N % 7 === 3 ? 'not json' : JSON.stringify({ N })));
  const cutAt = new Set<number>();
  for (const count of [1, 2, 3, 5, 8, 13, 21, 34]) {
    const first = await rigWithTable(openRig);
    await logSource(payloads).start(first.engine);
    await turns(count);
    const second = await first.afterPowerCut({});
    cutAt.add(Number(await second.count('T')));
    await logSource(payloads).start(second.engine);
    await turns();
    expect(await objectsOf(second.engine, 'T | project N')).toEqual(
      range(40).flatMap((N) => (N % 7 === 3 ? [] : { N })),
    );
    expect(Number(await second.count('DeadLetters'))).toBe(6);
  }
  expect(cutAt.size).toBeGreaterThan(2);
});

it('fetches no more while the gateway has no room, and can be closed meanwhile', async () => {
  const { engine, journal } = await startGateway({ script: SCRIPT, sources: [] });
  const log = logSource(Array(10).fill('{"N":1}'));
  const release = journal.congest();
  await (await log.start(engine)).close();
  await log.start(engine);
  await quietSpell();
  expect([log.state.fetches, await objectsOf(engine, 'T')]).toEqual([2, []]);
  release();
  await eventually(() => objectsOf(engine, 'T | count')).toEqual([{ Count: 10 }]);
});

it('is run again after a failure, no sooner than it asks, and shows no secret', async () => {
  const { engine, clock, logged } = await rigWithTable();
  const log = logSource([]);
  log.state.failure = retryLater('The password hushhush is wrong.', 100);
  await log.start(engine);
  await eventually(() => engine.problems.list()).toMatchObject([
    { name: 'source log', cause: "The source 'log' is failing. The password [password] is wrong.", unheard: ['T'] },
  ]);
  log.state.failure = undefined;
  clock.advance(99n * TICKS_PER_SECOND);
  await setImmediate();
  expect(log.state.runs).toBe(1);
  clock.advance(TICKS_PER_SECOND);
  await eventually(() => engine.problems.list()).toEqual([]);
  expect(logged.join()).not.toContain('hush');
});
