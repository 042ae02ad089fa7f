import type { VNode } from 'preact';
import { isNumeric, type ScalarType } from '../../../core/types.js';
import type { Tile } from '../../../server/console/api.js';
import { asksForChart, Chart } from '../../charts/chart.js';
import { counted, numberText } from '../../format.js';
import { Age } from '../../parts/age.js';
import { Feed } from '../../parts/feed.js';
import { Icon } from '../../parts/icon.js';
import { Markdown } from '../../parts/markdown.js';
import { Contained, Empty, Loaded } from '../../parts/states.js';
import { Grid } from '../../results/grid.js';
import { type Cell, cellText, objectsOf, type Result } from '../../results/result.js';
import { linkTo } from '../../shell/route.js';
import { standaloneText } from './choices.js';
import { type Scope, useScopedQuery, valuesFor } from './scope.js';

const FEED_COLUMNS = ['time', 'rule', 'message'];
const FEED_ITEMS = 200;
/** A shorter delay is not worth a remark. */
const NOTICED_MILLISECONDS = 8000;
const MAX_STATS = 50;

/** Gives nothing where there is no value, as for the average of no rows. */
function headlineText(cell: Cell, type: ScalarType): string | undefined {
  if (cell === null || cell === '' || (type === 'real' && cell === 'NaN')) return undefined;
  if (typeof cell === 'number' || typeof cell === 'bigint') return numberText(cell);
  if (!isNumeric(type)) return cellText(cell);
  // A decimal can have more whole digits than a number holds.
  const [whole] = /^-?\d{16,}/.exec(String(cell)) ?? [];
  return numberText(whole ? BigInt(whole) : Number(cell));
}

function Headline({ cell, type, unit }: { cell: Cell; type: ScalarType; unit?: string }): VNode {
  const text = headlineText(cell, type);
  return (
    <p class="headline" style={{ '--characters': text?.length ?? 1 }} title={text && cellText(cell)}>
      <strong>{text ?? '–'}</strong>
      {text === undefined ? 'no value' : unit}
    </p>
  );
}

/** Rows of a label and a value, or else the columns of the first row. */
function Stats({ result: { columns, rows }, unit }: { result: Result; unit?: string }): VNode {
  const isByRow = rows.length > 1 || (columns.length === 2 && columns[0].type === 'string');
  const measure = Math.min(1, columns.length - 1);
  const stats = isByRow
    ? rows.map((row) => ({
        label: measure > 0 ? cellText(row[0]) : '',
        cell: row[measure],
        type: columns[measure].type,
      }))
    : columns.map(({ name, type }, index) => ({ label: name, cell: rows[0][index], type }));
  return (
    <ul class="stats">
      {stats.slice(0, MAX_STATS).map(({ label, cell, type }, index) => (
        <li key={index}>
          <span title={label}>{label}</span>
          <Headline cell={cell} type={type} unit={unit} />
        </li>
      ))}
      {stats.length > MAX_STATS && <li>and {numberText(stats.length - MAX_STATS)} more</li>}
    </ul>
  );
}

function Content({ result, tile: { unit, visual } }: { result: Result; tile: Tile }): VNode {
  const { columns, rows } = result;
  if (rows.length === 0) return <Empty title="Nothing yet" />;
  if (visual === 'multistat') return <Stats result={result} unit={unit} />;
  if (visual === 'markdown') return <Markdown text={rows.map(([cell]) => cellText(cell)).join('\n\n')} />;
  if (asksForChart(result)) return <Chart result={result} unit={unit} />;
  if (rows.length === 1 && columns.length === 1)
    return <Headline cell={rows[0][0]} type={columns[0].type} unit={unit} />;
  if (!FEED_COLUMNS.every((wanted) => columns.some(({ name }) => name === wanted)))
    return (
      <>
        <Grid result={result} />
        <small class="row-count">{counted(rows.length, 'row')}</small>
      </>
    );
  const alerts = objectsOf<Record<string, string>>({ columns, rows: rows.slice(0, FEED_ITEMS) });
  return (
    <Feed
      items={alerts.map(({ time, rule, message }) => ({
        time: cellText(time),
        subject: cellText(rule),
        message: cellText(message),
      }))}
    />
  );
}

export function TileCard({ tile, columns, scope }: { tile: Tile; columns: number; scope: Scope }): VNode {
  const {
    title,
    description,
    query,
    markdown,
    milliseconds,
    at: [column, row] = ['auto', 'auto'],
    width,
    height,
  } = tile;
  const live = useScopedQuery(query, milliseconds, scope);
  const { staleSince } = live;
  const rest = live.value?.rest ?? 0;
  const values = query && valuesFor(query, scope);
  return (
    <section
      class={height <= columns / 12 ? 'card tile low' : 'card tile'}
      aria-label={title}
      style={{
        '--column': column,
        '--row': row,
        '--width': width,
        '--height': height,
        '--phone-height': Math.ceil((height * 12) / columns),
      }}
    >
      {(title || query) && (
        <header>
          <h2 title={description}>{title}</h2>
          {staleSince !== undefined && (
            <span class="pill warn">
              <Age since={staleSince} /> old
            </span>
          )}
          {rest > milliseconds + NOTICED_MILLISECONDS && (
            <small title="It is refreshed less often, so that ingestion keeps its speed.">
              every {Math.round(rest / 1000)} s
            </small>
          )}
          {values && (
            <a
              class="bare"
              href={linkTo('query', { text: standaloneText(query, values) })}
              title="Open the query"
              aria-label={`Open the query of ${title ?? 'this tile'}`}
            >
              <Icon name="open" />
            </a>
          )}
        </header>
      )}
      <div class={staleSince === undefined ? 'content' : 'content stale'}>
        <Contained>
          {markdown === undefined ? (
            <Loaded from={live}>{(result) => <Content result={result} tile={tile} />}</Loaded>
          ) : (
            <Markdown text={markdown} />
          )}
        </Contained>
      </div>
    </section>
  );
}
