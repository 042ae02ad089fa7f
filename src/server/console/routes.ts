import { basename } from 'node:path';
import * as z from 'zod';
import { ruleSchema } from '../../rules/definition.js';
import type { Exchange } from '../http/exchange.js';
import type { Route } from '../http/router.js';
import { QueryGate } from '../query-gate.js';
import type { Session } from './api.js';
import { dashboardsOf } from './dashboards.js';
import { downloadSchema, sendDownload } from './download.js';
import { entitiesOf, findingsIn, functionHelp } from './editing.js';
import type { ConsoleHost } from './host.js';
import { pipelineOf } from './pipeline.js';
import { previewRule } from './preview.js';
import { problemTexts } from './problems.js';
import { ruleSaver } from './save-rule.js';

const textSchema = z.strictObject({ text: z.string() });

function sessionOf({ engine, project }: ConsoleHost, { grant }: Exchange): Session {
  return {
    project: basename(project.files.directory),
    user: project.config.tokens?.length ? grant?.name : undefined,
    isAdmin: grant?.roles.has('admin') === true,
    hasDashboard: dashboardsOf(project.config).length > 0,
    problems: problemTexts(engine),
  };
}

function answering(
  method: Route['method'],
  path: string,
  role: Route['role'],
  answer: (exchange: Exchange) => unknown,
): Route {
  return { method, path, role, handle: async (exchange) => exchange.sendJson(await answer(exchange)) };
}

export function consoleRoutes(host: ConsoleHost): Route[] {
  const { engine } = host;
  const gate = new QueryGate();
  const saveRule = ruleSaver(host);

  const download = async (exchange: Exchange): Promise<void> => {
    const request = await exchange.json(downloadSchema);
    await gate.run(exchange.signal, (sent) => sendDownload(engine, request, exchange, sent));
  };

  return [
    answering('GET', '/api/session', 'read', (exchange) => sessionOf(host, exchange)),
    answering('GET', '/api/dashboard', 'read', () => ({
      now: Date.now(),
      dashboards: dashboardsOf(host.project.config),
    })),
    answering('GET', '/api/saved-queries', 'read', () => ({ queries: host.project.config.savedQueries ?? [] })),
    answering('GET', '/api/pipeline', 'read', () => pipelineOf(host)),
    answering('GET', '/api/schema', 'read', () => ({ entities: entitiesOf(engine.database) })),
    answering('GET', '/api/functions', 'read', () => ({ functions: functionHelp() })),
    answering('POST', '/api/check', 'read', async (exchange) =>
      findingsIn(await exchange.json(textSchema), engine.database),
    ),
    { method: 'POST', path: '/api/download', role: 'read', handle: download },
    answering('POST', '/api/preview', 'admin', async (exchange) => {
      const rule = await exchange.json(ruleSchema);
      return gate.run(exchange.signal, () => previewRule(engine, rule, exchange.signal));
    }),
    answering('POST', '/api/rules', 'admin', async (exchange) => ({
      file: await saveRule(await exchange.json(ruleSchema)),
    })),
  ];
}
