import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActionStatus } from '../../../actions/delivery.js';
import { Confirm } from '../../parts/confirm.js';
import { Figures } from '../../parts/figures.js';
import { Problem } from '../../parts/states.js';
import { TaskButton } from '../../parts/task-button.js';
import { request } from '../../server/http.js';
import { useTask } from '../../server/task.js';
import { useIsAdmin } from '../../shell/session.js';
import { ActionDialog, isFormKind } from './action-dialog.js';
import { actionPath } from './actions.js';

export function ActionCard({ action }: { action: ActionStatus }): VNode {
  const { name, kind, state, problem, delivered, pending, failed, dropped } = action;
  const task = useTask();
  const [isReplacing, setReplacing] = useState(false);
  const error = task.error ?? (problem && { message: problem });
  const post = (verb: string): Promise<unknown> => request(`api/deliveries/${verb}`, { body: { action: name } });
  return (
    <section class="card action-card" aria-label={`Action ${name}`}>
      <header class="row">
        <h2>{name}</h2>
        <small class="grow">{kind}</small>
        <span class={`pill ${state === 'ok' ? 'good' : state === 'retrying' ? 'warn' : 'bad'}`}>{state}</span>
      </header>
      <div class="row">
        <Figures counts={{ Delivered: delivered, Pending: pending, Failed: failed, Dropped: dropped }} />
        {useIsAdmin() && (
          <div class="row">
            {kind && failed + pending > 0 && (
              <TaskButton task={task} work={() => post('retry')}>
                Retry all
              </TaskButton>
            )}
            {(failed > 0 || !kind) && (
              <Confirm
                label="Discard…"
                title={`Discard deliveries to ${name}`}
                verb="Discard"
                isDangerous
                act={() => post('discard')}
              >
                <p>
                  Those that {kind ? 'have failed' : 'wait for it'} will never be sent. Their alerts stay in the list.
                </p>
              </Confirm>
            )}
            {isFormKind(kind) && (
              <button type="button" onClick={() => setReplacing(true)}>
                Replace…
              </button>
            )}
            {kind && (
              <Confirm
                label="Remove…"
                title={`Remove ${name}`}
                verb="Remove"
                isDangerous
                act={() => request(actionPath(name), { method: 'DELETE' })}
              >
                <p>
                  The action is taken out of the project's file, and the secrets that were typed for it are deleted.
                </p>
              </Confirm>
            )}
          </div>
        )}
      </div>
      {error && <Problem error={error} />}
      {isReplacing && isFormKind(kind) && (
        <ActionDialog replaced={{ name, kind }} onClose={() => setReplacing(false)} />
      )}
    </section>
  );
}
