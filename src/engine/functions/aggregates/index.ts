import type { FunctionRecord } from '../record.js';
import { bitAggregates } from './bits.js';
import { distinctAggregates } from './distinct.js';
import { hllFunctions } from './hll.js';
import { listAggregates } from './lists.js';
import { percentileAggregates } from './percentiles.js';
import { schemaAggregate } from './schema.js';
import { spreadAggregates } from './spread.js';
import { tdigestFunctions } from './tdigest.js';
import { totalAggregates } from './totals.js';
import { winnerAggregates } from './winners.js';

export const aggregateFamilies: Record<string, FunctionRecord[]> = {
  Aggregates: [
    ...totalAggregates,
    ...winnerAggregates,
    ...distinctAggregates,
    ...listAggregates,
    ...percentileAggregates,
    ...spreadAggregates,
    ...bitAggregates,
    schemaAggregate,
  ],
  Sketches: [...hllFunctions, ...tdigestFunctions],
};
