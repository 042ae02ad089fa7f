import type { ComponentChildren, VNode } from 'preact';
import { counted, timeText } from '../../format.js';
import { Empty } from '../../parts/states.js';
import { usePoll } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';
import { ActionCard } from './action-card.js';
import { type ActionStatus, DELIVERY_TONES, useDeliveries } from './deliveries.js';
import { LOG_ROWS, Log, searching } from './log.js';

type Alert = Readonly<Record<'id' | 'time' | 'rule' | 'object' | 'message', string>>;

export function AlertsPage(): VNode {
  const actions = usePoll<{ actions: ActionStatus[] }>('api/actions', 2000).value?.actions ?? [];
  const deliveries = useDeliveries(LOG_ROWS);
  const deliveryOf = ({ id }: Alert): ComponentChildren =>
    deliveries.get(id)?.map(({ action, state, attempts, error }) => (
      <span
        key={action}
        class={`pill ${DELIVERY_TONES[state]}`}
        title={`${counted(attempts, 'attempt')}. ${error ?? ''}`}
      >
        {action}: {state}
      </span>
    ));
  return (
    <div class="stack">
      {actions.length > 0 && (
        <div class="actions">
          {actions.map((action) => (
            <ActionCard key={action.name} action={action} />
          ))}
        </div>
      )}
      <Log<Alert>
        title="Latest alerts"
        queryFor={(search) =>
          `Alerts${searching(['rule', 'object', 'message'], search)}\n| top ${LOG_ROWS} by ['time']`
        }
        idOf={({ id }) => id}
        cells={{
          Time: ({ time }) => timeText(time),
          // The gateway's own alerts have no rule to open.
          Rule: ({ rule, object }) => (
            <a href={rule === 'edgehouse-health' ? linkTo('pipeline') : linkTo('rules', { name: rule, object })}>
              {rule}
            </a>
          ),
          Object: ({ object }) => object,
          Message: ({ message }) => message,
          Delivery: deliveryOf,
        }}
        empty={
          <Empty title="No alerts">
            <p>They appear here as the rules raise them.</p>
          </Empty>
        }
      />
    </div>
  );
}
