import type { CheckContext } from '../../connector/connector.js';
import { giveUpIfThrown } from '../../connector/retry.js';
import { type EdgehouseError, invalid } from '../../core/errors.js';
import type { BrokerConfig } from '../../settings/listen.js';
import { addressOf, planRemote } from './plan.js';
import { type MqttSourceConfig, mqttSourcesAmong } from './source.js';
import { checkTopic, overlaps, unshared } from './topics.js';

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

/** Throws if this broker could never be used. Gives the sources that may take what is published to a template. */
export function checkPublishing(
  settings: BrokerConfig & { readonly topic: string },
  { config, directory }: CheckContext,
): MqttSourceConfig[] {
  if (settings.url !== undefined) planRemote(addressOf(settings), new Map(), directory);
  else if (config.listen?.mqtt === false) throw brokerIsOff();
  const topics = settings.topic.replace(/[^/]*[{@][^/]*/g, '+');
  return mqttSourcesAmong(config.sources).filter(
    ({ mqtt }) => mqtt.url === settings.url && overlaps(unshared(mqtt.topic), topics),
  );
}
