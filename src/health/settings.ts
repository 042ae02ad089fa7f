import * as z from 'zod';
import { durationSchema } from '../rules/duration.js';

const healthSchema = z.strictObject({
  actions: z.array(z.string().min(1)).optional().describe('The names of the actions that get the alerts.'),
  after: durationSchema.optional().describe('How long a problem must last to be sent. The default is 30s.'),
});

export type HealthConfig = z.infer<typeof healthSchema>;

export const healthKeys = {
  health: healthSchema.optional().describe("Sends the gateway's own problems, as alerts of the rule edgehouse-health."),
};
