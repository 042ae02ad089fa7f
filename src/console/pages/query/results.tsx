import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Field } from '../../../core/types.js';
import { isCommand } from '../../../parser/is-command.js';
import type { Entity } from '../../../server/console/api.js';
import { asksForChart, Chart } from '../../charts/chart.js';
import { counted, numberText } from '../../format.js';
import { Choice } from '../../parts/choice.js';
import { Icon } from '../../parts/icon.js';
import { Empty, Problem } from '../../parts/states.js';
import { type DownloadFormat, download } from '../../results/download.js';
import { Grid } from '../../results/grid.js';
import type { Result } from '../../results/result.js';
import { type Order, sortedRows } from '../../results/sort.js';
import { useLiveQuery } from '../../server/live.js';
import { useTask } from '../../server/task.js';
import { useIsAdmin } from '../../shell/session.js';
import { useStore } from '../../store.js';
import { draftForResultColumn, openDraft } from '../set-alert/draft.js';
import { Pin } from './pin.js';
import type { Run, Runner } from './runner.js';

const FORMATS: readonly [DownloadFormat, string][] = [
  ['csv', 'CSV'],
  ['json', 'JSON'],
  ['parquet', 'Parquet'],
  ['arrow', 'Arrow'],
];

interface ResultsProps {
  readonly runner: Runner;
  readonly isLive: boolean;
  readonly entities: readonly Entity[];
}

export function Results(props: ResultsProps): VNode {
  const run = useStore(props.runner.latest);
  if (!run)
    return (
      <Empty title="Results appear here">
        <p>
          <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection or the block at the cursor, and <kbd>Tab</kbd> takes a
          completion.
        </p>
      </Empty>
    );
  if (run.isCancelled)
    return <Empty title="Cancelled">{isCommand(run.text) && <p>A command that had finished stays done.</p>}</Empty>;
  if (run.error) return <Problem error={run.error} />;
  if (run.results?.length === 0) return <Empty title="Done" />;
  if (run.results) return <Finished key={run.began} run={run} results={run.results} {...props} />;
  return (
    <div class="state">
      <span class="spinner" />
      <button type="button" onClick={() => props.runner.cancel()}>
        Cancel
      </button>
    </div>
  );
}

function Finished({
  run,
  results,
  runner,
  isLive,
  entities,
}: ResultsProps & { run: Run; results: readonly Result[] }): VNode {
  const [index, setIndex] = useState(0);
  const [wantsChart, setWantsChart] = useState(true);
  const [order, setOrder] = useState<Order>();
  const isQuery = !isCommand(run.text);
  const live = useLiveQuery(isLive && isQuery ? run.text : undefined, 1000, {
    key: String(index),
    read: () => ({ result: index }),
  });
  useEffect(() => live.value && runner.refresh(index, live.value), [live.value]);
  const result = results[index];
  const timing = run.milliseconds === undefined ? '' : `in ${numberText(Math.round(run.milliseconds))} ms`;
  const isFresh = live.value && !live.error && live.staleSince === undefined;
  const saving = useTask();
  const error = saving.error ?? live.error;
  const canSave = useIsAdmin() && isQuery && results.length === 1;
  const setAlert = (column: Field): void => openDraft.set(draftForResultColumn(run.text, column, entities));
  return (
    <>
      <header class="bar">
        {results.length > 1 && (
          <Choice
            label="Result"
            value={index}
            options={results.map((_, at) => [at, `Result ${at + 1}`])}
            onChange={(chosen) => {
              setIndex(chosen);
              setOrder(undefined);
            }}
          />
        )}
        {asksForChart(result) && (
          <Choice
            label="View"
            value={wantsChart}
            options={[
              [true, 'Chart'],
              [false, 'Table'],
            ]}
            onChange={setWantsChart}
          />
        )}
        <p class="grow" role="status">
          <strong>
            {result.visualization?.Title} {counted(result.rows.length, 'row')}
          </strong>{' '}
          <span class="muted">{isFresh ? 'live' : timing}</span>
        </p>
        {FORMATS.map(([format, label]) => (
          <button
            key={format}
            type="button"
            class="quiet"
            aria-busy={saving.isBusy}
            onClick={() =>
              saving.isBusy || saving.run(() => download({ ...result, rows: sortedRows(result, order) }, format))
            }
          >
            <Icon name="download" /> {label}
          </button>
        ))}
        {canSave && <Pin query={run.text} result={result} />}
      </header>
      {error && <Problem error={error} />}
      <div class="content">
        {asksForChart(result) && wantsChart ? (
          <Chart result={result} />
        ) : (
          <Grid key={index} result={result} sorting={[order, setOrder]} onSetAlert={canSave ? setAlert : undefined} />
        )}
      </div>
    </>
  );
}
