// The project's dashboards: checked against its schema, and given to the browser with their defaults filled in.
import { attempt, EdgehouseError, invalid } from '../../core/errors.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import { networkLimits } from '../../net/limits.js';
import type { ProjectCheck } from '../../project/check.js';
import { DashboardScope, sampleValues, TIME_RANGE } from '../../project/dashboard-scope.js';
import type { Config } from '../../project/schema.js';
import type { Trial } from '../../project/trial.js';
import { ticksOf } from '../../rules/duration.js';
import type { DashboardConfig, ParameterConfig, TileConfig } from '../../settings/dashboard.js';
import type { KeyPath } from '../../settings/mistakes.js';
import { converter } from '../../values/convert.js';
import { type Dashboard, FIRST_DASHBOARD, type Parameter, type ScopedQuery, type Tile } from './api.js';

const COLUMNS = 12;

/** `dashboard` is short for a first dashboard with nothing but tiles. */
function configsOf({ dashboard: tiles, dashboards = [] }: Config): DashboardConfig[] {
  return tiles?.length ? [{ title: FIRST_DASHBOARD, tiles }, ...dashboards] : dashboards;
}

function millisecondsOf(duration: string): number {
  return Number(ticksOf(duration) / TICKS_PER_MILLISECOND);
}

/** A draft's query may not even be readable. It is then sent as it is, for its tile to show the mistake. */
function scoped(scope: DashboardScope, text: string | undefined, owner?: string): ScopedQuery | undefined {
  if (text === undefined) return undefined;
  const query = attempt(() => scope.resolve(text, owner));
  return query instanceof EdgehouseError ? { parameters: [], declaration: '', text } : query;
}

function parameterOf(config: ParameterConfig, scope: DashboardScope): Parameter {
  const { name, label = name, type = 'string', multiple = false, all = multiple, values, query } = config;
  return {
    name,
    label,
    type,
    multiple,
    all,
    default: config.default === undefined ? undefined : [config.default].flat().map(String),
    choices: values?.map((entry) => {
      const { value, label } = typeof entry === 'object' ? entry : { value: entry, label: entry };
      return { value: String(value), label: String(label) };
    }),
    query: scoped(scope, query, name),
  };
}

function dashboardOf(config: DashboardConfig): Dashboard {
  const { title, columns = COLUMNS, parameters = [], tiles = [], pages = [{ title, tiles }] } = config;
  const scope = new DashboardScope(config);
  const tileOf = ({ query, every = config.every ?? '2s', ...tile }: TileConfig): Tile => ({
    width: Math.ceil(columns / 2),
    height: Math.ceil(columns / 4),
    ...tile,
    query: scoped(scope, query),
    milliseconds: Math.max(millisecondsOf(every), networkLimits.liveIntervalMilliseconds),
  });
  return {
    title,
    columns,
    timeRange: millisecondsOf(config.timeRange ?? '1h'),
    parameters: parameters.map((parameter) => parameterOf(parameter, scope)),
    pages: pages.map((page) => ({ title: page.title, tiles: page.tiles.map(tileOf) })),
  };
}

const resolved = new WeakMap<Config, Dashboard[]>();

export function dashboardsOf(config: Config): Dashboard[] {
  if (!resolved.has(config)) resolved.set(config, configsOf(config).map(dashboardOf));
  return resolved.get(config) ?? [];
}

function checkIsPublic({ project }: Trial, path: KeyPath): void {
  const { written, used } = project.configFile.settingAt(path);
  if (written !== used)
    throw invalid("This query is sent to every reader's browser, so it cannot read the environment.");
}

function checkDistinct(trial: Trial, what: string, entries: readonly (readonly [name: string, path: KeyPath])[]): void {
  const seen = new Set<string>();
  for (const [name, path] of entries) {
    if (seen.has(name))
      trial.errors.push(trial.project.configFile.errorAt(path, invalid(`Another ${what} is named '${name}'.`)));
    seen.add(name);
  }
}

function checkValues({ type = 'string', values = [], default: chosen = [] }: ParameterConfig): void {
  for (const entry of [...values, chosen].flat()) {
    const text = String(typeof entry === 'object' ? entry.value : entry);
    if (type !== 'string' && (converter('string', type)?.(text) ?? null) === null)
      throw invalid(`'${text}' is not a ${type}.`);
  }
}

/** `tilesPath` is where the tiles are if it has no pages. */
function checkDashboard(trial: Trial, config: DashboardConfig, path: KeyPath, tilesPath: KeyPath): void {
  const { parameters = [], baseQueries = {}, tiles = [], pages, columns = COLUMNS } = config;
  const [scope, values] = [new DashboardScope(config), sampleValues(config)];
  const checkQuery = (at: KeyPath, text: string, owner?: string): boolean =>
    trial.at(at, () => {
      checkIsPublic(trial, at);
      const outcome = attempt(() => scope.prepare(text, trial.database, values, owner));
      if (!(outcome instanceof EdgehouseError)) return;
      if (!config.draft) throw outcome;
      trial.warnings.push(trial.project.configFile.errorAt(at, outcome.reason).message);
    });
  const errorsBefore = trial.errors.length;
  checkDistinct(trial, 'parameter or base query', [
    ...TIME_RANGE.map((name) => [name, path] as const),
    ...parameters.map(({ name }, index) => [name, [...path, 'parameters', index]] as const),
    ...Object.keys(baseQueries).map((name) => [name, [...path, 'baseQueries', name]] as const),
  ]);
  for (const [index, parameter] of parameters.entries())
    trial.at([...path, 'parameters', index], () => checkValues(parameter));
  if (trial.errors.length > errorsBefore) return;
  for (const [name, text] of Object.entries(baseQueries)) checkQuery([...path, 'baseQueries', name], text, name);
  for (const [index, { name, query }] of parameters.entries())
    if (query !== undefined) checkQuery([...path, 'parameters', index, 'query'], query, name);
  // Each tile would repeat the mistakes of what it uses.
  if (trial.errors.length > errorsBefore) return;
  checkDistinct(trial, 'page', pages?.map(({ title }, index) => [title, [...path, 'pages', index]]) ?? []);
  for (const [page, { tiles: own }] of (pages ?? [{ tiles }]).entries()) {
    for (const [index, { query, width = Math.ceil(columns / 2), at: [column] = [1] }] of own.entries()) {
      const at = [...(pages ? [...path, 'pages', page, 'tiles'] : tilesPath), index];
      if (query !== undefined) checkQuery([...at, 'query'], query);
      trial.at([...at, 'width'], () => {
        if (column + width - 1 > columns) throw invalid(`This tile goes past the page's ${columns} columns.`);
      });
    }
  }
}

export const checkDashboards: ProjectCheck = (trial) => {
  const { config } = trial.project;
  const { dashboard: tiles, dashboards = [], savedQueries = [] } = config;
  if (tiles) checkDashboard(trial, { title: '', tiles }, [], ['dashboard']);
  for (const [index, dashboard] of dashboards.entries())
    checkDashboard(trial, dashboard, ['dashboards', index], ['dashboards', index, 'tiles']);
  const all = configsOf(config);
  checkDistinct(
    trial,
    'dashboard',
    all.map(({ title }, index) => [title, ['dashboards', index - all.length + dashboards.length]]),
  );
  for (const index of savedQueries.keys()) {
    const path = ['savedQueries', index, 'query'];
    trial.at(path, () => checkIsPublic(trial, path));
  }
};
