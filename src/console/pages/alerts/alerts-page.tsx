import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { quoteString } from '../../../parser/quote.js';
import type { AlertPage, ListedAlert } from '../../../server/routes/api.js';
import { timeText } from '../../format.js';
import { IconButton } from '../../parts/icon.js';
import { Filter, LogPager, Search, setFilters, TimeFilter, useFilters } from '../../parts/listing.js';
import { Log } from '../../parts/log.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import type { Result } from '../../results/result.js';
import { RowDetails } from '../../results/row-details.js';
import { pathWith } from '../../server/http.js';
import { runQuery } from '../../server/query.js';
import { useTask } from '../../server/task.js';
import { usePoll } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { Severity } from '../alarms/severity.js';
import { type Rule, useRules } from '../rules/rule.js';
import { ActionCard } from './action-card.js';
import { ActionDialog } from './action-dialog.js';
import { useActions } from './actions.js';
import { DELIVERY_TONES, Delivery } from './deliveries.js';

const PAGE_SIZE = 100;
/** The gateway's own alerts have no rule to open. */
const HEALTH_RULE = 'edgehouse-health';

function Alerts({ alerts, rules }: { alerts: readonly ListedAlert[]; rules: readonly Rule[] }): VNode {
  const task = useTask();
  const [opened, setOpened] = useState<Result>();
  const open = async (id: string): Promise<void> =>
    setOpened((await runQuery(`Alerts | where id == ${quoteString(id)}`, true, AbortSignal.timeout(20_000)))[0]);
  const deliveryOf = ({ rule, deliveries }: ListedAlert): VNode | VNode[] => {
    if (deliveries.length > 0)
      return deliveries.map((each) => <Delivery key={each.action} delivery={each} task={task} />);
    const known = rules.find(({ name }) => name === rule);
    if (known && !known.definition.actions?.length) return <small>No action</small>;
    return (
      <small title="Nothing is owed for it. An action remembers its last 1,000 outcomes, until a restart.">
        No record
      </small>
    );
  };
  return (
    <>
      {task.error && <Problem error={task.error} />}
      <Log<ListedAlert>
        entries={alerts}
        keyOf={({ id }) => id}
        cells={{
          Time: ({ time }) => timeText(time),
          Object: ({ rule, object }) => (
            <>
              {object && (
                <button type="button" class="link" title="Show only this object" onClick={() => setFilters({ object })}>
                  <span class="brief">{object}</span>
                </button>
              )}
              <small class="clipped" title={rule}>
                {rule}
              </small>
            </>
          ),
          Message: ({ rule, object, time, message, state, severity }) => (
            <span class="brief">
              {state === 'resolved' ? <span class="pill good">resolved</span> : <Severity severity={severity} />}{' '}
              <a href={rule === HEALTH_RULE ? linkTo('pipeline') : linkTo('rules', { name: rule, object, at: time })}>
                {message || 'History'}
              </a>
            </span>
          ),
          Delivery: deliveryOf,
        }}
        buttons={({ id }) => <IconButton icon="open" label="Show all of it" onClick={() => task.run(() => open(id))} />}
      />
      {opened?.rows[0] && (
        <RowDetails title="Alert" columns={opened.columns} row={opened.rows[0]} onClose={() => setOpened(undefined)} />
      )}
    </>
  );
}

export function AlertsPage(): VNode {
  const { rule, object, state, delivery, search, from, to, before } = useFilters();
  const filters = { rule, object, state, delivery, search, from, to, before };
  const isFiltered = Object.values(filters).some(Boolean);
  // A filter may have the server look at every alert.
  const page = usePoll<AlertPage>(pathWith('api/alerts', { ...filters, limit: PAGE_SIZE }), isFiltered ? 5000 : 2000);
  const actions = useActions() ?? [];
  const rules = useRules().value?.rules ?? [];
  const [isAdding, setAdding] = useState(false);
  const nothing = isFiltered ? (
    <Empty title="Nothing matches">
      <a href={linkTo('alerts')}>Show all alerts</a>
    </Empty>
  ) : (
    <Empty title="No alerts">
      <p>They appear here as the rules raise them.</p>
    </Empty>
  );
  return (
    <div class="stack">
      {actions.length > 0 && (
        <div class="actions">
          {actions.map((action) => (
            <ActionCard key={action.name} action={action} />
          ))}
        </div>
      )}
      <section class="card grow list" aria-label="Alerts">
        <header class="bar">
          <h2>Alerts</h2>
          {useIsAdmin() && (
            <button type="button" onClick={() => setAdding(true)}>
              Add an action…
            </button>
          )}
          <Search hint="Object, rule or message" />
        </header>
        <div class="bar filters">
          <Filter name="rule" label="Rule" all="All rules" options={rules.map(({ name }) => [name, name])} />
          {object !== undefined && <Filter name="object" label="Object" all="All objects" options={[]} />}
          <Filter
            name="state"
            label="State"
            all="Any state"
            options={['firing', 'resolved'].map((each) => [each, each])}
          />
          <Filter
            name="delivery"
            label="Delivery"
            all="Any delivery"
            options={Object.keys(DELIVERY_TONES).map((each) => [each, each])}
          />
          <TimeFilter name="from" label="From" />
          <TimeFilter name="to" label="To" />
        </div>
        <div class="content">
          <Loaded from={page}>
            {({ alerts }) => (alerts.length > 0 ? <Alerts alerts={alerts} rules={rules} /> : nothing)}
          </Loaded>
        </div>
        <LogPager page={page.value} />
      </section>
      {isAdding && <ActionDialog onClose={() => setAdding(false)} />}
    </div>
  );
}
