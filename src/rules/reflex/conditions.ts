// Each of our conditions as a row of Activator's. The export reads this table one way, and the import the other.
import type { Conditions } from '../definition.js';
import type { ValueType } from './format.js';

export type ConditionName = keyof Conditions;

export interface ConditionForm {
  readonly name: ConditionName;
  /** Of the value that it watches. Absent if any will do. */
  readonly type?: ValueType;
  readonly kind: string;
  readonly op?: string;
  /** The argument that holds its operand, if it has just one. */
  readonly operand?: string;
  /** The row's name, where that is not its kind. */
  readonly row?: string;
}

function forms(shared: Omit<ConditionForm, 'name'>, ops: Partial<Record<ConditionName, string>>): ConditionForm[] {
  return Object.entries(ops).map(([name, op]) => ({ ...shared, name: name as ConditionName, op }));
}

const EQUALITY = { isEqualTo: 'IsEqualTo', isNotEqualTo: 'IsNotEqualTo' };
const CHANGES = { changesTo: 'ChangesTo', changesFrom: 'ChangesFrom' };

export const CONDITION_FORMS: readonly ConditionForm[] = [
  ...forms(
    { type: 'Number', kind: 'NumberValueCondition', operand: 'threshold' },
    {
      isAbove: 'IsGreaterThan',
      isBelow: 'IsLessThan',
      isAboveOrEqualTo: 'IsGreaterThanOrEqualTo',
      isBelowOrEqualTo: 'IsLessThanOrEqualTo',
      ...EQUALITY,
    },
  ),
  ...forms(
    { type: 'Number', kind: 'NumberBecomes', operand: 'value' },
    {
      increasesAbove: 'BecomesGreaterThan',
      decreasesBelow: 'BecomesLessThan',
      increasesToOrAbove: 'BecomesGreaterThanOrEqualTo',
      decreasesToOrBelow: 'BecomesLessThanOrEqualTo',
    },
  ),
  ...forms(
    { type: 'Number', kind: 'NumberRangeCondition' },
    { isInsideRange: 'IsInsideRange', isOutsideRange: 'IsOutsideRange' },
  ),
  ...forms(
    { type: 'Number', kind: 'NumberEntersOrLeavesRange' },
    { entersRange: 'EntersRange', leavesRange: 'LeavesRange' },
  ),
  ...forms({ type: 'Number', kind: 'NumberChanges', operand: 'value' }, CHANGES),
  ...forms(
    { type: 'Number', kind: 'NumberTrendsBy', row: 'NumberTrends' },
    { increasesBy: 'IncreasesByAtLeast', decreasesBy: 'DecreasesByAtLeast', changesBy: 'ChangesByAtLeast' },
  ),
  ...forms({ type: 'Text', kind: 'TextValueCondition', operand: 'value' }, EQUALITY),
  ...forms({ type: 'Text', kind: 'TextChanges', operand: 'value' }, CHANGES),
  ...forms({ type: 'Logical', kind: 'LogicalValueCondition' }, { isTrue: 'IsEqual', isFalse: 'IsEqual' }),
  ...forms({ type: 'Logical', kind: 'LogicalBecomes' }, { becomesTrue: 'BecomesTrue', becomesFalse: 'BecomesFalse' }),
  { name: 'changes', type: 'Number', kind: 'NumberChangesFromTo', row: 'NumberChanges' },
  { name: 'changes', type: 'Text', kind: 'TextChangesFromTo', row: 'TextChanges' },
  { name: 'changes', kind: 'AnyValueChange', op: 'Changes' },
  { name: 'firstSeen', kind: 'OnFirstHeartbeat' },
  { name: 'everyEvent', kind: 'OnEveryValue' },
  { name: 'noPresenceOfData', kind: 'NoHeartbeat' },
];

/** Each condition on a change, with the one on a state that makes the same test. */
export const STATE_OF: Partial<Record<ConditionName, ConditionName>> = {
  increasesAbove: 'isAbove',
  decreasesBelow: 'isBelow',
  increasesToOrAbove: 'isAboveOrEqualTo',
  decreasesToOrBelow: 'isBelowOrEqualTo',
  entersRange: 'isInsideRange',
  leavesRange: 'isOutsideRange',
  changesTo: 'isEqualTo',
  changesFrom: 'isNotEqualTo',
  becomesTrue: 'isTrue',
  becomesFalse: 'isFalse',
};

/** The KQL operators of the conditions on a state that compare with one operand. */
export const SIGNS: Partial<Record<ConditionName, string>> = {
  isAbove: '>',
  isBelow: '<',
  isAboveOrEqualTo: '>=',
  isBelowOrEqualTo: '<=',
  isEqualTo: '==',
  isNotEqualTo: '!=',
};

export const SUMMARIES = { average: 'Average', minimum: 'Min', maximum: 'Max', sum: 'Sum', count: 'Count' };

interface Ends {
  readonly low: string | number;
  readonly high: string | number;
  readonly includeLow?: boolean;
  readonly includeHigh?: boolean;
}

export function insideTest(kql: string, { low, high, includeLow = true, includeHigh = true }: Ends): string {
  return `${kql} ${includeLow ? '>=' : '>'} (${low}) and ${kql} ${includeHigh ? '<=' : '<'} (${high})`;
}
