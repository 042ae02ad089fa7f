import * as z from 'zod';
import { giveUp } from '../../connector/retry.js';
import { TICKS_PER_SECOND } from '../../core/types.js';
import { checkRowTemplate, fillRowTemplate } from '../../forward/row-template.js';
import { defineTarget } from '../../forward/target.js';
import { brokerKeys } from '../../settings/listen.js';
import { text } from '../../settings/text.js';
import { checkPublishing, filledTopic } from './publishing.js';
import { checkTopic } from './topics.js';
import { HangUpError } from './window.js';

/** A link can fail just as a message of a new size is under way, but hardly this often in a row. */
const MAX_HANG_UPS = 3;
/** It discards what one connection publishes past 100 messages a second. */
const AWS_IOT = /\.iot\.[\w-]+\.amazonaws\.com\b/i;

/** A message for each row. Those of one send are under way together, and keep their order. */
export const mqttTarget = defineTarget({
  settings: z
    .strictObject({
      topic: text.describe('Each row is published to it as a JSON object, at QoS 1. It may hold {Column}.'),
      retain: z.boolean().optional(),
      ...brokerKeys,
    })
    .describe('An MQTT broker.'),
  check(settings, context) {
    const { table } = context;
    context.at('topic', () => {
      checkTopic(settings.topic);
      checkRowTemplate(settings.topic, table?.schema);
    });
    checkPublishing(settings, context);
  },
  create(settings, { publish, table: origin }) {
    const publishRow = async (payload: string, signal: AbortSignal): Promise<void> => {
      try {
        const topic = topicFor(settings.topic, payload);
        await publish({ broker: settings, topic, payload, qos: 1, retain: settings.retain, origin, signal });
      } catch (error) {
        throw error instanceof HangUpError && error.wasSent ? giveUp(error.reason, MAX_HANG_UPS) : error;
      }
    };
    return {
      maxRows: 100,
      rateLimit: AWS_IOT.test(settings.url ?? '') ? { count: 100, per: TICKS_PER_SECOND } : undefined,
      send: (rows, signal) => Promise.allSettled(rows.map((row) => publishRow(row, signal))),
    };
  },
});

function topicFor(template: string, row: string): string {
  if (!template.includes('{')) return template;
  return filledTopic((encode) => fillRowTemplate(template, row, encode));
}
