import { describe, expect, it, onTestFinished } from 'vitest';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_MINUTE, TICKS_PER_SECOND } from '../../src/core/types.js';
import { Gateway } from '../../src/gateway/gateway.js';
import { mqttTarget } from '../../src/net/mqtt/target.js';
import { eventually, LOOPBACK, quietSpell, scratchDirectory } from '../support/network.js';
import { between, cluster, filesOf, forwarding, forwardTo, objectsOf, SCHEMA } from './support.js';

const PATIENT = { timeout: '1000d' };
const REFUSAL = { status: 400, body: { error: { message: 'No.' } } };

const letterCount = ({ engine }: Pick<Gateway, 'engine'>) => engine.database.table('DeadLetters').rows.length;
const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

it("waits until the date in Retry-After, by the far side's own clock", async () => {
  const far = await cluster();
  const headers = { date: 'Mon, 01 Jan 2001 00:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 00:10:00 GMT' };
  far.answer = () => ({ status: 503, headers });
  const near = await forwarding([forwardTo(far.url, PATIENT)]);
  await near.add(1, 1);
  await near.until(() => near.metric('failures_total') === 1);
  near.clock.advance(599n * TICKS_PER_SECOND);
  await quietSpell();
  expect(far.requests.length).toBe(1);
  await near.until(() => far.requests.length === 2);
});

it('leaves room in a request for what policies make of it', async () => {
  const far = await cluster();
  far.answer = ({ body }) => (3 * Buffer.byteLength(body) > 4_000_000 ? { status: 413 } : {});
  const near = await forwarding([forwardTo(far.url, PATIENT)]);
  await near.add(1, 5000, 'T', "strrep('x', 1000)");
  await near.until(() => near.metric('unsent_rows') === 0);
  expect(far.numbers).toEqual(between(1, 5000));
  expect(far.requests.length).toBe(6);
});

describe('a refusal that passes', () => {
  it.each([1, 2, 3])('costs no row, when some nodes of a cluster refuse for five minutes (seed %i)', async (seed) => {
    const far = await cluster();
    const near = await forwarding([forwardTo(far.url, { ...PATIENT, maxRows: 10 })]);
    const [random, end] = [seededRandom(seed), near.clock.monotonic() + 5n * TICKS_PER_MINUTE];
    far.answer = () => (near.clock.monotonic() < end && random() < 0.5 ? REFUSAL : {});
    await near.add(1, 200);
    await near.until(() => near.metric('unsent_rows') === 0 && letterCount(near) === 0, 1);
    expect(sorted(far.numbers)).toEqual(between(1, 200));
  });

  it('is tried again after a restart, and only for a quarter of an hour', async () => {
    const [far, dataDir] = [await cluster(), scratchDirectory()];
    far.answer = ({ body }) => (/"N":[23]/.test(body) ? REFUSAL : {});
    const first = await forwarding([forwardTo(far.url, PATIENT)], { dataDir });
    await first.add(1, 3);
    await first.until(() => letterCount(first) === 2);
    await first.close();
    far.answer = ({ body }) => (/"N":3/.test(body) ? REFUSAL : {});
    const second = await forwarding([forwardTo(far.url, PATIENT)], { dataDir });
    await second.until(() => second.engine.ledger('refused rows').entries.size === 0, 10);
    expect(far.numbers).toEqual([1, 2]);
    expect(await objectsOf(second.engine, 'DeadLetters | project Payload')).toEqual([{ Payload: '{"N":3,"Text":""}' }]);
  });

  it.each([{ code: 'BadRequest_EntityNotFound' }, { '@permanent': false }])(
    'is not blamed on a row with %j',
    async (error) => {
      const far = await cluster();
      far.answer = ({ body }) => (body.includes('"N":2') ? { status: 400, body: { error } } : {});
      const near = await forwarding([forwardTo(far.url, PATIENT)]);
      await near.add(1, 3);
      await near.until(() => near.metric('failures_total') === 3);
      expect([far.numbers, letterCount(near)]).toEqual([[], 0]);
    },
  );
});

it('sends a dead letter again on request', async () => {
  const far = await cluster();
  far.answer = ({ body }) => (body.includes('"N":2') ? REFUSAL : {});
  const gateway = await Gateway.start(filesOf({ listen: LOOPBACK, forward: [forwardTo(far.url)] }));
  onTestFinished(() => gateway.close());
  const retry = async () => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' };
    return (await fetch(`${gateway.network.httpUrl}/api/dead-letters/retry`, request)).json();
  };
  await gateway.engine.execute({ text: ".append T <| range N from 1 to 3 step 1 | extend Text = ''" });
  await eventually(() => sorted(far.numbers)).toEqual([1, 3]);
  expect(await retry()).toEqual({
    stored: 0,
    failed: 1,
    failures: [{ id: 1, reason: 'The far side answered 400: No.' }],
  });
  far.answer = () => ({});
  expect(await retry()).toEqual({ stored: 1, failed: 0, failures: [] });
  expect([sorted(far.numbers), letterCount(gateway)]).toEqual([[1, 2, 3], 0]);
  expect((await objectsOf(gateway.engine, 'T')).length).toBe(3);
});

describe('a rate limit', () => {
  it.each([1, 7, 100])('lets no second have more than %i rows', async (count) => {
    const far = await cluster();
    const near = await forwarding([forwardTo(far.url, { ...PATIENT, rateLimit: { count, per: '1s' } })]);
    const times: bigint[] = [];
    far.answer = ({ body }) => {
      for (const _ of body.matchAll(/"N"/g)) times.push(near.clock.monotonic());
      return {};
    };
    await near.add(1, 3 * count);
    await near.until(() => times.length === 3 * count, 0.002);
    expect(times.filter((time, index) => index >= count && time - times[index - count] < TICKS_PER_SECOND)).toEqual([]);
  });

  it('is the default for AWS IoT', () => {
    const context = { clock: undefined as never, directory: '.', table: 'T', publish: async () => {} };
    const limitAt = (url: string) => mqttTarget.create({ url, topic: 'up' }, context).rateLimit;
    expect(limitAt('mqtts://a1b2-ats.iot.eu-north-1.amazonaws.com:8883')).toEqual({
      count: 100,
      per: TICKS_PER_SECOND,
    });
    expect(limitAt('mqtts://broker.example.com')).toBeUndefined();
  });
});

describe('a column that the far table lacks', () => {
  it('is a problem until it is added there, also after one is added here', async () => {
    const far = await cluster();
    far.columns = ['N'];
    const near = await forwarding([forwardTo(far.url, PATIENT)]);
    const problem = () => near.engine.problems.causeOf('forward T');
    await near.add(1, 1);
    await near.until(problem);
    expect(problem()).toContain("The far table lacks 'Text'");
    far.columns = ['N', 'Text'];
    await near.until(() => !problem(), 1);
    await near.run(".alter-merge table T (Unit: string)\n\n.append T <| print N = 2, Text = '', Unit = 'C'");
    await near.until(problem);
    expect(problem()).toContain("lacks 'Unit'");
    expect(far.numbers).toEqual([1, 2]);
  });

  it.each([[['ingest']], [['ingest', 'read']]])('is found in another Edgehouse with the roles %j', async (role) => {
    const token = 'a-token-of-sixteen-letters';
    const start = async (config: object, script: string) => {
      const gateway = await Gateway.start(filesOf({ listen: LOOPBACK, ...config }, script));
      onTestFinished(() => gateway.close());
      return gateway;
    };
    const far = await start({ tokens: [{ name: 'edge', token, role }] }, '.create table T (N: long)');
    const near = await start({ forward: [forwardTo(far.network.httpUrl, {}, { token })] }, SCHEMA);
    await near.engine.execute({ text: ".append T <| print N = 1, Text = 'lost'" });
    await eventually(() => near.engine.problems.causeOf('forward T') ?? '').toContain("lacks 'Text'");
  });
});
