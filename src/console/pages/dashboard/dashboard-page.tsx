import type { VNode } from 'preact';
import type { Tile } from '../../../server/console/api.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll } from '../../server/watch.js';
import { TileCard } from './tile.js';

const EXAMPLE = `dashboard:
  - title: Alerts by rule
    query: Alerts | summarize count() by rule | render barchart`;

export function DashboardPage(): VNode {
  return (
    <Loaded from={usePoll<{ tiles: Tile[] }>('api/dashboard', 10_000)}>
      {({ tiles }) =>
        tiles.length === 0 ? (
          <Empty title="No tiles yet">
            <p>A tile is a title and a query in edgehouse.yaml.</p>
            <pre class="sample">{EXAMPLE}</pre>
          </Empty>
        ) : (
          <div class="dashboard">
            {tiles.map((tile, index) => (
              <TileCard key={index} tile={tile} />
            ))}
          </div>
        )
      }
    </Loaded>
  );
}
