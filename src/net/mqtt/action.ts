import { type Action, hopelessIfThrown } from '../../actions/action.js';
import type { Kind, Sender } from '../../actions/kind.js';
import type { ActionSettings } from '../../actions/settings.js';
import { fill } from '../../actions/templates.js';
import type { Trial } from '../../project/check.js';
import { type Alert, alertJson } from '../../rules/alert.js';
import { checkBroker } from '../../server/server.js';
import { checkTopic, overlaps, unshared } from './topics.js';

/** What would add a level, make a wildcard or a system topic, or have a broker close the connection. */
const NOT_TEXT = /[%/+#\p{Cc}\p{Noncharacter_Code_Point}]|^\$/gu;

export const mqtt: Kind<ActionSettings['mqtt']> = {
  timeout: '15s',
  create({ topic: template, qos = 1, timeout: _, ...settings }, { publish }): Sender & Pick<Action, 'isPipelined'> {
    checkTopic(template);
    const isFixed = !/[{@]/.test(template);
    return {
      // An outside broker allows only a few unacknowledged messages at QoS 2, and in MQTT 5 at QoS 1 too.
      isPipelined: settings.url === undefined || qos === 0 || (qos === 1 && settings.version !== 5),
      templates: [[['topic'], template]],
      async send({ alerts: [alert] }) {
        const topic = isFixed ? template : topicFor(template, alert);
        await publish({ topic, qos, payload: alertJson(alert), ...settings });
      },
    };
  },
};

function topicFor(template: string, alert: Alert): string {
  const topic = fill(template, alert, (value) => value.replace(NOT_TEXT, encodeURIComponent));
  hopelessIfThrown(() => checkTopic(topic));
  return topic;
}

/** Holds an action to the project's listeners and sources. */
export function checkMqttAction({ project, warnings }: Trial, name: string, settings: ActionSettings['mqtt']): void {
  const { listen, sources = [] } = project.config;
  checkBroker(settings, { listen, directory: project.files.directory });
  const topics = settings.topic.replace(/[^/]*[{@][^/]*/g, '+');
  for (const source of sources) {
    if (source.mqtt && source.mqtt.url === settings.url && overlaps(unshared(source.mqtt.topic), topics))
      warnings.push(
        `The source '${source.name}' may take the alerts of the action '${name}' back in as rows. ` +
          'Give the action a topic outside its filter. No wildcard matches one that starts with $.',
      );
  }
}
