import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Suggestion, UnmatchedTopic } from '../../../server/console/api.js';
import { ageText, counted } from '../../format.js';
import { Log } from '../../parts/log.js';
import { Modal } from '../../parts/modal.js';
import { Loaded } from '../../parts/states.js';
import { pathWith } from '../../server/http.js';
import { usePoll } from '../../server/watch.js';
import { useIsAdmin } from '../../shell/session.js';
import { ageOf } from './letter-causes.js';
import { ReloadButton } from './problems.js';

function Snippet({ label, text }: { label: string; text: string }): VNode {
  return (
    <label class="field">
      {label}
      <textarea readOnly class="snippet" value={text} onFocus={(event) => event.currentTarget.select()} />
    </label>
  );
}

function SuggestionDialog({ topic, onClose }: { topic: string; onClose(): void }): VNode {
  const suggestion = usePoll<Suggestion>(pathWith('api/suggestion', { topic }), Infinity);
  const isAdmin = useIsAdmin();
  return (
    <Modal title="Suggested table and source" onClose={onClose}>
      <div class="content">
        <Loaded from={suggestion}>
          {({ script, settings, note }) => (
            <div class="prose">
              <p>
                This goes by the last message on {topic}. {note}
              </p>
              <Snippet label="Add to a .kql file of the project" text={script} />
              <Snippet label="Add to the sources of edgehouse.yaml" text={settings.trimEnd()} />
              <p class="muted">Then reload the project.</p>
              {isAdmin && <ReloadButton onDone={onClose} />}
            </div>
          )}
        </Loaded>
      </div>
    </Modal>
  );
}

/** The list is in the order of the names, so that a row does not move as its button is reached for. */
export function UnmatchedTopics({ topics, now }: { topics: readonly UnmatchedTopic[]; now: number }): VNode {
  const [chosen, setChosen] = useState<string>();
  return (
    <section class="card aside" aria-label="Unmatched topics">
      <header class="bar">
        <h2>Unmatched topics</h2>
        <span class="muted">No source or subscriber has a filter for these, so their messages were not stored.</span>
      </header>
      <div class="content">
        <Log<UnmatchedTopic>
          entries={topics.toSorted((left, right) => left.topic.localeCompare(right.topic, 'en', { numeric: true }))}
          keyOf={({ topic }) => topic}
          cells={{
            Last: ({ time }) => `${ageText(ageOf(time, now))} ago`,
            Message: ({ topic, sample }) => (
              <>
                {topic} <code>{sample}</code>
              </>
            ),
            Dropped: ({ count }) => counted(count, 'message'),
          }}
          buttons={({ topic }) => (
            <button type="button" onClick={() => setChosen(topic)}>
              Suggest a source
            </button>
          )}
        />
      </div>
      {chosen !== undefined && <SuggestionDialog topic={chosen} onClose={() => setChosen(undefined)} />}
    </section>
  );
}
