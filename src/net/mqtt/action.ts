import * as z from 'zod';
import { defineAction, timeoutKey } from '../../actions/action.js';
import { fill } from '../../actions/templates.js';
import { alertJson } from '../../rules/alert.js';
import { brokerKeys } from '../../settings/listen.js';
import { text } from '../../settings/text.js';
import { checkPublishing, filledTopic } from './publishing.js';
import { checkTopic } from './topics.js';
import { HangUpError } from './window.js';

export const mqttAction = defineAction({
  settings: z.strictObject({
    topic: text.describe('A template.'),
    qos: z.literal([0, 1, 2]).optional().describe('The default is 1.'),
    retain: z.boolean().optional(),
    ...brokerKeys,
    timeout: timeoutKey,
  }),
  timeout: '15s',
  check(settings, context) {
    for (const { name } of checkPublishing(settings, context))
      context.warn(
        `The source '${name}' may take the alerts of ${context.subject} back in as rows. ` +
          'Give the action a topic outside its filter. No wildcard matches one that starts with $.',
      );
  },
  create({ topic: template, qos = 1, timeout: _, ...settings }, { publish }) {
    checkTopic(template);
    const isFixed = !/[{@]/.test(template);
    return {
      // An outside broker allows only a few unacknowledged messages at QoS 2, and in MQTT 5 at QoS 1 too.
      isPipelined: settings.url === undefined || qos === 0 || (qos === 1 && settings.version !== 5),
      templates: [[['topic'], template]],
      async send({ alerts: [alert] }, signal) {
        const topic = isFixed ? template : filledTopic((encode) => fill(template, alert, encode));
        const publication = { topic, qos, payload: alertJson(alert), signal, ...settings };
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
