import * as z from 'zod';
import { defineAction, expiryKey, timeoutKey } from '../../actions/action.js';
import { Bodies, bodySchema } from '../../actions/body.js';
import { fill } from '../../actions/templates.js';
import { ruleOrigin } from '../../connector/connector.js';
import { secondsIn } from '../../core/types.js';
import { brokerKeys } from '../../settings/listen.js';
import { text } from '../../settings/text.js';
import { checkPublishing, filledTopic } from './publishing.js';
import { checkTopic } from './topics.js';
import { HangUpError } from './window.js';

const LONGEST_EXPIRY_SECONDS = 0xffff_ffff;

export const mqttAction = defineAction({
  settings: z.strictObject({
    topic: text.describe('A template.'),
    payload: bodySchema.optional().describe('A template. The default is the alert as JSON.'),
    resolvedPayload: bodySchema.optional().describe('A template for resolved notices.'),
    expiry: expiryKey,
    qos: z.literal([0, 1, 2]).optional().describe('The default is 1.'),
    retain: z.boolean().optional(),
    ...brokerKeys,
    timeout: timeoutKey,
  }),
  timeout: '15s',
  check(settings, context) {
    checkPublishing(settings, context);
    const { expiry, url, version, qos, retain } = settings;
    if (expiry !== undefined && url !== undefined && version !== 5 && (qos !== 0 || retain))
      context.warn(
        `The broker of ${context.subject} can keep a command past its expiry, for a device that is away. ` +
          'Set version: 5, or use qos: 0 without retain.',
      );
  },
  create(settings, { publish }) {
    const { topic: template, payload, resolvedPayload, qos = 1, retain } = settings;
    checkTopic(template);
    const bodies = new Bodies(['payload', payload], ['resolvedPayload', resolvedPayload]);
    const isFixed = !/[{@]/.test(template);
    return {
      // An outside broker allows only a few unacknowledged messages at QoS 2, and in MQTT 5 at QoS 1 too.
      isPipelined: settings.url === undefined || qos === 0 || (qos === 1 && settings.version !== 5),
      templates: [[['topic'], template], ...bodies.templates],
      takes: bodies.takes,
      async send({ alerts: [alert], timeLeft }, signal) {
        const topic = isFixed ? template : filledTopic((encode) => fill(template, alert, encode));
        const publication = {
          broker: settings,
          topic,
          qos,
          retain,
          payload: bodies.of(alert).text,
          signal,
          origin: ruleOrigin(alert.rule),
          expirySeconds:
            timeLeft === undefined ? undefined : Math.min(Math.ceil(secondsIn(timeLeft)), LONGEST_EXPIRY_SECONDS),
        };
        try {
          await publish(publication);
        } catch (error) {
          // An alert that the broker hangs up on must not hold up those behind it at every attempt.
          if (!(error instanceof HangUpError) || error.wasSent) throw error;
          await publish(publication);
        }
      },
    };
  },
});
