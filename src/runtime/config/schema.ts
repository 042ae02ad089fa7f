import * as z from 'zod';
import { ruleSchema } from '../../rules/definition.js';
import { actionsSchema } from './actions.js';
import { dashboardKeys } from './dashboard.js';
import { forwardKeys } from './forward.js';
import { healthKeys } from './health.js';
import { networkKeys } from './network.js';
import { referenceSchema } from './references.js';
import { sourceSchema } from './sources.js';
import { storageKeys } from './storage.js';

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
