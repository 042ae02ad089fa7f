import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { VirtualClock } from '../../src/core/clock.js';
import { TICKS_PER_SECOND } from '../../src/core/types.js';
import { applyScripts } from '../../src/project/apply.js';
import { checkProject } from '../../src/project/check.js';
import { folder } from '../../src/project/files.js';
import { loadProject } from '../../src/project/load.js';
import { checkReferences } from '../../src/references/check.js';
import { References } from '../../src/references/service.js';
import { openEngine } from '../../src/runtime/open.js';
import { fromCivil } from '../../src/values/datetime.js';
import { scratch, valuesOf } from '../files/support.js';

export const NAMES = '.create table Names (id: long, name: string)\n';

export function projectWith(reference: object, files: Record<string, string> = {}) {
  const config = JSON.stringify({ references: [{ table: 'Names', ...reference }] });
  return scratch({ 'schema.kql': NAMES, 'edgehouse.yaml': config, ...files });
}

/** A gateway's reference tables, on a clock that starts at 10:00 on 1 May 2024. */
export async function start(directory: string, { isDurable = false } = {}) {
  const clock = new VirtualClock(fromCivil(2024, 5, 1, 10));
  const logged: string[] = [];
  const dataDir = isDurable ? join(directory, '.edgehouse') : undefined;
  const engine = await openEngine({ clock, dataDir, log: (_, message) => logged.push(message) });
  onTestFinished(() => engine.close());
  const project = loadProject(folder(directory));
  await checkProject(engine, project, [checkReferences]);
  await applyScripts(engine, project);
  const service = new References(engine);
  onTestFinished(() => service.close());
  await service.reconfigure(project);
  const rows = async (text = 'Names | order by id asc | project name') => {
    const [result] = await engine.query({ text });
    return valuesOf(result.schema, result.rows).flat();
  };
  return {
    engine,
    clock,
    logged,
    service,
    rows,
    problems: () =>
      engine.problems
        .list()
        .map(({ cause }) => cause)
        .join('\n'),
    metric: (name: string) =>
      [
        ...([...engine.metrics.all()].find((metric) => metric.name === `edgehouse_reference_${name}`)?.samples() ?? []),
      ][0]?.value,
    /** Lets the clock run, a second at a time, until the check passes. */
    until: (check: () => unknown) =>
      vi.waitFor(
        () => {
          clock.advance(TICKS_PER_SECOND);
          return check();
        },
        { timeout: 30_000, interval: 20 },
      ),
    async stop() {
      await service.close();
      await engine.close();
    },
  };
}
