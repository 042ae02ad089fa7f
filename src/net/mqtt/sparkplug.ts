import type { Publisher } from '../../connector/connector.js';
import { invalid } from '../../core/errors.js';
import type { DecoderOptions } from '../../formats/decoder.js';
import type { SourceConfig } from '../../sources/settings.js';
import { type MqttSourceConfig, mqttSourcesAmong } from './source.js';
import { isShared } from './topics.js';

/** Whether a filter matches every kind of message of a node, and those of all its devices. */
function takesWholeNodes(filter: string): boolean {
  const levels = filter.split('/');
  if (isShared(filter) || levels.pop() !== '#') return false;
  const [, , kind = '+', , device] = levels.slice(Math.max(0, levels.indexOf('spBv1.0')));
  return kind === '+' && device === undefined;
}

/** What the Sparkplug decoder needs to know of its source. The specification has commands at QoS 0. */
export function sparkplugOptionsOf(
  { format, mqtt }: MqttSourceConfig,
  publisher: Publisher,
): Pick<DecoderOptions, 'reply' | 'hasPartOfFeed'> {
  if (format !== 'sparkplug') return {};
  const reply: DecoderOptions['reply'] = (topic, payload) =>
    publisher.publish({ broker: mqtt, topic, payload, qos: 0 });
  return { reply: mqtt.rebirth === false ? undefined : reply, hasPartOfFeed: !takesWholeNodes(mqtt.topic) };
}

/** Throws if a source's Sparkplug could never be read, and gives a warning if only some of it may be. */
export function checkSparkplug(source: SourceConfig): string[] {
  if (source.format !== 'sparkplug') return [];
  const mqtt = mqttSourcesAmong([source]).at(0)?.mqtt;
  if (!mqtt) throw invalid("Sparkplug needs an 'mqtt' source, as its topics say whose each message is.");
  if (takesWholeNodes(mqtt.topic)) return [];
  return [
    `The source '${source.name}' takes only some of a Sparkplug node's messages. It notices no gaps, and cannot read ` +
      'aliases whose birth it does not get. To take all, use a filter such as spBv1.0/GROUP/# or spBv1.0/GROUP/+/NODE/#.',
  ];
}
