import * as z from 'zod';
import { exactlyOne, settingsKeys } from '../connector/connector.js';
import { metadataKinds } from '../formats/decoder.js';
import { forwardKeys } from '../forward/settings.js';
import { healthKeys } from '../health/settings.js';
import { connectors } from '../net/registry.js';
import { referenceKeys } from '../references/settings.js';
import { ruleSchema } from '../rules/definition.js';
import { dashboardKeys } from '../settings/dashboard.js';
import { networkKeys } from '../settings/listen.js';
import { metadataKey } from '../settings/reading.js';
import { sourceKeys } from '../sources/settings.js';
import type { SourceConnector } from '../sources/source.js';
import { storageKeys } from '../storage/settings.js';

const { sources, origins, actions, targets } = connectors;

const attributes = Object.values<SourceConnector>(sources).flatMap((source) => Object.keys(source.attributes ?? {}));

function inWords(kinds: readonly string[], quote = ''): string {
  const quoted = kinds.map((kind) => quote + kind + quote);
  return `${quoted.slice(0, -1).join(', ')} and ${quoted.at(-1)}`;
}

export const sourceSchema = z
  .strictObject({ ...sourceKeys, ...settingsKeys(sources), metadata: metadataKey([...metadataKinds, ...attributes]) })
  .refine(...exactlyOne(sources, (kinds) => `A source needs exactly one of ${inWords(kinds, "'")}.`));

const referenceSchema = z
  .strictObject({ table: referenceKeys.table, ...settingsKeys(origins) })
  .extend(referenceKeys)
  .refine(...exactlyOne(origins, (kinds) => `A reference needs exactly one of ${inWords(kinds)}.`))
  .refine(({ refresh, cron }) => !(refresh && cron), 'A reference takes refresh or cron, and not both.');

const actionSchema = z
  .strictObject(settingsKeys(actions))
  .refine(...exactlyOne(actions, (kinds) => `An action has exactly one of: ${kinds.join(', ')}.`));

const forwardSchema = z
  .strictObject({ ...forwardKeys, ...settingsKeys(targets) })
  .refine(...exactlyOne(targets, (kinds) => `A forward needs exactly one of ${inWords(kinds, "'")}.`));

/** edgehouse.yaml. */
export const configSchema = z.strictObject({
  $schema: z.string().optional().describe('For editors.'),
  database: z
    .array(z.string())
    .optional()
    .describe('KQL scripts, in order. The default is every .kql file in the folder.'),
  ...networkKeys,
  ...storageKeys,
  sources: z.array(sourceSchema).optional().describe('Where messages come from.'),
  references: z.array(referenceSchema).optional().describe('Tables that are loaded from files, URLs or databases.'),
  rules: z.array(ruleSchema).optional(),
  ruleFiles: z.array(z.string()).optional().describe('JSON or YAML files that each hold a list of further rules.'),
  actions: z.record(z.string(), actionSchema).optional().describe('Where alerts go, by the names that rules use.'),
  ...healthKeys,
  forward: z.array(forwardSchema).optional().describe('Tables whose new rows are sent to a cluster or a broker.'),
  ...dashboardKeys,
});

export type Config = z.infer<typeof configSchema>;

export const JSON_SCHEMA_NAME = 'edgehouse.schema.json';

/** For editors. Draft 7 is the newest that they all read. */
export function jsonSchemaText(): string {
  const schema = z.toJSONSchema(configSchema, { target: 'draft-7', io: 'input' });
  return `${JSON.stringify({ title: 'An Edgehouse project', ...schema }, null, 2)}\n`;
}
