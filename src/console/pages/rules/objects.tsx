import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ObjectState, ObjectStatus } from '../../../rules/status.js';
import { numberText, timeText } from '../../format.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll, type Watched } from '../../server/watch.js';
import { type Rule, rulePath, silenceOf } from './rule.js';

const PAGE_SIZE = 500;
/** In the order in which they are listed. */
const TONES: Record<ObjectState, string> = { active: 'bad', pending: 'warn', ok: 'good', unknown: 'idle' };
const STATES = Object.keys(TONES) as ObjectState[];

interface ObjectPage {
  readonly total: number;
  readonly objects: readonly (Omit<ObjectStatus, 'lastSeen'> & { readonly lastSeen?: string })[];
}

interface Paged {
  readonly page: Watched<ObjectPage>;
  readonly offset: number;
  setOffset(offset: number): void;
}

export function useObjects(rule: Rule): Paged {
  const [offset, setOffset] = useState(0);
  return { offset, setOffset, page: usePoll(rulePath(rule, `objects?offset=${offset}&limit=${PAGE_SIZE}`), 2000) };
}

interface ObjectsProps extends Paged {
  readonly rule: Rule;
  readonly chosen?: string;
  onChoose(object: string): void;
}

export function Objects({ rule, page, offset, setOffset, chosen, onChoose }: ObjectsProps): VNode {
  const { total = rule.objects, objects = [] } = page.value ?? {};
  const groups = STATES.map((state) => ({
    state,
    members: objects
      .filter((object) => object.state === state)
      .sort((left, right) => left.object.localeCompare(right.object, 'en', { numeric: true })),
  })).filter(({ members }) => members.length > 0);
  return (
    <section class="card" aria-label="Objects">
      <header class="bar">
        <h2>Objects</h2>
        {(total > PAGE_SIZE || offset > 0) && (
          <div class="row">
            <small>
              {numberText(offset + 1)}–{numberText(Math.min(total, offset + PAGE_SIZE))} of {numberText(total)}
            </small>
            <button type="button" class="quiet" disabled={offset === 0} onClick={() => setOffset(offset - PAGE_SIZE)}>
              Previous
            </button>
            <button
              type="button"
              class="quiet"
              disabled={offset + PAGE_SIZE >= total}
              onClick={() => setOffset(offset + PAGE_SIZE)}
            >
              Next
            </button>
          </div>
        )}
      </header>
      <div class="content objects">
        <Loaded from={page}>
          {() =>
            groups.length === 0 ? (
              <Empty title="No objects now" />
            ) : (
              groups.map(({ state, members }) => (
                <div key={state}>
                  <h3 class={`status ${TONES[state]}`}>
                    {numberText(members.length)} {state}
                  </h3>
                  {members.map(({ object, lastSeen }, place) => (
                    <button
                      // Lists of values that differ can give the same name.
                      key={object === members[place - 1]?.object ? place : object}
                      type="button"
                      class={`chip clipped ${state === 'ok' ? 'idle' : TONES[state]}${silenceOf(rule, object) ? ' silenced' : ''}`}
                      title={lastSeen ? `Last seen at ${timeText(lastSeen)}` : 'Never seen'}
                      aria-pressed={object === chosen}
                      onClick={() => onChoose(object)}
                    >
                      {object || (rule.definition.splitColumn ? '(empty)' : 'All rows')}
                    </button>
                  ))}
                </div>
              ))
            )
          }
        </Loaded>
      </div>
    </section>
  );
}
