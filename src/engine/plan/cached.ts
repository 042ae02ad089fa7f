import type { Work } from './plan.js';
import type { Reads, Run } from './run.js';
import type { Snapshot, Source } from './source.js';

export interface Recipe<T> {
  /** `earlier` is given only with `growsWith`: the work then sees just the rows that are new, and adds them. */
  compute(run: Run, earlier?: T): Work<T>;
  readonly growsWith?: Source;
  bytesOf(value: T): number;
}

interface Entry<T> {
  readonly value: T;
  readonly reads: Reads;
  /** Its snapshots as a list, which is quicker to go through for each batch. */
  readonly inputs: readonly { readonly source: Source; readonly snapshot: Snapshot }[];
  readonly run: Run;
}

/** A result, such as a join's index, that is kept from run to run for as long as what it read stays the same. */
export class Cached<T> {
  private entry: Entry<T> | undefined;

  constructor(private readonly recipe: Recipe<T>) {}

  get byteLength(): number {
    return this.entry ? this.recipe.bytesOf(this.entry.value) : 0;
  }

  /** The result if it is up to date. It spares hot paths a generator. */
  current(run: Run): T | undefined {
    const { entry } = this;
    if (!entry || this.changedSources(entry, run) !== 'none') return undefined;
    inherit(run.reads, entry.reads);
    run.kept?.add(this);
    return entry.value;
  }

  *get(run: Run): Work<T> {
    run.kept?.add(this);
    const earlier = this.entry;
    const change = earlier ? this.changedSources(earlier, run) : 'any';
    if (earlier && change === 'none') {
      inherit(run.reads, earlier.reads);
      return earlier.value;
    }
    const seen = change === 'appended' && this.recipe.growsWith && earlier?.reads.snapshots.get(this.recipe.growsWith);
    const outer = run.reads;
    const reads: Reads = { snapshots: new Map(), isVolatile: false, firstRow: seen ? seen.length : 0 };
    // Work that fails half way must not leave a half-grown result behind.
    this.entry = undefined;
    run.reads = reads;
    try {
      const value = yield* this.recipe.compute(run, seen ? earlier?.value : undefined);
      this.entry = {
        value,
        reads,
        inputs: Array.from(reads.snapshots, ([source, snapshot]) => ({ source, snapshot })),
        run,
      };
      return value;
    } catch (error) {
      if (run.isExempt) run.exemptFailure = error;
      throw error;
    } finally {
      if (run.isExempt) run.supervisor?.restartClock();
      run.reads = outer;
      inherit(outer, reads);
    }
  }

  private changedSources({ reads, inputs, run: earlierRun }: Entry<T>, run: Run): 'none' | 'appended' | 'any' {
    if (reads.isVolatile && earlierRun !== run) return 'any';
    for (const { source, snapshot } of inputs) {
      const latest = run.peek(source);
      if (latest === snapshot) continue;
      const hasGrown = latest.lineage === snapshot.lineage && latest.length >= snapshot.length;
      return hasGrown && reads.snapshots.size === 1 && source === this.recipe.growsWith ? 'appended' : 'any';
    }
    return 'none';
  }
}

/** The results that a long-lived plan keeps, as its runs have met them. */
export class KeptResults {
  private plan: object | undefined;
  private readonly results = new Set<{ readonly byteLength: number }>();

  /** For `Run.kept`. Those of an earlier plan are forgotten. */
  of(plan: object): Set<{ readonly byteLength: number }> {
    if (plan !== this.plan) this.results.clear();
    this.plan = plan;
    return this.results;
  }

  byteLength(): number {
    let bytes = 0;
    for (const { byteLength } of this.results) bytes += byteLength;
    return bytes;
  }
}

function inherit(outer: Reads | undefined, inner: Reads): void {
  if (!outer) return;
  outer.isVolatile ||= inner.isVolatile;
  for (const [source, snapshot] of inner.snapshots) outer.snapshots.set(source, snapshot);
}
