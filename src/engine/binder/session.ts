import { overLimit, type Span, unsupported } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Cached } from '../plan/cached.js';
import type { Work } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import type { Source } from '../plan/source.js';
import type { Catalog } from './catalog.js';
import { FractionWatch } from './fractions.js';
import { Trace } from './trace.js';

export interface Environment {
  readonly catalog: Catalog;
  /** Read in place of the tables and views of these names, in called functions too: the batch of a policy. */
  readonly feeds?: ReadonlyMap<string, Source>;
  /** For `declare query_parameters`: a string as it is, and any other value as a KQL literal. */
  readonly parameters?: ReadonlyMap<string, string>;
  readonly isTraced?: boolean;
}

/** Stops binding until the caller has done the work, and binds again with its result. */
export class NeedsData {
  constructor(readonly work: (run: Run) => Work<unknown>) {}
}

const MAX_NESTING = 600;

/** What one pass of the binder over a query keeps track of. */
export class Session {
  readonly sources = new Set<Source>();
  /** The stored tables, views and functions that the query names. */
  readonly names = new Set<string>();
  /** In the order in which they can be worked out. */
  readonly subqueries: Cached<unknown>[] = [];
  /** The stored functions whose bodies are being bound. */
  readonly callStack: string[] = [];
  /** What `set` statements have set so far, by name in lower case. */
  readonly options = new Map<string, Scalar>();
  /** Only where someone listens. */
  readonly fractions: FractionWatch | undefined;
  /** Only for `.show queryplan`. */
  readonly trace: Trace | undefined;
  operatorCount = 0;
  /** The calls of `ingestion_time()` so far. */
  ingestionTimeReads = 0;
  private repetitions = 0;
  private size = 0;
  private nesting = 0;
  private demands = 0;

  constructor(
    readonly environment: Environment,
    private readonly answers: readonly unknown[] = [],
  ) {
    const { onCaution } = environment.catalog;
    this.fractions = onCaution && new FractionWatch(onCaution);
    this.trace = environment.isTraced ? new Trace() : undefined;
  }

  /** The result of work that the rest of the binding depends on, such as the keys that `bag_unpack` finds. */
  demand<T>(work: (run: Run) => Work<T>): T {
    if (this.repetitions > 0)
      throw unsupported('Inside mv-apply or partition, a result whose columns depend on the data');
    if (this.demands === this.answers.length) throw new NeedsData(work);
    return this.answers[this.demands++] as T;
  }

  /** Binds a subquery that runs many times over different rows, so that no one answer to a demand would do. */
  repeated<T>(bind: () => T): T {
    this.repetitions++;
    try {
      return bind();
    } finally {
      this.repetitions--;
    }
  }

  /** Functions and `let`s that use each other many times over can expand without bound. */
  grow(nodes: number, span: Span): void {
    this.size += nodes;
    if (this.size > limits.planSize) throw overLimit('The size of the expanded query', limits.planSize, span);
  }

  /** Binds one node. */
  nested<T>(span: Span, bind: () => T): T {
    this.grow(1, span);
    if (this.nesting >= MAX_NESTING) throw overLimit('The depth of the expanded query', MAX_NESTING, span);
    this.nesting++;
    try {
      return bind();
    } finally {
      this.nesting--;
    }
  }
}
