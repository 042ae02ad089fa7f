import type { VNode } from 'preact';
import { numberText } from '../format.js';
import { Empty } from '../parts/states.js';
import { Legend } from './legend.js';
import { colourOf } from './series.js';
import { type PieData, totalOf } from './slices.js';

/** Neither none nor all, unless it is. */
function shareText(share: number): string {
  if (share < 0.001) return '<0.1%';
  return share > 0.999 && share < 1 ? '>99.9%' : `${(100 * share).toFixed(1)}%`;
}

export function Pie({ slices, notes }: PieData): VNode {
  const total = totalOf(slices);
  if (total === 0) return <Empty title="No values above zero" />;
  const entries = slices.map(({ name, size, isRest }, index) => ({
    name,
    colour: isRest ? 'var(--line-strong)' : colourOf(index),
    value: `${numberText(size)} · ${shareText(size / total)}`,
  }));
  return (
    <figure class="chart pie">
      <svg viewBox="-50 -50 100 100" role="img" aria-label="A pie chart">
        {slices.map(({ size }, index) => (
          <circle
            key={index}
            r="38"
            pathLength={360}
            stroke-dasharray={`${Math.max(0.2, (360 * size) / total - 0.8)} 360`}
            transform={`rotate(${(360 * totalOf(slices.slice(0, index))) / total - 90})`}
            style={{ stroke: entries[index].colour }}
          />
        ))}
      </svg>
      <Legend entries={entries} notes={notes} />
    </figure>
  );
}
