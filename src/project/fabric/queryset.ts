import * as z from 'zod';
import { invalid } from '../../core/errors.js';
import { withoutSecrets } from '../../parser/secrets.js';
import { dashboardLimits, type SavedQueryConfig } from '../../settings/dashboard.js';
import { readJson } from '../../settings/json.js';
import { readText } from '../files.js';
import { belongsElsewhere, type Context } from './context.js';
import type { Item } from './workspace.js';

const text = z.string().nullish();
const querysetSchema = z.object({
  queryset: z.object({
    tabs: z.array(z.object({ title: text, content: text, dataSourceId: text })),
    dataSources: z
      .array(z.object({ id: z.string(), databaseItemId: text, databaseItemName: text, databaseName: text }))
      .default([]),
  }),
});

/** Adds each tab to `saved`. */
export async function importQueryset(
  item: Item,
  saved: SavedQueryConfig[],
  { databases, report }: Context,
): Promise<void> {
  const { tabs, dataSources } = readJson(readText(item.path), querysetSchema, 'The queryset').queryset;
  for (const [index, { title: given, content, dataSourceId }] of tabs.entries()) {
    const title = given?.trim() || `Tab ${index + 1}`;
    await report.orLeaveOut(`the tab '${title}'`, () => {
      const source = dataSources.find(({ id }) => id === dataSourceId);
      const other = databases.otherThan(source?.databaseItemId, source?.databaseItemName, source?.databaseName);
      if (other !== undefined) throw belongsElsewhere(other);
      const written = content?.replace(/\r\n?/g, '\n').trim();
      if (!written) throw invalid('It is empty.');
      if (saved.length === dashboardLimits.savedQueries)
        throw invalid(`A project holds ${dashboardLimits.savedQueries} saved queries.`);
      const query = withoutSecrets(written);
      if (query !== written)
        report.add(
          'Changed',
          `the tab '${title}'`,
          'Its hidden strings are masked, as every reader sees saved queries.',
        );
      saved.push({ title, folder: item.name, query });
    });
  }
}
