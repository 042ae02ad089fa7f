import type { Service } from '../connector/service.js';
import type { Trial } from '../project/check.js';
import type { Project } from '../project/load.js';
import type { Engine } from '../runtime/engine.js';
import { openFileOrigin } from './file-origin.js';
import type { Origin, OriginOpener } from './origin.js';
import { Preloads } from './preloads.js';
import { hasVersion, keepOnlyReferences, Reference, settingsDigest } from './reference.js';
import { Refresher } from './refresher.js';
import type { ReferenceConfig } from './settings.js';

/** The reference tables of a running gateway. */
export class LiveReferences implements Service<Project> {
  /** By their settings, as JSON. */
  private readonly refreshers = new Map<string, Refresher>();

  constructor(
    private readonly engine: Engine,
    private readonly openOrigin: OriginOpener,
  ) {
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
      const isRunning = this.refreshers.has(JSON.stringify(config));
      return !isRunning || !now || !next || settingsDigest(config, now) !== settingsDigest(config, next);
    };
    return this.preload(trial, isChanged, false, signal);
  }

  /** Ends the refreshes that a project no longer has. */
  async retire({ config: { references = [] } }: Project): Promise<void> {
    const wanted = references.map((reference) => JSON.stringify(reference));
    for (const key of [...this.refreshers.keys()]) if (!wanted.includes(key)) await this.stop(key);
    keepOnlyReferences(
      this.engine,
      references.map(({ table }) => table),
    );
  }

  /** Resolves once every table has a version. */
  async reconfigure(project: Project, signal?: AbortSignal): Promise<void> {
    const { engine, refreshers } = this;
    await this.retire(project);
    await Promise.all(
      (project.config.references ?? []).map(async (config) => {
        const key = JSON.stringify(config);
        if (refreshers.has(key)) return;
        const refresher = new Refresher(new Reference(engine, config, this.originOf(project, config)), engine.clock);
        refreshers.set(key, refresher);
        await refresher.start(signal).catch(async (error) => {
          await this.stop(key);
          throw error;
        });
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.refreshers.keys()].map((key) => this.stop(key)));
  }

  private async preload(
    { project, database }: Trial,
    isWanted: (config: ReferenceConfig) => boolean,
    mayBeAway: boolean,
    signal: AbortSignal,
  ): Promise<Preloads> {
    const preloads = new Preloads(this.engine, database);
    for (const config of project.config.references?.filter(isWanted) ?? []) {
      const failure = await preloads.load(config, this.originOf(project, config), signal);
      signal.throwIfAborted();
      if (failure && !(mayBeAway && failure.kind === 'unavailable')) throw failure;
    }
    return preloads;
  }

  private originOf({ files: { directory } }: Project, config: ReferenceConfig): Origin {
    const { engine } = this;
    return config.file === undefined
      ? this.openOrigin(config)
      : openFileOrigin({ engine, directory, config, isLive: true });
  }

  private async stop(key: string): Promise<void> {
    const refresher = this.refreshers.get(key);
    this.refreshers.delete(key);
    await refresher?.close();
  }

  private addGauge(name: string, help: string, read: (reference: Reference) => number): void {
    this.engine.metrics.add({
      name: `edgehouse_reference_${name}`,
      help,
      type: 'gauge',
      samples: () =>
        [...this.refreshers.values()].map(({ reference }) => ({
          labels: { table: reference.config.table },
          value: read(reference),
        })),
    });
  }
}
