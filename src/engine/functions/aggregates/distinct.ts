import { overLimit } from '../../../core/errors.js';
import { heapBytesOf } from '../../../values/tree-budget.js';
import type { Dynamic } from '../../../values/value.js';
import type { Scalar } from '../../plan/scalar.js';
import { wrapped } from '../cast.js';
import { type SetKey, setKey } from '../collections/set-key.js';
import { aggregate, type FunctionRecord } from '../record.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';
import { folding } from './fold.js';
import { estimate, mergeRegisters, observe, registerBitsOf } from './hyperloglog.js';

const EXACT_DCOUNT = 50_000;
/** Below the size at which a JavaScript Set fails. */
const MAX_DISTINCT = 16_000_000;

/** The keys while they are few, and registers from then on. */
interface Distinct {
  seen: Set<SetKey> | Uint8Array;
}

/** Only a decimal is not a dynamic as it stands. The values have one type, so they need no tag. */
function countedValue({ args: [value] }: CallSite): Scalar {
  return value.type === 'decimal' ? wrapped(value) : value;
}

function remember(keys: Set<SetKey>, key: SetKey): number {
  const { size } = keys;
  return keys.add(key).size === size ? 0 : 24 + heapBytesOf(key);
}

function addEstimating(state: Distinct, key: SetKey, registerCount: number): number {
  const { seen } = state;
  if (!(seen instanceof Set)) {
    observe(seen, key);
    return 0;
  }
  if (seen.size < EXACT_DCOUNT || seen.has(key)) return remember(seen, key);
  return useRegisters(state, seen.add(key), new Uint8Array(registerCount));
}

/** Puts the keys into the registers, which become the state. */
function useRegisters(state: Distinct, keys: Set<SetKey>, registers: Uint8Array): number {
  let bytes = registers.length;
  for (const key of keys) {
    observe(registers, key);
    bytes -= 24 + heapBytesOf(key);
  }
  state.seen = registers;
  return bytes;
}

function mergeEstimating(state: Distinct, { seen: later }: Distinct, registerCount: number): number {
  const { seen } = state;
  let bytes = 0;
  if (later instanceof Set) for (const key of later) bytes += addEstimating(state, key, registerCount);
  else if (seen instanceof Set) bytes = useRegisters(state, seen, later);
  else state.seen = mergeRegisters(seen, later);
  return bytes;
}

const SAMPLE = 'datatable(x:long)[3, 1, long(null), 3]';

const dcount = aggregate({
  name: 'dcount',
  usage: 'value [, accuracy]',
  doc: 'The number of distinct values that are not null.',
  differs:
    'Exact up to 50,000 values in a group, where Kusto estimates sooner. Beyond that it is a HyperLogLog estimate, ' +
    "with a standard error of 0.8% at the default accuracy, and is not the same estimate as Kusto's.",
  examples: [[`${SAMPLE} | summarize dcount(x)`, 2]],
  inViews: true,
  bind(site) {
    const bits = registerBitsOf(site);
    return folding<Distinct>({
      args: [countedValue(site)],
      outputs: [{ name: resultName(site), type: 'long' }],
      ignoresRepeats: true,
      start: () => ({ seen: new Set() }),
      add: (state, value) => (value === null ? 0 : addEstimating(state, setKey(value as Dynamic), 1 << bits)),
      merge: (state, later) => mergeEstimating(state, later, 1 << bits),
      finish: ({ seen }) => [BigInt(seen instanceof Set ? seen.size : Math.max(EXACT_DCOUNT + 1, estimate(seen)))],
    });
  },
});

const countDistinct = aggregate({
  name: 'count_distinct',
  usage: 'value',
  doc: 'The exact number of distinct values that are not null.',
  differs: 'At most 16,000,000 values in a group, where Kusto allows 100,000,000.',
  examples: [[`${SAMPLE} | summarize count_distinct(x)`, 2]],
  bind(site) {
    expectArgumentCount(site, 1);
    return folding({
      args: [countedValue(site)],
      outputs: [{ name: resultName(site), type: 'long' }],
      ignoresRepeats: true,
      start: () => new Set<SetKey>(),
      add(keys, value) {
        if (keys.size > MAX_DISTINCT) throw overLimit(`The number of values in ${site.name}()`, MAX_DISTINCT);
        return value === null ? 0 : remember(keys, setKey(value as Dynamic));
      },
      finish: (keys) => [BigInt(keys.size)],
    });
  },
});

export const distinctAggregates: FunctionRecord[] = [
  dcount,
  conditional(dcount, {
    name: 'dcountif',
    usage: 'value, condition [, accuracy]',
    examples: [[`${SAMPLE} | summarize dcountif(x, x > 1)`, 1]],
    inViews: true,
  }),
  countDistinct,
  conditional(countDistinct, {
    name: 'count_distinctif',
    usage: 'value, condition',
    examples: [[`${SAMPLE} | summarize count_distinctif(x, x > 1)`, 1]],
  }),
];
