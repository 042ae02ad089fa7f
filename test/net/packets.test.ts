import fc from 'fast-check';
import { generate, type Packet } from 'mqtt-packet';
import { describe, expect, it } from 'vitest';
import { EdgehouseError } from '../../src/core/errors.js';
import {
  acknowledgement,
  acknowledgementBytes,
  Framer,
  PacketType,
  type Publish,
  readPublish,
} from '../../src/net/mqtt/packets.js';
import { covering, overlaps } from '../../src/net/mqtt/topics.js';

const SEEDED = { seed: 1, numRuns: 300 };
const LIMIT = 70_000;

function read(bytes: Buffer, sizes: number[], hasProperties: boolean) {
  const messages: Publish[] = [];
  const framer = new Framer({
    admits: (_, bodyBytes) => bodyBytes <= LIMIT,
    take: (packet) => messages.push(readPublish(packet, hasProperties)),
  });
  for (let offset = 0, turn = 0; offset < bytes.length; turn++) {
    const size = sizes[turn % sizes.length];
    framer.feed(bytes.subarray(offset, offset + size));
    offset += size;
  }
  return messages;
}

describe('packets', () => {
  const message = fc.record({
    topic: fc.string({ unit: 'grapheme', minLength: 1 }),
    size: fc.oneof(fc.nat(200), fc.constantFrom(16_380, 2 * LIMIT)),
    qos: fc.constantFrom(0, 1, 2),
    messageId: fc.integer({ min: 1, max: 65_535 }),
    retain: fc.boolean(),
  });
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 200_000 })), {
    minLength: 1,
  });

  it('keep their own topics, among more that repeat than are remembered', () => {
    const topics = Array.from({ length: 20_000 }, (_, index) => `${['a/', 'é', 'Ã©'][index % 3]}${index >> 1}`);
    const bytes = Buffer.concat(topics.map((topic) => generate({ cmd: 'publish', topic, payload: '' } as Packet)));
    const messages = read(Buffer.concat([bytes, bytes]), [65_536], false);
    expect(messages.map(({ topic }) => topic)).toEqual([...topics, ...topics]);
  });

  it('read as mqtt-packet wrote them, however the bytes are cut, and large ones are passed over', () => {
    const property = fc.property(
      fc.array(message, { maxLength: 6 }),
      sizes,
      fc.constantFrom(4, 5),
      (sent, cuts, protocolVersion) => {
        const written = sent.map(({ size, ...fields }) => {
          const packet = { cmd: 'publish', payload: 'x'.repeat(size), properties: { contentType: 'text' }, ...fields };
          return generate(packet as Packet, { protocolVersion });
        });
        const messages = read(Buffer.concat(written), cuts, protocolVersion === 5);
        expect(messages.map((each) => ({ ...each, payload: `${each.payload}` }))).toEqual(
          sent.map(({ topic, size, qos, messageId, retain }) => ({
            topic,
            qos,
            id: qos === 0 ? 0 : messageId,
            retained: retain,
            isCut: size > LIMIT,
            properties: protocolVersion === 5 && size <= LIMIT ? { contentType: 'text' } : undefined,
            payload: size > LIMIT ? '' : 'x'.repeat(size),
          })),
        );
      },
    );
    fc.assert(property, SEEDED);
  });

  it('of random bytes are read or refused as malformed', () => {
    const bytes = fc.array(fc.oneof(fc.nat(6), fc.nat(255)), { maxLength: 60 });
    const property = fc.property(bytes, sizes, fc.boolean(), (junk, cuts, hasProperties) => {
      try {
        for (const { payload } of read(Buffer.from(junk), cuts, hasProperties))
          expect(payload.length).toBeLessThan(junk.length);
      } catch (error) {
        expect(error).toBeInstanceOf(EdgehouseError);
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });

  it.each(['puback', 'pubrec', 'pubcomp'] as const)('include a %s like that of mqtt-packet', (cmd) => {
    expect(acknowledgementBytes([acknowledgement(PacketType[cmd], 65_535)])).toEqual(
      generate({ cmd, messageId: 65_535 }),
    );
  });
});

describe('topic filters', () => {
  it.each([
    ['a/#', 'a', true],
    ['a/+', 'a', false],
    ['a/+', 'a/', true],
    ['+', 'a/b', false],
    ['+/+', '/b', true],
    ['#', '$SYS/a', false],
    ['$SYS/#', '$SYS/a', true],
    ['a/b', 'a/B', false],
  ])('%s matches %s: %s', (filter, topic, expected) => {
    expect(overlaps(filter, topic)).toBe(expected);
  });

  it('that share a topic overlap, and their cover matches all that either does', () => {
    const levels = (...names: string[]) => fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 });
    const filter = fc
      .tuple(levels('a', 'b', '+'), fc.constantFrom('', '/#'))
      .map(([start, end]) => start.join('/') + end);
    const property = fc.property(filter, filter, levels('a', 'b'), (left, right, parts) => {
      const topic = parts.join('/');
      const matching = [left, right].filter((each) => overlaps(each, topic)).length;
      if (matching === 2) expect(overlaps(left, right)).toBe(true);
      if (matching > 0 && overlaps(left, right)) expect(overlaps(covering(left, right), topic)).toBe(true);
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});
