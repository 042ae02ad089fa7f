import { type EdgehouseError, invalid } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import type { FileInput } from '../formats/files/input.js';
import type { Engine } from '../runtime/engine.js';
import { createOrigin, type Origin, type ReferencesProject } from './origin.js';
import { Reference } from './reference.js';
import type { ReferenceConfig } from './settings.js';

const NEVER_ABORTED = new AbortController().signal;

/** A project's references for a run on a virtual clock. Each loads once, and only dated files change after that. */
export class OfflineReferences {
  /** When the next dated version takes over. */
  nextChange: Ticks | undefined;
  private readonly references: readonly Reference[];

  /** A file among `standIns` takes the place of its table's origin, and `remoteOrigin` that of any server. */
  constructor(
    private readonly engine: Engine,
    project: ReferencesProject & { readonly unsetOrigins: ReadonlyMap<string, EdgehouseError | undefined> },
    standIns: readonly { readonly table: string; readonly input: FileInput }[] = [],
    remoteOrigin?: (config: ReferenceConfig) => Origin,
  ) {
    const originOf = (config: ReferenceConfig): Origin => {
      const input = standIns.find(({ table }) => table === config.table)?.input;
      if (input) return { latest: async () => ({ bookmark: { tag: input.name }, input }) };
      const unset = project.unsetOrigins.get(config.table);
      if (unset) throw invalid(`${unset.message} Set it, or give the rows of '${config.table}' in its place.`);
      return (config.file === undefined && remoteOrigin?.(config)) || createOrigin(project, config, engine, false);
    };
    this.references = (project.config.references ?? []).map(
      (config) => new Reference(engine, config, originOf(config)),
    );
  }

  has(table: string): boolean {
    return this.references.some(({ config }) => config.table === table);
  }

  isDueBy(time: Ticks): boolean {
    return this.nextChange !== undefined && this.nextChange <= time;
  }

  /** Throws if a table cannot load. */
  async load(): Promise<void> {
    for (const reference of this.references) {
      const failure = await reference.refresh(NEVER_ABORTED);
      if (failure) throw failure;
    }
    this.findNextChange();
  }

  /** Lets the versions whose time has come take over. */
  async refresh(): Promise<void> {
    const now = this.engine.clock.now();
    for (const reference of this.references) {
      const { nextChange } = reference.origin;
      const failure = nextChange !== undefined && nextChange <= now && (await reference.refresh(NEVER_ABORTED));
      if (failure) reference.report(failure);
    }
    this.findNextChange();
  }

  private findNextChange(): void {
    const now = this.engine.clock.now();
    const changes = this.references.flatMap(({ origin }) => origin.nextChange ?? []).filter((time) => time > now);
    this.nextChange = changes.sort((first, second) => Number(first - second))[0];
  }
}
