import {
  type ConnectorContext,
  checkConnector,
  chosenBy,
  contextOf,
  type ProjectPart,
  type Publisher,
  type Registry,
  type TrialPart,
} from '../connector/connector.js';
import { Running, type Service } from '../connector/reload.js';
import { invalid } from '../core/errors.js';
import { checkWindowed } from '../engine/database/finished-windows.js';
import type { Letter } from '../runtime/dead-letters/letters.js';
import { DEAD_LETTERS, FORWARD_SOURCE } from '../runtime/dead-letters/table.js';
import type { Engine } from '../runtime/engine.js';
import { keepsNoRows } from './cursor.js';
import { Cursors } from './cursors.js';
import { Forwarder } from './forwarder.js';
import { refusedLedger } from './refused.js';
import { type ForwardConfig, forwardNameOf } from './settings.js';
import type { Target, TargetConnector } from './target.js';

type Project = ProjectPart<
  { readonly forward?: readonly ForwardConfig[]; readonly references?: readonly { readonly table: string }[] },
  { readonly targets: Registry<TargetConnector> }
>;

type Trial = TrialPart<Project>;

/** Runs a project's forwards. Make it before the project's scripts run, as `Cursors` needs. */
export class Forwards implements Service<Project> {
  private readonly cursors: Cursors;
  private readonly running = new Running<ForwardConfig, Forwarder>();

  constructor(
    private readonly engine: Engine,
    private readonly publisher: Publisher,
  ) {
    this.cursors = new Cursors(engine);
  }

  async reconfigure(project: Project): Promise<void> {
    const { engine, running } = this;
    const configs = project.config.forward ?? [];
    const context = contextOf(project, engine.clock, this.publisher);
    await running.closeAllBut(configs);
    const names = configs.map(forwardNameOf);
    refusedLedger(engine).deleteWhere(({ forward }) => !names.includes(forward));
    for (const [index, cursor] of this.cursors.arrange(configs).entries()) {
      const config = configs[index];
      if (running.for(config)) continue;
      running.parts.add(new Forwarder(engine, config, cursor, createTarget(project, config, context)));
    }
  }

  /** Sends a dead letter's row again. Throws if the letter is of no forward that runs. */
  async resend(letter: Letter): Promise<void> {
    const name = letter.Source.slice(FORWARD_SOURCE.length);
    const forwarder = [...this.running.parts].find((each) => each.name === name);
    if (!forwarder) throw invalid(`There is no longer a forward named '${name}'.`);
    await forwarder.resend(letter);
  }

  close(): Promise<void> {
    return this.running.closeAllBut([]);
  }
}

function createTarget(project: Project, config: ForwardConfig, context: ConnectorContext): Target {
  const { connector, settings } = chosenBy(project.connectors.targets, config);
  return connector.create(settings, { ...context, table: config.table });
}

export function checkForwarding(trial: Trial): void {
  const { project } = trial;
  const context = contextOf(project);
  const names = new Set<string>();
  for (const [index, config] of (project.config.forward ?? []).entries()) {
    const name = forwardNameOf(config);
    const path = ['forward', index];
    const chosen = chosenBy(project.connectors.targets, config);
    trial.at(path, () => {
      if (names.has(name)) throw invalid(`Another forward is named '${name}'. Give one of them a 'name'.`);
      names.add(name);
    });
    trial.at([...path, 'table'], () => checkTable(trial, config.table));
    trial.at([...path, 'finishedAfter'], () => {
      if (config.finishedAfter !== undefined && trial.database.tables.has(config.table))
        throw invalid(`'finishedAfter' is for a view's windows, and '${config.table}' is a table.`);
    });
    if (trial.at([...path, chosen.kind], () => createTarget(project, config, context)))
      checkConnector(trial, path, chosen, { subject: `the forward '${name}'`, table: config.table });
  }
}

function checkTable({ database, project }: Trial, name: string): void {
  const view = database.views.get(name);
  if (view) {
    checkWindowed(view, 'Forward its source table.');
    return;
  }
  const table = database.table(name);
  if (name === DEAD_LETTERS) throw invalid(`${DEAD_LETTERS} takes the rows that a forward gives up, and stays here.`);
  if (!database.keepsRows(table)) throw invalid(keepsNoRows(table));
  if (project.config.references?.some((reference) => reference.table === name))
    throw invalid(`'${name}' is reference data, whose rows are replaced. Load it on the far side too.`);
}
