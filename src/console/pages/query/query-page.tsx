import type { VNode } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { isCommand } from '../../../parser/is-command.js';
import type { Entity, FunctionHelp } from '../../../server/console/api.js';
import type { Vocabulary } from '../../editor/completion.js';
import { Editor, type Remark } from '../../editor/editor.js';
import { Icon } from '../../parts/icon.js';
import { Problem } from '../../parts/states.js';
import { useEntities } from '../../server/schema.js';
import { usePoll } from '../../server/watch.js';
import { linkTo, useRoute } from '../../shell/route.js';
import { UserName, useIsAdmin } from '../../shell/session.js';
import { useStore } from '../../store.js';
import { draftForQuery, openDraft } from '../set-alert/draft.js';
import { LinkDialog } from './link-dialog.js';
import { Results } from './results.js';
import { SavedQueries } from './saved-queries.js';
import { SchemaList } from './schema-list.js';
import { TabStrip } from './tab-strip.js';
import { type Tab, type Tabs, tabsOf } from './tabs.js';

const NO_ENTITIES: readonly Entity[] = [];

/** A key that is held down repeats, and would run a command each time. */
function ignoreHeldRunKey(event: KeyboardEvent): void {
  const { key, repeat, ctrlKey, metaKey, shiftKey, target } = event;
  if (key !== 'Enter' || !repeat || !(ctrlKey || metaKey || shiftKey || target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

interface EditingProps {
  readonly tabs: Tabs;
  readonly tab: Tab;
  readonly vocabulary: Vocabulary;
  readonly isLive: boolean;
  onLive(isLive: boolean): void;
}

function Editing({ tabs, tab, vocabulary, isLive, onLive }: EditingProps): VNode {
  const [chosen, setChosen] = useState('');
  const [remark, setRemark] = useState<Remark>();
  const [linked, setLinked] = useState<string>();
  const isEmpty = chosen.trim() === '';
  return (
    <>
      <Editor
        text={tab.saved.text}
        memory={tab.memory}
        vocabulary={vocabulary}
        onChange={(text) => tabs.edit(tab, text)}
        onChoose={setChosen}
        onRemark={setRemark}
        onRun={(text) => tab.runner.start(text)}
      />
      <footer class="bar">
        <button
          type="button"
          class="primary"
          title="Run the selection, or the block at the cursor (Ctrl+Enter)"
          disabled={isEmpty}
          onClick={({ detail: clicks }) => clicks <= 1 && tab.runner.start(chosen)}
        >
          <Icon name="play" /> Run
        </button>
        <label class="check">
          <input type="checkbox" checked={isLive} onChange={() => onLive(!isLive)} />
          Keep live
        </label>
        <span class={remark?.severity === 'warning' ? 'mistake warn' : 'mistake bad'} role="status">
          {remark?.message}
        </span>
        <button type="button" disabled={isEmpty} onClick={() => setLinked(chosen)}>
          <Icon name="link" /> Link
        </button>
        {useIsAdmin() && (
          <button
            type="button"
            disabled={isEmpty || isCommand(chosen)}
            onClick={() => openDraft.set(draftForQuery(chosen))}
          >
            <Icon name="bell" /> Set alert
          </button>
        )}
      </footer>
      {linked !== undefined && <LinkDialog text={linked} onClose={() => setLinked(undefined)} />}
    </>
  );
}

export function QueryPage(): VNode {
  const tabs = tabsOf(useContext(UserName));
  useStore(tabs.version);
  const tab = tabs.shown;
  const linked = useRoute().parameters.get('text');
  const [isLive, setIsLive] = useState(false);
  const entities = useEntities();
  const functions = usePoll<{ functions: FunctionHelp[] }>('api/functions', Infinity).value?.functions ?? [];
  const vocabulary = { entities: entities ?? NO_ENTITIES, functions };
  // A link may come from anywhere, so the server is told to change nothing.
  const open = (query: string): void => void tabs.add(query)?.runner.start(query, true);
  useEffect(() => {
    if (linked === null) return;
    open(linked);
    location.replace(linkTo('query'));
  }, [linked]);
  return (
    <div class="split query">
      <div class="stack">
        <section class="card" aria-label="Editor" onKeyDownCapture={ignoreHeldRunKey}>
          <TabStrip tabs={tabs} />
          {tabs.problem && <Problem error={tabs.problem} />}
          <Editing key={tab} tabs={tabs} tab={tab} vocabulary={vocabulary} isLive={isLive} onLive={setIsLive} />
        </section>
        <section class="card results" aria-label="Results">
          <Results key={tab} runner={tab.runner} isLive={isLive} entities={vocabulary.entities} />
        </section>
      </div>
      <SchemaList entities={entities} onOpen={open}>
        <SavedQueries onChoose={({ query, title }) => tabs.add(query, title)} />
      </SchemaList>
    </div>
  );
}
