import * as z from 'zod';
import { durationSchema } from '../rules/duration.js';

export const dashboardLimits = { dashboards: 50, pages: 50, tiles: 100, parameters: 50, savedQueries: 1000, grid: 96 };

export const parameterTypes = ['string', 'bool', 'int', 'long', 'real', 'decimal', 'datetime', 'timespan'] as const;

const title = z.string().min(1);
const query = z.string().min(1);
const cells = z.int().min(1).max(dashboardLimits.grid);
const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'A name has letters, digits and _, and starts with no digit.');
const value = z.union([z.string(), z.number(), z.boolean()], { error: 'A value is text, a number, true or false.' });

const tileSchema = z
  .strictObject({
    title: title.optional(),
    description: z.string().optional().describe('Shown when the pointer is over the title.'),
    query: query.optional().describe("KQL. Its 'render' chooses the chart, and a single value is shown large."),
    markdown: z.string().optional().describe('Text to show in place of a query.'),
    visual: z
      .enum(['multistat', 'markdown'])
      .optional()
      .describe('Shows each row, or each column of one row, as a large value. Or shows the first column as Markdown.'),
    every: durationSchema.optional().describe("How often it is refreshed. The default is the dashboard's, or 2s."),
    at: z
      .tuple([cells, z.int().min(1).max(1000)])
      .optional()
      .describe('Its column and row, from 1. The default is the next free place.'),
    width: cells.optional().describe('Columns of the page, which has 12 by default. The default is half of them.'),
    height: cells.optional().describe('Rows. With 12 columns, one fits a single value, and the default is 3.'),
    unit: z.string().optional().describe('Shown after a single value, and on the scale of a map.'),
  })
  .refine((tile) => (tile.query === undefined) !== (tile.markdown === undefined), {
    error: "A tile needs exactly one of 'query' and 'markdown'.",
  });

const tilesSchema = z.array(tileSchema).max(dashboardLimits.tiles);

const parameterSchema = z
  .strictObject({
    name: variable.describe('What queries call it, such as _device.'),
    label: title.optional().describe('Shown beside its picker. The default is its name.'),
    type: z.enum(parameterTypes).optional().describe('The default is string.'),
    values: z
      .array(z.union([value, z.strictObject({ value, label: title })]))
      .optional()
      .describe("The choices. With neither this nor 'query', the parameter is free text."),
    query: query.optional().describe('KQL that gives the choices: values, and then labels if it has a second column.'),
    multiple: z.boolean().optional().describe('Whether several can be chosen. Queries then get a dynamic array.'),
    all: z
      .literal([true, false, 'values'])
      .optional()
      .describe(
        "Whether 'All' is offered. Queries get it as an empty value or, with 'values', as every choice. The default is that of 'multiple'.",
      ),
    default: z
      .union([value, z.array(value)])
      .optional()
      .describe("The default is 'All' if that is offered, or else the first choice."),
  })
  .refine(({ values, query }) => !(values && query), "A parameter takes 'values' or 'query', and not both.")
  .refine(({ values, query, multiple }) => !multiple || values || query, "'multiple' needs 'values' or 'query'.")
  .refine(({ all, multiple }) => multiple || all !== 'values', "'all: values' needs 'multiple: true'.")
  .refine((it) => it.multiple || !Array.isArray(it.default), "A list as the default needs 'multiple: true'.");

export const dashboardSchema = z
  .strictObject({
    title,
    every: durationSchema.optional().describe('How often its tiles are refreshed. The default is 2s.'),
    timeRange: durationSchema.optional().describe('How far _startTime is before _endTime at first. The default is 1h.'),
    draft: z.boolean().optional().describe('Makes a query that does not bind a warning. Its tile shows the reason.'),
    columns: cells.optional().describe('Of the grid. The default is 12. With 24, rows are half as high.'),
    parameters: z.array(parameterSchema).max(dashboardLimits.parameters).optional(),
    baseQueries: z.record(variable, query).optional().describe('Queries that its other queries can use by name.'),
    tiles: tilesSchema.optional().describe('Those of a dashboard with one page.'),
    pages: z
      .array(z.strictObject({ title, tiles: tilesSchema }))
      .min(1)
      .max(dashboardLimits.pages)
      .optional(),
  })
  .refine(({ tiles, pages }) => !tiles !== !pages, "A dashboard needs exactly one of 'tiles' and 'pages'.");

const savedQuerySchema = z.strictObject({ title, folder: title.optional(), query });

export type TileConfig = z.infer<typeof tileSchema>;
export type ParameterConfig = z.infer<typeof parameterSchema>;
export type DashboardConfig = z.infer<typeof dashboardSchema>;
export type SavedQueryConfig = z.infer<typeof savedQuerySchema>;

export const dashboardKeys = {
  dashboard: tilesSchema.optional().describe("The tiles of the console's first page."),
  dashboards: z
    .array(dashboardSchema)
    .max(dashboardLimits.dashboards)
    .optional()
    .describe('Dashboards with titles, pages and parameters.'),
  savedQueries: z
    .array(savedQuerySchema)
    .max(dashboardLimits.savedQueries)
    .optional()
    .describe("Queries that the console's query page lists."),
};
