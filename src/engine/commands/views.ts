import { isDeepStrictEqual } from 'node:util';
import { invalid, unknownName } from '../../core/errors.js';
import type {
  AlterViewSettingCommand,
  Body,
  DefineViewCommand,
  DropCommand,
  EnableViewCommand,
  Name,
  RenameCommand,
} from '../../parser/ast.js';
import type { Database } from '../database/database.js';
import { textOf } from '../database/definition-text.js';
import { View } from '../database/view.js';
import type { ViewDefinition } from '../database/view-plan.js';
import type { Pacing } from '../plan/pacing.js';
import type { ResultTable } from '../query.js';
import { backfill } from './backfill.js';
import { change } from './change.js';
import { checkNewName, configure, tableNamed, viewNamed, withoutBlanks } from './entities.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';
import { queryText } from './schemas.js';

const OWN_PROPERTIES = [
  'backfill',
  'effectiveDateTime',
  'lookback',
  'lookback_column',
  'autoUpdateSchema',
  'dimensionTables',
  'folder',
  'docstring',
];
const CLUSTER_PROPERTIES = [
  'updateExtentsCreationTime',
  'allowMaterializedViewsWithoutRowLevelSecurity',
  'maxSourceRecordsForSingleIngest',
  'concurrency',
];

export function viewList(database: Database, views: Iterable<View> = database.views.values()): ResultTable {
  const { now } = database.host.moment();
  const rows = [...views].map((view) => {
    const { name, sourceName, definition, settings, fault } = view;
    const isHealthy = fault === undefined;
    const lastRun = view.lastRun?.now ?? null;
    const health = [
      isHealthy ? now : lastRun,
      lastRun,
      fault ?? 'Completed',
      isHealthy,
      definition.isEnabled && isHealthy,
    ];
    const { autoUpdateSchema, effectiveDateTime, lookback = null, lookbackColumn = '' } = definition;
    return [
      name,
      sourceName,
      queryText(view),
      ...health,
      settings.folder,
      settings.docString,
      autoUpdateSchema,
      effectiveDateTime,
      lookback,
      lookbackColumn,
    ];
  });
  return resultOf(
    'Name SourceTable Query MaterializedTo:datetime LastRun:datetime LastRunResult IsHealthy:bool IsEnabled:bool Folder DocString ' +
      'AutoUpdateSchema:bool EffectiveDateTime:datetime Lookback:timespan LookbackColumn',
    rows,
  );
}

/** The parts of a definition that the properties give. */
function settingsIn(properties: Properties): Partial<ViewDefinition> {
  const lookback = properties.timespan('lookback');
  if (lookback !== undefined && lookback <= 0n) throw invalid('A lookback must be longer than zero.');
  return withoutBlanks({
    lookback,
    lookbackColumn: properties.text('lookback_column'),
    autoUpdateSchema: properties.flag('autoUpdateSchema'),
    dimensionTables: properties.names('dimensionTables'),
  });
}

function checkDefinition(database: Database, definition: ViewDefinition): void {
  for (const table of definition.dimensionTables) {
    if (!database.tables.has(table)) throw unknownName('dimension table', table, database.tables.keys());
  }
  if (definition.lookbackColumn !== undefined && definition.lookback === undefined) {
    throw invalid('A lookback_column needs a lookback.');
  }
}

export async function defineView(
  database: Database,
  command: DefineViewCommand,
  pacing?: Pacing,
): Promise<ResultTable> {
  const { action, name, source, sourceType, body } = command;
  const properties = new Properties(command.properties, [...OWN_PROPERTIES, ...CLUSTER_PROPERTIES]);
  const old = action === 'alter' ? viewNamed(database, name) : database.views.get(name.text);
  if (old && command.ifNotExists) return viewList(database, [old]);
  if (old && action === 'create') {
    throw invalid(`The materialized view '${name.text}' already exists. Use .create-or-alter.`, name.span);
  }
  (sourceType === 'table' ? tableNamed : viewNamed)(database, source);
  const given = { ...settingsIn(properties), sourceName: source.text, sourceType, query: textOf(body) };
  if (old) {
    change(database, () => configure(alterView(database, old, given, body), properties.description()));
    return viewList(database, [database.view(name.text)]);
  }

  const backfills = properties.flag('backfill') ?? false;
  const since = properties.datetime('effectiveDateTime');
  if (since !== undefined && !backfills) throw invalid('effectiveDateTime needs backfill=true.');
  const effectiveDateTime = backfills ? (since ?? 0n) : database.host.moment().now;
  const definition = {
    name: name.text,
    autoUpdateSchema: false,
    dimensionTables: [],
    isEnabled: true,
    effectiveDateTime,
    ...given,
  };
  const create = (): View => {
    checkDefinition(database, definition);
    const view = View.create(database, definition, body);
    if (!replacesTable(database, name, view)) checkNewName(database, name, 'view');
    return view;
  };
  const install = (view: View): void => {
    const hadTable = database.tables.has(name.text);
    change(database, () => {
      database.tables.delete(name.text);
      database.views.set(name.text, view);
      configure(view, properties.description());
    });
    if (!hadTable) return;
    database.host.warn(
      `The materialized view '${name.text}' took the place of an empty table of that name. Kusto refuses this: drop the table first.`,
    );
  };
  if (backfills) await backfill(database, create, install, pacing);
  else install(create());
  return viewList(database, [database.view(name.text)]);
}

/** Whether the name is that of a table which is empty and which nothing refers to. */
function replacesTable(database: Database, { text: name }: Name, view: View): boolean {
  const table = database.tables.get(name);
  if (!table || table.capacity || table.rows.length > 0 || database.functions.has(name)) return false;
  const entries = [...database.tables.values()].flatMap(({ settings }) => settings.updatePolicy);
  const texts = [
    ...entries.flatMap((entry) => [entry.Source, entry.Query]),
    ...[...database.functions.values()].map(({ lambda }) => textOf(lambda.body)),
  ];
  // A name has no character but the dot that means something in a pattern.
  const mention = new RegExp(`(?<!\\w)${name.replaceAll('.', '\\.')}(?!\\w)`);
  const isNamed = [view, ...database.views.values()].some(({ names }) => names.has(name));
  return table.settings.updatePolicy.length === 0 && !isNamed && !texts.some((text) => mention.test(text));
}

/** Gives the view itself if nothing would change. */
function alterView(database: Database, old: View, changes: Partial<ViewDefinition>, body?: Body): View {
  const definition = { ...old.definition, ...changes };
  if (old.stall === undefined && isDeepStrictEqual(definition, old.definition)) return old;
  if (definition.lookbackColumn !== (old.definition.lookbackColumn ?? definition.lookbackColumn)) {
    throw invalid('The lookback_column of a view cannot change.');
  }
  checkDefinition(database, definition);
  const view = old.altered(definition, body);
  // The rows that it missed were those of its old source.
  if (view.gap && view.sourceName !== old.sourceName) view.gap = { cause: view.gap.cause };
  database.views.set(view.name, view);
  const [child] = database.viewsOn(view.name);
  if (child && !view.deduplicates)
    throw invalid(`'${view.name}' must stay a take_any(*) while '${child.name}' is built on it.`);
  return view;
}

function changeView(database: Database, name: Name, changes: Partial<ViewDefinition>): ResultTable {
  change(database, () => alterView(database, viewNamed(database, name), changes));
  return viewList(database, [database.view(name.text)]);
}

/** A disabled view is still kept current, since reading it must be. */
export function enableView(database: Database, { name, enabled }: EnableViewCommand): ResultTable {
  const view = viewNamed(database, name);
  if (view.stall === undefined) return changeView(database, name, { isEnabled: enabled });
  if (enabled) throw invalid(`The materialized view '${name.text}' cannot be enabled. ${view.stall}`);
  return viewList(database, [view]);
}

export function alterViewSetting(database: Database, { name, setting, value }: AlterViewSettingCommand): ResultTable {
  if (setting === 'lookback' && value.value === null) return changeView(database, name, { lookback: undefined });
  const properties = new Properties([{ name: { ...name, text: setting }, value }], [setting]);
  return changeView(database, name, settingsIn(properties));
}

export function renameView(database: Database, { renamings: [{ from, to }] }: RenameCommand): ResultTable {
  const view = viewNamed(database, from);
  checkNewName(database, to, 'view');
  change(database, () => {
    alterView(database, view, { name: to.text });
    database.views.delete(view.name);
  });
  return viewList(database);
}

export function dropView(database: Database, { names: [name], ifExists }: DropCommand): ResultTable {
  if (!ifExists) viewNamed(database, name);
  change(database, () => database.views.delete(name.text));
  return viewList(database);
}
