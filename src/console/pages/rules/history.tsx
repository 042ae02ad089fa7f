import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { isNumeric } from '../../../core/types.js';
import type { AlarmState } from '../../../rules/status.js';
import { Plot } from '../../charts/plot.js';
import { chartDataOf } from '../../charts/series.js';
import { Feed } from '../../parts/feed.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { Grid } from '../../results/grid.js';
import { cellNumber, cellText, type Result } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { useEntities } from '../../server/schema.js';
import { useTask } from '../../server/task.js';
import { linkTo } from '../../shell/route.js';
import { useIsAdmin } from '../../shell/session.js';
import { AcknowledgeControl, SilenceControl } from './controls.js';
import { alertTimesQuery, historyQuery } from './history-query.js';
import { type Rule, splitText, thresholdsOf } from './rule.js';

function isDrawable({ columns: [, { type }], rows }: Result): boolean {
  return (
    isNumeric(type) || type === 'bool' || (type === 'dynamic' && rows.some(([, value]) => typeof value === 'number'))
  );
}

/** What is not a number is listed where it changes. */
function Changes({ rows }: Pick<Result, 'rows'>): VNode {
  const items = rows.map(([time, value]) => ({ time: cellText(time), message: cellText(value), subject: '' }));
  return <Feed items={items.filter(({ message }, index) => message !== items[index + 1]?.message)} />;
}

function Values({ rule: { definition }, values, alerts }: { rule: Rule; values: Result; alerts?: Result }): VNode {
  const data = useMemo(() => {
    const columns = [
      { name: '', type: 'datetime' },
      { name: definition.property ?? 'Rows', type: 'real' },
    ] as const;
    return chartDataOf({ columns, rows: values.rows.map(([time, value]) => [time, cellNumber(value, 'real')]) }, false);
  }, [values]);
  const events = useMemo(() => alerts?.rows.map(([time]) => cellNumber(time, 'datetime')), [alerts]);
  if (values.rows.length === 0) return <Empty title="The table keeps no rows of this object" />;
  if (!isDrawable(values)) return <Changes rows={values.rows} />;
  return (
    <Plot
      data={data}
      mark={definition.property ? 'line' : 'point'}
      thresholds={thresholdsOf(definition)}
      events={events}
    />
  );
}

export function History({ rule, object, alarm }: { rule: Rule; object?: string; alarm?: AlarmState }): VNode {
  const { definition } = rule;
  const isWithheld = rule.withheld.some((key) => ['query', 'where', 'property'].includes(key));
  const columns = useEntities()?.find(({ name, kind }) => name === definition.table && kind === 'table')?.columns;
  const query = columns && object !== undefined && !isWithheld ? historyQuery(definition, columns, object) : undefined;
  const opened = isWithheld ? undefined : (definition.query ?? query);
  const values = useLiveQuery(opened);
  const alerts = useLiveQuery(query && alertTimesQuery(rule.name, object ?? ''));
  const task = useTask();
  const isAdmin = useIsAdmin();
  return (
    <section class="card history" aria-label="History">
      <header class="bar">
        <h2 class="clipped">
          {definition.query ? 'Query' : `History${object ? ` of ${splitText(definition)} ${object}` : ''}`}
        </h2>
        {query && thresholdsOf(definition).length > 0 && <small class="key threshold">Threshold</small>}
        {query && <small class="key alert">Alert</small>}
        {opened && <a href={linkTo('query', { text: opened })}>Open query</a>}
        {isAdmin && alarm && <AcknowledgeControl rule={rule} object={object} alarm={alarm} task={task} />}
        {isAdmin && object && <SilenceControl rule={rule} object={object} task={task} />}
      </header>
      {task.error && <Problem error={task.error} />}
      <div class="content">
        {isWithheld ? (
          <Empty title="This rule's KQL reads the environment">
            <p>Those values may be secrets and stay on the server, so the console cannot run it.</p>
          </Empty>
        ) : definition.query ? (
          <>
            <pre class="sample">{definition.query}</pre>
            <Loaded from={values}>
              {(result) => (result.rows.length > 0 ? <Grid result={result} /> : <Empty title="It gives no rows now" />)}
            </Loaded>
          </>
        ) : query ? (
          <Loaded from={values}>{(result) => <Values rule={rule} values={result} alerts={alerts.value} />}</Loaded>
        ) : (
          <Empty title="Waiting for a row" />
        )}
      </div>
    </section>
  );
}
