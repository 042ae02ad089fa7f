import { unsupported } from '../../../core/errors.js';
import type { Dynamic } from '../../../values/value.js';
import { type FunctionRecord, scalar } from '../record.js';
import { pointGeometry, readAll, readLines, readPath, shapeReader } from './geojson.js';
import { areaLeftOf, borderOf } from './overlay.js';
import { contains, edgesOf, readPolygons } from './polygon.js';
import { LINE, TRIANGLE } from './samples.js';
import {
  arcBetween,
  arcToEdge,
  cross,
  EARTH_RADIUS,
  type Edge,
  metersAlong,
  minus,
  nearestOnEdge,
  norm,
  normalOf,
  plus,
  pointAlong,
  pointAt,
  scaled,
  unit,
  type Vector,
} from './sphere.js';

const ORIGIN: Vector = [0, 0, 0];

/** A LineString, or a MultiLineString that holds just one. */
const readOneLine = shapeReader('LineString', (parts) => {
  const lines = readAll(parts, readPath);
  return lines?.length === 1 ? lines[0] : undefined;
});

/** The direction of the sum of a vector for each edge that has a length. */
function centroidOf(edges: readonly Edge[], momentOf: (edge: Edge) => Vector): Dynamic {
  const sum = edges.reduce((total, edge) => (arcBetween(...edge) > 0 ? plus(total, momentOf(edge)) : total), ORIGIN);
  return norm(sum) > 0 ? pointGeometry(sum) : null;
}

/** The second term adds up to nothing around a ring. It cancels the gaps that rounding leaves between cut edges. */
function areaMomentOf([from, to]: Edge, nearby: Vector): Vector {
  return minus(scaled(unit(normalOf(from, to)), arcBetween(from, to)), cross(nearby, minus(to, from)));
}

function nearestEdge(point: Vector, edges: readonly Edge[]): number {
  const arcs = edges.map((edge) => arcToEdge(point, edge));
  return arcs.indexOf(arcs.reduce((least, arc) => Math.min(least, arc)));
}

function nearestPoint(point: Vector, edges: readonly Edge[]): Dynamic {
  return pointGeometry(nearestOnEdge(point, edges[nearestEdge(point, edges)]));
}

function pointAtFraction(edges: readonly Edge[], fraction: number): Vector {
  let rest = (fraction * metersAlong(edges)) / EARTH_RADIUS;
  for (const edge of edges) {
    if (rest < arcBetween(...edge)) return pointAlong(edge, rest);
    rest -= arcBetween(...edge);
  }
  return edges[edges.length - 1][1];
}

function ofBorder<Result>(polygon: Dynamic, measure: (border: Edge[]) => Result): Result | undefined {
  const polygons = readPolygons(polygon);
  return polygons && measure(borderOf(polygons));
}

export const shapeFunctions: FunctionRecord[] = [
  scalar({
    name: 'geo_polygon_area',
    usage: 'polygon',
    doc: 'Square meters in a Polygon, or in the union of the parts of a MultiPolygon.',
    examples: [[`round(geo_polygon_area(${TRIANGLE}) / 1e6)`, 74211]],
    params: ['dynamic'],
    returns: 'real',
    run: (polygon) => ofBorder(polygon, (border) => EARTH_RADIUS ** 2 * areaLeftOf(border)),
  }),
  scalar({
    name: 'geo_polygon_perimeter',
    usage: 'polygon',
    doc: 'Meters along the border of a Polygon with its holes, or of the union of the parts of a MultiPolygon.',
    examples: [[`round(geo_polygon_perimeter(${TRIANGLE}) / 1000)`, 1247]],
    params: ['dynamic'],
    returns: 'real',
    run: (polygon) => ofBorder(polygon, metersAlong),
  }),
  scalar({
    name: 'geo_polygon_centroid',
    usage: 'polygon',
    doc: 'The center of mass of a Polygon, or of the union of the parts of a MultiPolygon, as a Point.',
    examples: [[`round(todouble(geo_polygon_centroid(${TRIANGLE}).coordinates[1]), 2)`, 1]],
    params: ['dynamic'],
    returns: 'dynamic',
    run: (polygon) => ofBorder(polygon, (border) => centroidOf(border, (edge) => areaMomentOf(edge, border[0][0]))),
  }),
  scalar({
    name: 'geo_line_centroid',
    usage: 'line',
    doc: 'The center of mass of a LineString or MultiLineString, as a Point.',
    examples: [[`round(todouble(geo_line_centroid(${LINE}).coordinates[0]), 9)`, 1]],
    params: ['dynamic'],
    returns: 'dynamic',
    run(line) {
      const edges = readLines(line);
      return edges && centroidOf(edges, ([from, to]) => scaled(unit(plus(from, to)), norm(minus(from, to))));
    },
  }),
  scalar({
    name: 'geo_closest_point_on_line',
    usage: 'longitude, latitude, line',
    doc: 'The Point of a LineString or MultiLineString that is nearest to a point.',
    examples: [[`geo_closest_point_on_line(-1, 1, ${LINE}).coordinates`, [0, 0]]],
    params: ['real', 'real', 'dynamic'],
    returns: 'dynamic',
    run(longitude, latitude, line) {
      const point = pointAt(longitude, latitude);
      const edges = readLines(line);
      return point && edges && nearestPoint(point, edges);
    },
  }),
  scalar({
    name: 'geo_closest_point_on_polygon',
    usage: 'longitude, latitude, polygon',
    doc: 'The Point of a Polygon or MultiPolygon that is nearest to a point, which is that point if it is inside.',
    examples: [[`geo_closest_point_on_polygon(-1, -1, ${TRIANGLE}).coordinates`, [0, 0]]],
    params: ['real', 'real', 'dynamic'],
    returns: 'dynamic',
    run(longitude, latitude, polygon) {
      const point = pointAt(longitude, latitude);
      const polygons = readPolygons(polygon);
      if (!point || !polygons) return null;
      return contains(polygons, point) ? pointGeometry(point) : nearestPoint(point, edgesOf(polygons));
    },
  }),
  scalar({
    name: 'geo_line_interpolate_point',
    usage: 'line, fraction',
    doc: 'The Point that is a fraction, from 0 to 1, of the way along a LineString.',
    examples: [[`round(todouble(geo_line_interpolate_point(${LINE}, 0.25).coordinates[0]), 9)`, 0.5]],
    params: ['dynamic', 'real'],
    returns: 'dynamic',
    run(line, fraction) {
      const edges = readOneLine(line);
      return edges && fraction >= 0 && fraction <= 1 ? pointGeometry(pointAtFraction(edges, fraction)) : null;
    },
  }),
  scalar({
    name: 'geo_line_locate_point',
    usage: 'line, longitude, latitude',
    doc: 'How far along a LineString, from 0 to 1, it comes nearest to a point.',
    differs: 'Measuring on the spheroid is refused.',
    examples: [[`round(geo_line_locate_point(${LINE}, 0.5, 1), 9)`, 0.25]],
    params: ['dynamic', 'real', 'real', 'bool?'],
    returns: 'real',
    run(line, longitude, latitude, usesSpheroid) {
      if (usesSpheroid) throw unsupported('geo_line_locate_point() on the spheroid');
      const point = pointAt(longitude, latitude);
      const edges = readOneLine(line);
      if (!point || !edges) return null;
      const index = nearestEdge(point, edges);
      const covered = metersAlong([...edges.slice(0, index), [edges[index][0], nearestOnEdge(point, edges[index])]]);
      return covered === 0 ? 0 : Math.min(1, covered / metersAlong(edges));
    },
  }),
];
