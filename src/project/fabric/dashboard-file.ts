// RealTimeDashboard.json, as Fabric and Azure Data Explorer write it. Older versions keep each query where it is used.
import * as z from 'zod';
import { visualOptionsSchema } from './visuals.js';

const text = z.string().nullish();
const value = z.union([z.string(), z.number(), z.boolean()]);
const queryHolder = {
  queryRef: z.object({ queryId: text, baseQueryId: text }).nullish(),
  query: z
    .union([z.string(), z.object({ text: z.string() }).transform((query) => query.text)])
    .nullish()
    .catch(undefined),
};

const tileSchema = z.object({
  ...queryHolder,
  title: text,
  hideTitle: z.boolean().nullish(),
  description: text,
  visualType: z.string(),
  pageId: text,
  layout: z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() }),
  markdownText: text,
  visualOptions: visualOptionsSchema.nullish(),
});

const parameterSchema = z.object({
  kind: z.string(),
  displayName: text,
  variableName: text,
  beginVariableName: text,
  endVariableName: text,
  selectionType: text,
  includeAllOption: z.boolean().nullish(),
  allIsNull: z.boolean().nullish(),
  defaultValue: z
    .object({
      kind: z.string(),
      value: value.nullish(),
      values: z.array(value).nullish(),
      count: z.number().nullish(),
      unit: text,
    })
    .nullish(),
  dataSource: z
    .object({
      ...queryHolder,
      columns: z.object({ value: text, label: text }).nullish(),
      values: z
        .array(z.object({ value, displayText: text }))
        .nullish()
        .catch(undefined),
    })
    .nullish(),
});

export const dashboardFileSchema = z.object({
  title: text,
  autoRefresh: z.object({ enabled: z.boolean().nullish(), defaultInterval: text }).nullish(),
  tiles: z.array(tileSchema),
  pages: z.array(z.object({ id: z.string(), name: z.string() })).default([]),
  parameters: z.array(parameterSchema).default([]),
  baseQueries: z.array(z.object({ ...queryHolder, id: text, variableName: z.string(), queryId: text })).default([]),
  queries: z
    .array(z.object({ id: z.string(), text: z.string(), dataSource: z.object({ dataSourceId: text }).nullish() }))
    .default([]),
  dataSources: z.array(z.object({ id: z.string(), name: text, database: text, databaseArtifactId: text })).default([]),
});

export type DashboardFile = z.infer<typeof dashboardFileSchema>;
export type FileTile = z.infer<typeof tileSchema>;
export type FileParameter = z.infer<typeof parameterSchema>;
export type QueryHolder = z.infer<z.ZodObject<typeof queryHolder>>;
