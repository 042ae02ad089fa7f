// A Fabric tile keeps its kind of chart beside its query. Ours are chosen by `render`, so that is added to the query.
import * as z from 'zod';
import { type Field, isNumeric, type Schema } from '../../core/types.js';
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
export function lostOptions(options: Options): string[] {
  const { colorRules, colorRulesDisabled, crossFilter, drillthrough, multipleYAxes: axes, xAxisScale } = options;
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

/** A tile that is being translated. */
interface Draft {
  readonly type: string;
  /** The query as it was written, and without its `render`. */
  readonly text: string;
  readonly query: string;
  readonly options: Options;
  readonly schema: Schema | undefined;
  /** The query with further operators. */
  followedBy(...stages: (string | false | undefined)[]): string;
  /** The quoted name of a column, unless the result is known not to have it. */
  column(name: string | null | undefined): string | undefined;
  first(fits: (field: Field) => boolean): string | undefined;
}

function markdownOf({ options, followedBy, column }: Draft): Visual {
  const source = column(options.xColumn);
  return { query: followedBy(source && `project ${source}`), visual: 'markdown' };
}

function cardOf({ query, options, schema, followedBy, column }: Draft): Visual {
  const value = schema?.length === 1 ? undefined : column(options.multiStat__valueColumn);
  return {
    query: followedBy(!givesOneRow(query) && 'take 1', value && `project ${value}`),
    visual: value || schema?.length === 1 ? undefined : 'multistat',
  };
}

function statsOf({ options, followedBy, column, first }: Draft): Visual {
  const { multiStat__labelColumn: labelColumn, multiStat__valueColumn: valueColumn } = options;
  const value = column(valueColumn) ?? first((field) => isNumeric(field.type) && field.name !== labelColumn);
  const label = column(labelColumn) ?? first((field) => field.type === 'string');
  return {
    query: followedBy(value && label && value !== label && `project ${label} = tostring(${label}), ${value}`),
    visual: 'multistat',
  };
}

/** Where Fabric infers the place, it is two numbers that are named so, or else a GeoJSON point. */
function mapOf({ options, followedBy, column, first }: Draft): Visual {
  const named = (pattern: RegExp): string | undefined =>
    first((field) => isNumeric(field.type) && pattern.test(field.name));
  const pair = [
    column(options.map__longitudeColumn) ?? named(/lon|lng/i),
    column(options.map__latitudeColumn) ?? named(/lat/i),
  ];
  const point =
    column(options.map__geoPointColumn) ??
    (pair.includes(undefined) ? first((field) => field.type === 'dynamic') : undefined);
  const [longitude, latitude] = point ? [0, 1].map((index) => `${point}.coordinates[${index}]`) : pair;
  const value =
    column(options.map__sizeColumn) ?? first((field) => isNumeric(field.type) && !pair.includes(quoteName(field.name)));
  const label = column(options.map__labelColumn) ?? first((field) => field.type === 'string');
  const columns = [
    `Longitude = todouble(${longitude})`,
    `Latitude = todouble(${latitude})`,
    value && `Value = todouble(${value})`,
    label && `Label = tostring(${label})`,
  ];
  return {
    query: followedBy(
      longitude && latitude && `project ${columns.filter(Boolean).join(', ')}`,
      'render scatterchart with (kind = map)',
    ),
    change: `Its points have no map behind them${value ? ', and show their value by colour' : ''}.`,
  };
}

const CHANGES = new Map([
  ['funnel', 'Its funnel is drawn as bars.'],
  ['anomalychart', "It marks no anomalies until its 'render' names their column in 'anomalycolumns'."],
]);

function chartOf({ type, text, query, options, followedBy, column }: Draft): Visual {
  const [, kind, shape = ''] = /^(stacked100|stacked)?(.*)$/s.exec(type) ?? [];
  const chart = CHARTS.get(shape);
  if (!chart) return { query, change: `It shows its rows, as the console draws no '${type}'.` };
  // Only the query's own `render` can name the columns of anomalies.
  if (chart === 'anomalychart' && /\banomalycolumns\b/i.test(text)) return { query: text };
  const columns = (given: readonly string[] | null | undefined): string =>
    (given ?? []).flatMap((each) => column(each) ?? []).join(', ');
  const { yAxisMinimumValue: ymin, yAxisMaximumValue: ymax } = options.multipleYAxes?.base ?? {};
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
  return {
    query: followedBy(`render ${chart}${properties.length > 0 ? ` with (${properties.join(', ')})` : ''}`),
    change: CHANGES.get(shape),
  };
}

const OTHERS = new Map(Object.entries({ markdown: markdownOf, card: cardOf, multistat: statsOf, map: mapOf }));

/** `schema` is that of the query's result, if it is known. */
export function visualOf(type: string, text: string, options: Options, schema: Schema | undefined): Visual {
  const query = withoutRender(text);
  const followedBy: Draft['followedBy'] = (...stages) => [query, ...stages.filter(Boolean)].join('\n| ');
  const column = (given: string | null | undefined): string | undefined =>
    given && (!schema || schema.some((field) => field.name === given)) ? quoteName(given) : undefined;
  const first = (fits: (field: Field) => boolean): string | undefined => column(schema?.find(fits)?.name);

  if (type === 'table') return { query };
  return (OTHERS.get(type) ?? chartOf)({ type, text, query, options, schema, followedBy, column, first });
}
