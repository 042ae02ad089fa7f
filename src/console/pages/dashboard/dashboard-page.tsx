import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Dashboard, Dashboards } from '../../../server/console/api.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll } from '../../server/watch.js';
import { addressWith, linkTo, useRoute } from '../../shell/route.js';
import { chosenIn, parameterText, timeRangeIn } from './choices.js';
import { ParameterPicker, TimePicker } from './pickers.js';
import { isTime, type Scope } from './scope.js';
import { TileCard } from './tile.js';

const EXAMPLE = `dashboard:
  - title: Alerts by rule
    query: Alerts | summarize count() by rule | render barchart`;

function NoTiles(): VNode {
  return (
    <Empty title="No tiles yet">
      <p>
        Run a <a href={linkTo('query')}>query</a> and pin its result, or write a tile in edgehouse.yaml.
      </p>
      <pre class="sample">{EXAMPLE}</pre>
    </Empty>
  );
}

interface ViewProps {
  readonly dashboard: Dashboard;
  readonly titles: readonly string[];
  now(): number;
}

function DashboardView({ dashboard, titles, now }: ViewProps): VNode {
  const { title, pages, columns, timeRange } = dashboard;
  const address = useRoute().parameters;
  const page = pages.find((each) => each.title === address.get('page')) ?? pages[0];
  const [offered, setOffered] = useState<ReadonlyMap<string, string[]>>(new Map());
  const used = new Set(page.tiles.flatMap(({ query }) => query?.parameters.map(({ name }) => name) ?? []));
  const pickers = dashboard.parameters
    .filter(({ name }) => used.has(name))
    .map((parameter) => ({ parameter, chosen: chosenIn(address, parameter, offered.get(parameter.name)) }));
  const values = pickers
    .map(({ parameter, chosen }) => [parameter.name, parameterText(parameter, chosen, offered.get(parameter.name))])
    .filter(([, text]) => text !== undefined);
  const scope: Scope = { range: timeRangeIn(address, timeRange), values: Object.fromEntries(values), now };
  return (
    <>
      <div class="dashboard-bar">
        {titles.length > 1 && (
          <select
            aria-label="Dashboard"
            value={title}
            onChange={({ currentTarget }) => location.assign(linkTo('dashboard', { name: currentTarget.value }))}
          >
            {titles.map((each) => (
              <option key={each} value={each}>
                {each}
              </option>
            ))}
          </select>
        )}
        {pages.length > 1 && (
          <nav aria-label={`Pages of ${title}`}>
            {pages.map((each) => (
              <a
                key={each.title}
                href={addressWith({ page: [each.title] })}
                aria-current={each === page ? 'page' : undefined}
              >
                {each.title}
              </a>
            ))}
          </nav>
        )}
        {[...used].some(isTime) && <TimePicker scope={scope} usual={timeRange} />}
        {pickers.map(({ parameter, chosen }) => (
          <ParameterPicker
            key={parameter.name}
            parameter={parameter}
            chosen={chosen}
            scope={scope}
            onOffered={(known) => setOffered((old) => new Map(old).set(parameter.name, known))}
          />
        ))}
      </div>
      {page.tiles.length === 0 ? (
        <NoTiles />
      ) : (
        <div class="dashboard" key={page.title} style={{ '--columns': columns }}>
          {page.tiles.map((tile, index) => (
            <TileCard key={index} tile={tile} columns={columns} scope={scope} />
          ))}
        </div>
      )}
    </>
  );
}

export function DashboardPage(): VNode {
  const name = useRoute().parameters.get('name');
  const polled = usePoll<Dashboards>('api/dashboard', 10_000);
  const clockOffset = useMemo(() => (polled.value?.now ?? 0) - performance.now(), [polled.value]);
  return (
    <Loaded from={polled}>
      {({ dashboards }) => {
        const dashboard = dashboards.find(({ title }) => title === name) ?? dashboards.at(0);
        if (!dashboard) return <NoTiles />;
        const titles = dashboards.map(({ title }) => title);
        return (
          <DashboardView
            key={dashboard.title}
            dashboard={dashboard}
            titles={titles}
            now={() => performance.now() + clockOffset}
          />
        );
      }}
    </Loaded>
  );
}
