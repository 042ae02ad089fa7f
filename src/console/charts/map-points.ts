import { isNumeric } from '../../core/types.js';
import { numberText } from '../format.js';
import { cellNumber, cellText, type Result } from '../results/result.js';
import { ChartError } from './roles.js';

const MAX_POINTS = 5000;
const MAX_AREAS = 20;
const METRES_PER_DEGREE = 111_320;

export interface Place {
  /** Metres east and south of the middle. */
  readonly x: number;
  readonly y: number;
  readonly name: string;
}

export interface MapPoint extends Place {
  readonly value: number;
}

export interface MapPoints {
  readonly points: readonly MapPoint[];
  /** Each in the middle of its points. */
  readonly areas: readonly Place[];
  readonly scale?: { readonly name: string; readonly low: number; readonly high: number };
  readonly note?: string;
}

function middleOf(values: readonly number[]): number {
  return (Math.min(...values) + Math.max(...values)) / 2;
}

/** Longitude and latitude come first. Of the rest, a number colours a point, a text names it, and another its area. */
export function mapPointsOf({ columns, rows }: Result, range: { low?: number; high?: number }): MapPoints {
  const [longitude, latitude, measure] = columns.flatMap(({ type }, index) => (isNumeric(type) ? index : []));
  if (longitude !== 0 || latitude !== 1)
    throw new ChartError('A map needs the longitude and the latitude as its first two columns.');
  const [name, area] = columns.flatMap(({ type }, index) => (type === 'string' ? index : []));
  const degrees = (row: Result['rows'][number], column: number): number => cellNumber(row[column], 'real');
  const placed = rows
    .filter((row) => Math.abs(degrees(row, 0)) <= 180 && Math.abs(degrees(row, 1)) <= 90)
    .slice(0, MAX_POINTS);
  if (placed.length === 0) throw new ChartError('No row has a longitude and a latitude.');
  const [east, north] = [0, 1].map((column) => middleOf(placed.map((row) => degrees(row, column))));
  const points = placed.map((row) => ({
    x: (degrees(row, 0) - east) * METRES_PER_DEGREE * Math.cos((north * Math.PI) / 180),
    y: (north - degrees(row, 1)) * METRES_PER_DEGREE,
    name: cellText(row[name] ?? null),
    value: cellNumber(row[measure] ?? null, 'real'),
  }));
  const groups = [...Map.groupBy(points, (_, index) => cellText(placed[index][area] ?? null))];
  const areas = (groups.length > MAX_AREAS ? [] : groups).map(([label, members]) => ({
    name: label,
    x: middleOf(members.map(({ x }) => x)),
    y: middleOf(members.map(({ y }) => y)),
  }));
  const values = points.map(({ value }) => value).filter(Number.isFinite);
  const { low = Math.min(...values), high = Math.max(...values) } = range;
  return {
    points,
    areas,
    scale: values.length > 0 ? { name: columns[measure].name, low, high } : undefined,
    note:
      placed.length < rows.length
        ? `${numberText(placed.length)} of ${numberText(rows.length)} rows are drawn.`
        : undefined,
  };
}
