import { type Bag, type Dynamic, isArray, isBag } from '../../../values/value.js';
import { areAntipodal, type Edge, pointAt, positionOf, type Vector } from './sphere.js';

/** Reads every element of an array that is not empty. One that is invalid makes the whole so. */
export function readAll<T>(list: Dynamic | undefined, read: (element: Dynamic) => T | undefined): T[] | undefined {
  if (!isArray(list) || list.length === 0) return undefined;
  const results = list.map(read);
  return results.every((result) => result !== undefined) ? results : undefined;
}

function readPoint(position: Dynamic): Vector | undefined {
  const degrees = readAll(position, (part) =>
    typeof part === 'number' || typeof part === 'bigint' ? Number(part) : undefined,
  );
  return degrees && pointAt(degrees[0], degrees[1]);
}

/** The edges along an array of positions. */
export function readPath(positions: Dynamic): Edge[] | undefined {
  const points = readAll(positions, readPoint);
  const edges = points?.slice(1).map((point, index): Edge => [points[index], point]);
  return edges?.length && !edges.some((edge) => areAntipodal(...edge)) ? edges : undefined;
}

/**
 * Makes a reader of one type of geometry and its `Multi` form, which gives undefined for anything invalid.
 * Values never change, so a shape that many rows share is prepared once.
 */
export function shapeReader<Shape>(
  type: string,
  prepare: (parts: Dynamic) => Shape | undefined,
): (geometry: Dynamic) => Shape | undefined {
  const prepared = new WeakMap<Bag, Shape | undefined>();
  return (geometry) => {
    if (!isBag(geometry)) return undefined;
    if (!prepared.has(geometry)) {
      const coordinates = geometry.get('coordinates') ?? null;
      if (geometry.get('type') === type) prepared.set(geometry, prepare([coordinates]));
      else if (geometry.get('type') === `Multi${type}`) prepared.set(geometry, prepare(coordinates));
    }
    return prepared.get(geometry);
  };
}

/** The edges of a line or several, each once. */
export const readLines = shapeReader('LineString', (parts) => {
  const lines = readAll(parts, readPath);
  if (!lines || lines.length === 1) return lines?.[0];
  return [...new Map(lines.flat().map((edge) => [edge.map(String).sort().join(), edge])).values()];
});

export function geometryOf(type: string, coordinates: Dynamic): Bag {
  return new Map([
    ['type', type],
    ['coordinates', coordinates],
  ]);
}

export function pointGeometry(point: Vector): Bag {
  return geometryOf('Point', positionOf(point));
}

export function collectionOf(geometries: readonly Dynamic[]): Bag {
  return new Map<string, Dynamic>([
    ['type', 'GeometryCollection'],
    ['geometries', geometries],
  ]);
}
