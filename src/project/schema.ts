import * as z from 'zod';
import { actionsSchema } from '../actions/settings.js';
import { forwardKeys } from '../forward/settings.js';
import { healthKeys } from '../health/settings.js';
import { referenceSchema } from '../references/settings.js';
import { ruleSchema } from '../rules/definition.js';
import { dashboardKeys } from '../settings/dashboard.js';
import { networkKeys } from '../settings/listen.js';
import { sourceSchema } from '../sources/settings.js';
import { storageKeys } from '../storage/settings.js';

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
  actions: actionsSchema.optional(),
  ...healthKeys,
  ...forwardKeys,
  ...dashboardKeys,
});

export type Config = z.infer<typeof configSchema>;
