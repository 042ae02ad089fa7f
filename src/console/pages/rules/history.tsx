import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { isNumeric, TICKS_PER_MILLISECOND } from '../../../core/types.js';
import type { RuleDefinition } from '../../../rules/definition.js';
import type { Entity } from '../../../server/console/api.js';
import type { ObjectPage } from '../../../server/routes/api.js';
import { parseTimespan } from '../../../values/timespan.js';
import { Plot } from '../../charts/plot.js';
import { chartDataOf } from '../../charts/series.js';
import { timeText } from '../../format.js';
import { Feed } from '../../parts/feed.js';
import { useFilters } from '../../parts/listing.js';
import { Empty, Loaded, Loading, Problem } from '../../parts/states.js';
import { Grid } from '../../results/grid.js';
import { cellNumber, cellText, type Result } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { useEntities } from '../../server/schema.js';
import { useTask } from '../../server/task.js';
import { usePoll } from '../../server/watch.js';
import { addressWith, changeAddress, linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { AcknowledgeControl, SilenceControl } from './controls.js';
import { alertTimesQuery, historyQuery, valuesQuery } from './history-query.js';
import { type Rule, rulePath, thresholdsOf } from './rule.js';
import { splitText } from './sentence.js';

const HOUR = 3_600_000;
const PERIODS = [
  [HOUR / 60, '1 minute'],
  [HOUR / 4, '15 minutes'],
  [HOUR, '1 hour'],
  [6 * HOUR, '6 hours'],
  [24 * HOUR, '1 day'],
  [168 * HOUR, '1 week'],
  [720 * HOUR, '30 days'],
] as const;

function isDrawable({ columns: [, { type }], rows }: Result): boolean {
  return (
    isNumeric(type) || type === 'bool' || (type === 'dynamic' && rows.some(([, value]) => typeof value === 'number'))
  );
}

/** What is not a number is listed where it changes. */
function Changes({ rows }: Pick<Result, 'rows'>): VNode {
  return (
    <Feed items={rows.map(([time, value]) => ({ time: cellText(time), message: cellText(value), subject: '' }))} />
  );
}

function Values({ rule: { definition }, values, alerts }: { rule: Rule; values: Result; alerts?: Result }): VNode {
  const { property = 'Rows', summarize } = definition;
  const name = summarize ? `${summarize.function} of ${property} over ${summarize.window}` : property;
  const data = useMemo(() => {
    const columns = [
      { name: '', type: 'datetime' },
      { name, type: 'real' },
    ] as const;
    return chartDataOf({ columns, rows: values.rows }, false);
  }, [values]);
  const events = useMemo(() => alerts?.rows.map(([time]) => cellNumber(time, 'datetime')), [alerts]);
  return (
    <Plot
      data={data}
      mark={(definition.property ?? summarize) ? 'line' : 'point'}
      thresholds={thresholdsOf(definition)}
      events={events}
    />
  );
}

/** The shortest period, of an hour or more, in which the rule's own durations fit well. */
function fittingPeriod({ andStays, summarize, when }: RuleDefinition): number {
  const durations = [andStays, summarize?.window, when?.noPresenceOfData].map((text) =>
    Number(parseTimespan(text ?? '') ?? 0n),
  );
  const least = Math.max(HOUR, (4 * Math.max(...durations)) / Number(TICKS_PER_MILLISECOND));
  return PERIODS.find(([length]) => length >= least)?.[0] ?? PERIODS[PERIODS.length - 1][0];
}

function ObjectHistory({
  rule,
  object,
  entity: { kind, columns },
}: {
  rule: Rule;
  object: string;
  entity: Entity;
}): VNode {
  const { definition } = rule;
  const { at, period: chosen } = useFilters();
  const period = {
    at,
    milliseconds: PERIODS.find(([length]) => String(length) === chosen)?.[0] ?? fittingPeriod(definition),
  };
  // A view's rows have no time of ingestion.
  const timeColumn = kind === 'view' ? columns.find(({ type }) => type === 'datetime')?.name : undefined;
  const rows = valuesQuery({ timeColumn, ...definition }, columns, object);
  const sample = useLiveQuery(`${rows}\n| where isnotnull(Value)\n| take 10`, 5000);
  const isDrawn = sample.value && (definition.summarize !== undefined || isDrawable(sample.value));
  const query = isDrawn === undefined ? undefined : historyQuery(definition, rows, period, isDrawn);
  const values = useLiveQuery(query);
  const alerts = useLiveQuery(alertTimesQuery(rule.name, object, period));
  return (
    <>
      <div class="bar filters">
        <select
          aria-label="Period"
          value={period.milliseconds}
          onChange={(event) => changeAddress({ period: [event.currentTarget.value] })}
        >
          {PERIODS.map(([length, label]) => (
            <option key={length} value={length}>
              {label}
            </option>
          ))}
        </select>
        <small class="grow">
          {at ? `around the alert of ${timeText(at)}. ` : 'up to its newest row.'}
          {at && <a href={addressWith({ at: [] })}>Show the newest</a>}
        </small>
        {thresholdsOf(definition).length > 0 && <small class="key threshold">Threshold</small>}
        <small class="key alert">Alert</small>
        {query && <a href={linkTo('query', { text: query })}>Open query</a>}
      </div>
      <div class="content">
        <Loaded from={sample.error ? sample : values}>
          {(result) => {
            if (result.rows.length === 0)
              return <Empty title="The table keeps no rows of this object in this period" />;
            return isDrawn ? (
              <Values rule={rule} values={result} alerts={alerts.value} />
            ) : (
              <Changes rows={result.rows} />
            );
          }}
        </Loaded>
      </div>
    </>
  );
}

function QueryResult({ query }: { query: string }): VNode {
  return (
    <div class="content">
      <pre class="sample">
        {query} <a href={linkTo('query', { text: query })}>Open query</a>
      </pre>
      <Loaded from={useLiveQuery(query)}>
        {(result) => (result.rows.length > 0 ? <Grid result={result} /> : <Empty title="It gives no rows now" />)}
      </Loaded>
    </div>
  );
}

export function History({ rule, object }: { rule: Rule; object?: string }): VNode {
  const { definition } = rule;
  const isWithheld = rule.withheld.some((key) => ['query', 'where', 'property', 'summarize'].includes(key));
  const entities = useEntities();
  const entity = entities?.find(({ name, kind }) => name === definition.table && kind !== 'function');
  const isAdmin = useIsAdmin();
  const canAcknowledge = isAdmin && object !== undefined && rule.unacknowledged > 0;
  const status = usePoll<ObjectPage>(
    canAcknowledge ? rulePath(rule, 'objects', { object, order: 'worst' }) : undefined,
    2000,
  );
  const task = useTask();
  return (
    <section class="card history" aria-label="History">
      <header class="bar">
        <h2>
          <span class="brief">
            {definition.query ? 'Query' : 'History'}
            {object && `${definition.query ? ', with' : ' of'} ${splitText(definition)} ${object}`}
          </span>
        </h2>
        <AcknowledgeControl rule={rule} object={object} alarm={status.value?.objects[0]?.alarm} task={task} />
        {isAdmin && object && <SilenceControl rule={rule} object={object} task={task} />}
      </header>
      {task.error && <Problem error={task.error} />}
      {isWithheld ? (
        <Empty title="This rule's KQL reads the environment">
          <p>Those values may be secrets and stay on the server, so the console cannot run it.</p>
        </Empty>
      ) : definition.query ? (
        <QueryResult query={definition.query} />
      ) : entity && object !== undefined ? (
        <ObjectHistory rule={rule} object={object} entity={entity} />
      ) : entities ? (
        <Empty title="Waiting for a row" />
      ) : (
        <Loading />
      )}
    </section>
  );
}
