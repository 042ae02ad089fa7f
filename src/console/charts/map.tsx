import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { numberText } from '../format.js';
import { useSize } from '../parts/size.js';
import { placeLabels } from './map-labels.js';
import type { MapPoint, MapPoints, Place } from './map-points.js';
import { steppedBy } from './step.js';

const MARGIN_PIXELS = 30;
const RAMP_STEPS = 4;

function colourAt(value: number, scale: MapPoints['scale']): string {
  if (!scale) return 'var(--accent)';
  if (!Number.isFinite(value)) return 'var(--line-strong)';
  const share = scale.high > scale.low ? (value - scale.low) / (scale.high - scale.low) : 0.5;
  const position = RAMP_STEPS * Math.max(0, Math.min(1, share));
  const step = Math.min(Math.floor(position), RAMP_STEPS - 1);
  return `color-mix(in oklab, var(--ramp-${step}), var(--ramp-${step + 1}) ${Math.round(100 * (position - step))}%)`;
}

/** The longest of 1, 2 and 5 times a power of ten that is no longer than this. */
function roundLength(metres: number): number {
  const power = 10 ** Math.floor(Math.log10(metres));
  return power * ([5, 2].find((factor) => factor * power <= metres) ?? 1);
}

/** Points on a square grid, with no tiles behind them. */
export function PointMap({ points, areas, scale, note, unit = '' }: MapPoints & { unit?: string }): VNode {
  const [frame, { width, height }] = useSize<HTMLDivElement>();
  const [cursor, setCursor] = useState(-1);
  const textOf = ({ name, value }: MapPoint): string =>
    [name, Number.isFinite(value) && `${numberText(value)} ${unit}`].filter(Boolean).join(': ');
  const step = (event: KeyboardEvent): void => setCursor(steppedBy(event, cursor, points.length) ?? cursor);
  const fit = (pixels: number, axis: 'x' | 'y'): number =>
    Math.max(pixels / 2 - MARGIN_PIXELS, 1) / Math.max(50, ...points.map((point) => point[axis]));
  const zoom = Math.min(fit(width, 'x'), fit(height, 'y'));
  const metres = roundLength(90 / zoom);
  const square = metres * zoom;
  const lines = (length: number): number[] =>
    Array.from(
      { length: 2 * Math.ceil(length / 2 / square) },
      (_, index) => (index - Math.floor(length / 2 / square)) * square,
    );
  const grid = [
    ...lines(width).map((x) => `M${x} ${-height}V${height}`),
    ...lines(height).map((y) => `M${-width} ${y}H${width}`),
  ];
  const radius = Math.max(2.5, Math.min(7, Math.min(width, height) / Math.sqrt(points.length) / 6.5));
  const inPixels = ({ name, x, y }: Place): Place => ({ name, x: x * zoom, y: y * zoom });
  return (
    <figure class="chart map">
      <div class="canvas" ref={frame}>
        <svg
          viewBox={`${-width / 2} ${-height / 2} ${width} ${height}`}
          role="img"
          aria-label="A map of points"
          tabindex={0}
          onKeyDown={step}
          onBlur={() => setCursor(-1)}
        >
          <path d={grid.join('')} />
          {placeLabels(areas.map(inPixels), points.map(inPixels), radius).map(({ x, y, name }) => (
            <text key={name} x={x} y={y}>
              {name}
            </text>
          ))}
          {points.map((point, index) => (
            <circle
              key={index}
              class={index === cursor ? 'chosen' : ''}
              cx={point.x * zoom}
              cy={point.y * zoom}
              r={radius}
              style={{ fill: colourAt(point.value, scale) }}
              onPointerDown={() => setCursor(index)}
            >
              <title>{textOf(point)}</title>
            </circle>
          ))}
        </svg>
        {points[cursor] && <span class="place">{textOf(points[cursor])}</span>}
      </div>
      <figcaption>
        {scale && (
          <span class="ramp">
            <b>{scale.name}</b>
            {numberText(scale.low)}
            <i />
            {numberText(scale.high)} {unit}
          </span>
        )}
        {note}
        <span class="ruler">
          {metres < 1000 ? `${metres} m` : `${numberText(metres / 1000)} km`}
          <i style={{ width: `${square}px` }} />
        </span>
      </figcaption>
    </figure>
  );
}
