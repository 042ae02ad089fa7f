import { overLimit } from '../../../core/errors.js';
import { arcToEdge, dot, type Edge, minus, norm, normalOf, plus, scaled, unit, type Vector } from './sphere.js';

const MAX_STEPS = 20_000_000;

/** In radians, under a tenth of a micrometer. Points as near as this are the same, but for rounding. */
export const TOUCHING = 1e-14;

/** Bounds work that can grow with the square of a shape's size. A step is a look at one edge. */
export class Steps {
  private taken = 0;

  take(count: number): void {
    this.taken += count;
    if (this.taken > MAX_STEPS) throw overLimit("The number of a shape's edge pairs to check", MAX_STEPS);
  }
}

/** 1 or -1 for the side of the edge's great circle that a point is on, and 0 for one on it, but for rounding. */
function sideOf([from, to]: Edge, point: Vector): number {
  const normal = normalOf(from, to);
  const offset = minus(point, from);
  const height = dot(normal, offset);
  return Math.abs(height) <= 1e-15 * (norm(normal) + norm(offset)) ? 0 : Math.sign(height);
}

export function crosses(first: Edge, second: Edge): boolean {
  const side = sideOf(first, second[0]);
  if (side === 0 || sideOf(first, second[1]) !== -side) return false;
  return sideOf(second, first[0]) === -side && sideOf(second, first[1]) === side;
}

/** The point at which two edges cross, or else the ends of each that lie on the other. */
export function meetingPoints(first: Edge, second: Edge): Vector[] {
  const touching = [
    ...first.filter((end) => arcToEdge(end, second) <= TOUCHING),
    ...second.filter((end) => arcToEdge(end, first) <= TOUCHING),
  ];
  if (touching.length > 0 || !crosses(first, second)) return touching;
  const normal = normalOf(...second);
  const [before, after] = first.map((end) => dot(normal, minus(end, second[0])));
  return [unit(plus(first[0], scaled(minus(first[1], first[0]), before / (before - after))))];
}

export interface Box {
  readonly low: readonly number[];
  readonly high: readonly number[];
}

/** It holds the whole arc, which bulges out between its ends. */
export function boxOf([from, to]: Edge): Box {
  const bulge = norm(minus(from, to)) ** 2 / 4 + TOUCHING;
  return {
    low: from.map((start, axis) => Math.min(start, to[axis]) - bulge),
    high: from.map((start, axis) => Math.max(start, to[axis]) + bulge),
  };
}

function overlap(first: Box, second: Box): boolean {
  return first.low.every((low, axis) => low <= second.high[axis] && second.low[axis] <= first.high[axis]);
}

/** Tests the pairs of edges that may meet, by index. It sweeps along the axis on which they are most spread out. */
export function someNearbyPair(edges: readonly Edge[], test: (first: number, second: number) => boolean): boolean {
  const [[origin]] = edges;
  const spreads = origin.map((start, axis) => edges.reduce((sum, [from]) => sum + Math.abs(from[axis] - start), 0));
  const axis = spreads.indexOf(Math.max(...spreads));
  const boxes = edges.map(boxOf);
  const order = [...edges.keys()].sort((left, right) => boxes[left].low[axis] - boxes[right].low[axis]);
  const steps = new Steps();
  return order.some((first, place) => {
    for (let next = place + 1; next < order.length; next++) {
      const second = order[next];
      if (boxes[second].low[axis] > boxes[first].high[axis]) break;
      const isNear = overlap(boxes[first], boxes[second]);
      steps.take(isNear ? 8 : 1);
      if (isNear && test(first, second)) return true;
    }
    return false;
  });
}
