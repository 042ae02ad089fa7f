import type { VNode } from 'preact';
import { type Dashboards, FIRST_DASHBOARD } from '../../../server/console/api.js';
import { Confirm } from '../../parts/confirm.js';
import type { Result } from '../../results/result.js';
import { request } from '../../server/http.js';
import { usePoll } from '../../server/watch.js';
import { linkTo } from '../../shell/route.js';

/** A project with no dashboard gets one. */
const NEW_PLACE = { dashboard: FIRST_DASHBOARD, page: FIRST_DASHBOARD, columns: 12 };

/** Makes a query a tile, and shows it there. */
export function Pin({ query, result }: { query: string; result: Result }): VNode | null {
  const dashboards = usePoll<Dashboards>('api/dashboard', Infinity).value?.dashboards;
  if (!dashboards) return null;
  const known = dashboards.flatMap(({ title, pages, columns }) =>
    pages.map((page) => ({ dashboard: title, page: page.title, columns })),
  );
  const places = known.length > 0 ? known : [NEW_PLACE];
  const isSingleValue = result.rows.length === 1 && result.columns.length === 1;
  const pin = async (fields: FormData): Promise<void> => {
    const { dashboard, page, columns } = places[Number(fields.get('place'))];
    const size = isSingleValue && { width: Math.ceil(columns / 4), height: Math.ceil(columns / 12) };
    const tile = { title: fields.get('title'), query: query.trim(), unit: fields.get('unit') || undefined, ...size };
    await request('api/tiles', { body: { dashboard, page, ...tile } });
    location.hash = linkTo('dashboard', { name: dashboard, page });
  };
  return (
    <Confirm label="Pin to dashboard" title="Pin to a dashboard" verb="Pin" act={pin}>
      <label class="field">
        Title
        <input name="title" required autofocus defaultValue={result.visualization?.Title ?? ''} />
      </label>
      {isSingleValue && (
        <label class="field">
          Unit
          <input name="unit" />
        </label>
      )}
      {places.length > 1 && (
        <label class="field">
          Page
          <select name="place">
            {places.map(({ dashboard, page }, index) => (
              <option key={index} value={index}>
                {page === dashboard ? page : `${dashboard} · ${page}`}
              </option>
            ))}
          </select>
        </label>
      )}
      <p class="muted">The tile is added to the project's file, where it can be moved, resized or removed.</p>
    </Confirm>
  );
}
