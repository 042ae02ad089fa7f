import type { Service } from '../connector/service.js';
import { openUrlOrigin } from '../net/http/origin.js';
import { openPostgresOrigin } from '../net/postgres/origin.js';
import type { Project } from '../project/load.js';
import type { Engine } from '../runtime/engine.js';
import { LiveReferences } from './live.js';
import type { Origin } from './origin.js';
import type { ReferenceConfig } from './settings.js';

export { checkReferenceFiles, checkReferences } from './check.js';

export function openOrigin(config: ReferenceConfig): Origin {
  return config.postgres ? openPostgresOrigin(config.postgres, config) : openUrlOrigin(config.url ?? '', config);
}

/** Resolves once every reference table has a version. Until `signal` aborts, it waits for a server that is away. */
export async function startReferences(
  engine: Engine,
  project: Project,
  signal?: AbortSignal,
): Promise<Service<Project>> {
  const references = new LiveReferences(engine, openOrigin);
  try {
    await references.reconfigure(project, signal);
    return references;
  } catch (error) {
    await references.close();
    throw error;
  }
}
