import * as z from 'zod';
import { record } from '../../core/shape.js';
import { millisecondsIn } from '../../core/types.js';
import { durationSchema, ticksOf } from '../../rules/duration.js';
import { text } from '../../settings/text.js';
import { defineSource, type SourceContext } from '../../sources/source.js';
import type { Position } from './offsets.js';
import { accessOf, describeTopic, topicKeys } from './settings.js';

/** Node's timers and Kafka's requests count milliseconds in 32 bits. */
const LONGEST_MILLISECONDS = 2 ** 30;

export const kafkaSource = defineSource({
  settings: z
    .strictObject({
      ...topicKeys,
      from: z.enum(['earliest', 'latest']).optional().describe('Where the first start begins. The default is latest.'),
      group: text.optional().describe('Instances in one group share the partitions. Without it, each reads them all.'),
      sessionTimeout: durationSchema
        .optional()
        .describe('How long a group waits for a silent member. The default is 10s.'),
      timeout: durationSchema.optional().describe('How long a broker may stay silent. The default is 30s.'),
    })
    .describe('A Kafka topic, an event hub or a Fabric Eventstream.'),
  attributes: {
    key: 'string',
    keyBase64: 'string',
    partition: 'int',
    offset: 'long',
    timestamp: 'datetime',
    headers: 'dynamic',
  },
  describe: (settings) => describeTopic(settings),
  check: (settings, { directory }) => void accessOf(settings, directory),
  positionShape: record<Position>({
    of: 'of',
    offsets: 'offsets',
    firstPartitions: 'firstPartitions',
    memberId: 'memberId',
  }),
  async run(settings, context: SourceContext<Position>) {
    const { from = 'latest', group, timeout = '30s', sessionTimeout = '10s' } = settings;
    const [timeoutMilliseconds, sessionMilliseconds] = [timeout, sessionTimeout].map((duration) =>
      Math.min(Math.floor(millisecondsIn(ticksOf(duration))), LONGEST_MILLISECONDS),
    );
    const { consume } = await import('./consumer.js');
    const reading = { from, group, timeoutMilliseconds, sessionMilliseconds };
    await consume(accessOf(settings, context.directory), reading, context);
  },
});
