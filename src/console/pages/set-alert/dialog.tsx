import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RuleDefinition } from '../../../rules/definition.js';
import { Modal } from '../../parts/modal.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { RequestError, request } from '../../server/http.js';
import { useEntities } from '../../server/schema.js';
import { useTask } from '../../server/task.js';
import { linkTo } from '../../shell/route.js';
import { useStore } from '../../store.js';
import { ActionDialog } from '../alerts/action-dialog.js';
import { ReloadButton } from '../pipeline/problems.js';
import { rulePath } from '../rules/rule.js';
import { type Draft, openDraft, ruleOf } from './draft.js';
import { Fields } from './fields.js';
import { inFormWords } from './labels.js';
import { PreviewOutcome, usePreview } from './preview.js';

export function SetAlertDialog(): VNode | null {
  const draft = useStore(openDraft);
  return draft ? <Form first={draft} /> : null;
}

function adviceFor({ edited }: Draft, rule: RuleDefinition | undefined): string {
  if (rule && !rule.name) return 'Give the rule a name.';
  if (!edited) return "Saving adds the rule to the project's file, and starts it.";
  if (rule && rule.name !== edited.name) return 'Under a new name it starts afresh, without its alarms and silences.';
  return "Saving changes the rule in the project's file.";
}

function Form({ first }: { first: Draft }): VNode {
  const { edited } = first;
  const [draft, setDraft] = useState(first);
  const [isAddingAction, setAddingAction] = useState(false);
  const entities = useEntities() ?? [];
  const rule = ruleOf(draft, entities);
  const preview = usePreview(rule, edited);
  const saving = useTask(JSON.stringify(rule));
  // Some sound rules cannot be tried, so a preview that failed does not stand in the way.
  const isReady = rule?.name !== undefined && (preview.value ?? preview.error) !== undefined && !saving.isBusy;
  const change = (fields: Partial<Draft>): void => setDraft((old) => ({ ...old, ...fields }));
  const save = (event: Event): void => {
    event.preventDefault();
    if (!isReady) return;
    void saving.run(async () => {
      if (edited) await request(rulePath(edited), { method: 'PUT', body: rule, version: edited.version });
      else await request('api/rules', { body: rule });
      openDraft.set(undefined);
      if (rule.name !== edited?.name) location.hash = linkTo('rules', { name: rule.name });
    });
  };
  const actionAdded = (name?: string): void => {
    setAddingAction(false);
    if (name !== undefined) change({ actions: [...draft.actions, name] });
  };
  return (
    <Modal
      title={edited ? 'Edit rule' : 'Set alert'}
      isWide
      isFilled={draft !== first}
      onClose={() => openDraft.set(undefined)}
    >
      <form class="set-alert" onSubmit={save}>
        <Fields draft={draft} entities={entities} onChange={change} onAddAction={() => setAddingAction(true)} />
        <section class="preview" aria-label="Preview">
          <h3 class="caption">Preview</h3>
          {!rule ? (
            <Empty title="Say what to watch">
              <p>The rule is tried on the stored rows before it is saved.</p>
            </Empty>
          ) : preview.error ? (
            <Problem error={inFormWords(preview.error)} />
          ) : (
            <Loaded from={preview}>
              {(value) => <PreviewOutcome preview={value} isQuery={draft.watches === 'query'} />}
            </Loaded>
          )}
        </section>
        <footer class="bar">
          <div class="grow">
            {saving.error ? (
              <Problem error={inFormWords(saving.error)} />
            ) : (
              <span class="muted">{adviceFor(draft, rule)}</span>
            )}
          </div>
          {saving.error instanceof RequestError && saving.error.status === 409 && <ReloadButton />}
          <button type="submit" class="primary" disabled={!isReady}>
            Save rule
          </button>
        </footer>
      </form>
      {isAddingAction && <ActionDialog onClose={actionAdded} />}
    </Modal>
  );
}
