import type { Metric, Metrics } from '../health/metrics.js';

/** A metric without labels, which is read only when someone looks. A name that ends in `_total` makes a counter. */
export function addGauge(metrics: Metrics, name: string, help: string, read: () => number): void {
  const type: Metric['type'] = name.endsWith('_total') ? 'counter' : 'gauge';
  metrics.add({ name: `edgehouse_${name}`, help, type, samples: () => [{ labels: {}, value: read() }] });
}
