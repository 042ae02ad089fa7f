// A Fabric tile keeps its kind of chart beside its query. Ours are chosen by `render`, so that is added to the query.
import * as z from 'zod';
import { isNumeric, type Schema } from '../../core/types.js';
import { piecesOf, withoutRender } from '../../parser/pieces.js';
import { quoteName } from '../../parser/quote.js';
import type { TileConfig } from '../../settings/dashboard.js';

const name = z.string().nullish().catch(undefined);
const names = z.array(z.string()).nullish().catch(undefined);
const list = z.array(z.unknown()).nullish().catch(undefined);
const bound = z.number().nullish().catch(undefined);

export const visualOptionsSchema = z.object({
  xColumn: name,
  yColumns: names,
  seriesColumns: names,
  xAxisScale: name,
  multipleYAxes: z
    .object({
      base: z
        .object({ yAxisMinimumValue: bound, yAxisMaximumValue: bound, yAxisScale: name, horizontalLines: list })
        .nullish(),
      additional: list,
    })
    .nullish()
    .catch(undefined),
  multiStat__labelColumn: name,
  multiStat__valueColumn: name,
  map__latitudeColumn: name,
  map__longitudeColumn: name,
  map__geoPointColumn: name,
  map__labelColumn: name,
  map__sizeColumn: name,
  colorRules: list,
  colorRulesDisabled: z.boolean().nullish().catch(undefined),
  crossFilter: list,
  drillthrough: list,
});

type Options = z.infer<typeof visualOptionsSchema>;

const CHARTS = new Map(
  Object.entries({
    line: 'linechart',
    timechart: 'timechart',
    area: 'areachart',
    column: 'columnchart',
    bar: 'barchart',
    pie: 'piechart',
    scatter: 'scatterchart',
    anomalychart: 'anomalychart',
    funnel: 'barchart',
  }),
);

export interface Visual extends Pick<TileConfig, 'visual'> {
  readonly query: string;
  /** How it differs from Fabric's. */
  readonly change?: string;
}

/** What Fabric shows besides the data. */
export function lostOptions({
  colorRules,
  colorRulesDisabled,
  crossFilter,
  drillthrough,
  multipleYAxes: axes,
  xAxisScale,
}: Options): string[] {
  const used = {
    'colour rules': !colorRulesDisabled && colorRules?.length,
    'cross-filters': crossFilter?.length,
    drillthroughs: drillthrough?.length,
    'reference lines': axes?.base?.horizontalLines?.length,
    'further y-axes': axes?.additional?.length,
    'logarithmic scales': xAxisScale === 'log' || axes?.base?.yAxisScale === 'log',
  };
  return Object.entries(used).flatMap(([what, isUsed]) => (isUsed ? what : []));
}

function givesOneRow(query: string): boolean {
  const last = piecesOf(piecesOf(query, ';').at(-1) ?? '', '|').at(-1) ?? '';
  return /^(?:count|print)\b/.test(last) || (/^summarize\b/.test(last) && piecesOf(last, 'by').length === 1);
}

/** `schema` is that of the query's result, if it is known. A column that the result no longer has is passed over. */
export function visualOf(type: string, text: string, options: Options, schema: Schema | undefined): Visual {
  const query = withoutRender(text);
  const then = (...stages: (string | false)[]): string => [query, ...stages.filter(Boolean)].join('\n| ');
  const column = (given: string | null | undefined): string | undefined =>
    given && (!schema || schema.some((field) => field.name === given)) ? quoteName(given) : undefined;
  const first = (fits: (field: Schema[number]) => boolean): string | undefined => column(schema?.find(fits)?.name);

  if (type === 'table') return { query };
  if (type === 'markdown') {
    const source = column(options.xColumn);
    return { query: then(source !== undefined && `project ${source}`), visual: 'markdown' };
  }
  if (type === 'card') {
    const value = schema?.length === 1 ? undefined : column(options.multiStat__valueColumn);
    const isSingle = value !== undefined || schema?.length === 1;
    return {
      query: then(!givesOneRow(query) && 'take 1', value !== undefined && `project ${value}`),
      visual: isSingle ? undefined : 'multistat',
    };
  }
  if (type === 'multistat') {
    const value =
      column(options.multiStat__valueColumn) ??
      first((field) => isNumeric(field.type) && field.name !== options.multiStat__labelColumn);
    const label = column(options.multiStat__labelColumn) ?? first((field) => field.type === 'string');
    return {
      query: then(!!value && !!label && value !== label && `project ${label} = tostring(${label}), ${value}`),
      visual: 'multistat',
    };
  }
  if (type === 'map') {
    const point = column(options.map__geoPointColumn);
    const longitude =
      column(options.map__longitudeColumn) ??
      (point && `${point}.coordinates[0]`) ??
      first((field) => /lon|lng/i.test(field.name));
    const latitude =
      column(options.map__latitudeColumn) ??
      (point && `${point}.coordinates[1]`) ??
      first((field) => /lat/i.test(field.name));
    const [size, label] = [options.map__sizeColumn, options.map__labelColumn].map(column);
    const columns = [
      `Longitude = todouble(${longitude})`,
      `Latitude = todouble(${latitude})`,
      size && `Value = todouble(${size})`,
      label && `Label = tostring(${label})`,
    ];
    return {
      query: then(
        !!longitude && !!latitude && `project ${columns.filter(Boolean).join(', ')}`,
        'render scatterchart with (kind = map)',
      ),
      change: `Its points have no map behind them${size ? ', and show their value by colour' : ''}.`,
    };
  }
  const [, kind, shape = ''] = /^(stacked100|stacked)?(.*)$/s.exec(type) ?? [];
  const chart = CHARTS.get(shape);
  if (!chart) return { query, change: `It shows its rows, as the console draws no '${type}'.` };
  const columns = (given: readonly string[] | null | undefined): string =>
    (given ?? []).flatMap((each) => column(each) ?? []).join(', ');
  const { yAxisMinimumValue: ymin, yAxisMaximumValue: ymax } = options.multipleYAxes?.base ?? {};
  // Fabric finds anomalies by itself. Here only the query's own `render` can name their columns.
  if (chart === 'anomalychart' && /\brender\s+anomalychart/.test(text)) return { query: text.trim() };
  const properties = Object.entries({
    kind,
    xcolumn: column(options.xColumn),
    ycolumns: columns(options.yColumns),
    series: columns(options.seriesColumns),
    ymin,
    ymax,
  })
    .filter(([, value]) => value || value === 0)
    .map(([key, value]) => `${key} = ${value}`);
  const changes = new Map([
    ['funnel', 'Its funnel is drawn as bars.'],
    ['anomalychart', "It marks no anomalies until its 'render' names their column in 'anomalycolumns'."],
  ]);
  return {
    query: then(`render ${chart}${properties.length > 0 ? ` with (${properties.join(', ')})` : ''}`),
    change: changes.get(shape),
  };
}
