import { type FunctionRecord, scalar } from '../record.js';
import { readLines } from './geojson.js';
import { contains, metersToPolygons, readPolygons } from './polygon.js';
import { LINE, TRIANGLE } from './samples.js';
import { angleAt, arcBetween, EARTH_RADIUS, metersAlong, metersToNearest, pointAt, type Vector } from './sphere.js';
import { spheroidDistance } from './spheroid.js';

const NORTH_POLE: Vector = [0, 0, 1];

export const measureFunctions: FunctionRecord[] = [
  scalar({
    name: 'geo_distance_2points',
    usage: 'longitude1, latitude1, longitude2, latitude2 [, useSpheroid]',
    doc: 'Meters between two points, on a sphere or on the WGS-84 spheroid. As in all these functions, a coordinate out of range gives null.',
    differs:
      "Kusto does not name its formula for the spheroid. This is Vincenty's, and it refuses points that are nearly opposite.",
    examples: [['round(geo_distance_2points(10, 59, 10, 60))', 111195]],
    params: ['real', 'real', 'real', 'real', 'bool?'],
    returns: 'real',
    run(fromLongitude, fromLatitude, toLongitude, toLatitude, usesSpheroid) {
      const from = pointAt(fromLongitude, fromLatitude);
      const to = pointAt(toLongitude, toLatitude);
      if (!from || !to) return null;
      if (usesSpheroid) return spheroidDistance(toLongitude - fromLongitude, fromLatitude, toLatitude);
      return EARTH_RADIUS * arcBetween(from, to);
    },
  }),
  scalar({
    name: 'geo_distance_point_to_line',
    usage: 'longitude, latitude, line',
    doc: 'Meters from a point to a GeoJSON LineString or MultiLineString.',
    examples: [[`round(geo_distance_point_to_line(1, 1, ${LINE}))`, 111195]],
    params: ['real', 'real', 'dynamic'],
    returns: 'real',
    run(longitude, latitude, line) {
      const point = pointAt(longitude, latitude);
      const edges = readLines(line);
      return point && edges && metersToNearest(point, edges);
    },
  }),
  scalar({
    name: 'geo_distance_point_to_polygon',
    usage: 'longitude, latitude, polygon',
    doc: 'Meters from a point to a GeoJSON Polygon or MultiPolygon, or 0 inside it.',
    examples: [[`round(geo_distance_point_to_polygon(2, -1, ${TRIANGLE}))`, 111195]],
    params: ['real', 'real', 'dynamic'],
    returns: 'real',
    run(longitude, latitude, polygon) {
      const point = pointAt(longitude, latitude);
      const polygons = readPolygons(polygon);
      return point && polygons && metersToPolygons(polygons, point);
    },
  }),
  scalar({
    name: 'geo_line_length',
    usage: 'line',
    doc: 'Meters along a GeoJSON LineString or MultiLineString.',
    differs: 'Lines that overlap are counted once only where they have the same two ends of an edge.',
    examples: [[`round(geo_line_length(${LINE}))`, 222390]],
    params: ['dynamic'],
    returns: 'real',
    run(line) {
      const edges = readLines(line);
      return edges && metersAlong(edges);
    },
  }),
  scalar({
    name: 'geo_azimuth',
    usage: 'longitude1, latitude1, longitude2, latitude2',
    doc: 'The bearing from the first point to the second, in radians clockwise from north.',
    examples: [['round(degrees(geo_azimuth(0, 0, -5, 0)))', 270]],
    params: ['real', 'real', 'real', 'real'],
    returns: 'real',
    run(fromLongitude, fromLatitude, toLongitude, toLatitude) {
      const from = pointAt(fromLongitude, fromLatitude);
      const to = pointAt(toLongitude, toLatitude);
      return from && to && angleAt(from, NORTH_POLE, to);
    },
  }),
  scalar({
    name: 'geo_angle',
    usage: 'longitude1, latitude1, longitude2, latitude2, longitude3, latitude3',
    doc: 'The angle at the second point, in radians clockwise from the first to the third.',
    examples: [['round(degrees(geo_angle(0, 1, 0, 0, 1, 0)))', 90]],
    params: ['real', 'real', 'real', 'real', 'real', 'real'],
    returns: 'real',
    run(...degrees) {
      const [from, corner, to] = [0, 2, 4].map((place) => pointAt(degrees[place], degrees[place + 1]));
      return from && corner && to && angleAt(corner, from, to);
    },
  }),
  scalar({
    name: 'geo_point_in_circle',
    usage: 'longitude, latitude, centerLongitude, centerLatitude, radius',
    doc: 'Whether a point is within so many meters of a center.',
    examples: [['geo_point_in_circle(10.75, 59.91, 10.76, 59.91, 600)', true]],
    params: ['real', 'real', 'real', 'real', 'real'],
    returns: 'bool',
    run(longitude, latitude, centerLongitude, centerLatitude, radius) {
      const point = pointAt(longitude, latitude);
      const center = pointAt(centerLongitude, centerLatitude);
      return point && center && radius > 0 ? EARTH_RADIUS * arcBetween(point, center) <= radius : null;
    },
  }),
  scalar({
    name: 'geo_point_in_polygon',
    usage: 'longitude, latitude, polygon',
    doc: 'Whether a point is in a GeoJSON Polygon or MultiPolygon, whose edges are great circles. A ring that is open, repeats a vertex or crosses an edge gives null.',
    differs:
      'A point exactly on a border belongs to one of the polygons that meet there, but perhaps not to the one that Kusto chooses. Rings that share an edge are accepted.',
    examples: [[`geo_point_in_polygon(2, 1, ${TRIANGLE})`, true]],
    params: ['real', 'real', 'dynamic'],
    returns: 'bool',
    run(longitude, latitude, polygon) {
      const point = pointAt(longitude, latitude);
      const polygons = readPolygons(polygon);
      return point && polygons && contains(polygons, point);
    },
  }),
];
