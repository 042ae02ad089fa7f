import type { VNode } from 'preact';
import type { DeliveryState, DeliveryStatus } from '../../../actions/delivery.js';
import { counted, timeText } from '../../format.js';
import { TaskButton } from '../../parts/task-button.js';
import { request } from '../../server/http.js';
import type { Task } from '../../server/task.js';
import { useIsAdmin } from '../../shell/session.js';

export const DELIVERY_TONES: Record<DeliveryState, string> = {
  failed: 'bad',
  pending: 'warn',
  dropped: 'bad',
  delivered: 'good',
};

function storyOf({ state, attempts, error = '', retryAt }: DeliveryStatus): string {
  if (state === 'delivered') return '';
  if (state === 'dropped') return 'The queue was full.';
  if (state === 'failed') return `${error} Given up after ${counted(attempts, 'attempt')}.`;
  if (retryAt) return `${error} Next attempt at ${timeText(retryAt)}, after ${counted(attempts, 'attempt')}.`;
  return attempts > 0 ? `${error} Being sent now.` : 'Waiting for its turn.';
}

export function Delivery({ delivery, task }: { delivery: DeliveryStatus; task: Task }): VNode {
  const { alert, action, state } = delivery;
  const canRetry = useIsAdmin() && (state === 'pending' || state === 'failed');
  return (
    <div class="attempt">
      <span class={`pill ${DELIVERY_TONES[state]}`}>
        {action}: {state}
      </span>
      {canRetry && (
        <TaskButton task={task} work={() => request('api/deliveries/retry', { body: { action, alert } })}>
          Retry
        </TaskButton>
      )}
      <small>{storyOf(delivery)}</small>
    </div>
  );
}
