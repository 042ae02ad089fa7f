import type { VNode } from 'preact';
import { colourOf } from './series.js';

export interface LegendEntry {
  readonly name: string;
  readonly value?: string;
  /** By default, that of the series in its place. */
  readonly colour?: string;
}

interface LegendProps {
  readonly entries: readonly LegendEntry[];
  readonly notes: readonly string[];
}

/** The notes come first, so that a long list cannot push them out of view. */
export function Legend({ entries, notes }: LegendProps): VNode {
  return (
    <ul class="legend">
      {notes.length > 0 && <li class="note">{notes.join(' ')}</li>}
      {entries.map(({ name, value, colour }, index) => (
        <li key={index}>
          <i style={{ background: colour ?? colourOf(index) }} />
          <span>{name}</span>
          {value !== undefined && <b>{value}</b>}
        </li>
      ))}
    </ul>
  );
}
