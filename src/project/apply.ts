import { EdgehouseError } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import { record } from '../core/shape.js';
import { changesData } from '../engine/commands/changes-data.js';
import { executeCommand } from '../engine/commands/execute.js';
import type { Engine } from '../runtime/engine.js';
import type { Project } from './load.js';
import { type Done, doneBy, pendingSteps } from './pending.js';
import { stepsOf } from './script.js';

const DONE = record<Done>({ digests: 'digests', changesData: 'changesData' });

/** What has run of a project's scripts, by part. */
export function commandLedger(engine: Engine): Ledger<Done> {
  return engine.ledger('commands', DONE);
}

/** Runs what is new in a project's scripts. Call `tryProject` first, so that it does not stop half way. */
export async function applyScripts(engine: Engine, project: Project, afterCommand?: () => void): Promise<void> {
  const ledger = commandLedger(engine);
  const steps = stepsOf(project.commands);
  for (const step of pendingSteps(steps, new Map(ledger.entries), engine.database)) {
    try {
      await executeCommand(engine.database, step.command);
    } catch (error) {
      if (!step.mayFail || !(error instanceof EdgehouseError)) throw error;
      // A drop that found nothing must not come back at the next start, when there is something to lose.
      if (!changesData(step.command)) continue;
    }
    ledger.set(step.part, doneBy(step));
    afterCommand?.();
  }
  // A definition that comes back after an edit has to run again.
  const current = new Set(steps.map(({ part }) => part));
  ledger.deleteWhere((done, part) => !done.changesData && !current.has(part));
}

/** Rules that have not changed keep their state. */
export function applyRules(engine: Engine, project: Project): void {
  const definitions = project.rules.map(({ definition }) => definition);
  const running = engine.rules.list().map(({ definition }) => definition);
  if (JSON.stringify(running) === JSON.stringify(definitions)) return;
  engine.editRules({ verb: 'replaceAll', definitions });
}
