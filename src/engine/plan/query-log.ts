import { EdgehouseError } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Ticks } from '../../core/types.js';
import { withoutSecrets } from '../../parser/secrets.js';
import type { Work } from './plan.js';
import type { Run } from './run.js';

/** Who sent a query or a command. */
export interface Caller {
  readonly id: string;
  readonly name: string;
  readonly roles: ReadonlySet<string>;
}

/** A copy, since a slice would keep the whole of a long text alive. */
function shortened(text: string): string {
  const most = limits.loggedQueryLength;
  return structuredClone(text.length > most ? `${text.slice(0, most)}...` : text);
}

export class LoggedQuery {
  state: 'InProgress' | 'Completed' | 'Failed' | 'Cancelled' = 'InProgress';
  failure = '';
  /** The time that it kept the thread busy, which leaves out its pauses. */
  busyMilliseconds = 0;
  peakBytes = 0;
  resultRows = 0;
  readonly text: string;
  private readonly hasSecret: boolean;
  private readonly start = performance.now();
  private end: number | undefined;

  constructor(
    text: string,
    readonly startedOn: Ticks,
    readonly caller: Caller | undefined,
  ) {
    const shown = withoutSecrets(text);
    this.hasSecret = shown !== text;
    this.text = shortened(shown);
  }

  get milliseconds(): number {
    return (this.end ?? performance.now()) - this.start;
  }

  /** The same work, with its cost noted as it goes. */
  *measuring<T>(work: Work<T>, run: Run): Work<T> {
    for (let start = this.start; ; start = performance.now()) {
      let step: ReturnType<Work<T>['next']>;
      try {
        step = work.next();
      } finally {
        this.busyMilliseconds += performance.now() - start;
        this.peakBytes = run.peakBytes;
      }
      if (step.done) return step.value;
      yield step.value;
    }
  }

  finish(state: LoggedQuery['state'], error?: unknown): void {
    this.state = state;
    this.end = performance.now();
    if (state !== 'Failed') return;
    if (!(error instanceof EdgehouseError)) this.failure = 'An internal error.';
    else
      this.failure = this.hasSecret
        ? 'The reason is not kept, since the query has a hidden string.'
        : shortened(error.reason);
  }
}

/** The running queries and the latest finished ones, in memory only. */
export class QueryLog {
  private readonly running = new Set<LoggedQuery>();
  private readonly finished: LoggedQuery[] = [];

  async record<T>(query: LoggedQuery, signal: AbortSignal | undefined, run: () => Promise<T>): Promise<T> {
    this.running.add(query);
    try {
      const result = await run();
      query.finish('Completed');
      return result;
    } catch (error) {
      query.finish(signal?.aborted ? 'Cancelled' : 'Failed', error);
      throw error;
    } finally {
      this.running.delete(query);
      if (this.finished.push(query) > limits.loggedQueries) this.finished.shift();
    }
  }

  /** The running ones first, and the latest first among each. A caller who is no admin sees only its own. */
  seenBy(caller: Caller | undefined): LoggedQuery[] {
    const all = [...this.finished, ...this.running].reverse();
    return !caller || caller.roles.has('admin') ? all : all.filter((query) => query.caller?.id === caller.id);
  }
}
