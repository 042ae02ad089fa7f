import type { Dynamic } from '../../../values/value.js';
import { crosses, type Steps, someNearbyPair } from './crossings.js';
import { readAll, readPath, shapeReader } from './geojson.js';
import { cross, dot, type Edge, metersToNearest, minus, norm, plus, type Vector } from './sphere.js';

/** Moves a point off any edge by less than a micrometer, so that of two polygons that meet just one holds it. */
const NUDGE: Vector = [1.7e-14, 2.9e-14, 4.3e-14];

interface Ring {
  readonly edges: readonly Edge[];
  /** No point of the ring's inside is further than `reach`, in a straight line, from `anchor`. */
  readonly anchor: Vector;
  readonly reach: number;
}

/** A shell, then its holes. */
export type Polygon = readonly Ring[];

export function edgesOf(polygons: readonly Polygon[]): Edge[] {
  return polygons.flat().flatMap(({ edges }) => edges);
}

/** How far, in a straight line, the edges and what they enclose can be from their first point. */
export function reachOf(edges: readonly Edge[]): number {
  const [[anchor]] = edges;
  const reach = edges.reduce(
    (most, [from, to]) => Math.max(most, norm(minus(from, anchor)), norm(minus(to, anchor))),
    0,
  );
  // Only a cap smaller than a hemisphere is sure to hold the edges between its points.
  return reach < Math.SQRT2 ? reach : Number.POSITIVE_INFINITY;
}

function readRing(positions: Dynamic): Ring | undefined {
  const edges = readPath(positions);
  if (!edges || edges.length < 3) return undefined;
  const [[anchor]] = edges;
  const isClosed = String(anchor) === String(edges[edges.length - 1][1]);
  if (!isClosed || new Set(edges.map(([from]) => String(from))).size < edges.length) return undefined;
  return { edges, anchor, reach: reachOf(edges) };
}

function readPolygon(rings: Dynamic): Polygon | undefined {
  const polygon = readAll(rings, readRing);
  if (!polygon) return undefined;
  const edges = edgesOf([polygon]);
  return someNearbyPair(edges, (first, second) => crosses(edges[first], edges[second])) ? undefined : polygon;
}

export const readPolygons = shapeReader('Polygon', (parts) => readAll(parts, readPolygon));

/**
 * The triangles that fan out from the point's antipode add up to the area of the side that lacks the point.
 * If that is over half the sphere, the point is on the smaller side, whichever way the ring runs.
 */
function encloses({ edges, anchor, reach }: Ring, point: Vector, steps?: Steps): boolean {
  const isNear = norm(minus(point, anchor)) <= reach;
  steps?.take(isNear ? edges.length : 1);
  if (!isNear) return false;
  let halfArea = 0;
  for (const edge of edges) {
    const from = minus(edge[0], point);
    const to = minus(edge[1], point);
    halfArea += Math.atan2(dot(point, cross(from, to)), dot(from, to));
  }
  return Math.abs(halfArea) > Math.PI;
}

export function contains(polygons: readonly Polygon[], point: Vector, steps?: Steps): boolean {
  const nudged = plus(point, NUDGE);
  return polygons.some((rings) => rings.every((ring, index) => encloses(ring, nudged, steps) === (index === 0)));
}

export function metersToPolygons(polygons: readonly Polygon[], point: Vector): number {
  if (contains(polygons, point)) return 0;
  return polygons.flat().reduce((least, { edges }) => Math.min(least, metersToNearest(point, edges)), Infinity);
}
