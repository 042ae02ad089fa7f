import type { CheckContext } from '../../connector/connector.js';
import { giveUpIfThrown } from '../../connector/retry.js';
import { type EdgehouseError, invalid } from '../../core/errors.js';
import type { BrokerConfig } from '../../settings/listen.js';
import { addressOf, planRemote } from './plan.js';
import { type MqttSourceConfig, mqttSourcesAmong } from './source.js';
import { checkTopic, isShared, overlaps, unshared } from './topics.js';

/** What would add a level, make a wildcard or a system topic, or have a broker close the connection. */
const NOT_TEXT = /[%/+#\p{Cc}\p{Noncharacter_Code_Point}]|^\$/gu;

/** A topic from a template, in which each value is text within one level. `fill` applies `encode` to each. */
export function filledTopic(fill: (encode: (value: string) => string) => string): string {
  const topic = fill((value) => value.replace(NOT_TEXT, encodeURIComponent));
  giveUpIfThrown(() => checkTopic(topic));
  return topic;
}

export function brokerIsOff(): EdgehouseError {
  return invalid("The embedded broker is off. Give a 'url', or give listen.mqtt an address.");
}

/** The settings of an action or a forward, whose topic is a template. */
export type Publishing = BrokerConfig & { readonly topic: string };

/** Throws if this broker could never be used. */
export function checkPublishing(settings: Publishing, { config, directory, subject, warn }: CheckContext): void {
  if (settings.url !== undefined) planRemote(addressOf(settings), new Map(), directory);
  else if (config.listen?.mqtt === false) throw brokerIsOff();
  for (const source of mqttSourcesAmong(config.sources))
    if (isShared(source.mqtt.topic) && mayTake(source, settings))
      warn(
        `The source '${source.name}' is shared, so another instance may take what ${subject} publishes back in as rows. ` +
          'Publish on a topic outside its filter.',
      );
}

/** Whether a source's filter matches some topic of a template, on the same broker. */
export function mayTake({ mqtt }: MqttSourceConfig, settings: Publishing): boolean {
  const [from, to] = [mqtt, settings].map((each) => each.url && addressOf(each).label);
  return overlaps(unshared(mqtt.topic), settings.topic.replace(/[^/]*[{@][^/]*/g, '+')) && from === to;
}
