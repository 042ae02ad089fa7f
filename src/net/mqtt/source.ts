import * as z from 'zod';
import { brokerKeys } from '../../settings/listen.js';
import type { SourceConfig } from '../../sources/settings.js';
import { defineSource } from '../../sources/source.js';
import type { Value } from '../../values/value.js';
import type { Properties } from './properties.js';

/** Sources on one broker share a session, so plan.ts checks them together, and subscriber.ts runs them together. */
export const mqttSource = defineSource({
  settings: z.strictObject({
    topic: z.string().min(1).describe('A topic filter, with + and # as wildcards.'),
    qos: z.literal([0, 1, 2]).optional().describe('The highest QoS asked of an outside broker. The default is 2.'),
    ...brokerKeys,
  }),
  attributes: { contentType: 'string', userProperties: 'dynamic' },
  describe: ({ topic }) => topic,
});

/** User properties become a bag, in which a name that repeats has the list of its values. */
export function attributesOf({ contentType = '', userProperties }: Properties): Record<string, Value> {
  const bag = new Map<string, string | string[]>();
  for (const [name, value] of userProperties ?? []) {
    const earlier = bag.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else bag.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return { contentType, userProperties: userProperties ? bag : null };
}

export type MqttSourceConfig = SourceConfig & { readonly mqtt: z.infer<typeof mqttSource.settings> };

export function mqttSourcesAmong(sources: readonly object[] = []): MqttSourceConfig[] {
  return sources.filter((source): source is MqttSourceConfig => 'mqtt' in source && source.mqtt !== undefined);
}
