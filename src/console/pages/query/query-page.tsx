import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FunctionHelp } from '../../../server/console/api.js';
import { Editor } from '../../editor/editor.js';
import { Icon } from '../../parts/icon.js';
import { Empty } from '../../parts/states.js';
import { useEntities } from '../../server/schema.js';
import { usePoll } from '../../server/watch.js';
import { linkTo, useRoute } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { draftForQuery, openDraft } from '../set-alert/draft.js';
import { isCommand } from './command.js';
import { Results } from './results.js';
import { SavedQueries } from './saved-queries.js';
import { SchemaList } from './schema-list.js';
import { useRun } from './use-run.js';

const DRAFT_KEY = 'edgehouse.query';

/** A key that is held down repeats, and would run a command each time. */
function ignoreHeldRunKey(event: KeyboardEvent): void {
  const { key, repeat, ctrlKey, metaKey, shiftKey, target } = event;
  if (key !== 'Enter' || !repeat || !(ctrlKey || metaKey || shiftKey || target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

export function QueryPage(): VNode {
  const linked = useRoute().parameters.get('text');
  const [text, setText] = useState(linked ?? sessionStorage.getItem(DRAFT_KEY) ?? '');
  const [chosen, setChosen] = useState('');
  const [mistake, setMistake] = useState<string>();
  const [isLive, setIsLive] = useState(false);
  const { run, start, cancel } = useRun();
  const entities = useEntities();
  const functions = usePoll<{ functions: FunctionHelp[] }>('api/functions', Infinity).value?.functions;
  const isAdmin = useIsAdmin();
  const edit = (edited: string): void => {
    setText(edited);
    // Not in an effect, which could run after a sign-out has emptied the storage.
    sessionStorage.setItem(DRAFT_KEY, edited);
  };
  const open = (query: string): void => {
    edit(query);
    // A link may come from anywhere, so the server is told to change nothing.
    void start(query, true);
  };
  useEffect(() => {
    if (linked === null) return;
    open(linked);
    location.replace(linkTo('query'));
  }, [linked]);
  return (
    <div class="split query">
      <SchemaList entities={entities} onOpen={open}>
        <SavedQueries onChoose={edit} />
      </SchemaList>
      <div class="stack">
        <section class="card" aria-label="Editor" onKeyDownCapture={ignoreHeldRunKey}>
          <Editor
            text={text}
            vocabulary={{ entities: entities ?? [], functions: functions ?? [] }}
            onChange={edit}
            onChoose={setChosen}
            onMistake={setMistake}
            onRun={start}
          />
          <footer class="bar">
            <button
              type="button"
              class="primary"
              title="Run the selection, or the block at the cursor (Ctrl+Enter)"
              disabled={!chosen.trim()}
              onClick={({ detail: clicks }) => clicks <= 1 && start(chosen)}
            >
              <Icon name="play" /> Run
            </button>
            <label class="check">
              <input type="checkbox" checked={isLive} onChange={() => setIsLive(!isLive)} />
              Keep live
            </label>
            <span class="mistake" role="status">
              {mistake}
            </span>
            {isAdmin && (
              <button
                type="button"
                disabled={!chosen.trim() || isCommand(chosen)}
                onClick={() => openDraft.set(draftForQuery(chosen))}
              >
                <Icon name="bell" /> Set alert
              </button>
            )}
          </footer>
        </section>
        <section class="card results" aria-label="Results">
          {run ? (
            <Results run={run} isLive={isLive} entities={entities ?? []} onCancel={cancel} />
          ) : (
            <Empty title="Results appear here">
              <p>
                <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection or the block at the cursor, and <kbd>Ctrl</kbd>{' '}
                <kbd>Space</kbd> completes a name.
              </p>
            </Empty>
          )}
        </section>
      </div>
    </div>
  );
}
