import * as z from 'zod';
import { type Matcher, matcherOf } from '../../core/search.js';
import { PAUSE, type Work } from '../../engine/plan/plan.js';
import { countAlarms, statusIn } from '../../rules/roster.js';
import type { RuleEngine } from '../../rules/rule-engine.js';
import { severityRank } from '../../rules/severity.js';
import { State } from '../../rules/states.js';
import type { AlarmCounts, ObjectStatus } from '../../rules/status.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import type { AlarmPage, ListedAlarm, ListedObject, ObjectPage } from './api.js';
import { limitKey } from './paging.js';

const LONGEST_PAGE = 10_000;
/** The objects that are looked at between two pauses for ingestion. */
const STEP_OBJECTS = 32_768;

const UNACKNOWLEDGED = [State.firing, State.silenced, State.suppressed];
const ACKNOWLEDGED = [State.acknowledged];
const WORST_FIRST = [
  UNACKNOWLEDGED,
  ACKNOWLEDGED,
  [State.active],
  [State.pending],
  [State.unknown],
  [State.ok, State.awaited],
];

const pageSchema = z.strictObject({
  offset: z.coerce.number().int().min(0).default(0),
  limit: limitKey(LONGEST_PAGE),
  search: z.string().optional(),
});
export const objectListingSchema = pageSchema.extend({
  name: z.string().optional(),
  object: z.string().optional(),
  order: z.enum(['seen', 'worst']).default('seen'),
});
export const alarmListingSchema = pageSchema.extend({
  severity: z.string().optional(),
  acknowledged: z.stringbool().optional(),
});

/** Counts all that it is offered, and keeps those of one page. */
class Page {
  total = 0;
  readonly items: (ListedObject & { rule: string })[] = [];

  constructor(
    private readonly rules: RuleEngine,
    private readonly paging: z.infer<typeof pageSchema>,
  ) {}

  /** Ids can move during a pause, so one listing of a large fleet may miss an object that the next one has. */
  *offer(rule: string, wanted: readonly number[], matches: Matcher | undefined): Work<void> {
    const { offset, limit } = this.paging;
    const mask = wanted.reduce((bits, state) => bits | (1 << state), 0);
    for (let start = 0; ; start += STEP_OBJECTS) {
      const roster = this.rules.roster(rule);
      const end = Math.min(roster.states.length, start + STEP_OBJECTS);
      for (let id = start; id < end; id++) {
        if ((mask & (1 << roster.states[id])) === 0 || matches?.(roster.nameOf(id)) === false) continue;
        if (this.total++ >= offset && this.items.length < limit)
          this.items.push({ rule, ...dated(statusIn(roster, id)) });
      }
      if (end === roster.states.length) return;
      yield PAUSE;
    }
  }
}

function dated({ lastSeen, ...status }: ObjectStatus): ListedObject {
  return { ...status, lastSeen: lastSeen === undefined ? undefined : formatIsoDatetime(lastSeen) };
}

export function* listObjects(
  rules: RuleEngine,
  rule: string,
  listing: z.infer<typeof objectListingSchema>,
): Work<ObjectPage> {
  const { order, search, object } = listing;
  const page = new Page(rules, listing);
  const matches = object === undefined ? matcherOf(search) : (name: string): boolean => name === object;
  for (const states of order === 'worst' ? WORST_FIRST : [WORST_FIRST.flat()]) yield* page.offer(rule, states, matches);
  return { total: page.total, objects: page.items.map(({ rule: _, ...item }) => item) };
}

/** A rule's name and its severity, as readers may see it. */
type Watcher = Pick<ListedAlarm, 'rule' | 'severity'>;

/** The most serious first, and within a severity those that nobody has acknowledged. */
export function* listAlarms(
  rules: RuleEngine,
  watchers: readonly Watcher[],
  listing: z.infer<typeof alarmListingSchema>,
): Work<AlarmPage> {
  const { search, severity: wanted, acknowledged } = listing;
  const alarmed = watchers
    .map((watcher) => ({ ...watcher, ...countAlarms(rules.roster(watcher.rule)) }))
    .filter(({ alarms }) => alarms > 0)
    .sort((left, right) => severityRank(left.severity) - severityRank(right.severity));
  const bySeverity = new Map<string, typeof alarmed>();
  for (const each of alarmed) bySeverity.set(each.severity, [...(bySeverity.get(each.severity) ?? []), each]);
  const page = new Page(rules, listing);
  const matches = matcherOf(search);
  const kinds =
    acknowledged === undefined ? [UNACKNOWLEDGED, ACKNOWLEDGED] : [acknowledged ? ACKNOWLEDGED : UNACKNOWLEDGED];
  for (const [severity, members] of bySeverity) {
    for (const states of wanted === undefined || wanted === severity ? kinds : []) {
      for (const { rule } of members) yield* page.offer(rule, states, matches?.(rule) ? undefined : matches);
    }
  }
  const severities = new Map(watchers.map(({ rule, severity }) => [rule, severity]));
  return {
    total: page.total,
    alarms: page.items.map((item) => ({ ...item, severity: severities.get(item.rule) ?? '' })),
    severities: Array.from(bySeverity, ([severity, members]) => ({ severity, ...sumOf(members) })),
  };
}

export function sumOf(counts: readonly AlarmCounts[]): AlarmCounts {
  const sum = (key: keyof AlarmCounts): number => counts.reduce((total, each) => total + each[key], 0);
  return { alarms: sum('alarms'), unacknowledged: sum('unacknowledged') };
}
