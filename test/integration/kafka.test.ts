import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import * as apis from '../../src/net/kafka/apis.js';
import { Code } from '../../src/net/kafka/errors.js';
import type { Position } from '../../src/net/kafka/offsets.js';
import { crc32c } from '../../src/net/kafka/records.js';
import { folder } from '../../src/project/files.js';
import { between, objectsOf } from '../forward/support.js';
import { folderWith } from '../support/cli.js';
import { frontOf, kcat, startKafka } from '../support/kafka.js';
import { LOOPBACK } from '../support/network.js';
import { makeCertificate } from '../support/programs.js';

const soon = <T>(read: () => T) => expect.poll(read, { timeout: 25_000, interval: 50 });
const lines = (first: number, last: number) => between(first, last).map((N) => JSON.stringify({ N }));

async function start(settings: object, columns = 'N: long') {
  const directory = folderWith({
    'schema.kql': `.create table T (${columns})`,
    'edgehouse.json': JSON.stringify({ listen: LOOPBACK, ...settings }),
  });
  const open = () => Gateway.start(folder(directory), { dataDir: join(directory, 'data') });
  let gateway = await open();
  onTestFinished(() => gateway.close());
  const rows = (query: string) => objectsOf(gateway.engine, query);
  return {
    rows,
    numbers: async () => (await rows('T | order by N asc')).map(({ N }) => N),
    problems: () =>
      gateway.engine.problems
        .list()
        .map(({ cause }) => cause)
        .join('\n'),
    position: () => gateway.engine.ledger<Position>('polled sources').get('hub'),
    execute: (text: string) => gateway.engine.execute({ text }),
    close: () => gateway.close(),
    reopen: async () => (gateway = await open()),
  };
}

const reading = (kafka: object, more = {}) => ({
  sources: [{ name: 'hub', table: 'T', kafka: { topic: 'in', from: 'earliest', ...kafka }, ...more }],
});
const forwarding = (kafka: object) => ({ forward: [{ table: 'T', every: '10ms', kafka: { topic: 'out', ...kafka } }] });
const partitionsOf = <Partitions>(answer: { topics: readonly { partitions: Partitions }[] }) =>
  answer.topics[0].partitions;

describe('a source', () => {
  it('reads every codec from three brokers, and fills columns from the records', async () => {
    const { brokers, produce } = await startKafka(3);
    const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
    for (const [index, codec] of codecs.entries()) {
      const padded = between(1, 500).map((N) => `${codec}|${JSON.stringify({ N, Pad: ' '.repeat(500) })}`);
      await produce('in', padded, [
        '-z',
        codec,
        '-K',
        '|',
        '-p',
        `${index % 4}`,
        '-H',
        'a=1',
        '-H',
        'a=2',
        '-H',
        'b=ø',
      ]);
    }
    await produce('in', ['{"N":'], ['-p', '1']);
    const metadata = {
      Key: 'key',
      Raw: 'keyBase64',
      P: 'partition',
      O: 'offset',
      At: 'timestamp',
      H: 'headers',
      Topic: 'topic',
    };
    const columns = 'N: long, Key: string, Raw: string, P: long, O: long, At: datetime, H: dynamic, Topic: string';
    const { rows, problems } = await start(reading({ brokers }, { metadata }), columns);
    const query = `T | where At between (ago(5m) .. now()) and Key == base64_decode_tostring(Raw)
      | summarize Sum = sum(N), First = min(O), Last = max(O) by Key, P, H = tostring(H), Topic | order by First asc, P asc`;
    const common = { Sum: 125_250, H: '{"a":["1","2"],"b":"ø"}', Topic: 'in' };
    await soon(() => rows(query)).toEqual(
      codecs.map((Key, index) => ({
        Key,
        P: index % 4,
        First: index < 4 ? 0 : 500,
        Last: index < 4 ? 499 : 999,
        ...common,
      })),
    );
    await soon(() => rows('DeadLetters | project Payload')).toEqual([{ Payload: '{"N":' }]);
    expect(problems()).toBe('');
  });

  it('starts at the latest by default, and misses nothing that came while it was stopped', async () => {
    const { brokers, produce } = await startKafka();
    await produce('in', lines(1, 5));
    const rig = await start(reading({ brokers, from: undefined }));
    await soon(() => Object.keys(rig.position()?.offsets ?? {})).toHaveLength(4);
    await rig.close();
    await produce('in', lines(6, 9));
    await rig.reopen();
    await soon(rig.numbers).toEqual(between(6, 9));
  });

  it('reads a partition that is added later from its start, and follows a leader that moves', async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    let isGrown = false;
    let moves = 0;
    front.edit(apis.metadata, (answer) => isGrown || partitionsOf(answer).pop());
    front.edit(apis.fetch, (answer) => {
      if (isGrown && moves++ === 0) partitionsOf(answer)[0].error = Code.NOT_LEADER_OR_FOLLOWER;
    });
    await mock.produce('in', lines(1, 3), ['-p', '3']);
    const rig = await start(reading({ brokers: front.brokers, from: 'latest' }));
    await soon(() => Object.keys(rig.position()?.offsets ?? {})).toHaveLength(3);
    isGrown = true;
    await soon(rig.numbers).toEqual([1, 2, 3]);
    expect(rig.problems()).toBe('');
  });

  it('names a codec that it cannot read, skips nothing, and reads the other partitions meanwhile', async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    let isOdd = true;
    front.edit(apis.fetch, (answer) => {
      const { records } = partitionsOf(answer).find(({ partition }) => partition === 2) ?? {};
      if (!isOdd || !records?.length) return;
      records.writeInt16BE(6, 21);
      records.writeInt32BE(crc32c(records.subarray(21)), 17);
    });
    await mock.produce('in', lines(1, 1), ['-p', '2']);
    const rig = await start(reading({ brokers: front.brokers }));
    await soon(rig.problems).toMatch(/Partition 2 of the topic 'in' cannot be read.*offset 0.*codec 6/);
    await mock.produce('in', lines(2, 2), ['-p', '0']);
    await soon(rig.numbers).toEqual([2]);
    expect(rig.problems()).toContain('codec 6');
    isOdd = false;
    await soon(rig.numbers).toEqual([1, 2]);
    await soon(rig.problems).toBe('');
  });

  it('says which records the topic dropped before they were read', async () => {
    const { brokers, produce } = await startKafka();
    await produce('in', lines(0, 0), ['-p', '0']);
    const rig = await start(reading({ brokers }));
    await soon(rig.numbers).toEqual([0]);
    await rig.close();
    await produce(
      'in',
      between(1, 12).map((N) => JSON.stringify({ N, Pad: 'x'.repeat(600_000) })),
      ['-p', '0'],
    );
    await rig.reopen();
    await soon(rig.numbers).toContain(12);
    const [, last] = /has missed messages.*dropped offsets 1 to (\d+) /.exec(rig.problems()) ?? [];
    expect(await rig.numbers()).toEqual([0, ...between(Number(last) + 1, 12)]);
  });

  it("works with no more than Event Hubs' versions", async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    front.edit(apis.apiVersions, (answer) =>
      Object.assign(answer.apis.filter(({ key }) => key === apis.fetch.key)[0], { oldest: 4, newest: 6 }),
    );
    await mock.produce('in', lines(1, 3));
    await soon((await start(reading({ brokers: front.brokers }))).numbers).toEqual([1, 2, 3]);
  });
});

describe('a group', () => {
  const member = (brokers: string) => start(reading({ brokers, group: 'plant', sessionTimeout: '3s' }));
  const toEach = async (produce: (topic: string, lines: string[], options: string[]) => unknown, first: number) => {
    for (const partition of between(0, 3))
      await produce('in', lines(first + partition, first + partition), ['-p', `${partition}`]);
  };

  it('shares the partitions, and hands them over where they were', async () => {
    const { brokers, produce } = await startKafka();
    const [one, other] = await Promise.all([member(brokers), member(brokers)]);
    await toEach(produce, 1);
    await soon(async () => [await one.numbers(), await other.numbers()].sort()).toEqual([
      [1, 2],
      [3, 4],
    ]);
    const before = await one.numbers();
    await other.close();
    await toEach(produce, 5);
    await soon(one.numbers).toEqual([...before, 5, 6, 7, 8]);
    expect(one.problems()).toBe('');
  });

  it("shares them with librdkafka's consumer", async () => {
    const { brokers, produce } = await startKafka();
    const rig = await member(brokers);
    // The first to join leads. The mock turns away a follower that is slower than its leader, as we can be beside kcat.
    await soon(() => rig.position()?.memberId).toBeDefined();
    const settings = [
      'auto.offset.reset=earliest',
      'session.timeout.ms=3000',
      'heartbeat.interval.ms=500',
      'partition.assignment.strategy=range',
    ];
    const peer = spawn('kcat', ['-b', brokers, '-u', ...settings.flatMap((each) => ['-X', each]), '-G', 'plant', 'in']);
    onTestFinished(() => void peer.kill('SIGKILL'));
    let [output, log] = ['', ''];
    peer.stdout.on('data', (chunk) => (output += chunk));
    peer.stderr.on('data', (chunk) => (log += chunk));
    await soon(() => log).toMatch(/assigned: in \[\d\], in \[\d\]\n/);
    await toEach(produce, 1);
    await soon(async () => [await rig.numbers(), (output.match(/\d/g) ?? []).map(Number).sort()].sort()).toEqual([
      [1, 2],
      [3, 4],
    ]);
  });
});

describe('a forward', () => {
  it("puts each key where Java's producer would, in order", async () => {
    const { brokers, produce, consume } = await startKafka(3);
    const rig = await start(forwarding({ brokers, key: '{Device}' }), 'N: long, Device: string');
    await rig.execute(
      ".append T <| range N from 1 to 12000 step 1 | extend Device = strcat(strrep('ø', N % 5), N % 37)",
    );
    await soon(() => consume('out').length).toBe(12_000);
    const records = consume('out');
    await produce('peer', [...new Set(records.map(({ key }) => `${key}|x`))], ['-K', '|', '-X', 'partitioner=murmur2']);
    const places = (all: typeof records) => new Set(all.map(({ key, partition }) => `${key} ${partition}`));
    expect(places(records)).toEqual(places(consume('peer')));
    const numbers = records.filter(({ key }) => key === 'ø1').map(({ payload }) => JSON.parse(payload).N);
    expect(numbers).toEqual(between(1, 12_000).filter((N) => N % 185 === 1));
  });

  it('keeps rows with no key in order, and sets aside only one that is too large', async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    front.intercept(apis.produce, (request) => {
      const [{ partition, records }] = partitionsOf(request);
      const partitions = [{ partition, error: Code.MESSAGE_TOO_LARGE, offset: -1n, appendTime: -1n }];
      return records.length > 2000 && { topics: [{ topic: 'out', partitions }] };
    });
    const rig = await start(forwarding({ brokers: front.brokers }), 'N: long, Text: string');
    await rig.execute(
      ".append T <| range N from 1 to 300 step 1 | extend Text = iff(N == 77, strrep('long', 1000), '')",
    );
    await soon(() => rig.rows('DeadLetters | project N = tolong(parse_json(Payload).N), Reason')).toEqual([
      { N: 77, Reason: expect.stringContaining('MESSAGE_TOO_LARGE') },
    ]);
    await soon(() => mock.consume('out').map(({ key, payload }) => key ?? JSON.parse(payload).N)).toEqual(
      between(1, 300).filter((N) => N !== 77),
    );
  });

  it('finds the one invalid record of a batch in few requests', async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    let requests = 0;
    front.intercept(apis.produce, (request) => {
      const [{ partition, records }] = partitionsOf(request);
      const partitions = [{ partition, error: Code.INVALID_RECORD, offset: -1n, appendTime: -1n }];
      requests++;
      return records.includes('{"N":200}') && { topics: [{ topic: 'out', partitions }] };
    });
    const rig = await start(forwarding({ brokers: front.brokers }));
    await rig.execute('.append T <| range N from 1 to 256 step 1');
    await soon(() => mock.consume('out').map(({ payload }) => payload)).toEqual(lines(1, 256).toSpliced(199, 1));
    expect(await rig.rows('DeadLetters | project Payload')).toEqual([{ Payload: '{"N":200}' }]);
    // Two for each of eight halvings, and a few to be sure of the fault.
    expect(requests).toBeLessThan(25);
  });

  it('gives up no row while the topic refuses them all', async () => {
    const mock = await startKafka();
    const front = await frontOf(mock);
    const refusals = [Code.TOPIC_AUTHORIZATION_FAILED, Code.INVALID_RECORD];
    front.intercept(apis.produce, (request) => {
      const partitions = partitionsOf(request).map(({ partition }) => ({
        partition,
        error: refusals[0],
        offset: -1n,
        appendTime: -1n,
      }));
      return refusals.length > 0 && { topics: [{ topic: 'out', partitions }] };
    });
    const rig = await start(forwarding({ brokers: front.brokers }));
    await rig.execute('.append T <| range N from 1 to 3 step 1');
    for (; refusals.length > 0; refusals.shift()) await soon(rig.problems).toContain(Code[refusals[0]]);
    await soon(() => mock.consume('out').map(({ payload }) => payload)).toEqual(lines(1, 3));
    expect(await rig.rows('DeadLetters')).toEqual([]);
  });
});

describe('TLS and SASL', () => {
  async function secured(login: { mechanism: string; username: string; password: string }, requestCert = false) {
    const mock = await startKafka();
    const files = makeCertificate(folderWith({}), 'broker');
    const [cert, key] = [readFileSync(files.cert), readFileSync(files.key)];
    const { brokers } = await frontOf(mock, { tls: { cert, key, ca: cert, requestCert }, login });
    return { mock, brokers, files, ca: files.cert };
  }

  it.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])('signs in with %s, as librdkafka does', async (mechanism) => {
    const sasl = { mechanism, username: 'gate=way,1', password: 'hemmelig-blåbær' };
    const { brokers, ca } = await secured(sasl);
    const settings = {
      'security.protocol': 'sasl_ssl',
      'ssl.ca.location': ca,
      'sasl.mechanism': mechanism,
      'sasl.username': sasl.username,
      'sasl.password': sasl.password,
    };
    await kcat(
      ['-P', '-b', brokers, '-t', 'in', ...Object.entries(settings).flatMap((pair) => ['-X', pair.join('=')])],
      '{"N":1}\n',
    );
    await soon((await start(reading({ brokers, sasl, tls: { ca } }))).numbers).toEqual([1]);
    const wrong = await start(reading({ brokers, sasl: { ...sasl, password: 'guesswork' }, tls: { ca } }));
    await soon(wrong.problems).toContain('refused the sign-in: Invalid credentials');
  });

  it('takes a connection string both ways, with a client certificate', async () => {
    const hub = (name: string) =>
      `Endpoint=sb://plant.example/;SharedAccessKeyName=k;SharedAccessKey=c2VjcmV0=;EntityPath=${name}`;
    const { mock, brokers, files, ca } = await secured(
      { mechanism: 'PLAIN', username: '$ConnectionString', password: hub('es_1') },
      true,
    );
    const kafka = { connectionString: hub('es_1'), topic: undefined, brokers, tls: { ca, ...files } };
    await (await start(forwarding(kafka))).execute('.append T <| print N = 7');
    await soon((await start(reading(kafka))).numbers).toEqual([7]);
    expect(mock.consume('es_1')).toHaveLength(1);
  });

  it('says what is missing', async () => {
    const sasl = { mechanism: 'SCRAM-SHA-512', username: 'gateway', password: 'hemmelig' };
    const { brokers, ca } = await secured(sasl);
    const cases: [object, RegExp][] = [
      [{}, /may need 'tls'/],
      [{ sasl }, /self-signed certificate/],
      [{ tls: { ca } }, /may need 'sasl'/],
      [{ tls: { ca }, sasl: { ...sasl, mechanism: undefined } }, /does not take SASL PLAIN, but SCRAM-SHA-512/],
    ];
    for (const [settings, cause] of cases) {
      const rig = await start(reading({ brokers, ...settings }));
      await vi.waitFor(() => expect(rig.problems()).toMatch(cause), 10_000);
    }
  });
});
