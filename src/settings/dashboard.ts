import * as z from 'zod';
import { durationSchema } from '../rules/duration.js';

const MAX_TILES = 50;

const tileSchema = z.strictObject({
  title: z.string().min(1),
  query: z.string().min(1).describe("KQL. Its 'render' chooses the chart, and a single value is shown large."),
  every: durationSchema.optional().describe('How often it is refreshed. The default is 2s.'),
  width: z.int().min(1).max(12).optional().describe('Twelfths of the page. The default is 6.'),
  height: z.int().min(1).max(12).optional().describe('Rows, each as high as a single value needs. The default is 3.'),
  unit: z.string().optional().describe('Shown after a single value, and on the scale of a map.'),
});

export type TileConfig = z.infer<typeof tileSchema>;

export const dashboardKeys = {
  dashboard: z.array(tileSchema).max(MAX_TILES).optional().describe("The tiles of the console's first page."),
};
