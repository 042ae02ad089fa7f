// Makes a project of a Fabric workspace's Git export. The database's script is run first, on an engine in memory, and
// everything after it is tried on that schema as it is translated. What is refused is reported with the reason, and
// costs nothing else. Names from the export reach the files only through the YAML library and KQL's quoting, and
// never name a file. A CSV file that is copied keeps its own name.
import { type EdgehouseError, invalid } from '../../core/errors.js';
import { quoteName } from '../../parser/quote.js';
import { Engine } from '../../runtime/engine.js';
import type { DashboardConfig, SavedQueryConfig } from '../../settings/dashboard.js';
import { readText } from '../files.js';
import { CONFIG_NAMES } from '../load.js';
import { importActivator, type Rule } from './activator/rules.js';
import { configText } from './config-text.js';
import { type Context, type Remark, Report } from './context.js';
import { importDashboard } from './dashboard.js';
import { Eventstream, StreamParts } from './eventstream.js';
import { Guesses, missingTables } from './guesses.js';
import { importQueryset } from './queryset.js';
import { importSample, type SampleTable } from './sample.js';
import { importScript, runScript } from './script.js';
import { Databases, type Item, type ItemKind, readWorkspace, type Workspace } from './workspace.js';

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
  const guesses = new Guesses();
  const { files, remarks, failures } = await guesses.settle(workspace, () =>
    translate(workspace, databases, scripts, guesses),
  );
  const missing = missingTables(failures).map(quoteName).join(', ');
  if (missing) {
    const reason =
      'No script defines them, and no CSV file could stand for them. Define them in a .kql file in an empty folder, and import into that. A query names only the first that it lacks.';
    remarks.push({ item: 'The workspace', outcome: 'To do', subject: `the tables ${missing}`, reason });
  }
  return { files, remarks };
}

async function translate(
  workspace: Workspace,
  databases: Databases,
  scripts: ReadonlyMap<string, string>,
  guesses: Guesses,
): Promise<{ files: Map<string, string>; remarks: Remark[]; failures: EdgehouseError[] }> {
  const { database } = new Engine();
  const remarks: Remark[] = [];
  const failures: EdgehouseError[] = [];
  const contextOf = (item: Pick<Item, 'label'>): Context => ({
    database,
    databases,
    guesses,
    report: new Report(remarks, item, failures),
  });
  const each = async (kind: ItemKind, work: (item: Item, context: Context) => Promise<void>): Promise<void> => {
    for (const item of workspace.items.filter((other) => other.kind === kind)) {
      const context = contextOf(item);
      await context.report.orLeaveOut(`the ${kind}`, () => work(item, context));
    }
  };

  const files = new Map<string, string>();
  for (const [name, text] of scripts) await runScript(database, text, name);
  const samples = new Map<SampleTable, Report>();
  for (const sample of guesses.samples) {
    const context = contextOf(sample);
    const made = await context.report.orLeaveOut(`the table '${sample.name}'`, () => importSample(sample, context));
    if (made) samples.set(made, context.report);
  }
  if (samples.size > 0)
    files.set('csv-tables.kql', `${[...samples.keys()].map(({ command }) => command).join('\n\n')}\n`);
  if (databases.chosen)
    files.set('schema.kql', await importScript(readText(databases.chosen.path), contextOf(databases.chosen)));
  for (const item of databases.others)
    contextOf(item).report.add('Left out', 'the database', 'A project has one. Import it into another folder.');

  const parts = new StreamParts();
  const streams: Eventstream[] = [];
  const rules: Rule[] = [];
  const dashboards: DashboardConfig[] = [];
  const savedQueries: SavedQueryConfig[] = [];
  await each('eventstream', (item, context) => {
    const stream = new Eventstream(item, parts, context);
    streams.push(stream);
    return stream.import();
  });
  await each('activator', (item, context) => importActivator(item, streams, rules, context));
  for (const stream of streams) stream.reportUnused();
  await each('dashboard', (item, context) => importDashboard(item, dashboards, context));
  await each('queryset', (item, context) => importQueryset(item, savedQueries, context));
  for (const label of workspace.others)
    contextOf({ label }).report.add('Left out', 'the item', 'Edgehouse has nothing of its type.');

  if (parts.commands.length > 0) files.set('eventstreams.kql', `${parts.commands.join('\n\n')}\n`);
  // A refresh would undo what is ingested, and would set off no policy, view or rule.
  const streamed = new Set([
    ...parts.sources.map(({ table }) => table),
    ...rules.map(({ definition }) => definition.table),
    ...[...database.views.values()].map(({ sourceName }) => sourceName),
    ...[...database.tables.values()].flatMap(({ name, settings }) =>
      settings.updatePolicy.flatMap((entry) => [name, entry.Source]),
    ),
  ]);
  const references = [...samples.keys()].filter(({ table }) => !streamed.has(table));
  for (const [sample, report] of samples) {
    const rows = references.includes(sample) ? ` It is reference data, loaded from the copy ${sample.file}.` : '';
    report.add(
      'To do',
      `the table '${sample.table}'`,
      `No script defines it, so it has this file's columns. Check their types.${rows}`,
    );
  }
  const sections = {
    sources: parts.sources,
    references: references.map(({ table, file }) => ({ table, file })),
    rules: rules.map(({ definition }) => definition),
    dashboards,
    savedQueries,
  };
  const filled = Object.entries(sections).filter(([, entries]) => entries.length > 0);
  if (files.size === 0 && filled.length === 0) {
    const reasons = remarks.map(({ item, subject, reason }) => `${item}, ${subject}: ${reason}`);
    throw invalid(['Nothing could be imported.', ...reasons].join('\n'));
  }
  // With no list, a script that is added later runs too.
  const order = files.size + scripts.size > 1 ? { database: [...scripts.keys(), ...files.keys()] } : {};
  files.set(CONFIG_NAMES[0], configText({ ...order, ...Object.fromEntries(filled) }, rules));
  for (const { file, text } of references) files.set(file, text);
  return { files, remarks, failures };
}
