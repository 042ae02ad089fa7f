import type { RuleDefinition } from '../../../rules/definition.js';
import type { RuleStatus } from '../../../rules/status.js';
import { conditionText, testsProperty } from '../set-alert/conditions.js';

/** As `/api/rules` sends it. */
export interface Rule extends Omit<RuleStatus, 'lastAlert' | 'silences'> {
  /** The keys that are given as they were written, since they read the environment. */
  readonly withheld: readonly string[];
  readonly lastAlert?: string;
  readonly silences: readonly { readonly object?: string; readonly until: string }[];
}

export function rulePath({ name }: Rule, rest: string): string {
  return `api/rules/${encodeURIComponent(name)}/${rest}`;
}

/** A silence of the whole rule, or of just this object. */
export function silenceOf({ silences }: Rule, object?: string): string | undefined {
  return silences.find((silence) => silence.object === object && Date.parse(silence.until) > Date.now())?.until;
}

/** The word for its state, and the tone to show it in. */
export function standingOf(rule: Rule): [word: string, tone: string] {
  if (rule.status === 'running') return silenceOf(rule) ? ['silenced', 'warn'] : ['running', 'good'];
  return [rule.status, rule.status === 'broken' ? 'bad' : 'idle'];
}

function operandText(operand: unknown): string {
  if (typeof operand !== 'object') return String(operand);
  const { low, high, includeLow, includeHigh, from, to } = operand as Record<string, unknown>;
  if (low === undefined) return `from ${from} to ${to}`;
  const end = (level: unknown, isIncluded: unknown): string => `${level}${isIncluded === false ? ' (excluded)' : ''}`;
  return `${end(low, includeLow)} to ${end(high, includeHigh)}`;
}

/** "Asset/Tag", as an object's name is made. */
export function splitText({ splitColumn }: Pick<RuleDefinition, 'splitColumn'>): string | undefined {
  return Array.isArray(splitColumn) ? splitColumn.join('/') : splitColumn;
}

/** "Celsius increases above 80 for 5m" */
export function sentenceOf({
  query,
  every = '5m',
  property,
  summarize,
  when = {},
  andStays,
  everyNthTime,
  splitColumn,
  table,
}: RuleDefinition): string {
  if (query !== undefined) return `A query, every ${every}`;
  const [[name, operand] = ['', true]] = Object.entries(when);
  const watched = summarize ? `The ${summarize.function} of ${property ?? 'rows'} over ${summarize.window}` : property;
  return [
    (testsProperty(name) ? watched : undefined) ?? splitText({ splitColumn }) ?? table,
    conditionText(name),
    (operand !== true || /To$|From$/.test(name)) && operandText(operand),
    andStays && `for ${andStays}`,
    everyNthTime && `(${everyNthTime.n} times${everyNthTime.within ? ` in ${everyNthTime.within}` : ''})`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The numbers that the property itself is compared with. */
export function thresholdsOf({ when = {}, recoversAt }: RuleDefinition): number[] {
  const levels = Object.entries(when).flatMap(([name, operand]): unknown[] => {
    if (name.endsWith('By')) return [];
    return typeof operand === 'object' ? Object.values(operand) : [operand];
  });
  const recoveries = typeof recoversAt === 'object' ? Object.values(recoversAt) : [recoversAt];
  return [...levels, ...recoveries].filter((level) => typeof level === 'number');
}
