// Rule state as release 0.1.0 saved it: arrays by position, and an object's state as bits.
import type { RuleDefinition } from './definition.js';
import { ticksOf } from './duration.js';
import type { SavedGroup } from './group.js';
import type { SavedGroups } from './groups.js';
import type { SavedState } from './machine-state.js';
import type { SavedOutlet } from './outlet.js';
import type { SavedArrays } from './per-object.js';
import type { SavedWatch } from './query-watch.js';
import type { SavedRule } from './rule.js';
import type { Attachments } from './saved.js';
import { State } from './states.js';
import { Phase } from './windows.js';

const GROUP_ARRAYS = ['times', 'datings'];
const RULE_ARRAYS = [
  'states',
  'due',
  'quietUntil',
  'occurrences',
  'occurrenceTimes',
  'windowEnds',
  'summaries',
  'heads',
  'panes',
];
const Bit = { isFalse: 1, isTrue: 2, waiting: 4, repeating: 8, owesNotice: 16, inWindow: 32 } as const;

type Positional<Saved> = Omit<Saved, 'arrays'> & { readonly arrays: readonly number[] };
type WatchEntry = readonly [
  object: string,
  isPresent: boolean,
  lastSeen: string,
  occurredAt: string,
  quietUntil: string,
  row: string | null,
];

export interface Format1 {
  readonly version?: undefined;
  readonly sequence: number;
  readonly groups: readonly (readonly [key: string, group: Positional<SavedGroup>])[];
  readonly rules: readonly (Omit<SavedRule, 'outlet' | 'machine' | 'watch'> & {
    readonly outlet: Omit<SavedOutlet, 'outage' | 'farewells'>;
    readonly machine?: Positional<SavedState>;
    readonly watch?: readonly WatchEntry[];
  })[];
}

/** Adds to the attachments, and leaves those that are there as they are. */
export function fromFormat1({ groups, rules }: Format1, to: Attachments): { groups: SavedGroups; rules: SavedRule[] } {
  return {
    groups: groups.map(([key, group]) => [key, { ...group, arrays: named(GROUP_ARRAYS, group.arrays) }]),
    rules: rules.map(({ outlet, machine, watch, ...rule }) => ({
      ...rule,
      outlet: { ...outlet, outage: { since: '0', notice: 'unneeded' }, farewells: [] },
      machine: machine && machineOf(machine, rule.definition, to),
      watch: watch && watchOf(watch, rule.definition),
    })),
  };
}

function named(names: readonly string[], positions: readonly number[]): SavedArrays {
  return Object.fromEntries(positions.map((position, place) => [names[place], position]));
}

function machineOf(machine: Positional<SavedState>, definition: RuleDefinition, to: Attachments): SavedState {
  const arrays = named(RULE_ARRAYS, machine.arrays);
  const attach = (convert: (bits: number) => number): number =>
    to.arrays.push(Uint8Array.from(to.arrays[arrays.states], convert)) - 1;
  const states = attach((bits) => stateOf(bits, definition));
  const windowPhases = attach((bits) => (bits & Bit.inWindow ? Phase.open : Phase.closed));
  return { ...machine, arrays: { ...arrays, states, windowPhases } };
}

/** Only with `notifyResolved` was it noted whether an alert went out. Otherwise it is taken that one did. */
function stateOf(bits: number, { notifyResolved, repeatEvery }: RuleDefinition): number {
  if (bits === 0) return State.absent;
  if (bits & Bit.waiting) return bits & Bit.isTrue ? State.pending : State.awaited;
  if (!(bits & Bit.isTrue)) return bits & Bit.isFalse ? State.ok : State.unknown;
  if (repeatEvery !== undefined && !(bits & Bit.repeating)) return State.active;
  if (bits & Bit.owesNotice || !notifyResolved) return State.firing;
  return bits & Bit.repeating ? State.suppressed : State.active;
}

function watchOf(entries: readonly WatchEntry[], { notifyResolved, repeatEvery }: RuleDefinition): SavedWatch {
  const objects = entries.map(([object, isPresent, lastSeen, occurredAt, quietUntil, row]) => {
    const alarm = notifyResolved && row === null ? State.suppressed : State.firing;
    const due = String(BigInt(occurredAt) + (repeatEvery === undefined ? 0n : ticksOf(repeatEvery)));
    return {
      key: object,
      object,
      state: isPresent ? alarm : State.ok,
      lastSeen,
      due,
      quietUntil,
      row: row ?? undefined,
    };
  });
  return { schema: [], objects };
}
