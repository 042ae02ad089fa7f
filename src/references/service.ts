import type { TrialPart } from '../connector/connector.js';
import { Running, type Service } from '../connector/reload.js';
import { Serial } from '../core/serial.js';
import type { Engine } from '../runtime/engine.js';
import { createOrigin, type ReferencesProject as Project } from './origin.js';
import { Preloads } from './preloads.js';
import { hasVersion, keepOnlyReferences, Reference, settingsDigest } from './reference.js';
import { Refresher } from './refresher.js';
import type { ReferenceConfig } from './settings.js';

type Trial = TrialPart<Project>;

/** The reference tables of a running gateway. */
export class References implements Service<Project> {
  private readonly swaps = new Serial();
  private readonly running = new Running<ReferenceConfig, Refresher>();

  constructor(private readonly engine: Engine) {
    this.addGauge('rows', 'Rows of a reference table.', ({ rowCount }) => rowCount);
    this.addGauge('stale', '1 while the latest refresh of a reference table has failed.', ({ problem }) =>
      problem ? 1 : 0,
    );
    this.addGauge(
      'confirmed_timestamp_seconds',
      'When a reference table was last known to be up to date.',
      ({ confirmedAt }) => confirmedAt ?? 0,
    );
  }

  /**
   * Loads the tables that have no version yet, and changes nothing. It throws for an origin that is wrong,
   * and leaves one that is away for `reconfigure` to wait for.
   */
  preloadMissing(trial: Trial, signal: AbortSignal): Promise<Preloads> {
    return this.preload(trial, ({ table }) => !hasVersion(this.engine, table), true, signal);
  }

  /** Loads the tables whose settings or columns are new, and changes nothing. It throws if one cannot be had now. */
  preloadChanged(trial: Trial, signal: AbortSignal): Promise<Preloads> {
    const isChanged = (config: ReferenceConfig): boolean => {
      const [now, next] = [this.engine, trial].map(({ database }) => database.tables.get(config.table));
      const isRunning = this.running.for(config) !== undefined;
      return !isRunning || !now || !next || settingsDigest(config, now) !== settingsDigest(config, next);
    };
    return this.preload(trial, isChanged, false, signal);
  }

  /** Ends the refreshes that a project no longer has. */
  async retire({ config: { references = [] } }: Project): Promise<void> {
    await this.running.closeAllBut(references);
    keepOnlyReferences(this.engine, references);
  }

  /** Resolves once every table has a version. */
  async reconfigure(project: Project, signal?: AbortSignal): Promise<void> {
    const { engine, running } = this;
    await this.retire(project);
    await Promise.all(
      (project.config.references ?? []).map(async (config) => {
        if (running.for(config)) return;
        const reference = new Reference(engine, config, createOrigin(project, config, engine), this.swaps);
        const refresher = new Refresher(reference, engine.clock);
        running.parts.add(refresher);
        await refresher.start(signal).catch(async (error) => {
          await running.close(refresher);
          throw error;
        });
      }),
    );
  }

  close(): Promise<void> {
    return this.running.closeAllBut([]);
  }

  private async preload(
    { project, database }: Trial,
    isWanted: (config: ReferenceConfig) => boolean,
    mayBeAway: boolean,
    signal: AbortSignal,
  ): Promise<Preloads> {
    const preloads = new Preloads(this.engine, database);
    for (const config of project.config.references?.filter(isWanted) ?? []) {
      const failure = await preloads.load(config, createOrigin(project, config, this.engine), signal);
      signal.throwIfAborted();
      if (failure && !(mayBeAway && failure.kind === 'unavailable')) throw failure;
    }
    return preloads;
  }

  private addGauge(name: string, help: string, read: (reference: Reference) => number): void {
    this.engine.metrics.gauge(`edgehouse_reference_${name}`, help, () =>
      [...this.running.parts].map(({ reference }) => ({
        labels: { table: reference.config.table },
        value: read(reference),
      })),
    );
  }
}
