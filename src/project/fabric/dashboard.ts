import { invalid, orElse } from '../../core/errors.js';
import { mentions, withoutRender } from '../../parser/pieces.js';
import { quoteName } from '../../parser/quote.js';
import { isDuration } from '../../rules/duration.js';
import {
  type DashboardConfig,
  dashboardLimits,
  dashboardSchema,
  type ParameterConfig,
  parameterTypes,
  type TileConfig,
} from '../../settings/dashboard.js';
import { checked, readJson } from '../../settings/json.js';
import { converter } from '../../values/convert.js';
import { DashboardScope, sampleValues, TIME_RANGE } from '../dashboard-scope.js';
import { readText } from '../files.js';
import { belongsElsewhere, type Context, unusedName } from './context.js';
import {
  type DashboardFile,
  dashboardFileSchema,
  type FileParameter,
  type FileTile,
  type QueryHolder,
} from './dashboard-file.js';
import { lostOptions, visualOf } from './visuals.js';
import type { Item } from './workspace.js';

const COLUMNS = 24;
const MAX_ROW = 1000;
/** For a dashboard that Fabric refreshes only by hand. */
const USUAL_REFRESH = '30s';
const UNITS = new Map<string | null | undefined, [count: number, unit: string]>([
  ['seconds', [1, 's']],
  ['minutes', [1, 'm']],
  ['hours', [1, 'h']],
  ['days', [1, 'd']],
  ['weeks', [7, 'd']],
  ['months', [30, 'd']],
  ['years', [365, 'd']],
]);

function clamp(value: number, most: number): number {
  return Math.max(1, Math.min(Math.round(value), most));
}

class Translation {
  private isDraft = false;
  private readonly parameters: ParameterConfig[] = [];
  private readonly baseQueries: Record<string, string> = {};
  private readonly ranges: FileParameter[];
  private readonly columns: number;

  constructor(
    private readonly file: DashboardFile,
    private readonly context: Context,
  ) {
    this.ranges = file.parameters.filter(({ kind, beginVariableName }) => kind === 'duration' && beginVariableName);
    this.columns = clamp(
      file.tiles.reduce((most, { layout }) => Math.max(most, layout.x + layout.width), COLUMNS),
      dashboardLimits.grid,
    );
  }

  async dashboard(title: string): Promise<DashboardConfig> {
    const { file, parameters, baseQueries } = this;
    const { report } = this.context;
    const others = file.queries.map((query) => this.otherDatabaseOf(query.id));
    if (others[0] !== undefined && !others.includes(undefined)) throw belongsElsewhere(others[0]);
    for (const parameter of file.parameters.filter((each) => !this.ranges.includes(each)))
      await report.orLeaveOut(`the parameter '${parameter.displayName}'`, () =>
        parameters.push(this.parameterOf(parameter)),
      );
    for (const { variableName, queryId, ...holder } of file.baseQueries) {
      await report.orLeaveOut(`the base query '${variableName}'`, () => {
        baseQueries[this.checkedName(variableName)] = this.textOf(queryId ? { queryRef: { queryId } } : holder);
      });
    }
    for (const [name, query] of Object.entries(baseQueries)) this.check(`the base query '${name}'`, query, name);
    for (const { name, query } of parameters) if (query) this.check(`the choices of '${name}'`, query, name);
    const pages = await this.pages();
    const { enabled, defaultInterval } = file.autoRefresh ?? {};
    const every = enabled && defaultInterval && isDuration(defaultInterval) ? defaultInterval : USUAL_REFRESH;
    if (every !== defaultInterval) report.add('Changed', 'the refresh', `Tiles refresh by themselves, every ${every}.`);
    return {
      title,
      draft: this.isDraft || undefined,
      every,
      timeRange: this.timeRange(),
      columns: this.columns,
      parameters: parameters.length > 0 ? parameters : undefined,
      baseQueries: Object.keys(baseQueries).length > 0 ? baseQueries : undefined,
      ...(pages.length > 1 ? { pages } : { tiles: pages[0].tiles }),
    };
  }

  private async pages(): Promise<{ title: string; tiles: TileConfig[] }[]> {
    const { file, context } = this;
    const given = file.pages.length > 0 ? file.pages : [{ id: '', name: 'Page' }];
    const pages: { title: string; tiles: TileConfig[] }[] = [];
    for (const { name } of given) {
      const title = unusedName(name.trim() || 'Page', (each) => pages.some((page) => page.title === each));
      pages.push({ title, tiles: [] });
    }
    const inReadingOrder = file.tiles.toSorted(
      ({ layout: one }, { layout: other }) => one.y - other.y || one.x - other.x,
    );
    for (const tile of inReadingOrder) {
      const { title, tiles } = pages[given.findIndex(({ id }) => id === tile.pageId)] ?? pages[0];
      const subject = `the tile ${tile.title ? `'${tile.title}'` : `in row ${tile.layout.y + 1}`}${pages.length > 1 ? ` on '${title}'` : ''}`;
      await context.report.orLeaveOut(subject, () => {
        if (tiles.length === dashboardLimits.tiles) throw invalid(`A page holds ${dashboardLimits.tiles} tiles.`);
        tiles.push(this.tileOf(tile, subject));
      });
    }
    return pages;
  }

  private tileOf(tile: FileTile, subject: string): TileConfig {
    const { layout, visualType, hideTitle, visualOptions } = tile;
    const column = clamp(layout.x + 1, this.columns);
    const frame: TileConfig = {
      title: (!hideTitle && tile.title?.trim()) || undefined,
      description: tile.description || undefined,
      at: [column, clamp(layout.y + 1, MAX_ROW)],
      width: clamp(layout.width, this.columns - column + 1),
      height: clamp(layout.height, dashboardLimits.grid),
    };
    const { report } = this.context;
    if (visualType === 'markdownCard') {
      const markdown = (tile.markdownText ?? '').replaceAll('\r\n', '\n');
      if (/!\[|<[a-z]/i.test(markdown))
        report.add('Changed', subject, 'Its images are shown as links, and its HTML as text.');
      // An image that is part of the text can be megabytes long.
      return { ...frame, markdown: markdown.replace(/data:[\w/+.-]+;base64,[\w+/=]+/g, '') };
    }
    const text = this.textOf(tile);
    // A query that cannot be read is kept as it is, and its tile will show the mistake.
    const schema = orElse(() => this.prepare(text).fixed?.[0].plan.schema, undefined);
    const { query, visual, change } = orElse(() => visualOf(visualType, text, visualOptions ?? {}, schema), {
      query: text,
    });
    const lost = lostOptions(visualOptions ?? {});
    const other = this.otherDatabaseOf(tile.queryRef?.queryId);
    if (other !== undefined) report.add('Changed', subject, `It read the database '${other}', and now reads this one.`);
    if (change) report.add('Changed', subject, change);
    if (lost.length > 0) report.add('Changed', subject, `The console has no ${lost.join(' and no ')}.`);
    this.check(subject, query);
    return { ...frame, visual, query };
  }

  private parameterOf(parameter: FileParameter): ParameterConfig {
    const { kind, displayName, variableName, selectionType, defaultValue, dataSource } = parameter;
    const type = parameterTypes.find((each) => each === kind.replace('float', 'real'));
    if (!type)
      throw invalid(kind === 'dataSource' ? 'A project has one database.' : `Its type '${kind}' is not supported.`);
    const name = this.checkedName(variableName ?? '');
    const source = selectionType === 'freetext' ? undefined : dataSource;
    const multiple = !!source && /^(?:array|multi)/.test(selectionType ?? '');
    const offersAll =
      !!source &&
      (parameter.includeAllOption === true || /-all$/.test(selectionType ?? '') || defaultValue?.kind === 'all');
    const all = offersAll && multiple && parameter.allIsNull === false ? 'values' : offersAll;
    const isOfType = (value: string | number | boolean): boolean =>
      type === 'string' || (converter('string', type)?.(String(value)) ?? null) !== null;
    const chosen = (defaultValue?.values ?? [defaultValue?.value ?? []].flat()).filter(isOfType);
    if (defaultValue?.kind === 'no-selection' || (defaultValue?.kind === 'query-result' && offersAll)) {
      const start = offersAll ? "'All'" : source ? 'its first choice' : 'empty';
      this.context.report.add('Changed', `the parameter '${displayName}'`, `It starts as ${start}.`);
    }
    const values = source?.values?.filter(({ value }) => isOfType(value));
    return {
      name,
      label: (displayName !== name && displayName?.trim()) || undefined,
      type: type === 'string' ? undefined : type,
      multiple: multiple || undefined,
      all: all === multiple ? undefined : all,
      default: multiple && chosen.length > 0 ? chosen : chosen[0],
      values: values?.map(({ value, displayText: label }) =>
        label && label !== String(value) ? { value, label } : value,
      ),
      query: source && !values ? this.choicesQuery(source) : undefined,
    };
  }

  private choicesQuery(source: NonNullable<FileParameter['dataSource']>): string {
    const text = this.textOf(source);
    const columns = [...new Set([source.columns?.value, source.columns?.label])].flatMap((name) =>
      name ? quoteName(name) : [],
    );
    const given = orElse(() => this.prepare(text).fixed?.[0].plan.schema.map(({ name }) => quoteName(name)), undefined);
    if (!source.columns?.value || String(given) === String(columns)) return text;
    return `${orElse(() => withoutRender(text), text)}\n| project ${columns.join(', ')}`;
  }

  private checkedName(name: string): string {
    if (!/^[A-Za-z_]\w*$/.test(name) || name === '__proto__') throw invalid('Its name is not a plain KQL name.');
    const isTaken =
      TIME_RANGE.includes(name) ||
      Object.hasOwn(this.baseQueries, name) ||
      this.parameters.some((each) => each.name === name);
    if (isTaken) throw invalid('Its name is taken.');
    return name;
  }

  private timeRange(): string | undefined {
    const [first, ...others] = this.ranges;
    const { report } = this.context;
    for (const { displayName } of others)
      report.add(
        'Changed',
        `the time range '${displayName}'`,
        'A dashboard has one time range, which this now follows.',
      );
    if (!first) return undefined;
    const [size, unit] = UNITS.get(first.defaultValue?.unit) ?? [0, ''];
    const duration = `${(first.defaultValue?.count ?? 0) * size}${unit}`;
    if (isDuration(duration)) return duration;
    report.add('Changed', 'the time range', 'It starts as the last hour. A link can give two fixed times.');
    return undefined;
  }

  /** With a `let` for each other name that it has for an end of the time range. */
  private textOf({ queryRef, query }: QueryHolder): string {
    const { queries, baseQueries } = this.file;
    const base = baseQueries.find(({ id }) => id && id === queryRef?.baseQueryId)?.variableName;
    const written = query ?? base ?? queries.find(({ id }) => id === queryRef?.queryId)?.text;
    const text = written?.replace(/\r\n?/g, '\n').trim();
    if (!text) throw invalid('It has no query.');
    const aliases = this.ranges.flatMap(({ beginVariableName, endVariableName }) =>
      [beginVariableName, endVariableName].flatMap((name, end) =>
        name && name !== TIME_RANGE[end] && orElse(() => mentions(text, [name]), false)
          ? `let ${quoteName(name)} = ${TIME_RANGE[end]};\n`
          : [],
      ),
    );
    return aliases.join('') + text;
  }

  private otherDatabaseOf(queryId: string | null | undefined): string | undefined {
    const { queries, dataSources } = this.file;
    const sourceId = queries.find(({ id }) => id === queryId)?.dataSource?.dataSourceId;
    const source = dataSources.find(({ id }) => id === sourceId);
    return this.context.databases.otherThan(source?.databaseArtifactId, source?.database, source?.name);
  }

  private prepare(query: string, owner?: string): ReturnType<DashboardScope['prepare']> {
    const keys = { parameters: this.parameters, baseQueries: this.baseQueries };
    return new DashboardScope(keys).prepare(query, this.context.database, sampleValues(keys), owner);
  }

  private check(subject: string, query: string, owner?: string): void {
    if (!this.context.report.checkRuns(subject, () => this.prepare(query, owner))) this.isDraft = true;
  }
}

/** Adds to `dashboards`. */
export async function importDashboard(item: Item, dashboards: DashboardConfig[], context: Context): Promise<void> {
  if (dashboards.length === dashboardLimits.dashboards)
    throw invalid(`A project holds ${dashboardLimits.dashboards} dashboards.`);
  const file = readJson(readText(item.path), dashboardFileSchema, 'The dashboard');
  const title = unusedName((!item.id && file.title?.trim()) || item.name, (each) =>
    dashboards.some((other) => other.title === each),
  );
  const dashboard = await new Translation(file, context).dashboard(title);
  checked(dashboard, dashboardSchema, 'The dashboard');
  dashboards.push(dashboard);
}
