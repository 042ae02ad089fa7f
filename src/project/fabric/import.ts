// Makes a project of a Fabric workspace's Git export. The database's script is run first, on an engine in memory, and
// everything after it is tried on that schema as it is translated. What is refused is reported with the reason, and
// costs nothing else. Names from the export reach the files only through the YAML library and KQL's quoting, and
// never name a file.
import { invalid } from '../../core/errors.js';
import { Engine } from '../../runtime/engine.js';
import type { DashboardConfig, SavedQueryConfig } from '../../settings/dashboard.js';
import { readText } from '../files.js';
import { CONFIG_NAMES } from '../load.js';
import { importActivator, type Rule } from './activator/rules.js';
import { configText } from './config-text.js';
import { type Context, type Remark, Report } from './context.js';
import { importDashboard } from './dashboard.js';
import { Eventstream, Intake } from './eventstream.js';
import { importQueryset } from './queryset.js';
import { importScript, runScript } from './script.js';
import { Databases, type Item, type ItemKind, readWorkspace } from './workspace.js';

export interface ImportOptions {
  /** Chooses among several. */
  readonly database?: string;
  /** By name, the scripts that the project's folder has already. They run first. */
  readonly scripts?: ReadonlyMap<string, string>;
}

export interface Imported {
  /** By name. */
  readonly files: Map<string, string>;
  readonly remarks: readonly Remark[];
}

/** Writes nothing. */
export async function importWorkspace(
  from: string,
  { database: wanted, scripts = new Map() }: ImportOptions = {},
): Promise<Imported> {
  const workspace = readWorkspace(from);
  const databases = new Databases(workspace, wanted);
  const { database } = new Engine({ log: () => {} });
  const remarks: Remark[] = [];
  const contextOf = (item: Pick<Item, 'label'>): Context => ({
    database,
    databases,
    report: new Report(remarks, item),
  });
  const each = async (kind: ItemKind, work: (item: Item, context: Context) => Promise<void>): Promise<void> => {
    for (const item of workspace.items.filter((other) => other.kind === kind)) {
      const context = contextOf(item);
      await context.report.orLeaveOut(`the ${kind}`, () => work(item, context));
    }
  };

  const files = new Map<string, string>();
  for (const [name, text] of scripts) await runScript(database, text, name);
  if (databases.chosen)
    files.set('schema.kql', await importScript(readText(databases.chosen.path), contextOf(databases.chosen)));
  for (const item of databases.others)
    contextOf(item).report.add('Left out', 'the database', 'A project has one. Import it into another folder.');

  const intake = new Intake();
  const [streams, rules, dashboards, savedQueries] = [[], [], [], []] as [
    Eventstream[],
    Rule[],
    DashboardConfig[],
    SavedQueryConfig[],
  ];
  await each('eventstream', (item, context) => {
    const stream = new Eventstream(item, intake, context);
    streams.push(stream);
    return stream.import();
  });
  await each('activator', (item, context) => importActivator(item, streams, rules, context));
  for (const stream of streams) stream.reportUnused();
  await each('dashboard', (item, context) => importDashboard(item, dashboards, context));
  await each('queryset', (item, context) => importQueryset(item, savedQueries, context));
  for (const label of workspace.others)
    contextOf({ label }).report.add('Left out', 'the item', 'Edgehouse has nothing of its type.');

  if (intake.commands.length > 0) files.set('eventstreams.kql', `${intake.commands.join('\n\n')}\n`);
  const sections = {
    sources: intake.sources,
    rules: rules.map(({ definition }) => definition),
    dashboards,
    savedQueries,
  };
  const filled = Object.entries(sections).filter(([, entries]) => entries.length > 0);
  if (files.size === 0 && filled.length === 0)
    throw invalid(
      [
        'Nothing could be imported.',
        ...remarks.map(({ item, subject, reason }) => `${item}, ${subject}: ${reason}`),
      ].join('\n'),
    );
  // With no list, a script that is added later runs too.
  const order = files.size + scripts.size > 1 ? { database: [...scripts.keys(), ...files.keys()] } : {};
  files.set(CONFIG_NAMES[0], configText({ ...order, ...Object.fromEntries(filled) }, rules));
  return { files, remarks };
}
