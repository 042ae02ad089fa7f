import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { type Random, seededRandom } from '../../core/random.js';
import type { Ticks } from '../../core/types.js';
import type { Snapshot, Source } from './source.js';
import { type Supervisor, Task } from './task.js';

/** What a piece of work looked at, and so what would make its result stale. */
export interface Reads {
  readonly snapshots: Map<Source, Snapshot>;
  /** It used `now()` or `rand()`, and holds for one run only. */
  isVolatile: boolean;
  /** It read a view with sealed groups, so its memory is limited even if it is exempt. */
  hasSealedRows?: boolean;
  /** The rows before this one are left out of every scan, because the work has seen them before. */
  readonly firstRow: number;
}

/** Limits what is made of one batch. Work that is kept for later batches, such as a join's index, is exempt. */
export interface BatchSupervisor extends Supervisor {
  /** Where the plan reads the batch. Work that has read it is of no use later. */
  readonly feed: Source | undefined;
  /** Called after exempt work. */
  restartClock(): void;
}

/** One execution of a plan: a query, or one batch through a policy, a view or a rule. */
export class Run {
  /** Set while work whose result will be kept is under way. */
  reads: Reads | undefined = undefined;
  supervisor: BatchSupervisor | undefined = undefined;
  /** Whether a long function call may be refused, as in any query. Not where recovery must repeat the run. */
  limitsCalls = false;
  /** Where the results that outlive the run are listed, for their owner to count their memory. */
  kept: Set<{ readonly byteLength: number }> | undefined = undefined;
  /** The operators that slice their input, while the query can start again. See slices.ts. */
  slicers: Set<{ overran(subject: object): void }> | undefined = undefined;
  /** The last error of exempt work. Any other batch would have met it too. */
  exemptFailure: unknown = undefined;
  /** The most memory that it has held at once. */
  peakBytes = 0;
  private heldBytes = 0;
  private holdings: WeakMap<object, Holding> | undefined = undefined;

  constructor(
    private readonly time: Ticks,
    /** A generator, or the seed to make one from when the first number is drawn. Most runs draw none. */
    private randomSource: Random | number,
    /** Snapshots taken at the start, so that a query that pauses reads one moment of the database. */
    private readonly pinned?: ReadonlyMap<Source, Snapshot>,
    private readonly byteLimit: number = limits.queryBytes,
  ) {}

  /** Only a run that reads fixed snapshots can pause, since the tables may change meanwhile. */
  get canPause(): boolean {
    return this.pinned !== undefined;
  }

  /** Set while a query takes a step. A run that cannot pause has none. */
  get task(): Task | undefined {
    return this.pinned && Task.current;
  }

  /** Throws if the run is out of time, or cancelled. */
  check(): void {
    this.limiter()?.check();
  }

  now(): Ticks {
    if (this.reads) this.reads.isVolatile = true;
    return this.time;
  }

  random(): number {
    if (this.reads) this.reads.isVolatile = true;
    if (typeof this.randomSource === 'number') this.randomSource = seededRandom(this.randomSource);
    return this.randomSource();
  }

  read(source: Source): Snapshot {
    const snapshot = this.peek(source);
    this.reads?.snapshots.set(source, snapshot);
    if (this.reads && snapshot.isSealed) this.reads.hasSealedRows = true;
    return snapshot;
  }

  /** The snapshot that `read` would give, without depending on it. */
  peek(source: Source): Snapshot {
    return this.pinned?.get(source) ?? source.snapshot();
  }

  /** Counts memory that the run has taken or, if negative, given back. `heapBytes` of it are objects. */
  charge(bytes: number, heapBytes = 0): void {
    this.heldBytes += bytes;
    this.peakBytes = Math.max(this.peakBytes, this.heldBytes);
    const limiter = this.limiter() ?? (this.reads?.hasSealedRows ? this.supervisor : undefined);
    limiter?.charge(bytes, heapBytes);
    if (bytes > 0 && this.heldBytes > this.byteLimit) {
      throw overLimit('The memory that the query holds', `${Math.round(this.byteLimit / 2 ** 20)} MB`);
    }
  }

  /** The charge for what `owner` keeps until the run ends. */
  holdingOf(owner: object): Holding {
    this.holdings ??= new WeakMap();
    let holding = this.holdings.get(owner);
    if (!holding) this.holdings.set(owner, (holding = new Holding(this)));
    return holding;
  }

  /** Whether the work under way is done once for many batches. */
  get isExempt(): boolean {
    const feed = this.supervisor?.feed;
    return this.reads !== undefined && !(feed && this.reads.snapshots.has(feed));
  }

  private limiter(): Supervisor | undefined {
    return this.task ?? (this.isExempt ? undefined : this.supervisor);
  }
}

/** Keeps a run charged for the current size of something that grows. */
export class Holding {
  private bytes = 0;
  private heapBytes = 0;

  constructor(private readonly run: Run) {}

  /** `heapBytes` is the part of `bytes` that is objects, and not buffers. */
  resize(bytes: number, heapBytes = 0): void {
    const change = bytes - this.bytes;
    const heapChange = heapBytes - this.heapBytes;
    this.bytes = bytes;
    this.heapBytes = heapBytes;
    this.run.charge(change, heapChange);
  }

  release(): void {
    this.resize(0);
  }
}
