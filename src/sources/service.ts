import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../connector/service.js';
import { loadFormat } from '../formats/registry.js';
import { checkRequest } from '../net/http/fetch.js';
import { Poller, pollBookmarks } from '../net/http/source.js';
import type { ProjectCheck } from '../project/check.js';
import type { Project } from '../project/load.js';
import type { Engine } from '../runtime/engine.js';
import { type HttpSourceConfig, isHttpSource } from './settings.js';

export const checkPolling: ProjectCheck = (trial) => {
  for (const [index, { http }] of (trial.project.config.sources ?? []).entries()) {
    if (http) trial.at(['sources', index, 'http'], () => checkRequest(http.url, http.headers));
  }
};

/** Runs a project's HTTP sources. */
export async function startPolling(engine: Engine, project: Project): Promise<Service<Project>> {
  const running = new Map<string, Poller>();

  const closeAllBut = async (configs: readonly HttpSourceConfig[]): Promise<void> => {
    for (const [name, poller] of running) {
      if (configs.some((config) => isDeepStrictEqual(config, poller.config))) continue;
      running.delete(name);
      await poller.close();
    }
  };

  const reconfigure = async ({ config: { sources = [] } }: Project): Promise<void> => {
    const configs = sources.filter(isHttpSource);
    await closeAllBut(configs);
    for (const config of configs) {
      await loadFormat(config.format ?? 'json');
      if (!running.has(config.name)) running.set(config.name, new Poller(engine, config));
    }
    const bookmarks = pollBookmarks(engine);
    for (const name of [...bookmarks.entries.keys()]) if (!running.has(name)) bookmarks.delete(name);
  };

  await reconfigure(project);
  return { reconfigure, close: () => closeAllBut([]) };
}
