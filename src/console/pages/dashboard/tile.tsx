import type { VNode } from 'preact';
import type { Tile } from '../../../server/console/api.js';
import { asksForChart, Chart } from '../../charts/chart.js';
import { numberText } from '../../format.js';
import { Feed } from '../../parts/feed.js';
import { Icon } from '../../parts/icon.js';
import { Contained, Empty, Loaded } from '../../parts/states.js';
import { Grid } from '../../results/grid.js';
import { cellText, objectsOf, type Result } from '../../results/result.js';
import { useLiveQuery } from '../../server/live.js';
import { linkTo } from '../../shell/route.js';

const FEED_COLUMNS = ['time', 'rule', 'message'];
const FEED_ITEMS = 200;
/** A shorter delay is not worth a remark. */
const NOTICED_MILLISECONDS = 8000;

function Content({ result, unit }: { result: Result; unit?: string }): VNode {
  const { columns, rows } = result;
  if (rows.length === 0) return <Empty title="Nothing yet" />;
  if (asksForChart(result)) return <Chart result={result} unit={unit} />;
  if (rows.length === 1 && columns.length === 1) {
    const [[cell]] = rows;
    const text = typeof cell === 'number' || typeof cell === 'bigint' ? numberText(cell) : cellText(cell) || '–';
    return (
      <p class="headline" style={{ '--characters': text.length }}>
        <strong>{text}</strong>
        {unit}
      </p>
    );
  }
  if (!FEED_COLUMNS.every((wanted) => columns.some(({ name }) => name === wanted))) return <Grid result={result} />;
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

export function TileCard({ tile: { title, query, milliseconds, width, height, unit } }: { tile: Tile }): VNode {
  const live = useLiveQuery(query, milliseconds);
  const rest = live.value?.rest ?? 0;
  return (
    <section
      class={height === 1 ? 'card tile low' : 'card tile'}
      aria-label={title}
      style={{ '--width': width, '--height': height }}
    >
      <header>
        <h2 class="clipped">{title}</h2>
        {rest > milliseconds + NOTICED_MILLISECONDS && (
          <small title="It is refreshed less often, so that ingestion keeps its speed.">
            every {Math.round(rest / 1000)} s
          </small>
        )}
        <a
          class="bare"
          href={linkTo('query', { text: query.trim() })}
          title="Open the query"
          aria-label={`Open the query of ${title}`}
        >
          <Icon name="open" />
        </a>
      </header>
      <div class="content">
        <Contained>
          <Loaded from={live}>{(result) => <Content result={result} unit={unit} />}</Loaded>
        </Contained>
      </div>
    </section>
  );
}
