import type { VNode } from 'preact';
import type { ListedObject, ObjectPage } from '../../../server/routes/api.js';
import { timeText } from '../../format.js';
import { Pager, Search, useFilters } from '../../parts/listing.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll, type Watched } from '../../server/watch.js';
import { changeAddress } from '../../shell/route.js';
import { type Rule, reportsEvents, rulePath, silenceOf } from './rule.js';

const PAGE_SIZE = 100;

const TONES = {
  'In alarm': 'bad',
  Acknowledged: 'warn',
  'True, with no alert': 'warn',
  Pending: 'warn',
  'No value yet': 'idle',
  OK: 'good',
  Seen: 'idle',
};

function standingOf(rule: Rule, { state, alarm }: ListedObject): keyof typeof TONES {
  if (reportsEvents(rule)) return 'Seen';
  if (alarm) return alarm === 'acknowledged' ? 'Acknowledged' : 'In alarm';
  return ({ active: 'True, with no alert', pending: 'Pending', unknown: 'No value yet', ok: 'OK' } as const)[state];
}

/** The worst first, of all the rule's objects. */
export function useObjects(rule: Rule): Watched<ObjectPage> {
  const { search, offset } = useFilters();
  return usePoll(rulePath(rule, 'objects', { order: 'worst', search, offset, limit: PAGE_SIZE }), 2000);
}

/** The chips are one stop for Tab, and the arrows move among them. */
function moveFocus(event: KeyboardEvent): void {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const chips = [...((event.target as Element).closest('.objects')?.querySelectorAll('button') ?? [])];
  chips[chips.indexOf(event.target as HTMLButtonElement) + step]?.focus();
  event.preventDefault();
}

interface ObjectsProps {
  readonly rule: Rule;
  readonly page: Watched<ObjectPage>;
  readonly chosen?: string;
}

export function Objects({ rule, page, chosen }: ObjectsProps): VNode {
  const { search, offset = 0 } = useFilters();
  const { total, objects = [] } = page.value ?? {};
  const entry = objects.find(({ object }) => object === chosen) ?? objects[0];
  const groups = [...Map.groupBy(objects, (object) => standingOf(rule, object))].map(([standing, members]) => (
    <div key={standing}>
      <h3 class={`status ${TONES[standing]}`}>{standing}</h3>
      {members
        .sort((left, right) => left.object.localeCompare(right.object, 'en', { numeric: true }))
        .map(({ object, lastSeen }, place) => (
          <button
            // Lists of values that differ can give the same name.
            key={object === members[place - 1]?.object ? place : object}
            type="button"
            class={`chip ${standing === 'OK' ? 'idle' : TONES[standing]}${silenceOf(rule, object) ? ' silenced' : ''}`}
            title={lastSeen ? `Last seen at ${timeText(lastSeen)}` : 'Never seen'}
            tabIndex={object === entry.object ? 0 : -1}
            aria-pressed={object === chosen}
            onKeyDown={moveFocus}
            onClick={() => changeAddress({ object: [object], at: [] })}
          >
            <span class="brief">{object || (rule.definition.splitColumn ? '(empty)' : 'All rows')}</span>
          </button>
        ))}
    </div>
  ));
  return (
    <section class="card" aria-label="Objects">
      <header class="bar">
        <h2>Objects</h2>
        <Search hint="Find an object" />
      </header>
      <div class="content objects">
        <Loaded from={page}>
          {() => (groups.length > 0 ? groups : <Empty title={search ? 'Nothing matches' : 'No objects now'} />)}
        </Loaded>
      </div>
      <Pager offset={Number(offset)} size={PAGE_SIZE} total={total} />
    </section>
  );
}
