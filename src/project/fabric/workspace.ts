// Finds the items in a Git export. Each is known by the name of its definition's file, wherever that lies, as
// repositories that deploy by script keep the same files in folders of their own.

import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { EdgehouseError, invalid, orElse, overLimit, unknownName } from '../../core/errors.js';
import { unreadable } from '../../formats/files/input.js';
import { readJson } from '../../settings/json.js';
import { readText } from '../files.js';

const MAX_ENTRIES = 200_000;

export type ItemKind = 'database' | 'activator' | 'dashboard' | 'queryset' | 'eventstream';

const KINDS = new Map<string, ItemKind>([
  ['databaseschema.kql', 'database'],
  ['reflexentities.json', 'activator'],
  ['realtimedashboard.json', 'dashboard'],
  ['realtimequeryset.json', 'queryset'],
  ['embeddedrealtimequeryset.json', 'queryset'],
  ['eventstream.json', 'eventstream'],
]);

export interface Item {
  readonly kind: ItemKind;
  readonly name: string;
  readonly id?: string;
  readonly path: string;
  /** Its file, as the report names it. */
  readonly label: string;
}

export interface Workspace {
  readonly items: readonly Item[];
  /** The folders of the items of other types. */
  readonly others: readonly string[];
  /** Its CSV files, which may be the rows of tables that a program makes. */
  readonly samples: readonly Pick<Item, 'name' | 'path' | 'label'>[];
}

const platformSchema = z.object({
  metadata: z.object({ type: z.string(), displayName: z.string().trim().min(1) }),
  config: z.object({ logicalId: z.string() }).optional(),
});

/** An Eventhouse only holds databases. */
const KNOWN_FOLDER = /\.(?:Eventhouse|KQLDatabase|Reflex|KQLDashboard|KQLQueryset|Eventstream)$/i;

function filesUnder(top: string): string[] {
  const [files, folders] = [[] as string[], [top]];
  for (const folder of folders) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      // Links are not followed: one in a stranger's repository could point to any file of this machine.
      if (entry.isFile()) files.push(join(folder, entry.name));
      else if (entry.isDirectory() && !['.git', 'node_modules', '__MACOSX'].includes(entry.name))
        folders.push(join(folder, entry.name));
    }
    if (files.length + folders.length > MAX_ENTRIES) throw overLimit(`The number of files in ${top}`, MAX_ENTRIES);
  }
  return files.sort();
}

function itemAt(path: string, kind: ItemKind, label: string, hasPlatform: boolean): Item {
  const folder = dirname(resolve(path));
  const readPlatform = () => readJson(readText(join(folder, '.platform')), platformSchema, 'It');
  const platform = hasPlatform && orElse(readPlatform, undefined);
  if (!platform) return { kind, name: basename(folder).replace(KNOWN_FOLDER, '') || kind, path, label };
  return { kind, name: platform.metadata.displayName, id: platform.config?.logicalId, path, label };
}

function kindOf(path: string): ItemKind | undefined {
  return KINDS.get(basename(path).toLowerCase());
}

/** `from` is a folder, or one file. A file of any other name is taken for a dashboard, as those are downloaded singly. */
export function readWorkspace(from: string): Workspace {
  let files: string[] | undefined;
  try {
    files = statSync(from).isDirectory() ? filesUnder(from) : undefined;
  } catch (error) {
    throw error instanceof EdgehouseError ? error : unreadable(from, error);
  }
  if (!files) {
    const [kind, label] = [kindOf(from), basename(from)];
    const item: Item = kind
      ? itemAt(from, kind, label, true)
      : { kind: 'dashboard', name: label.replace(/\.json$/i, ''), path: from, label };
    return { items: [item], others: [], samples: [] };
  }
  const platforms = new Set(files.filter((path) => basename(path) === '.platform').map((path) => dirname(path)));
  const items = files.flatMap((path) => {
    const kind = kindOf(path);
    return kind ? itemAt(path, kind, relative(from, path), platforms.has(dirname(path))) : [];
  });
  if (items.length === 0)
    throw invalid(
      `${from} has no KQL database, Activator, dashboard, queryset or Eventstream. For one downloaded dashboard, name its file.`,
    );
  const others = [...platforms].filter(
    (folder) => !KNOWN_FOLDER.test(folder) && !items.some(({ path }) => dirname(path) === folder),
  );
  const samples = files.flatMap((path) => {
    const name = /^(\w[\w .-]*)\.csv$/i.exec(basename(path))?.[1];
    return name ? { name, path, label: relative(from, path) } : [];
  });
  return { items, others: others.map((folder) => relative(from, folder) || '.'), samples };
}

/** Git's id for an item has the same groups of four digits as the workspace's, in reverse. Exports have both. */
export function isSameId(left: string | null | undefined, right: string | null | undefined): boolean {
  const [one, other] = [left, right].map((id) => id?.toLowerCase().match(/[\da-f]{4}/g) ?? []);
  return one.length === 8 && [one, one.toReversed()].some((groups) => groups.join() === other.join());
}

/** The one database that the project gets, and the others. */
export class Databases {
  readonly chosen: Item | undefined;
  readonly others: readonly Item[];

  constructor({ items }: Workspace, name: string | undefined) {
    const all = items.filter(({ kind }) => kind === 'database');
    const names = all.map((item) => item.name);
    const matches = name === undefined ? all : all.filter((item) => item.name === name);
    if (name !== undefined && matches.length === 0) throw unknownName('database', name, names);
    if (matches.length > 1) {
      throw invalid(
        name === undefined
          ? `A project has one database. Choose it with --database: ${names.join(', ')}.`
          : `Several databases are named '${name}'. Import a folder that has only one of them.`,
      );
    }
    [this.chosen] = matches;
    this.others = all.filter((item) => item !== this.chosen);
  }

  /** The name of the database that these ids or names mean, if it is one of those that were not chosen. */
  otherThan(...keys: (string | null | undefined)[]): string | undefined {
    const isMeant = ({ id, name }: Item): boolean => keys.some((key) => key === name || isSameId(key, id));
    return this.chosen && isMeant(this.chosen) ? undefined : this.others.find(isMeant)?.name;
  }
}
