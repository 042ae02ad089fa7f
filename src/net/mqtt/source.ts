import * as z from 'zod';
import { brokerKeys } from '../../settings/listen.js';
import type { SourceConfig } from '../../sources/settings.js';
import { defineSource } from '../../sources/source.js';
import { bagOfPairs } from '../../values/dynamic.js';
import type { Value } from '../../values/value.js';
import type { Properties } from './properties.js';

/** Sources on one broker share a session, so plan.ts checks them together, and subscriber.ts runs them together. */
export const mqttSource = defineSource({
  settings: z.strictObject({
    topic: z.string().min(1).describe('A topic filter, with + and # as wildcards.'),
    qos: z.literal([0, 1, 2]).optional().describe('The highest QoS asked of an outside broker. The default is 2.'),
    rebirth: z
      .boolean()
      .optional()
      .describe('Whether Sparkplug nodes may be asked for a rebirth. The default is true.'),
    ...brokerKeys,
  }),
  attributes: { contentType: 'string', userProperties: 'dynamic' },
  describe: ({ topic }) => topic,
});

export function attributesOf({ contentType = '', userProperties }: Properties): Record<string, Value> {
  return { contentType, userProperties: userProperties ? bagOfPairs(userProperties) : null };
}

export type MqttSourceConfig = SourceConfig & { readonly mqtt: z.infer<typeof mqttSource.settings> };

export function mqttSourcesAmong(sources: readonly object[] = []): MqttSourceConfig[] {
  return sources.filter((source): source is MqttSourceConfig => 'mqtt' in source && source.mqtt !== undefined);
}
