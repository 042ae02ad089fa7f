import { overLimit, unsupported } from '../../../core/errors.js';
import { lazyLibrary } from '../../../core/lazy-library.js';
import type { Bag, Dynamic } from '../../../values/value.js';
import { type FunctionRecord, scalar } from '../record.js';
import { cellFunctions } from './cells.js';
import { geometryOf } from './geojson.js';
import { areaLeftOf, borderOf } from './overlay.js';
import { readPolygons } from './polygon.js';
import { TRIANGLE } from './samples.js';
import { inSetOrder } from './set-order.js';
import { EARTH_RADIUS, isCoordinate, RADIANS_PER_DEGREE } from './sphere.js';

const h3 = lazyLibrary<typeof import('h3-js')>('h3-js');

const DEFAULT_RESOLUTION = 6;
const FINEST_RESOLUTION = 15;
/** These three limits are Kusto's. */
const MAX_GENERATIONS = 5;
const MAX_RINGS = 142;
const MAX_CELLS = 61_680;
/** The library takes memory for the square around a polygon, however thin that is, and never gives it back. */
const MAX_CELLS_AROUND = 500_000;

type Rings = number[][][];

const isResolution = (resolution: number): boolean => resolution >= 0 && resolution <= FINEST_RESOLUTION;
const isCell = (token: string): boolean => /^[\da-f]{15}$/i.test(token) && h3().isValidCell(token);
const ofCell = cellFunctions('cell', (token) => (isCell(token) ? token : undefined));

function hasPentagonWithin(cell: string, distance: number): boolean {
  try {
    h3().gridRingUnsafe(cell, distance);
    return false;
  } catch {
    return true;
  }
}

/** Around a pentagon the library searches depth first, which takes seconds for the widest rings. */
function ringsAround(cell: string, distance: number): string[][] {
  if (!hasPentagonWithin(cell, distance)) return h3().gridDiskDistances(cell, distance);
  const rings = [[cell.toLowerCase()]];
  const seen = new Set(rings[0]);
  while (rings.length <= distance) {
    const beside = rings[rings.length - 1].flatMap((inner) => h3().gridDisk(inner, 1));
    rings.push(beside.filter((outer) => !seen.has(outer) && seen.add(outer)));
  }
  return rings;
}

/** The square of the diagonal of a ring's bounds, in square meters. */
function areaAround(ring: readonly number[][]): number {
  const spanOf = (degrees: number[]): number =>
    degrees.reduce((most, value) => Math.max(most, value)) - degrees.reduce((least, value) => Math.min(least, value));
  // The library takes a ring with an edge of over 180 degrees to cross the antimeridian.
  const wraps = ring.some(([longitude], index) => index > 0 && Math.abs(longitude - ring[index - 1][0]) > 180);
  const width = spanOf(ring.map(([longitude]) => (wraps && longitude < 0 ? longitude + 360 : longitude)));
  const widest = ring.reduce((most, [, latitude]) => Math.max(most, Math.cos(latitude * RADIANS_PER_DEGREE)), 0);
  return (
    (Math.hypot(width * widest, spanOf(ring.map(([, latitude]) => latitude))) * RADIANS_PER_DEGREE * EARTH_RADIUS) ** 2
  );
}

/** The geometry must be valid. */
function partsOf(geometry: Bag): Rings[] {
  const coordinates = geometry.get('coordinates');
  const parts = (geometry.get('type') === 'Polygon' ? [coordinates] : coordinates) as Dynamic[][][][];
  return parts.map((rings) => rings.map((ring) => ring.map((position) => position.slice(0, 2).map(Number))));
}

function cellsInPart(rings: Rings, resolution: number): string[] {
  try {
    return h3().polygonToCells(rings, resolution, true);
  } catch {
    throw unsupported('geo_polygon_to_h3cells() of a polygon that H3 cannot lay flat, such as one around a pole,');
  }
}

function cellsInside(geometry: Dynamic, resolution = DEFAULT_RESOLUTION, radius = 0): string[] | undefined {
  const polygons = readPolygons(geometry);
  if (!polygons || !isResolution(resolution) || !(radius >= 0)) return undefined;
  if (radius > 0) throw unsupported('geo_polygon_to_h3cells() with a radius');
  const cellArea = h3().getHexagonAreaAvg(resolution, 'm2');
  // No cell is twice the average.
  if (EARTH_RADIUS ** 2 * areaLeftOf(borderOf(polygons)) > 2 * cellArea * MAX_CELLS) return undefined;
  const parts = partsOf(geometry as Bag);
  if (parts.reduce((sum, [shell]) => sum + areaAround(shell), 0) > cellArea * MAX_CELLS_AROUND)
    throw overLimit('The number of H3 cells in the square around a polygon', MAX_CELLS_AROUND);
  const cells = new Set(parts.flatMap((rings) => cellsInPart(rings, resolution)));
  return cells.size <= MAX_CELLS ? inSetOrder([...cells]) : undefined;
}

const OSLO = '"860999387ffffff"';

export const h3Functions: FunctionRecord[] = [
  scalar({
    name: 'geo_point_to_h3cell',
    usage: 'longitude, latitude [, resolution]',
    doc: `The token of the H3 cell that holds a point, at resolution ${DEFAULT_RESOLUTION} or from 0 to ${FINEST_RESOLUTION}.`,
    examples: [['geo_point_to_h3cell(10.75, 59.91)', JSON.parse(OSLO)]],
    params: ['real', 'real', 'integer?'],
    returns: 'string',
    run: (longitude, latitude, resolution = DEFAULT_RESOLUTION) =>
      isCoordinate(longitude, latitude) && isResolution(resolution)
        ? h3().latLngToCell(latitude, longitude, resolution)
        : '',
  }),
  ofCell(
    'geo_h3cell_to_central_point',
    'The center of a cell, as a GeoJSON Point.',
    [`round(todouble(geo_h3cell_to_central_point(${OSLO}).coordinates[1]), 1)`, 59.9],
    (cell) => geometryOf('Point', h3().cellToLatLng(cell).reverse()),
  ),
  ofCell(
    'geo_h3cell_to_polygon',
    'The outline of a cell, as a GeoJSON Polygon.',
    [`geo_point_in_polygon(10.75, 59.91, geo_h3cell_to_polygon(${OSLO}))`, true],
    (cell) => geometryOf('Polygon', [h3().cellToBoundary(cell, true)]),
  ),
  ofCell(
    'geo_h3cell_neighbors',
    'The cells around a cell: six, or five around a pentagon.',
    [`array_length(geo_h3cell_neighbors(${OSLO}))`, 6],
    (cell) => inSetOrder(h3().gridDiskDistances(cell, 1)[1]),
  ),
  scalar({
    name: 'geo_h3cell_rings',
    usage: 'cell, distance',
    doc: `An array with the cell, its neighbors, and so on for each ring up to a distance of at most ${MAX_RINGS}.`,
    examples: [[`array_length(geo_h3cell_rings(${OSLO}, 2)[2])`, 12]],
    params: ['string', 'integer'],
    returns: 'dynamic',
    run: (cell, distance) =>
      isCell(cell) && distance >= 0 && distance <= MAX_RINGS ? ringsAround(cell, distance) : null,
  }),
  scalar({
    name: 'geo_h3cell_level',
    usage: 'cell',
    doc: 'The resolution of a cell.',
    examples: [[`geo_h3cell_level(${OSLO})`, 6]],
    params: ['string'],
    returns: 'int',
    run: (cell) => (isCell(cell) ? h3().getResolution(cell) : null),
  }),
  scalar({
    name: 'geo_h3cell_parent',
    usage: 'cell [, resolution]',
    doc: 'The cell that holds this one, at the next coarser resolution or the one given.',
    examples: [[`geo_h3cell_parent(${OSLO}, 0)`, '8009fffffffffff']],
    params: ['string', 'integer?'],
    returns: 'string',
    run(cell, wanted) {
      if (!isCell(cell)) return '';
      const own = h3().getResolution(cell);
      const resolution = wanted ?? own - 1;
      return resolution >= 0 && resolution <= own ? h3().cellToParent(cell, resolution) : '';
    },
  }),
  scalar({
    name: 'geo_h3cell_children',
    usage: 'cell [, resolution]',
    doc: `The cells within this one, at the next finer resolution or one up to ${MAX_GENERATIONS} finer.`,
    examples: [[`array_length(geo_h3cell_children(${OSLO}, 8))`, 49]],
    params: ['string', 'integer?'],
    returns: 'dynamic',
    run(cell, wanted) {
      if (!isCell(cell)) return null;
      const own = h3().getResolution(cell);
      const resolution = wanted ?? own + 1;
      const isAllowed = isResolution(resolution) && resolution >= own && resolution <= own + MAX_GENERATIONS;
      return isAllowed ? h3().cellToChildren(cell, resolution) : null;
    },
  }),
  scalar({
    name: 'geo_polygon_to_h3cells',
    usage: 'polygon [, resolution]',
    doc: 'The cells whose centers are in a polygon, with its edges taken as straight on the map. Null for more than 61,680.',
    differs: 'A radius is refused, and a long list may be in another order.',
    examples: [[`array_length(geo_polygon_to_h3cells(${TRIANGLE}, 3))`, 9]],
    params: ['dynamic', 'integer?', 'real?'],
    returns: 'dynamic',
    run: cellsInside,
  }),
];
