import type { VNode } from 'preact';
import { numberText } from '../format.js';
import { Legend } from './legend.js';
import { type ChartData, colourOf } from './series.js';

const MAX_CATEGORIES = 200;

export function Bars({ data }: { data: ChartData }): VNode {
  const labels = data.labels.slice(0, MAX_CATEGORIES);
  const ends: readonly (readonly (number | null)[])[] = data.tops ?? data.series.map(({ values }) => values);
  const all = ends.flatMap((values) => values.slice(0, MAX_CATEGORIES).map((value) => value ?? 0));
  const [low, high] = [Math.min(0, ...all), Math.max(0, ...all)];
  const share = (length: number): string => `${(100 * length) / (high - low || 1)}%`;
  const cut = labels.length < data.labels.length ? [`Only the first ${MAX_CATEGORIES} bars are drawn.`] : [];
  const bar = (value: number | null, series: number): VNode | null =>
    value === null ? null : (
      <dd key={series}>
        <i
          style={{
            marginLeft: share(Math.min(value, 0) - low),
            width: share(Math.abs(value)),
            background: colourOf(series),
          }}
        />
        {numberText(value)}
      </dd>
    );
  const stack = (index: number, total: number): VNode => (
    <dd class="pile">
      {data.series.map(({ name, values: { [index]: value } }, series) =>
        value ? (
          <i
            key={series}
            title={`${name}: ${numberText(value)}`}
            style={{ width: share(value), background: colourOf(series) }}
          />
        ) : null,
      )}
      <span class="total">{numberText(total)}</span>
    </dd>
  );
  return (
    <figure class="chart">
      <dl class="bars">
        {labels.map((label, index) => (
          <div key={index}>
            <dt>{label}</dt>
            {data.tops
              ? stack(index, data.tops[0][index])
              : data.series.map(({ values }, series) => bar(values[index], series))}
          </div>
        ))}
      </dl>
      <Legend entries={data.series} notes={[...data.notes, ...cut]} />
    </figure>
  );
}
