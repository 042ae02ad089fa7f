import type { VNode } from 'preact';
import { colourOf } from './series.js';

export interface LegendEntry {
  readonly name: string;
  readonly value?: string;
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
      {entries.map(({ name, value }, index) => (
        <li key={index}>
          <i style={{ background: colourOf(index) }} />
          <span>{name}</span>
          {value !== undefined && <b>{value}</b>}
        </li>
      ))}
    </ul>
  );
}
