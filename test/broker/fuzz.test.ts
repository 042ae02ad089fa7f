import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { generate, type Packet, parser } from 'mqtt-packet';
import { describe, expect, it } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import { Receipts } from '../../src/net/mqtt/memory.js';
import { Framer, readPublish } from '../../src/net/mqtt/packets.js';
import { checkTopic, covers, overlaps } from '../../src/net/mqtt/topics.js';
import { Engine } from '../../src/runtime/engine.js';
import { Access } from '../../src/server/access.js';
import { Broker } from '../../src/server/broker/broker.js';
import * as packets from '../../src/server/broker/control-packets.js';
import { TopicTree } from '../../src/server/broker/topic-tree.js';

const levels = (...names: string[]) => fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 });
const topic = levels('a', 'b', '', '$é').map((names) => names.join('/') || 'a');
const filter = fc.oneof(
  fc.constant('#'),
  fc
    .tuple(levels('a', 'b', '', '$é', '+'), fc.constantFrom('', '/#'))
    .map(([start, end]) => start.join('/') + end || '+'),
);
const qos = fc.constantFrom(0, 1, 2);
const messageId = fc.integer({ min: 1, max: 4 });
const payload = fc.uint8Array({ maxLength: 8 }).map((bytes) => Buffer.from(bytes));
const some = (model: object) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
const ofMessage = {
  contentType: fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('\0')),
  messageExpiryInterval: fc.nat(2 ** 32 - 1),
  correlationData: payload,
  userProperties: fc.constant({ a: ['1', '2'], b: '' }),
};
const connect = fc.record({
  cmd: fc.constant('connect'),
  clientId: fc.constantFrom('x', 'y', 'é'),
  clean: fc.boolean(),
  will: fc.option(fc.record({ topic, payload, qos, retain: fc.boolean(), properties: some(ofMessage) }), {
    nil: undefined,
  }),
  properties: some({ sessionExpiryInterval: fc.nat(2), receiveMaximum: messageId, topicAliasMaximum: fc.nat(2) }),
});
const publish = fc.record({
  cmd: fc.constant('publish'),
  topic,
  payload,
  qos,
  messageId,
  retain: fc.boolean(),
  properties: some({ ...ofMessage, topicAlias: messageId }),
});
const anyFilter = fc.tuple(fc.constantFrom('', '', '$share/g/'), filter).map((parts) => parts.join(''));
const subscribe = fc.record({
  cmd: fc.constant('subscribe'),
  messageId,
  subscriptions: fc.array(fc.record({ topic: anyFilter, qos }), { minLength: 1, maxLength: 3 }),
  properties: some({ subscriptionIdentifier: fc.integer({ min: 1, max: 2 ** 28 - 1 }) }),
});
const later = fc.oneof(
  publish,
  publish,
  subscribe,
  fc.record({ cmd: fc.constant('unsubscribe'), messageId, unsubscriptions: fc.tuple(anyFilter) }),
  fc.record({ cmd: fc.constantFrom('puback', 'pubrec', 'pubrel', 'pubcomp', 'pingreq'), messageId }),
);
const version = fc.constantFrom(4, 5);
/** Each is a place, and the byte to put there. */
const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(3), fc.nat(255))), { maxLength: 3 });

function bytesOf(sent: object[], protocolVersion: number, changes: [number, number][] = []) {
  const bytes = Buffer.concat(
    sent.map((packet) => generate({ ...packet, protocolVersion } as Packet, { protocolVersion })),
  );
  for (const [place, byte] of changes) bytes[place % bytes.length] = byte;
  return bytes;
}

function framed(bytes: Buffer) {
  const all = [];
  new Framer({ admits: () => true, take: (packet) => all.push(packet) }).feed(bytes);
  return all;
}

describe('the readers of packets', () => {
  it('read what mqtt-packet wrote', () => {
    const property = fc.property(connect, subscribe, publish, (greeting, request, sent) => {
      const [first, second, third] = framed(bytesOf([greeting, request, sent], 5));
      const read = packets.readConnect(first);
      expect([
        read.clientId,
        read.isClean,
        read.will?.topic,
        read.will?.payload,
        read.properties.receiveMaximum,
      ]).toEqual([
        greeting.clientId,
        greeting.clean,
        greeting.will?.topic,
        greeting.will?.payload,
        greeting.properties.receiveMaximum,
      ]);
      expect(
        packets.readSubscribe(second, 5).requests.map(({ subscription: { filter, qos, id } }) => [filter, qos, id]),
      ).toEqual(request.subscriptions.map(({ topic, qos }) => [topic, qos, request.properties.subscriptionIdentifier]));
      const { contentType, expirySeconds, topicAlias } = readPublish(third, true, true).properties ?? {};
      const written = sent.properties;
      expect([contentType, expirySeconds, topicAlias]).toEqual([
        written.contentType,
        written.messageExpiryInterval,
        written.topicAlias,
      ]);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('read a damaged packet or refuse it, and never fail in another way', () => {
    const readers = [
      packets.readConnect,
      packets.readSubscribe,
      packets.readUnsubscribe,
      packets.readAcknowledgement,
      packets.readDisconnect,
    ];
    const property = fc.property(
      fc.oneof(connect, later),
      version,
      damage,
      fc.nat(3),
      (sent, protocolVersion, changes, cut) => {
        for (const read of [...readers, (packet) => readPublish(packet, protocolVersion === 5, true)]) {
          try {
            for (const packet of framed(bytesOf([sent], protocolVersion, changes)))
              read({ ...packet, end: Math.max(packet.body, packet.end - cut) }, protocolVersion);
          } catch (error) {
            if (!(error instanceof EdgehouseError)) throw error;
          }
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

it('the broker answers any traffic with valid packets or a close, and holds nothing once its clients are gone', async () => {
  const connection = fc.tuple(
    connect,
    fc.array(later, { maxLength: 12, size: 'max' }),
    version,
    fc.oneof(fc.constant([]), damage),
  );
  const property = fc.asyncProperty(fc.array(connection, { minLength: 1, maxLength: 5 }), async (connections) => {
    const faults: unknown[] = [];
    const engine = new Engine({ log: (level, text) => level === 'error' && faults.push(text) }).start();
    const access = new Access({});
    const tablesOf = (name: string) => {
      checkTopic(name);
      return [];
    };
    const broker = new Broker(
      engine,
      { tablesOf, offer: ({ topic }) => Boolean(tablesOf(topic)) },
      new Receipts(engine),
      access,
    );
    broker.reconfigure({ access, ownTopics: [] });
    for (const [greeting, sent, protocolVersion, changes] of connections) {
      const reader = parser({ protocolVersion }).on('error', (error) => changes.length === 0 && faults.push(error));
      const socket = new Duplex({
        read() {},
        write(chunk, _, done) {
          reader.parse(chunk);
          done();
        },
        final: () => void socket.destroy(),
      });
      broker.accept(socket, { address: undefined });
      socket.push(bytesOf([greeting, ...sent], protocolVersion, changes));
      await setImmediate();
    }
    await setImmediate();
    broker.reconfigure({
      access: new Access({ tokens: [{ name: 'a', role: 'read', token: 'x'.repeat(16) }] }),
      ownTopics: [],
    });
    await broker.close();
    const stored = ['sessions', 'subscriptions', 'queues', 'messages'].map(
      (name) => engine.ledger(`broker-${name}`).entries.size,
    );
    await engine.close();
    expect([faults, broker.sessions.usage, stored]).toEqual([[], { bytes: 0, queues: 0 }, [0, 0, 0, 0]]);
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

it('the tree of topics, and `covers`, match as a plain comparison does', () => {
  const property = fc.property(fc.uniqueArray(filter), fc.uniqueArray(topic), fc.nat(3), (filters, topics, removed) => {
    const [byFilter, byTopic] = [filters, topics].map((keys) => {
      const tree = new TopicTree<string>();
      for (const key of keys) tree.set(key, key);
      for (const key of keys.splice(0, removed)) tree.delete(key);
      return tree;
    });
    for (const name of topics) {
      const matching = filters.filter((each) => overlaps(each, name));
      expect(byFilter.matching(name).sort()).toEqual([...matching].sort());
      expect(filters.filter((each) => covers(each, name))).toEqual(matching);
      for (const narrow of matching)
        for (const wide of filters) if (covers(wide, narrow)) expect(matching).toContain(wide);
    }
    for (const each of filters)
      expect(byTopic.matchedBy(each).sort()).toEqual(topics.filter((name) => overlaps(each, name)).sort());
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
