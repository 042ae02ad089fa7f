import { useMemo, useRef } from 'preact/hooks';
import type { Pipeline } from '../../../server/console/api.js';

const KEPT_SAMPLES = 5;

/** What passes each node in a second, over the last few replies. */
export function useRates(pipeline: Pipeline): ReadonlyMap<string, number> {
  const samples = useRef<Pipeline[]>([]);
  return useMemo(() => {
    // The clock starts again with the server.
    const earlier = samples.current.filter(({ milliseconds }) => milliseconds < pipeline.milliseconds);
    samples.current = [...earlier, pipeline].slice(-KEPT_SAMPLES);
    const [oldest] = samples.current;
    const seconds = (pipeline.milliseconds - oldest.milliseconds) / 1000;
    const before = new Map(oldest.nodes.map(({ id, passed }) => [id, passed]));
    const rates = new Map<string, number>();
    for (const { id, passed } of seconds > 0 ? pipeline.nodes : []) {
      if (passed !== undefined) rates.set(id, Math.max(0, passed - (before.get(id) ?? passed)) / seconds);
    }
    return rates;
  }, [pipeline]);
}
