import type { Figure } from '../measure.js';

/** Each runs in a process of its own, so that none warms up or litters for another. */
export const suites: Record<string, () => Promise<Figure[]>> = {
  json: async () => (await import('./hot-path.js')).json(),
  'untidy-json': async () => (await import('./hot-path.js')).untidyJson(),
  msgpack: async () => (await import('./hot-path.js')).messagePack(),
  'single-events': async () => (await import('./hot-path.js')).singleEvents(),
  telemetry: async () => (await import('./nested.js')).nestedIngestion('telemetry'),
  'opc-ua': async () => (await import('./nested.js')).nestedIngestion('opcUa'),
  lorawan: async () => (await import('./nested.js')).nestedIngestion('loRaWan'),
  shifting: async () => (await import('./nested.js')).nestedIngestion('shifting'),
  'nested-queries': async () => (await import('./nested.js')).nestedQueries(),
  duckdb: async () => (await import('./peers.js')).duckDb(),
  'json-rules-engine': async () => (await import('./peers.js')).jsonRulesEngine(),
  queries: async () => (await import('./queries.js')).queries(),
  scaling: async () => (await import('./scaling.js')).scaling(),
  'row-memory': async () => (await import('./scaling.js')).rowMemory(),
  footprint: async () => (await import('./footprint.js')).footprint(),
  'rule-objects': async () => (await import('./rule-objects.js')).ruleObjects(),
  'reference-swap': async () => (await import('./reference-swap.js')).referenceSwap(),
  'sim-fraud': async () => (await import('./sim-fraud.js')).simFraud(),
  broker: async () => (await import('./sockets.js')).embeddedBroker(),
  'node-red': async () => (await import('./sockets.js')).againstNodeRed(),
  qos1: async () => (await import('./sockets.js')).durableQos1(),
  console: async () => (await import('./sockets.js')).openConsole(),
  latency: async () => (await import('./latency.js')).latency(),
  restart: async () => (await import('./restart.js')).restart(),
};
