import type { RuleDefinition } from '../../../rules/definition.js';
import type { AlarmCounts, RuleStatus } from '../../../rules/status.js';
import { numberText } from '../../format.js';
import { pathWith } from '../../server/http.js';
import { usePoll, type Watched } from '../../server/watch.js';

/** As `/api/rules` sends it. */
export interface Rule extends Omit<RuleStatus, 'lastAlert' | 'silences'>, AlarmCounts {
  /** The keys that are given as they were written, since they read the environment. */
  readonly withheld: readonly string[];
  readonly version: string;
  readonly lastAlert?: string;
  readonly silences: readonly { readonly object?: string; readonly until: string }[];
}

export function useRules(): Watched<{ rules: Rule[] }> {
  return usePoll('api/rules', 1500);
}

/** The name goes beside the path, since a browser would take one such as `..` for a step in it. */
export function rulePath({ name }: Rule, rest = '', parameters: Parameters<typeof pathWith>[1] = {}): string {
  return pathWith(`api/rules/-${rest && `/${rest}`}`, { name, ...parameters });
}

/** Its test is always true, so it has no alarms. */
export function reportsEvents({ definition: { when } }: Rule): boolean {
  return Boolean(when?.everyEvent ?? when?.firstSeen);
}

/** A silence of the whole rule, or of just this object. */
export function silenceOf({ silences }: Rule, object?: string): string | undefined {
  return silences.find((silence) => silence.object === object)?.until;
}

/** The word for its state, and the tone to show it in. */
export function standingOf(rule: Rule): [word: string, tone: string] {
  if (rule.status === 'running' && rule.alarms > 0)
    return [`${numberText(rule.alarms)} in alarm`, rule.unacknowledged > 0 ? 'bad' : 'warn'];
  if (rule.status === 'running') return silenceOf(rule) ? ['silenced', 'warn'] : ['running', 'good'];
  return [rule.status, rule.status === 'broken' ? 'bad' : 'idle'];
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
