import type { s2 as S2 } from 's2js';
import { lazyLibrary } from '../../../core/lazy-library.js';
import { type FunctionRecord, scalar } from '../record.js';
import { cellFunctions } from './cells.js';
import { Steps, TOUCHING } from './crossings.js';
import { geometryOf, pointGeometry, readLines } from './geojson.js';
import { areaLeftOf, borderOf } from './overlay.js';
import { contains, edgesOf, type Polygon, readPolygons } from './polygon.js';
import { LINE, TRIANGLE } from './samples.js';
import { inSetOrder } from './set-order.js';
import { EARTH_RADIUS, type Edge, pointAt, positionOf, type Vector } from './sphere.js';

const library = lazyLibrary<typeof import('s2js')>('s2js');
const s2 = (): typeof S2 => library().s2;

const DEFAULT_LEVEL = 11;
const FINEST_LEVEL = 30;
const FACES = [0, 1, 2, 3, 4, 5];
/** Kusto's limit. */
const MAX_CELLS = 65_536;
/** What the distance from a cell to an edge costs, against a look at one edge. */
const STEPS_PER_DISTANCE = 20;

const isLevel = (level: number): boolean => level >= 0 && level <= FINEST_LEVEL;
const vectorOf = ({ x, y, z }: S2.Point): Vector => [x, y, z];
const tokenOf = (id: bigint): string => s2().cellid.toToken(id);

const ofCell = cellFunctions('cell', (token) => {
  const id = /^[\da-f]{1,16}$/i.test(token) ? s2().cellid.fromToken(token) : 0n;
  return id !== 0n && s2().cellid.valid(id) ? s2().Cell.fromCellID(id) : undefined;
});

/**
 * The cells of a level that come within some meters of the edges or lie inside the polygons, in the order of their ids.
 * It goes down from the six faces with the edges that are near each cell. A cell with none is wholly in or out.
 */
function covering(
  edges: readonly Edge[],
  polygons: readonly Polygon[],
  level: number,
  meters: number,
): string[] | undefined {
  if (!isLevel(level) || !(meters >= 0)) return undefined;
  const { Cell, Point, cellid } = s2();
  const reach = library().s1.chordangle.fromAngle(meters / EARTH_RADIUS + TOUCHING);
  const steps = new Steps();
  const ids: bigint[] = [];
  const fits = (cell: S2.Cell, candidates: readonly S2.Point[][]): boolean => {
    steps.take(STEPS_PER_DISTANCE * candidates.length);
    const near = candidates.filter(([from, to]) => cell.distanceToEdge(from, to) <= reach);
    if (near.length > 0 && cell.level < level) return cell.children().every((child) => fits(child, near));
    if (near.length === 0 && !contains(polygons, vectorOf(cell.center()), steps)) return true;
    if (ids.length + 4 ** (level - cell.level) > MAX_CELLS) return false;
    const end = cellid.childEndAtLevel(cell.id, level);
    for (let id = cellid.childBeginAtLevel(cell.id, level); id !== end; id = cellid.next(id)) ids.push(id);
    return true;
  };
  const all = edges.map((edge) => edge.map((end) => new Point(...end)));
  return FACES.every((face) => fits(Cell.fromCellID(cellid.fromFace(face)), all)) ? ids.map(tokenOf) : undefined;
}

const OSLO = '"46416ec"';
const COVERS = 'or of all within so many meters of it. Null for more than 65,536 cells.';

export const s2Functions: FunctionRecord[] = [
  scalar({
    name: 'geo_point_to_s2cell',
    usage: 'longitude, latitude [, level]',
    doc: `The token of the S2 cell that holds a point, at level ${DEFAULT_LEVEL} or from 0 to ${FINEST_LEVEL}.`,
    examples: [['geo_point_to_s2cell(10.75, 59.91)', JSON.parse(OSLO)]],
    params: ['real', 'real', 'integer?'],
    returns: 'string',
    run(longitude, latitude, level = DEFAULT_LEVEL) {
      const point = pointAt(longitude, latitude);
      if (!point || !isLevel(level)) return '';
      const { cellid, Point } = s2();
      return tokenOf(cellid.parent(cellid.fromPoint(new Point(...point)), level));
    },
  }),
  ofCell(
    'geo_s2cell_to_central_point',
    'The center of a cell, as a GeoJSON Point.',
    ['geo_s2cell_to_central_point("1").coordinates', [0, 0]],
    ({ id }) => pointGeometry(vectorOf(s2().cellid.point(id))),
  ),
  ofCell(
    'geo_s2cell_to_polygon',
    'The outline of a cell, as a GeoJSON Polygon.',
    [`geo_point_in_polygon(10.75, 59.91, geo_s2cell_to_polygon(${OSLO}))`, true],
    (cell) => geometryOf('Polygon', [[0, 1, 2, 3, 0].map((corner) => positionOf(vectorOf(cell.vertex(corner))))]),
  ),
  ofCell(
    'geo_s2cell_neighbors',
    'The cells of the same level that touch a cell.',
    [`array_length(geo_s2cell_neighbors(${OSLO}))`, 8],
    ({ id, level }) => inSetOrder(s2().cellid.allNeighbors(id, level).map(tokenOf)),
  ),
  scalar({
    name: 'geo_polygon_to_s2cells',
    usage: 'polygon [, level [, radius]]',
    doc: `The cells that hold any point of a polygon, ${COVERS}`,
    examples: [[`geo_polygon_to_s2cells(${TRIANGLE}, 0)`, ['1']]],
    params: ['dynamic', 'integer?', 'real?'],
    returns: 'dynamic',
    run(polygon, level = DEFAULT_LEVEL, radius = 0) {
      const polygons = readPolygons(polygon);
      // No cell is twice the average, so this spares the search where it is sure to fail.
      const mostArea = (2 * MAX_CELLS * 4 * Math.PI) / (FACES.length * 4 ** level);
      if (!polygons || areaLeftOf(borderOf(polygons)) > mostArea) return null;
      return covering(edgesOf(polygons), polygons, level, radius);
    },
  }),
  scalar({
    name: 'geo_line_to_s2cells',
    usage: 'line [, level [, radius]]',
    doc: `The cells that hold any point of a line, ${COVERS}`,
    examples: [[`geo_line_to_s2cells(${LINE}, 0)`, ['1']]],
    params: ['dynamic', 'integer?', 'real?'],
    returns: 'dynamic',
    run(line, level = DEFAULT_LEVEL, radius = 0) {
      const edges = readLines(line);
      return edges && covering(edges, [], level, radius);
    },
  }),
];
