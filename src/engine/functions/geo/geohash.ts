import type { Dynamic } from '../../../values/value.js';
import { type FunctionRecord, scalar } from '../record.js';
import { cellFunctions } from './cells.js';
import { geometryOf } from './geojson.js';
import { isCoordinate } from './sphere.js';

const DIGITS = '0123456789bcdefghjkmnpqrstuvwxyz';
const MAX_LENGTH = 18;

/** The steps east and north to each neighbor, in Kusto's order. */
const NEIGHBORS = [
  [-1, 0],
  [-1, -1],
  [0, -1],
  [1, -1],
  [1, 1],
  [1, 0],
  [0, 1],
  [-1, 1],
] as const;

/** A rectangle in degrees, as its center and half its size. Index 0 is longitude and 1 latitude. */
interface Cell {
  readonly center: number[];
  readonly half: number[];
}

function wholeEarth(): Cell {
  return { center: [0, 0], half: [180, 90] };
}

function halve({ center, half }: Cell, axis: number, isUpper: boolean): void {
  half[axis] /= 2;
  center[axis] += isUpper ? half[axis] : -half[axis];
}

function encode(longitude: number, latitude: number, length: number): string {
  const cell = wholeEarth();
  let hash = '';
  let digit = 0;
  for (let bit = 0; hash.length < length; bit++) {
    const axis = bit % 2;
    const isUpper = (axis === 0 ? longitude : latitude) >= cell.center[axis];
    halve(cell, axis, isUpper);
    digit = (digit * 2 + Number(isUpper)) % DIGITS.length;
    if (bit % 5 === 4) hash += DIGITS[digit];
  }
  return hash;
}

function decode(hash: string): Cell | undefined {
  if (hash.length < 1 || hash.length > MAX_LENGTH) return undefined;
  const cell = wholeEarth();
  for (let place = 0; place < hash.length; place++) {
    const digit = DIGITS.indexOf(hash[place]);
    if (digit < 0) return undefined;
    for (let bit = 0; bit < 5; bit++) halve(cell, (place + bit) % 2, (digit & (16 >> bit)) !== 0);
  }
  return cell;
}

/** A position so many half cells from the center. */
function offset({ center, half }: Cell, east: number, north: number): number[] {
  return [center[0] + east * half[0], center[1] + north * half[1]];
}

function neighborsOf(cell: Cell, hash: string): string[] {
  return NEIGHBORS.flatMap(([east, north]) => {
    const [longitude, latitude] = offset(cell, 2 * east, 2 * north);
    const wrapped = Math.abs(longitude) > 180 ? longitude - 360 * east : longitude;
    return isCoordinate(wrapped, latitude) ? [encode(wrapped, latitude, hash.length)] : [];
  });
}

function outlineOf(cell: Cell): Dynamic {
  const southWest = offset(cell, -1, -1);
  return geometryOf('Polygon', [[southWest, offset(cell, 1, -1), offset(cell, 1, 1), offset(cell, -1, 1), southWest]]);
}

const ofCell = cellFunctions('geohash', decode);

export const geohashFunctions: FunctionRecord[] = [
  scalar({
    name: 'geo_point_to_geohash',
    usage: 'longitude, latitude [, length]',
    doc: `The geohash of a point, with 5 characters or from 1 to ${MAX_LENGTH}.`,
    examples: [['geo_point_to_geohash(10.75, 59.91)', 'u4xsu']],
    params: ['real', 'real', 'integer?'],
    returns: 'string',
    run: (longitude, latitude, length = 5) =>
      isCoordinate(longitude, latitude) && length <= MAX_LENGTH ? encode(longitude, latitude, length) : '',
  }),
  ofCell(
    'geo_geohash_to_central_point',
    'The center of a cell, as a GeoJSON Point.',
    ['geo_geohash_to_central_point("u").coordinates', [22.5, 67.5]],
    ({ center }) => geometryOf('Point', center),
  ),
  ofCell(
    'geo_geohash_to_polygon',
    'The outline of a cell, as a GeoJSON Polygon.',
    ['geo_geohash_to_polygon("u").coordinates[0][2]', [45, 90]],
    outlineOf,
  ),
  ofCell(
    'geo_geohash_neighbors',
    'The cells around a cell: eight, or five beside a pole.',
    ['geo_geohash_neighbors("s")', ['e', '7', 'k', 'm', 'v', 't', 'u', 'g']],
    neighborsOf,
  ),
];
