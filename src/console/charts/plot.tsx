import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { counted, numberText, timeText, timeZone } from '../format.js';
import { useSize } from '../parts/size.js';
import { theme } from '../shell/theme.js';
import { useStore } from '../store.js';
import { Legend } from './legend.js';
import { type PlotProps, plotOptions } from './plot-options.js';
import { steppedBy } from './step.js';

/** Lines, areas, columns or points. The legend has the values at the cursor, or else those that are current. */
export function Plot(props: PlotProps): VNode {
  const { data, mark, events } = props;
  const [frame, size] = useSize<HTMLDivElement>();
  const [cursor, setCursor] = useState<number>();
  const plot = useRef<uPlot | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  const shape = [useStore(theme), mark, data.axis, !data.tops, data.series.length, size.width > 0].join();
  useLayoutEffect(() => {
    if (!frame.current || size.width === 0) return;
    plot.current = new uPlot({ ...plotOptions(() => latest.current, setCursor), ...size }, undefined, frame.current);
    return () => plot.current?.destroy();
  }, [shape]);
  useLayoutEffect(() => {
    const heights = data.tops ?? data.series.map(({ values }) => values);
    plot.current?.setData([data.xs, ...heights] as unknown as uPlot.AlignedData);
  }, [shape, data, events]);
  useLayoutEffect(() => plot.current?.setSize(size), [size]);

  const at = cursor !== undefined && cursor < data.xs.length ? cursor : undefined;
  const entries = data.series.map(({ name, values, isCurrent }) => {
    const value =
      at !== undefined
        ? values[at]
        : data.axis === 'time' && isCurrent
          ? values.findLast((each) => each !== null)
          : null;
    return { name, value: typeof value === 'number' ? numberText(value) : undefined };
  });
  const place = at === undefined ? undefined : data.axis === 'time' ? timeText(data.xs[at]) : data.labels[at];
  const anomalies = data.series.reduce((count, series) => count + (series.anomalies?.length ?? 0), 0);
  const notes = anomalies > 0 ? [`Marked: ${counted(anomalies, 'anomalous point')}.`, ...data.notes] : data.notes;
  const step = (event: KeyboardEvent): void => {
    const next = steppedBy(event, at, data.xs.length);
    if (next === undefined) return;
    plot.current?.setCursor({ left: plot.current.valToPos(data.xs[next], 'x'), top: 0 });
    setCursor(next);
  };
  return (
    <figure class="chart">
      <div
        class="canvas"
        ref={frame}
        role="img"
        aria-label={`A chart of ${counted(data.xs.length, 'point')}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The arrow keys read it point by point.
        tabIndex={0}
        onKeyDown={step}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      >
        {place && <span class="place">{place}</span>}
      </div>
      {data.axis === 'time' && <small class="zone">Time zone: {timeZone}</small>}
      <Legend entries={entries} notes={notes} />
    </figure>
  );
}
