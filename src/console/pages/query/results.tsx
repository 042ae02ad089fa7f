import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Field } from '../../../core/types.js';
import type { Entity } from '../../../server/console/api.js';
import { asksForChart, Chart } from '../../charts/chart.js';
import { counted, numberText } from '../../format.js';
import { Choice } from '../../parts/choice.js';
import { Icon } from '../../parts/icon.js';
import { Empty, Problem } from '../../parts/states.js';
import { Grid } from '../../results/grid.js';
import type { Result } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { type DownloadFormat, download } from '../../server/query.js';
import { useTask } from '../../server/task.js';
import { useIsAdmin } from '../../shell/session.js';
import { draftForResultColumn, openDraft } from '../set-alert/draft.js';
import { isCommand } from './command.js';
import type { Run } from './use-run.js';

const FORMATS: readonly [DownloadFormat, string][] = [
  ['csv', 'CSV'],
  ['json', 'JSON'],
  ['parquet', 'Parquet'],
  ['arrow', 'Arrow'],
];

interface ResultsProps {
  readonly run: Run;
  readonly isLive: boolean;
  readonly entities: readonly Entity[];
  onCancel(): void;
}

export function Results({ run, onCancel, ...rest }: ResultsProps): VNode {
  if (run.error) return <Problem error={run.error} />;
  if (run.results?.length === 0) return <Empty title="Done" />;
  if (run.results) return <Finished key={run} run={run} results={run.results} {...rest} />;
  return (
    <div class="state">
      <span class="spinner" />
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </div>
  );
}

function Finished({
  run,
  results,
  isLive,
  entities,
}: Omit<ResultsProps, 'onCancel'> & { results: readonly Result[] }): VNode {
  const [index, setIndex] = useState(0);
  const [wantsChart, setWantsChart] = useState(true);
  const isQuery = !isCommand(run.text);
  const live = useLiveQuery(isLive && isQuery && index === 0 ? run.text : undefined, 1000);
  const result = live.value ?? results[index];
  const saving = useTask();
  const error = saving.error ?? live.error;
  const canAlert = useIsAdmin() && isQuery && results.length === 1;
  const setAlert = (column: Field): void => openDraft.set(draftForResultColumn(run.text, column, entities));
  return (
    <>
      <header class="bar">
        {results.length > 1 && (
          <Choice
            label="Result"
            value={index}
            options={results.map((_, at) => [at, `Result ${at + 1}`])}
            onChange={setIndex}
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
          <span class="muted">{live.value ? 'live' : `in ${numberText(Math.round(run.milliseconds ?? 0))} ms`}</span>
        </p>
        {isQuery &&
          FORMATS.map(([format, label]) => (
            <button
              key={format}
              type="button"
              class="quiet"
              disabled={saving.isBusy}
              onClick={() => saving.run(() => download(run.text, index, format))}
            >
              <Icon name="download" /> {label}
            </button>
          ))}
      </header>
      {error && <Problem error={error} />}
      <div class="content">
        {asksForChart(result) && wantsChart ? (
          <Chart result={result} />
        ) : (
          <Grid key={index} result={result} onSetAlert={canAlert ? setAlert : undefined} />
        )}
      </div>
    </>
  );
}
