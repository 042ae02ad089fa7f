import type { FunctionRecord } from '../record.js';
import { decompositionFunctions } from './decompose.js';
import { elementwiseFunctions } from './elementwise.js';
import { fillFunctions } from './fill.js';
import { filterFunctions } from './filters.js';
import { outlierFunctions } from './outliers.js';
import { periodFunctions } from './periods.js';
import { regressionFunctions } from './regression.js';
import { statisticFunctions } from './statistics.js';
import { twoLineFunctions } from './two-lines.js';

export const seriesFamilies: Record<string, FunctionRecord[]> = {
  'Series arithmetic': elementwiseFunctions,
  'Series statistics': [...statisticFunctions, ...regressionFunctions, ...twoLineFunctions],
  'Series gaps and filters': [...fillFunctions, ...filterFunctions],
  'Series seasons and anomalies': [...periodFunctions, ...outlierFunctions, ...decompositionFunctions],
};
