import { overLimit } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import { conditionOf, conditions, type Trigger } from './conditions.js';
import type { RuleDefinition } from './definition.js';
import { ticksOf } from './duration.js';
import { atKey } from './rule-error.js';

/** Steps in a window, and occurrences that `within` dates: each takes a cell for every object. */
export const MAX_CELLS_PER_OBJECT = 10_000;

/** How a rule turns the results of its test into alerts. It follows from the definition alone. */
export interface Policy {
  readonly trigger: Trigger;
  readonly firesOnFirst: boolean;
  /** False when the test is always true, as for `everyEvent`. Such a rule has events, and no alarms that last. */
  readonly canRecover: boolean;
  /** From the start of a true test, or from the last row for an absence, to the occurrence. */
  readonly wait?: Ticks;
  /** The occurrence that is passed on. */
  readonly n: number;
  readonly within?: Ticks;
  /** How many occurrences of each object have their time kept, for `within`. */
  readonly datedOccurrences: number;
  readonly suppressFor?: Ticks;
  readonly repeatEvery?: Ticks;
  readonly expireAfter?: Ticks;
  readonly notifyResolved: boolean;
}

export function policyOf(definition: RuleDefinition): Policy {
  const { query, when = {}, everyNthTime } = definition;
  const [absence, stays, within, suppressFor, repeatEvery, expireAfter] = [
    when.noPresenceOfData,
    definition.andStays,
    everyNthTime?.within,
    definition.suppressFor,
    definition.repeatEvery,
    definition.expireAfter,
  ].map((text) => (text === undefined ? undefined : ticksOf(text)));
  const n = everyNthTime?.n ?? 1;
  atKey(definition, ['everyNthTime', 'n'], () => {
    if (within !== undefined && n > MAX_CELLS_PER_OBJECT) throw overLimit("With 'within', n", MAX_CELLS_PER_OBJECT);
  });
  return {
    trigger: triggerOf(definition),
    firesOnFirst: definition.fireOnFirst === true || when.firstSeen === true || query !== undefined,
    canRecover: !when.firstSeen && !when.everyEvent,
    wait: absence === undefined ? stays : absence + (stays ?? 0n),
    n,
    within,
    datedOccurrences: within === undefined ? 0 : n - 1,
    suppressFor,
    repeatEvery,
    expireAfter,
    notifyResolved: definition.notifyResolved === true,
  };
}

/** The test of a query rule is whether the object is in the result. */
function triggerOf(definition: RuleDefinition): Trigger {
  if (definition.query === undefined) return conditions[conditionOf(definition)[0]].trigger;
  return definition.splitColumn === undefined ? 'level' : 'edge';
}
