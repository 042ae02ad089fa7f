import type { VNode } from 'preact';
import { quoteString } from '../../../parser/quote.js';
import type { AlarmPage, ListedAlarm } from '../../../server/routes/api.js';
import { numberText, timeText } from '../../format.js';
import { useLast } from '../../parts/last.js';
import { Filter, Pager, Search, setFilters, useFilters } from '../../parts/listing.js';
import { Log } from '../../parts/log.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { objectsOf } from '../../results/result.js';
import { pathWith } from '../../server/http.js';
import { useLiveQuery } from '../../server/live.js';
import { useTask } from '../../server/task.js';
import { usePoll } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { AcknowledgeControl, SilenceControl } from '../rules/controls.js';
import { type Rule, silenceOf, useRules } from '../rules/rule.js';
import { Silences } from '../rules/silences.js';
import { Severity, severityTone } from './severity.js';

const PAGE_SIZE = 50;

type LatestAlert = Readonly<Record<'rule' | 'object' | 'time' | 'message', string>>;

function keyOf({ rule, object }: Pick<ListedAlarm, 'rule' | 'object'>): string {
  return JSON.stringify([rule, object]);
}

/** The last result stays while the next is on its way, as the query changes with every alarm that comes or goes. */
function useLatestAlerts(alarms: readonly ListedAlarm[] = []): ReadonlyMap<string, LatestAlert> {
  const among = (key: 'rule' | 'object'): string =>
    [...new Set(alarms.map((alarm) => quoteString(alarm[key])))].sort().join(', ');
  const query = `Alerts
| where rule in (${among('rule')}) and object in (${among('object')}) and state == "firing"
| summarize arg_max(['time'], message) by rule, object`;
  const { value } = useLiveQuery(alarms.length > 0 ? query : undefined);
  const latest = useLast(value);
  return new Map(latest && objectsOf<LatestAlert>(latest).map((alert) => [keyOf(alert), alert]));
}

function Severities({ severities }: Pick<AlarmPage, 'severities'>): VNode {
  const chosen = useFilters().severity;
  return (
    <fieldset class="severities" aria-label="Severity">
      {severities.map(({ severity, alarms, unacknowledged }) => (
        <button
          key={severity}
          type="button"
          class={`card ${severityTone(severity)}`}
          aria-pressed={severity === chosen}
          onClick={() => setFilters({ severity: severity === chosen ? undefined : severity })}
        >
          <span class="status">{severity || 'No severity'}</span>
          <strong>{numberText(alarms)}</strong>
          <small>{numberText(unacknowledged)} unacknowledged</small>
        </button>
      ))}
    </fieldset>
  );
}

function Alarms({ alarms, rules }: { alarms: readonly ListedAlarm[]; rules: readonly Rule[] }): VNode {
  const task = useTask();
  const latest = useLatestAlerts(alarms);
  const ruleOf = (alarm: ListedAlarm): Rule | undefined => rules.find(({ name }) => name === alarm.rule);
  const buttons = (alarm: ListedAlarm): VNode => {
    const rule = ruleOf(alarm);
    return (
      <>
        {rule && <AcknowledgeControl rule={rule} object={alarm.object} alarm={alarm.alarm} task={task} />}
        {rule && <SilenceControl rule={rule} object={alarm.object} task={task} />}
      </>
    );
  };
  const standing = (alarm: ListedAlarm): VNode => {
    const rule = ruleOf(alarm);
    const until = rule && (silenceOf(rule, alarm.object) ?? silenceOf(rule));
    return (
      <>
        <span class={`pill ${alarm.alarm === 'firing' ? 'bad' : 'idle'}`}>{alarm.alarm}</span>
        {until && <small>Silenced until {timeText(until)}</small>}
      </>
    );
  };
  return (
    <>
      {task.error && <Problem error={task.error} />}
      <Log<ListedAlarm>
        entries={alarms}
        keyOf={keyOf}
        cells={{
          Severity: ({ severity }) => <Severity severity={severity} />,
          Object: ({ rule, object }) => (
            <>
              <a class="brief" href={linkTo('rules', { name: rule, object })}>
                {object || 'All rows'}
              </a>
              <small class="clipped" title={rule}>
                {rule}
              </small>
            </>
          ),
          Message: (alarm) => {
            const alert = latest.get(keyOf(alarm));
            return (
              <>
                <span class="brief">{alert?.message}</span>
                <small>
                  {alert && `Last alert ${timeText(alert.time)}. `}
                  {alarm.lastSeen ? `Last seen ${timeText(alarm.lastSeen)}.` : 'Never seen.'}
                </small>
              </>
            );
          },
          Alarm: standing,
        }}
        buttons={useIsAdmin() ? buttons : undefined}
      />
    </>
  );
}

export function AlarmsPage(): VNode {
  const { search, severity, acknowledged, offset = '0' } = useFilters();
  const page = usePoll<AlarmPage>(
    pathWith('api/alarms', { search, severity, acknowledged, offset, limit: PAGE_SIZE }),
    2000,
  );
  const rules = useRules().value?.rules;
  const severities = useLast(page.value?.severities) ?? [];
  const nothing =
    severities.length > 0 ? (
      <Empty title="Nothing matches">
        <a href={linkTo('alarms')}>Show all alarms</a>
      </Empty>
    ) : (
      <Empty title="Nothing is in alarm">
        <p>
          An object is listed here from its alert until it recovers.{' '}
          {rules?.length === 0 && <a href={linkTo('rules')}>Set the first rule.</a>}
        </p>
      </Empty>
    );
  return (
    <div class="stack">
      {severities.length > 0 && <Severities severities={severities} />}
      <section class="card grow list" aria-label="In alarm now">
        <header class="bar">
          <h2>In alarm now</h2>
          <Filter
            name="acknowledged"
            label="Acknowledgement"
            all="All alarms"
            options={[
              ['false', 'Unacknowledged'],
              ['true', 'Acknowledged'],
            ]}
          />
          <Search hint="Object or rule" />
        </header>
        <div class="content">
          <Loaded from={page}>
            {({ alarms }) => (alarms.length > 0 ? <Alarms alarms={alarms} rules={rules ?? []} /> : nothing)}
          </Loaded>
        </div>
        <Pager offset={Number(offset)} size={PAGE_SIZE} total={page.value?.total} />
      </section>
      <Silences rules={rules ?? []} />
    </div>
  );
}
