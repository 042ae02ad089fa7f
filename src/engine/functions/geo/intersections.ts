import type { Dynamic } from '../../../values/value.js';
import { type Example, type FunctionRecord, scalar } from '../record.js';
import { Steps, TOUCHING } from './crossings.js';
import { collectionOf, geometryOf, readLines } from './geojson.js';
import { meetingsOf, middleOf, piecesWhere, sidesOf } from './overlay.js';
import { contains, edgesOf, type Polygon, readPolygons } from './polygon.js';
import { LINE, TRIANGLE } from './samples.js';
import { arcBetween, arcToEdge, type Edge, positionOf, type Vector } from './sphere.js';

/** What a line has in common with another shape. The points are those at which their edges meet. */
interface Common {
  readonly pieces: readonly Edge[];
  readonly points: readonly Vector[];
}

function commonPart(edges: readonly Edge[], others: readonly Edge[], isShared: (piece: Edge) => boolean): Common {
  const meetings = meetingsOf([edges, others]);
  return { pieces: piecesWhere(edges, meetings, isShared), points: edges.flatMap((edge) => meetings.get(edge) ?? []) };
}

function ofTwoLines(first: Dynamic, second: Dynamic): Common | undefined {
  const [edges, others] = [readLines(first), readLines(second)];
  if (!edges || !others) return undefined;
  const steps = new Steps();
  return commonPart(edges, others, (piece) => {
    const middle = middleOf(piece);
    steps.take(4 * others.length);
    return others.some((other) => arcToEdge(middle, other) <= TOUCHING);
  });
}

function ofLineAndPolygon(line: Dynamic, polygon: Dynamic): Common | undefined {
  const [edges, polygons] = [readLines(line), readPolygons(polygon)];
  if (!edges || !polygons) return undefined;
  const steps = new Steps();
  return commonPart(edges, edgesOf(polygons), (piece) =>
    sidesOf(piece).some((side) => contains(polygons, side, steps)),
  );
}

function polygonsIntersect(first: readonly Polygon[], second: readonly Polygon[]): boolean {
  const steps = new Steps();
  const startsInside = (inner: readonly Polygon[], outer: readonly Polygon[]): boolean =>
    inner.some(([shell]) => contains(outer, shell.anchor, steps));
  return (
    startsInside(first, second) || startsInside(second, first) || meetingsOf([edgesOf(first), edgesOf(second)]).size > 0
  );
}

const keyOf = (point: Vector): string => point.map((part) => Math.round(part * 1e12)).join();

/** Pieces that follow each other become one line. A point is given only where no line passes through it. */
function geometryOfCommon({ pieces, points }: Common): Dynamic {
  const lines: number[][][] = [];
  for (const [index, [from, to]] of pieces.entries()) {
    if (index === 0 || arcBetween(pieces[index - 1][1], from) > TOUCHING) lines.push([positionOf(from)]);
    lines[lines.length - 1].push(positionOf(to));
  }
  const alone = new Map(points.map((point) => [keyOf(point), positionOf(point)]));
  for (const end of pieces.flat()) alone.delete(keyOf(end));
  const geometries = Object.entries({ Point: [...alone.values()], LineString: lines }).flatMap(([type, parts]) => {
    if (parts.length === 0) return [];
    return [parts.length === 1 ? geometryOf(type, parts[0]) : geometryOf(`Multi${type}`, parts)];
  });
  return geometries.length === 1 ? geometries[0] : collectionOf(geometries);
}

/** The test of whether two shapes intersect, and the function that gives the intersection. */
function intersectionPair(
  suffix: string,
  usage: string,
  shapes: string,
  [args, type]: Example,
  commonOf: (first: Dynamic, second: Dynamic) => Common | undefined,
): FunctionRecord[] {
  return [
    scalar({
      name: `geo_intersects_${suffix}`,
      usage,
      doc: `Whether ${shapes} have a point in common.`,
      examples: [[`geo_intersects_${suffix}(${args})`, true]],
      params: ['dynamic', 'dynamic'],
      returns: 'bool',
      run(first, second) {
        const common = commonOf(first, second);
        return common && common.points.length + common.pieces.length > 0;
      },
    }),
    scalar({
      name: `geo_intersection_${suffix}`,
      usage,
      doc: `The points and lines that ${shapes} have in common, or an empty GeometryCollection.`,
      differs: 'The parts of a result follow the first line, which may not be the order that Kusto gives them.',
      examples: [[`geo_intersection_${suffix}(${args}).type`, type]],
      params: ['dynamic', 'dynamic'],
      returns: 'dynamic',
      run(first, second) {
        const common = commonOf(first, second);
        return common && geometryOfCommon(common);
      },
    }),
  ];
}

const UPRIGHT = 'geo_from_wkt("LINESTRING (1 -1, 1 1)")';

export const intersectionFunctions: FunctionRecord[] = [
  ...intersectionPair('2lines', 'line1, line2', 'two lines', [`${UPRIGHT}, ${LINE}`, 'Point'], ofTwoLines),
  ...intersectionPair(
    'line_with_polygon',
    'line, polygon',
    'a line and a polygon',
    [`${UPRIGHT}, ${TRIANGLE}`, 'LineString'],
    ofLineAndPolygon,
  ),
  scalar({
    name: 'geo_intersects_2polygons',
    usage: 'polygon1, polygon2',
    doc: 'Whether two polygons have a point in common, if only on their borders.',
    examples: [[`geo_intersects_2polygons(geo_geohash_to_polygon("s02"), ${TRIANGLE})`, true]],
    params: ['dynamic', 'dynamic'],
    returns: 'bool',
    run(...shapes) {
      const [first, second] = shapes.map(readPolygons);
      return first && second && polygonsIntersect(first, second);
    },
  }),
];
