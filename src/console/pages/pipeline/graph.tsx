import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Pipeline, PipelineNode } from '../../../server/console/api.js';
import { useSize } from '../../parts/size.js';
import { layOut, type Placed } from './layout.js';
import { useRates } from './rates.js';

const NODE_HEIGHT = 72;
const ROW_HEIGHT = 84;
const LEAST_PITCH = 190;
const MOST_PITCH = 300;

interface GraphProps {
  readonly pipeline: Pipeline;
  readonly children: (node: PipelineNode, rate: number | undefined) => VNode;
}

export function Graph({ pipeline, children }: GraphProps): VNode {
  const [frame, size] = useSize<HTMLDivElement>();
  const [focus, setFocus] = useState<string>();
  const rates = useRates(pipeline);
  const placed = layOut(pipeline.nodes);
  const all = [...placed.values()];
  const columns = 1 + Math.max(...all.map(({ column }) => column));
  const pitch = Math.max(LEAST_PITCH, Math.min(MOST_PITCH, size.width / (columns - 0.2)));
  const nodeWidth = 0.8 * pitch;
  const width = Math.floor(pitch * (columns - 0.2));
  const height = ROW_HEIGHT * Math.max(...all.map(({ row }) => row)) + NODE_HEIGHT;

  /** An edge that skips columns runs level until the last gap. */
  const curve = (from: Placed, to: Placed): string => {
    const [start, end] = [from, to].map(({ row }) => row * ROW_HEIGHT + NODE_HEIGHT / 2);
    const right = to.column * pitch;
    const bend = right - (pitch - nodeWidth);
    const middle = (bend + right) / 2;
    return `M${from.column * pitch + nodeWidth} ${start}H${bend}C${middle} ${start} ${middle} ${end} ${right} ${end}`;
  };
  const edges = all.flatMap((to) => {
    const { id, inputs, lookups = [] } = to.node;
    return [...inputs, ...lookups].map((input, index) => {
      const from = placed.get(input);
      const kind = index >= inputs.length ? 'lookup' : rates.get(id) ? 'flowing' : '';
      const emphasis = focus === undefined ? '' : focus === id || focus === input ? 'near' : 'far';
      return from && <path key={`${id} ${index}`} class={`${kind} ${emphasis}`} d={curve(from, to)} />;
    });
  });
  return (
    <div class="graph" ref={frame}>
      <ul style={{ '--width': `${width}px`, '--height': `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges}
        </svg>
        {all.map(({ node, column, row }) => (
          <li
            key={node.id}
            style={{
              '--left': `${column * pitch}px`,
              '--top': `${row * ROW_HEIGHT}px`,
              '--width': `${nodeWidth}px`,
              '--height': `${NODE_HEIGHT}px`,
            }}
            onPointerEnter={() => setFocus(node.id)}
            onPointerLeave={() => setFocus(undefined)}
          >
            {children(node, rates.get(node.id))}
          </li>
        ))}
      </ul>
    </div>
  );
}
