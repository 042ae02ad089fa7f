// The gateway is the one place that knows every part: it checks a project, starts the engine, the connectors and the
// listeners in the order in which they need one another, and takes them through a reload or a shutdown in that order.

import type { Outbox } from '../actions/outbox.js';
import { Actions, checkActions } from '../actions/service.js';
import type { Service } from '../connector/reload.js';
import { EdgehouseError, messageOf, unknownName } from '../core/errors.js';
import { Serial } from '../core/serial.js';
import { checkForwarding, Forwards } from '../forward/service.js';
import type { Log } from '../health/log.js';
import { mqttSourcesAmong } from '../net/mqtt/source.js';
import { applyRules, applyScripts } from '../project/apply.js';
import { type ProjectCheck, tryProject } from '../project/check.js';
import type { ProjectFiles } from '../project/files.js';
import { loadProject, type Project } from '../project/load.js';
import { warnOfSplitState } from '../project/split-state.js';
import type { Trial } from '../project/trial.js';
import { checkReferences } from '../references/check.js';
import type { Preloads } from '../references/preloads.js';
import { References } from '../references/service.js';
import { retryWhenDefined } from '../runtime/dead-letters/awaiting.js';
import type { Engine } from '../runtime/engine.js';
import type { InletOptions } from '../runtime/inlet.js';
import { openEngine } from '../runtime/open.js';
import { checkDashboards } from '../server/console/dashboards.js';
import { consoleRoutes } from '../server/console/routes.js';
import { shownRule } from '../server/console/written.js';
import { type NetworkSettings, planNetwork } from '../server/plan.js';
import { actionRoutes } from '../server/routes/actions.js';
import { backupRoute } from '../server/routes/backup.js';
import { deadLetterRoutes } from '../server/routes/dead-letters.js';
import { Network } from '../server/server.js';
import { Sources } from '../sources/service.js';
import { inletOptionsIn } from '../sources/settings.js';
import { defaultMemoryBytes } from '../storage/memory.js';
import { memoryBytesOf, type RoomSettings, roomSettingsOf } from '../storage/settings.js';
import { reloadRoute } from './control.js';
import { checkHealth, reloadProblem, startHealth } from './health.js';
import { Loops } from './loops.js';

export interface GatewayOptions {
  /** Without it, everything is in memory. */
  readonly dataDir?: string;
  /** In place of the project's addresses. */
  readonly http?: string;
  readonly mqtt?: string;
  readonly log?: Log;
  /** Gives up a start that waits for reference data. */
  readonly signal?: AbortSignal;
  /** Called before the first row can arrive or timer fire. */
  readonly onOpen?: (engine: Engine, memoryBytes: number) => void;
}

const PARTLY_APPLIED = 'A reload stopped half way, and what came before stays done. Mend the cause, and reload.';
const NEEDS_RESTART = "A new 'memory' needs a restart.";

function networkSettingsOf({ config, files }: Project, options: GatewayOptions): NetworkSettings {
  const { http = config.listen?.http, mqtt = config.listen?.mqtt } = options;
  const listen = { ...config.listen, http, mqtt };
  const sources = mqttSourcesAmong(config.sources);
  const inMemory = options.dataDir === undefined;
  return { ...config, listen, sources, ownTopics: ownTopicsOf(config), directory: files.directory, inMemory };
}

function checkTokenTables(trial: Trial): void {
  const { tables, views } = trial.database;
  const known = [...tables.keys(), ...views.keys()];
  for (const [index, token] of (trial.project.config.tokens ?? []).entries())
    for (const [place, name] of (token.tables ?? []).entries())
      trial.at(['tokens', index, 'tables', place], () => {
        if (!known.includes(name)) throw unknownName('table', name, known);
      });
}

function ownTopicsOf({ actions = {}, forward = [] }: Project['config']): string[] {
  return [...Object.values(actions), ...forward].flatMap(({ mqtt }) =>
    mqtt && mqtt.url === undefined ? mqtt.topic : [],
  );
}

/** What `serve` checks of a project beyond its scripts, sources and rules. */
export function gatewayChecks(options: GatewayOptions = {}): ProjectCheck[] {
  const checkListeners: ProjectCheck = (trial) => {
    const { project } = trial;
    const reads = [['listen'], ['tokens'], ['sources']];
    trial.at(['listen'], () => planNetwork(networkSettingsOf(project, options)), project.configFile, reads);
    checkTokenTables(trial);
  };
  return [
    checkReferences,
    checkActions,
    checkHealth,
    checkForwarding,
    warnOfSplitState,
    checkDashboards,
    checkListeners,
  ];
}

function inletsOf({ config: { sources = [] }, connectors }: Project): InletOptions[] {
  return sources.map((source) => inletOptionsIn(connectors.sources, source));
}

/** A running project: its engine, its connectors and its listeners. */
export class Gateway {
  readonly network: Network;
  private readonly references: References;
  /** In the order in which they start. They close in the opposite order. */
  private readonly services: Service<Project>[] = [];
  private readonly actions: Actions;
  private readonly forwards: Forwards;
  private readonly loops: Loops;
  /** All but those of MQTT, which the network serves. */
  private readonly sources: Sources;
  /** Reloads and the close wait for one another. */
  private readonly changes = new Serial();
  private readonly closing = new AbortController();
  /** As the project had it at the start. */
  private readonly memoryBytes: number | undefined;

  private constructor(
    readonly engine: Engine,
    public project: Project,
    private readonly options: GatewayOptions,
    private readonly room: RoomSettings,
  ) {
    this.memoryBytes = memoryBytesOf(project.config);
    this.network = new Network(engine, (rule) => shownRule(this.project, rule));
    this.references = new References(engine);
    this.actions = new Actions(engine, this.network);
    this.forwards = new Forwards(engine, this.network);
    this.loops = new Loops(engine, project.config);
    this.sources = new Sources(engine);
  }

  get outbox(): Outbox {
    return this.actions.outbox;
  }

  static async start(files: ProjectFiles, options: GatewayOptions = {}): Promise<Gateway> {
    const project = loadProject(files);
    const { dataDir, log } = options;
    const room = roomSettingsOf(project.config);
    const engine = await openEngine({ dataDir, log, room, memoryBytes: memoryBytesOf(project.config) });
    const gateway = new Gateway(engine, project, options, room);
    try {
      await gateway.open(options.signal ?? gateway.closing.signal);
    } catch (error) {
      await gateway.close();
      throw error;
    }
    return gateway;
  }

  /**
   * Reads the project again, takes it whole, and gives its warnings. If it has an error, this throws and nothing
   * changes. That is a problem until a reload succeeds, since the next start would fail too.
   */
  async reload(): Promise<string[]> {
    const { log, problems } = this.engine;
    try {
      const warnings = await this.tryReload((cause) => problems.report('project', cause));
      log('info', 'Reloaded the project.');
      return warnings;
    } catch (error) {
      log('error', `The project was not reloaded: ${messageOf(error)}`);
      throw error;
    }
  }

  /** A reload for a caller that puts the files back if it fails. */
  tryReload(onFailure?: (cause: string) => void): Promise<string[]> {
    const { engine, network, references, options } = this;
    const { signal } = this.closing;
    return this.changes.run(async () => {
      signal.throwIfAborted();
      let project: Project | undefined;
      try {
        project = loadProject(this.project.files);
        const trial = await tryProject(engine, project, gatewayChecks(options));
        const preloads = await references.preloadChanged(trial, signal);
        await network.tryAddresses(networkSettingsOf(project, options));
        await this.change(trial, preloads, signal);
        this.project = project;
        const warnings = [...trial.commandWarnings, ...trial.warnings, ...this.applyBounds(project)];
        await engine.durable();
        return warnings;
      } catch (error) {
        // A disk that fails after the project is in place is a problem of its own.
        if (project !== this.project) onFailure?.(reloadProblem(error, project));
        throw error;
      }
    });
  }

  /** Stops the ways in, then the senders, which still need the brokers, and then saves everything. */
  close(): Promise<void> {
    const { engine, network } = this;
    this.closing.abort(new EdgehouseError('unavailable', 'Edgehouse is shutting down.'));
    return this.changes.run(async () => {
      try {
        await Promise.all([network.closeHttp(), this.sources.close(), this.references.close()]);
        engine.pause();
        for (const service of this.services.splice(0).reverse()) await service.close();
        await network.close();
      } finally {
        await engine.close();
      }
    });
  }

  /** Nothing listens until the reference data has loaded, and the rules and their actions are in place. */
  private async open(signal: AbortSignal): Promise<void> {
    const { engine, project, network, services, actions, forwards, options } = this;
    engine.pause();
    options.onOpen?.(engine, this.memoryBytes ?? defaultMemoryBytes());
    const trial = await tryProject(engine, project, gatewayChecks(options));
    const preloads = await this.references.preloadMissing(trial, signal);
    // The scripts' rows may raise alerts.
    services.push(actions, forwards);
    await actions.reconfigure(project);
    await this.define(trial, preloads, signal);
    await forwards.reconfigure(project);
    const inlets = (): InletOptions[] => inletsOf(this.project);
    network.routes.push(
      ...actionRoutes(engine, this.outbox),
      ...deadLetterRoutes(engine, inlets, (letter) => forwards.resend(letter)),
      backupRoute(engine),
      reloadRoute(() => this.reload()),
      ...consoleRoutes(this),
    );
    services.push(startHealth(engine, project, this.outbox));
    // From here on `check` finds the definitions in the folder. A disk that fails is a problem, and no reason not to start.
    await engine.durable().catch(() => {});
    await this.listen(project);
    engine.resume();
    retryWhenDefined(engine, inlets, this.closing.signal);
    await this.sources.reconfigure(project);
  }

  /** What fails here is what no trial could foresee, such as a command that fails on the stored rows. */
  private async change(trial: Trial, preloads: Preloads, signal: AbortSignal): Promise<void> {
    const { engine } = this;
    engine.pause();
    // Failures so far belong to the old project, and must not be found later and blamed on the new one.
    engine.problems.review();
    try {
      await this.define(trial, preloads, signal);
      for (const service of this.services) await service.reconfigure(trial.project);
      await this.sources.reconfigure(trial.project);
      await this.listen(trial.project);
      engine.problems.clear('project');
    } catch (error) {
      engine.problems.report('project', PARTLY_APPLIED);
      throw new EdgehouseError('failed', `${messageOf(error)}\n${PARTLY_APPLIED}`);
    } finally {
      engine.resume();
    }
  }

  private listen(project: Project): Promise<void> {
    const { network, loops, options } = this;
    loops.use(project.config);
    return network.reconfigure({ ...networkSettingsOf(project, options), leadsTo: loops.leadsTo });
  }

  private async define({ project, warnings }: Trial, preloads: Preloads, signal: AbortSignal): Promise<void> {
    const { engine, references } = this;
    for (const warning of warnings) engine.log('warn', warning);
    await references.retire(project);
    preloads.install();
    await applyScripts(engine, project, () => preloads.install());
    applyRules(engine, project);
    await references.reconfigure(project, signal);
  }

  /** Gives a warning for what has to wait for a restart. */
  private applyBounds({ config }: Project): string[] {
    const { problems, log } = this.engine;
    Object.assign(this.room, roomSettingsOf(config));
    if (memoryBytesOf(config) === this.memoryBytes) {
      problems.clear('restart');
      return [];
    }
    if (problems.report('restart', NEEDS_RESTART)) log('warn', NEEDS_RESTART);
    return [NEEDS_RESTART];
  }
}
