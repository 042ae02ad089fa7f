import type { FunctionRecord } from '../record.js';
import { geohashFunctions } from './geohash.js';
import { h3Functions } from './h3.js';
import { intersectionFunctions } from './intersections.js';
import { measureFunctions } from './measures.js';
import { s2Functions } from './s2.js';
import { shapeFunctions } from './shapes.js';
import { wktFunction } from './wkt.js';

export const geoFamilies: Record<string, FunctionRecord[]> = {
  Geography: [...measureFunctions, ...shapeFunctions, ...intersectionFunctions, wktFunction],
  'Geographic cells': [...geohashFunctions, ...s2Functions, ...h3Functions],
};
