/** A point on the unit sphere, or a direction. */
export type Vector = readonly [x: number, y: number, z: number];

/** The shorter great-circle arc between two points. */
export type Edge = readonly [from: Vector, to: Vector];

/** The radius of the sphere that Kusto measures on, in meters. */
export const EARTH_RADIUS = 6_371_010;

export const RADIANS_PER_DEGREE = Math.PI / 180;

/** Points whose cross product is shorter than this are the same or opposite, but for rounding. */
const PARALLEL = 1e-15;

export function isCoordinate(longitude: number, latitude: number): boolean {
  return Math.abs(longitude) <= 180 && Math.abs(latitude) <= 90;
}

export function pointAt(longitude: number, latitude: number): Vector | undefined {
  if (!isCoordinate(longitude, latitude)) return undefined;
  const east = longitude * RADIANS_PER_DEGREE;
  const north = latitude * RADIANS_PER_DEGREE;
  return [Math.cos(north) * Math.cos(east), Math.cos(north) * Math.sin(east), Math.sin(north)];
}

export function dot(left: Vector, right: Vector): number {
  return left[0] * right[0] + left[1] * right[1] + left[2] * right[2];
}

export function cross(left: Vector, right: Vector): Vector {
  return [
    left[1] * right[2] - left[2] * right[1],
    left[2] * right[0] - left[0] * right[2],
    left[0] * right[1] - left[1] * right[0],
  ];
}

export function plus(left: Vector, right: Vector): Vector {
  return [left[0] + right[0], left[1] + right[1], left[2] + right[2]];
}

export function minus(left: Vector, right: Vector): Vector {
  return [left[0] - right[0], left[1] - right[1], left[2] - right[2]];
}

export function norm(vector: Vector): number {
  return Math.sqrt(dot(vector, vector));
}

export function scaled([x, y, z]: Vector, factor: number): Vector {
  return [x * factor, y * factor, z * factor];
}

export function unit(vector: Vector): Vector {
  return scaled(vector, 1 / norm(vector));
}

/** The longitude and latitude in which a direction points. */
export function positionOf([x, y, z]: Vector): number[] {
  return [Math.atan2(y, x) / RADIANS_PER_DEGREE, Math.atan2(z, Math.hypot(x, y)) / RADIANS_PER_DEGREE];
}

/** The cross product of two points, in a form that keeps its precision when they are close. */
export function normalOf(from: Vector, to: Vector): Vector {
  return cross(from, minus(to, from));
}

export function areAntipodal(from: Vector, to: Vector): boolean {
  return norm(plus(from, to)) < PARALLEL;
}

/** In radians. */
export function arcBetween(from: Vector, to: Vector): number {
  return Math.atan2(norm(normalOf(from, to)), dot(from, to));
}

/** The point that is so many radians along an edge. */
export function pointAlong([from, to]: Edge, arc: number): Vector {
  return arc === 0
    ? from
    : plus(scaled(from, Math.cos(arc)), scaled(unit(cross(normalOf(from, to), from)), Math.sin(arc)));
}

/** Whether the nearest point of the edge lies between its ends. */
function isBeside(point: Vector, [from, to]: Edge, normal: Vector): boolean {
  return dot(normalOf(from, point), normal) > 0 && dot(normalOf(point, to), normal) > 0;
}

export function nearestOnEdge(point: Vector, edge: Edge): Vector {
  const [from, to] = edge;
  const normal = normalOf(from, to);
  if (!isBeside(point, edge, normal)) return arcBetween(point, from) <= arcBetween(point, to) ? from : to;
  return unit(minus(point, scaled(normal, dot(minus(point, from), normal) / dot(normal, normal))));
}

/** In radians, to the nearest point of the edge. */
export function arcToEdge(point: Vector, edge: Edge): number {
  const [from, to] = edge;
  const normal = normalOf(from, to);
  if (!isBeside(point, edge, normal)) return Math.min(arcBetween(point, from), arcBetween(point, to));
  return Math.atan2(Math.abs(dot(minus(point, from), normal)), norm(cross(point, normal)));
}

/** The clockwise angle at `corner`, from 0 up to 2π. Undefined where no one great circle leads to an end. */
export function angleAt(corner: Vector, from: Vector, to: Vector): number | undefined {
  const first = normalOf(corner, from);
  const second = normalOf(corner, to);
  if (norm(first) < PARALLEL || norm(second) < PARALLEL) return undefined;
  const angle = Math.atan2(dot(cross(second, first), corner), dot(first, second));
  return angle < 0 ? (angle + 2 * Math.PI) % (2 * Math.PI) : Math.abs(angle);
}

export function metersAlong(edges: readonly Edge[]): number {
  return edges.reduce((meters, edge) => meters + EARTH_RADIUS * arcBetween(...edge), 0);
}

export function metersToNearest(point: Vector, edges: readonly Edge[]): number {
  return EARTH_RADIUS * edges.reduce((least, edge) => Math.min(least, arcToEdge(point, edge)), Math.PI);
}
