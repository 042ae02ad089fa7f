import * as z from 'zod';
import { invalid, orElse } from '../../core/errors.js';
import { checkRowTemplate, fillRowTemplate } from '../../forward/row-template.js';
import { defineTarget } from '../../forward/target.js';
import { text } from '../../settings/text.js';
import { addressText } from '../address.js';
import type { Producer } from './producer.js';
import { type Access, accessOf, describeTopic, type TopicSettings, topicKeys } from './settings.js';

/** A record for each row, whose value is a JSON object. */
export const kafkaTarget = defineTarget({
  settings: z
    .strictObject({
      ...topicKeys,
      key: text.optional().describe("Each record's key, such as {Device}. Rows with one key stay in order."),
    })
    .describe('A Kafka topic, an event hub or a Fabric Eventstream.'),
  describe: (settings) => describeTopic(settings),
  check(settings, { at, config, directory, downstreamOf, subject, table, warn }) {
    const access = accessOf(settings, directory);
    at('key', () => checkRowTemplate(settings.key ?? '', table?.schema));
    for (const source of config.sources ?? []) {
      if (!('kafka' in source) || !isSameTopic(access, source.kafka as TopicSettings, directory)) continue;
      const loop = `The source '${source.name}' takes the rows of ${subject} back in. Give the forward another topic.`;
      if (table && downstreamOf(source.table).has(table.name)) throw invalid(loop);
      warn(loop);
    }
  },
  create(settings, { directory, table }) {
    const access = accessOf(settings, directory);
    const { key } = settings;
    let producer: Producer | undefined;
    return {
      // With their keys, they stay under the 1 MB that Kafka and Event Hubs take in one request.
      maxRows: 5000,
      maxBytes: 400_000,
      async send(rows, signal) {
        producer ??= new (await import('./producer.js')).Producer(access, table);
        const keyOf = (row: string): Buffer | undefined => (key ? Buffer.from(fillRowTemplate(key, row)) : undefined);
        const records = rows.map((row) => ({ key: keyOf(row), value: Buffer.from(row) }));
        return producer.send(records, signal);
      },
      close: async () => producer?.close(),
    };
  },
});

/** Settings that are wrong name no topic. Their own check says why. */
function isSameTopic({ topic, brokers }: Access, settings: TopicSettings, directory: string): boolean {
  const other = orElse(() => accessOf(settings, directory), undefined);
  const own = brokers.map(addressText);
  return other?.topic === topic && other.brokers.some((broker) => own.includes(addressText(broker)));
}
