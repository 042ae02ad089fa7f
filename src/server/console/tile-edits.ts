import * as z from 'zod';
import { invalid } from '../../core/errors.js';
import { withoutSecrets } from '../../parser/secrets.js';
import { dataIn, listIn, literally, withSetting } from '../../settings/edit.js';
import type { KeyPath } from '../../settings/mistakes.js';
import { HttpError } from '../http/errors.js';
import { FIRST_DASHBOARD } from './api.js';
import type { ConsoleHost } from './host.js';
import { replaceFile, settingsText } from './project-edits.js';

export const pinSchema = z.strictObject({
  /** Titles. Without them, the tile goes to the file's `dashboard`, or to a dashboard's first page. */
  dashboard: z.string().optional(),
  page: z.string().optional(),
  title: z.string().min(1),
  query: z.string().min(1),
  unit: z.string().optional(),
  width: z.int().optional(),
  height: z.int().optional(),
});

type Pin = z.infer<typeof pinSchema>;

/** By their titles in the file as it is now, since others may have come or gone since it was loaded. */
function tilesPath(name: string, text: string, { dashboard = FIRST_DASHBOARD, page }: Pin): KeyPath {
  const placeOf = (path: KeyPath, title: string): number =>
    listIn(name, text, path).findIndex((entry) => entry?.title === literally(title));
  const place = placeOf(['dashboards'], dashboard);
  if (place < 0 && dashboard === FIRST_DASHBOARD) return ['dashboard'];
  if (place < 0) throw new HttpError(404, `${name} has no dashboard with the title '${dashboard}'.`);
  const pages = ['dashboards', place, 'pages'];
  if (dataIn(name, text, pages) === undefined) return ['dashboards', place, 'tiles'];
  const pagePlace = page === undefined ? 0 : placeOf(pages, page);
  if (pagePlace < 0) throw new HttpError(404, `The dashboard '${dashboard}' has no page with the title '${page}'.`);
  return [...pages, pagePlace, 'tiles'];
}

/** Adds a tile to the end of a page in the project's file, and gives the file's name. */
export async function addTile(host: ConsoleHost, pin: Pin): Promise<string> {
  const { dashboard, page, ...tile } = pin;
  if (withoutSecrets(tile.query) !== tile.query)
    throw invalid("A tile's query is sent to every reader's browser, so it cannot have a hidden string.");
  const { files, configFile } = host.project;
  const { name } = configFile;
  const original = settingsText(files, name);
  const tiles = tilesPath(name, original, pin);
  const path = [...tiles, listIn(name, original, tiles).length];
  await replaceFile(host, name, original, withSetting(name, original, path, literally(tile)));
  return name;
}
