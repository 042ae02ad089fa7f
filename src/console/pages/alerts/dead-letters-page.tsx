import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted, numberText, timeText } from '../../format.js';
import { Confirm } from '../../parts/confirm.js';
import { IconButton } from '../../parts/icon.js';
import { Filter, LogPager, Search, TimeFilter, useFilters } from '../../parts/listing.js';
import { Log } from '../../parts/log.js';
import { Modal } from '../../parts/modal.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { TaskButton } from '../../parts/task-button.js';
import { objectsOf } from '../../results/result.js';
import { request } from '../../server/http.js';
import { useLiveQuery } from '../../server/live.js';
import { useTask } from '../../server/task.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { Origin, Outcome, Reason } from './letter-parts.js';
import { asLetters, type Letter, lettersQuery } from './letters.js';

const PAGE_SIZE = 50;
const SHOWN_LENGTH = 100_000;
const LONGEST_PAYLOAD = 2 ** 24;

interface RetryOutcome {
  readonly stored: number;
  readonly failed: number;
  readonly failures: readonly { readonly reason: string }[];
}

function LetterDialog({ id, onClose }: { id: number; onClose(): void }): VNode {
  const query = `DeadLetters\n| where Id == ${id}`;
  const found = useLiveQuery(
    `${query}\n| extend Shown = substring(Payload, 0, ${SHOWN_LENGTH})\n${asLetters(LONGEST_PAYLOAD)}`,
    Infinity,
  );
  return (
    <Modal title={`Dead letter ${id}`} isWide onClose={onClose}>
      <div class="content">
        <Loaded from={found}>
          {(result) =>
            objectsOf<Letter & { Shown: string }>(result).map((letter) => (
              <div key={id} class="prose">
                <p>
                  <Outcome letter={letter} /> {timeText(letter.Time)}, <Origin letter={letter} />
                </p>
                <p class="reason">
                  <Reason letter={letter} />
                </p>
                <pre class="sample">{letter.Shown}</pre>
                <p>
                  {letter.Length > SHOWN_LENGTH &&
                    `These are the first ${numberText(SHOWN_LENGTH)} of ${counted(letter.Length, 'character')}. `}
                  <a href={linkTo('query', { text: query })}>Open query</a>
                </p>
              </div>
            ))
          }
        </Loaded>
      </div>
    </Modal>
  );
}

/** What a client's request had, which its letter does not keep. */
function RequestFields(): VNode {
  return (
    <>
      <p class="muted">
        A message from an HTTP or WebSocket client does not say how it was to be read. Say so here, if its retry asks.
      </p>
      <label class="field">
        Mapping
        <input name="mapping" placeholder="Its name, or - for none" autocomplete="off" />
      </label>
      <label class="field">
        The first line of CSV or text is
        <select name="header">
          <option value="">Not known</option>
          <option value="true">A header</option>
          <option value="false">A row</option>
        </select>
      </label>
    </>
  );
}

function requestOptionsOf(fields: FormData): object {
  const [mapping, header] = ['mapping', 'header'].map((name) => String(fields.get(name) ?? '').trim() || undefined);
  return { mapping: mapping === '-' ? '' : mapping, ignoreFirstRecord: header && header === 'true' };
}

function Retried({ outcome: { stored, failed, failures } }: { outcome: RetryOutcome }): VNode {
  return (
    <p class={failed > 0 ? 'problem' : 'problem good'} role="status">
      {counted(stored, 'letter')} stored.{failed > 0 && ` ${numberText(failed)} failed again. ${failures[0].reason}`}
    </p>
  );
}

export function DeadLettersPage(): VNode {
  const filters = useFilters();
  const query = lettersQuery(filters, PAGE_SIZE + 1);
  const found = useLiveQuery(`${query}\n${asLetters()}`);
  const letters = found.value ? objectsOf<Letter>(found.value) : [];
  const sources =
    useLiveQuery('DeadLetters | distinct Source | sort by Source asc', 30_000).value?.rows.map(String) ?? [];
  const task = useTask();
  const isAdmin = useIsAdmin();
  const [opened, setOpened] = useState<number>();
  const [outcome, setOutcome] = useState<RetryOutcome>();
  const retry = async (body: object): Promise<void> => setOutcome(await request('api/dead-letters/retry', { body }));
  const { source } = filters;
  const list = (
    <Log<Letter>
      entries={letters.slice(0, PAGE_SIZE)}
      keyOf={({ Id }) => Id}
      cells={{
        Time: ({ Time }) => timeText(Time),
        Origin: (letter) => <Origin letter={letter} />,
        Reason: (letter) => <Reason letter={letter} />,
        Outcome: (letter) => <Outcome letter={letter} />,
      }}
      buttons={({ Id, Stored }) => (
        <>
          {isAdmin && !Stored && (
            <TaskButton task={task} work={() => retry({ ids: [Id] })}>
              Retry
            </TaskButton>
          )}
          <IconButton icon="open" label="Show all of it" onClick={() => setOpened(Id)} />
        </>
      )}
    />
  );
  const nothing =
    Object.keys(filters).length > 0 ? (
      <Empty title="Nothing matches">
        <a href={linkTo('dead-letters')}>Show all dead letters</a>
      </Empty>
    ) : (
      <Empty title="No dead letters">
        <p>A message that cannot be read or stored appears here, with the reason.</p>
      </Empty>
    );
  return (
    <div class="stack">
      <section class="card grow list" aria-label="Dead letters">
        <header class="bar">
          <h2>Dead letters</h2>
          <a href={linkTo('query', { text: query })}>Open query</a>
          {isAdmin && sources.length > 0 && (
            <Confirm
              label="Retry all…"
              title={source ? `Retry every letter of ${source}` : 'Retry every letter'}
              verb="Retry"
              act={(fields) => retry({ source, ...requestOptionsOf(fields) })}
            >
              <p>
                Each goes through its source as that is now, whatever the search and the other filters say. One that
                fails again stays.
              </p>
              {(source ? [source] : sources).some((name) => name === 'http' || name === 'websocket') && (
                <RequestFields />
              )}
            </Confirm>
          )}
          <Search hint="Payload, topic or reason" />
        </header>
        <div class="bar filters">
          <Filter name="source" label="Source" all="All sources" options={sources.map((name) => [name, name])} />
          <Filter
            name="stored"
            label="Outcome"
            all="Any outcome"
            options={[
              ['false', 'Not stored'],
              ['true', 'Stored in part'],
            ]}
          />
          <TimeFilter name="from" label="From" />
          <TimeFilter name="to" label="To" />
          {letters.some(({ Stored }) => Stored) && (
            <small>Messages that were stored in part are only sampled: one a minute for each column.</small>
          )}
        </div>
        {task.error ? <Problem error={task.error} /> : outcome && <Retried outcome={outcome} />}
        <div class="content">
          <Loaded from={found}>{() => (letters.length > 0 ? list : nothing)}</Loaded>
        </div>
        <LogPager page={found.value && { next: letters.length > PAGE_SIZE ? letters[PAGE_SIZE - 1].Id : undefined }} />
      </section>
      {opened !== undefined && <LetterDialog id={opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}
