import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { timeText } from '../../format.js';
import { Pager } from '../../parts/listing.js';
import { Log } from '../../parts/log.js';
import { Problem } from '../../parts/states.js';
import { useTask } from '../../server/task.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { SilenceControl } from './controls.js';
import type { Rule } from './rule.js';

const PAGE_SIZE = 20;

/** Those that are on, the first to end first. */
export function Silences({ rules }: { rules: readonly Rule[] }): VNode | null {
  const task = useTask();
  const isAdmin = useIsAdmin();
  const [offset, setOffset] = useState(0);
  const silences = rules
    .flatMap((rule) => rule.silences.map((silence) => ({ rule, ...silence })))
    .sort((left, right) => Date.parse(left.until) - Date.parse(right.until));
  if (silences.length === 0) return null;
  return (
    <section class="card aside silences" aria-label="Silences">
      <header class="bar">
        <h2>Silences</h2>
      </header>
      {task.error && <Problem error={task.error} />}
      <div class="content">
        <Log
          entries={silences.slice(offset, offset + PAGE_SIZE)}
          keyOf={({ rule, object }) => JSON.stringify([rule.name, object])}
          cells={{
            Rule: ({ rule: { name }, object }) => (
              <a href={linkTo('rules', object ? { name, object } : { name })}>{name}</a>
            ),
            Covers: ({ object }) => (object === undefined ? 'The whole rule' : object || 'All rows'),
            Ends: ({ until }) => <time dateTime={until}>{timeText(until)}</time>,
          }}
          buttons={
            isAdmin ? ({ rule, object }) => <SilenceControl rule={rule} object={object} task={task} /> : undefined
          }
        />
      </div>
      <Pager offset={offset} size={PAGE_SIZE} total={silences.length} onChange={setOffset} />
    </section>
  );
}
