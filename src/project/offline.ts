import type { Clock } from '../core/clock.js';
import { seededRandom } from '../core/random.js';
import type { Log } from '../health/log.js';
import type { Engine } from '../runtime/engine.js';
import { openEngine } from '../runtime/open.js';
import { applyScripts } from './apply.js';
import { type ProjectCheck, tryProject } from './check.js';
import type { Project } from './load.js';

export interface OfflineOptions {
  readonly clock?: Clock;
  readonly log?: Log;
  readonly checks?: readonly ProjectCheck[];
}

/** An engine in memory that has run a project's scripts. Its rules and references are not in place yet. */
export async function openOffline(project: Project, { clock, log, checks }: OfflineOptions): Promise<Engine> {
  const engine = await openEngine({ clock, log, random: seededRandom(0), origin: 'replay' });
  for (const warning of (await tryProject(engine, project, checks)).warnings) engine.log('warn', warning);
  await applyScripts(engine, project);
  return engine;
}
