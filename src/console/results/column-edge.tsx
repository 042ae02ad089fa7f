import type { VNode } from 'preact';

const LEAST_PIXELS = 48;
const STEPS: Readonly<Record<string, number>> = { ArrowLeft: -24, ArrowRight: 24 };

/** The edge of a heading, which the pointer and the arrow keys move. */
export function ColumnEdge({
  name,
  width,
  onResize,
}: {
  name: string;
  width: number;
  onResize(width: number): void;
}): VNode {
  const resize = (edge: HTMLElement, widthOf: (heading: DOMRect) => number): void => {
    const heading = edge.closest('th')?.getBoundingClientRect();
    if (heading) onResize(Math.max(LEAST_PIXELS, Math.round(widthOf(heading))));
  };
  return (
    <hr
      class="edge"
      tabIndex={0}
      aria-orientation="vertical"
      aria-label={`Width of ${name}`}
      aria-valuenow={width}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget: edge, pointerId, clientX }) =>
        edge.hasPointerCapture(pointerId) && resize(edge, ({ left }) => clientX - left)
      }
      onKeyDown={(event) => {
        if (!(event.key in STEPS)) return;
        event.preventDefault();
        resize(event.currentTarget, (heading) => heading.width + STEPS[event.key]);
      }}
    />
  );
}
