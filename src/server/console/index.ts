import { invalid } from '../../core/errors.js';
import { prepareQuery } from '../../engine/query.js';
import type { ProjectCheck } from '../../project/check.js';
import type { Route } from '../http/router.js';
import type { ConsoleHost } from './host.js';
import { pageRoutes } from './pages.js';
import { consoleRoutes } from './routes.js';
import { settingAt } from './written.js';

export const checkConsole: ProjectCheck = (trial) => {
  const { config, configFile } = trial.project;
  for (const [index, { query }] of (config.dashboard ?? []).entries()) {
    const path = ['dashboard', index, 'query'];
    trial.at(path, () => {
      const { written, used } = settingAt(configFile, path);
      if (written !== used)
        throw invalid("A tile's query is sent to every reader's browser, so it cannot read the environment.");
      prepareQuery({ text: query }, { catalog: trial.database });
    });
  }
};

/** They read the host's project on each request, so a reload has nothing to change here. */
export function allConsoleRoutes(host: ConsoleHost): Route[] {
  return [...pageRoutes, ...consoleRoutes(host)];
}
