import type { VNode } from 'preact';
import { timeText } from '../../format.js';
import { Empty } from '../../parts/states.js';
import { LOG_ROWS, Log, searching } from './log.js';

interface DeadLetter extends Readonly<Record<'Time' | 'Source' | 'Table' | 'Topic' | 'Reason' | 'Payload', string>> {
  readonly Id: number;
  readonly Stored: boolean;
}

/** A payload can be 16 MB. */
const SHOWN_CHARACTERS = 2000;

/** Letters can fill a disk. The inner `top` finds the newest without reading the rest, or holding their payloads. */
function queryFor(search: string): string {
  return `let Letters = DeadLetters${searching(['Source', 'Topic', 'Reason'], search)};
Letters
| where Id >= toscalar(Letters | project Id | top ${LOG_ROWS} by Id | summarize min(Id))
| extend Length = strlen(Payload), Payload = substring(Payload, 0, ${SHOWN_CHARACTERS})
| top ${LOG_ROWS} by Id`;
}

export function DeadLettersPage(): VNode {
  return (
    <div class="stack">
      <Log<DeadLetter>
        title="Latest dead letters"
        queryFor={queryFor}
        idOf={({ Id }) => String(Id)}
        cells={{
          Time: ({ Time }) => timeText(Time),
          Origin: ({ Source, Table, Topic }) => (
            <>
              {Source} → {Table} <small>{Topic}</small>
            </>
          ),
          Reason: ({ Reason, Payload }) => (
            <>
              {Reason} <code class="clipped">{Payload}</code>
            </>
          ),
          Outcome: ({ Stored }) => (
            <span class={`pill ${Stored ? 'warn' : 'bad'}`}>{Stored ? 'stored with a null' : 'not stored'}</span>
          ),
        }}
        empty={
          <Empty title="No dead letters">
            <p>A message that cannot be read or stored appears here, with the reason.</p>
          </Empty>
        }
      />
    </div>
  );
}
