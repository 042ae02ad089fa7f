// How shapes lie on each other. Their edges are cut wherever they meet, so that each piece is wholly inside, outside or
// on the border of every other shape, and one point tells which.
import { unsupported } from '../../../core/errors.js';
import { meetingPoints, Steps, someNearbyPair, TOUCHING } from './crossings.js';
import { contains, type Polygon } from './polygon.js';
import { arcBetween, cross, dot, type Edge, minus, normalOf, plus, scaled, unit, type Vector } from './sphere.js';

/** In radians: a few micrometers, which is far more than rounding moves a point. */
const BESIDE = 1e-12;

export type Meetings = ReadonlyMap<Edge, readonly Vector[]>;

/** For each edge that meets an edge of another shape, the points at which it does. */
export function meetingsOf(shapes: readonly (readonly Edge[])[]): Meetings {
  const edges = shapes.flat();
  const owners = shapes.flatMap((shape, owner) => shape.map(() => owner));
  const meetings = new Map<Edge, Vector[]>();
  someNearbyPair(edges, (first, second) => {
    const points = owners[first] === owners[second] ? [] : meetingPoints(edges[first], edges[second]);
    if (points.length === 0) return false;
    for (const edge of [edges[first], edges[second]]) {
      if (!meetings.has(edge)) meetings.set(edge, []);
      meetings.get(edge)?.push(...points);
    }
    return false;
  });
  return meetings;
}

function piecesOf([from, to]: Edge, cuts: readonly Vector[]): Edge[] {
  const pieces: Edge[] = [];
  let start = from;
  for (const cut of cuts.toSorted((left, right) => arcBetween(from, left) - arcBetween(from, right))) {
    if (arcBetween(start, cut) <= TOUCHING || arcBetween(cut, to) <= TOUCHING) continue;
    pieces.push([start, cut]);
    start = cut;
  }
  return arcBetween(start, to) > TOUCHING ? [...pieces, [start, to]] : pieces;
}

/** The pieces that pass a test. Along a run of edges that meet nothing, it is asked once. */
export function piecesWhere(edges: readonly Edge[], meetings: Meetings, test: (piece: Edge) => boolean): Edge[] {
  let last: { end: Vector; passes: boolean } | undefined;
  return edges.flatMap((edge) => {
    const cuts = meetings.get(edge);
    if (cuts) return piecesOf(edge, cuts).filter(test);
    if (arcBetween(...edge) <= TOUCHING) return [];
    last = { end: edge[1], passes: last?.end === edge[0] ? last.passes : test(edge) };
    return last.passes ? [edge] : [];
  });
}

export function middleOf([from, to]: Edge): Vector {
  return unit(plus(from, to));
}

export function sidesOf(piece: Edge): [left: Vector, right: Vector] {
  const leftward = scaled(unit(normalOf(...piece)), BESIDE);
  return [plus(middleOf(piece), leftward), minus(middleOf(piece), leftward)];
}

/** The sum of the triangles that fan out from one point: the area to the left of closed rings, or 4π less than that. */
function fanArea(edges: readonly Edge[]): number {
  let area = 0;
  for (const [from, to] of edges) {
    const [[apex]] = edges;
    const volume = dot(apex, cross(minus(from, apex), minus(to, apex)));
    area += 2 * Math.atan2(volume, 1 + dot(apex, from) + dot(apex, to) + dot(from, to));
  }
  return area;
}

/** On the unit sphere. A sum that is only just below zero comes from rounding, and is not the whole Earth. */
export function areaLeftOf(border: readonly Edge[]): number {
  const area = fanArea(border);
  return area < -1e-9 ? area + 4 * Math.PI : Math.max(0, area);
}

function withInsideOnLeft(polygon: Polygon): Edge[] {
  const steps = new Steps();
  return polygon.flatMap(({ edges }, index) => {
    const area = fanArea(edges);
    const isSmallerSideOnLeft = area > 0 === Math.abs(area) <= 2 * Math.PI;
    const turned =
      isSmallerSideOnLeft === (index === 0) ? edges : edges.map(([from, to]): Edge => [to, from]).reverse();
    if (index > 0 && !contains([polygon], sidesOf(turned[0])[0], steps))
      throw unsupported('Measuring a Polygon with a hole outside its shell or within another hole');
    return turned;
  });
}

/** The border of the union of polygons, in no order, with the inside on the left of each edge. */
export function borderOf(polygons: readonly Polygon[]): Edge[] {
  const borders = polygons.map(withInsideOnLeft);
  if (borders.length === 1) return borders[0];
  const meetings = meetingsOf(borders);
  const steps = new Steps();
  return borders.flatMap((edges, owner) => {
    const [earlier, later] = [polygons.slice(0, owner), polygons.slice(owner + 1)];
    return piecesWhere(edges, meetings, (piece) => {
      const [left, right] = sidesOf(piece);
      // Of pieces that lie on each other, the first polygon's stands for all.
      return !contains(earlier, left, steps) && !contains(earlier, right, steps) && !contains(later, right, steps);
    });
  });
}
