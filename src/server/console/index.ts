import type { Route } from '../http/router.js';
import type { ConsoleHost } from './host.js';
import { pageRoutes } from './pages.js';
import { consoleRoutes } from './routes.js';

/** They read the host's project on each request, so a reload has nothing to change here. */
export function allConsoleRoutes(host: ConsoleHost): Route[] {
  return [...pageRoutes, ...consoleRoutes(host)];
}
