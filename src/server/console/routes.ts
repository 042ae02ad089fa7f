import { basename } from 'node:path';
import * as z from 'zod';
import { countAlarms } from '../../rules/roster.js';
import type { Exchange } from '../http/exchange.js';
import type { Route } from '../http/router.js';
import { jsonRoute } from '../http/router.js';
import { sumOf } from '../routes/objects.js';
import type { Session } from './api.js';
import { dashboardsOf } from './dashboards.js';
import { editRoutes } from './edit-routes.js';
import { entitiesOf, findingsIn, functionHelp } from './editing.js';
import { sendEncoded } from './encode.js';
import type { ConsoleHost } from './host.js';
import { pageRoutes } from './pages.js';
import { pipelineOf } from './pipeline.js';
import { problemTexts } from './problems.js';
import { rawMessagesOf } from './raw-messages.js';
import { suggestionFor } from './suggestion.js';

const textSchema = z.strictObject({ text: z.string() });
const sourceSchema = z.strictObject({ source: z.string() });
const topicSchema = z.strictObject({ topic: z.string() });

function sessionOf({ engine, project }: ConsoleHost, { grant }: Exchange): Session {
  return {
    project: basename(project.files.directory),
    user: project.config.tokens?.length ? grant?.name : undefined,
    isAdmin: grant?.roles.has('admin') === true,
    hasDashboard: dashboardsOf(project.config).length > 0,
    problems: problemTexts(engine),
    ...sumOf(engine.rules.list().map(({ name }) => countAlarms(engine.rules.roster(name)))),
  };
}

/** They read the host's project on each request, so a reload has nothing to change here. */
export function consoleRoutes(host: ConsoleHost): Route[] {
  const { engine } = host;
  const { gate } = host.network;
  const encode = (exchange: Exchange): Promise<void> => gate.run(exchange.signal, () => sendEncoded(exchange));

  return [
    ...pageRoutes,
    jsonRoute('GET', '/api/session', 'read', (exchange) => sessionOf(host, exchange)),
    jsonRoute('GET', '/api/dashboard', 'read', () => ({
      now: Date.now(),
      dashboards: dashboardsOf(host.project.config),
    })),
    jsonRoute('GET', '/api/saved-queries', 'read', () => ({ queries: host.project.config.savedQueries ?? [] })),
    jsonRoute('GET', '/api/pipeline', 'read', () => pipelineOf(host)),
    jsonRoute('GET', '/api/schema', 'read', () => ({ entities: entitiesOf(engine.database) })),
    jsonRoute('GET', '/api/functions', 'read', () => ({ functions: functionHelp() })),
    jsonRoute('POST', '/api/check', 'read', async (exchange) =>
      findingsIn(await exchange.json(textSchema), engine.database),
    ),
    { method: 'POST', path: '/api/encode', role: 'read', handle: encode },
    // A message may hold what no table keeps, such as a device's key.
    jsonRoute('GET', '/api/source-messages', 'admin', (exchange) => ({
      messages: rawMessagesOf(host, exchange.query(sourceSchema).source),
    })),
    jsonRoute('GET', '/api/suggestion', 'read', (exchange) => suggestionFor(host, exchange.query(topicSchema).topic)),
    ...editRoutes(host),
  ];
}
