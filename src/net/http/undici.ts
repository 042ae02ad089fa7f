// The parts of undici that are used. Its index would also load fetch, WebSocket, caches and mocks, at over twice the
// time and memory, and would set the dispatcher of the host program's own `fetch`. These paths are no public API, so the
// build bundles them, at the version of the lock file.
import methods from 'undici/lib/api/index.js';
import Dispatcher from 'undici/lib/dispatcher/dispatcher.js';

export { default as Agent } from 'undici/lib/dispatcher/agent.js';
export { default as EnvHttpProxyAgent } from 'undici/lib/dispatcher/env-http-proxy-agent.js';

// As its index does. It gives every agent `request`, and the `connect` that opens a proxy's tunnel.
Object.assign(Dispatcher.prototype, methods);
