import type { Dynamic, Value } from '../../../values/value.js';
import { type Box, TOUCHING } from './crossings.js';
import { readLines } from './geojson.js';
import { contains, edgesOf, metersToPolygons, reachOf, readPolygons } from './polygon.js';
import { EARTH_RADIUS, type Edge, metersToNearest, pointAt, type Vector } from './sphere.js';

const AXES = [0, 1, 2];
const BYTES_PER_EDGE = 200;
const BYTES_PER_SHAPE = 800;
/** What reading and checking an edge costs, against a look at it. */
const EFFORT_OF_READING = 50;
const WHOLE_SPHERE = 2;

interface Shape {
  readonly edges: readonly Edge[];
  matches(point: Vector): boolean;
}

/** A leaf has a shape and its row, and any other node two halves. All have the same fields, which keeps the search fast. */
interface Tree extends Box {
  readonly halves: readonly Tree[];
  readonly shape: Shape | undefined;
  readonly row: number;
}

/** Without a radius, a point on a border matches just one of the polygons that meet there. */
export function polygonNear(geometry: Dynamic, radius: number | undefined): Shape | undefined {
  const polygons = readPolygons(geometry);
  if (!polygons) return undefined;
  return {
    edges: edgesOf(polygons),
    matches: (point) =>
      radius === undefined ? contains(polygons, point) : metersToPolygons(polygons, point) <= radius,
  };
}

export function lineNear(geometry: Dynamic, radius = 0): Shape | undefined {
  const edges = readLines(geometry);
  return edges && { edges, matches: (point) => metersToNearest(point, edges) <= radius };
}

function isInBox(point: Vector, { low, high }: Box): boolean {
  for (let axis = 0; axis < point.length; axis++) if (point[axis] < low[axis] || point[axis] > high[axis]) return false;
  return true;
}

/** Halves the leaves, again and again, along the longest side of the box around them. */
function treeOf(leaves: Tree[]): Tree {
  if (leaves.length === 1) return leaves[0];
  const low = AXES.map((axis) => leaves.reduce((least, leaf) => Math.min(least, leaf.low[axis]), Infinity));
  const high = AXES.map((axis) => leaves.reduce((most, leaf) => Math.max(most, leaf.high[axis]), -Infinity));
  const sides = AXES.map((axis) => high[axis] - low[axis]);
  const axis = sides.indexOf(Math.max(...sides));
  leaves.sort((left, right) => left.low[axis] + left.high[axis] - right.low[axis] - right.high[axis]);
  const middle = leaves.length >> 1;
  return {
    low,
    high,
    halves: [treeOf(leaves.slice(0, middle)), treeOf(leaves.slice(middle))],
    shape: undefined,
    row: -1,
  };
}

/** Finds the shapes that a longitude and latitude match. A shape or a point that is not valid matches nothing. */
export class ShapeIndex {
  private readonly leaves: Tree[] = [];
  private tree: Tree | undefined;
  private bytes = 0;

  constructor(
    private readonly read: (geometry: Dynamic, radius: number | undefined) => Shape | undefined,
    private readonly radius: number | undefined,
  ) {}

  add(geometry: Value, row: number): number {
    const shape = this.read(geometry as Dynamic, this.radius);
    if (!shape) return EFFORT_OF_READING;
    const [[anchor]] = shape.edges;
    const reach = Math.min(WHOLE_SPHERE, reachOf(shape.edges) + (this.radius ?? 0) / EARTH_RADIUS) + 10 * TOUCHING;
    const [low, high] = [-reach, reach].map((offset) => anchor.map((part) => part + offset));
    this.leaves.push({ low, high, halves: [], shape, row });
    this.tree = undefined;
    this.bytes += BYTES_PER_SHAPE + BYTES_PER_EDGE * shape.edges.length;
    return EFFORT_OF_READING * shape.edges.length;
  }

  find([longitude, latitude]: readonly Value[], rows: number[]): number {
    const point = longitude === null || latitude === null ? undefined : pointAt(Number(longitude), Number(latitude));
    if (!point || this.leaves.length === 0) return 1;
    const found: number[] = [];
    const waiting = [(this.tree ??= treeOf(this.leaves))];
    let effort = 0;
    for (let tree = waiting.pop(); tree; tree = waiting.pop(), effort++) {
      if (!isInBox(point, tree)) continue;
      for (const half of tree.halves) waiting.push(half);
      effort += tree.shape?.edges.length ?? 0;
      if (tree.shape?.matches(point)) found.push(tree.row);
    }
    for (const row of found.sort((left, right) => left - right)) rows.push(row);
    return effort;
  }

  byteLength(): number {
    return this.bytes;
  }
}
