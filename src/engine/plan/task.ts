import { EdgehouseError, overLimit } from '../../core/errors.js';
import type { Account, QueryMemory } from './query-memory.js';

/** Limits the time and the memory of a run. Both methods throw to end it. */
export interface Supervisor {
  /** Called now and then, also from inside long loops. */
  check(): void;
  charge(bytes: number, heapBytes: number): void;
}

/** One query or command, from its first step to its last. */
export class Task implements Supervisor {
  /** The task that is taking a step. There is one thread, so at most one is. */
  static current: Task | undefined;
  /** Roughly the milliseconds that its costly loops have taken. See codegen/meter.ts. */
  effort = 0;
  /** What its finished results take. */
  resultBytes = 0;
  private readonly account: Account;
  private readonly deadline: number;

  constructor(
    readonly memory: QueryMemory,
    private readonly timeoutMilliseconds: number,
    private readonly signal?: AbortSignal,
  ) {
    this.account = memory.open();
    this.deadline = performance.now() + timeoutMilliseconds;
  }

  step<T>(work: Iterator<unknown, T>): IteratorResult<unknown, T> {
    const outer = Task.current;
    Task.current = this;
    try {
      return work.next();
    } finally {
      Task.current = outer;
    }
  }

  check(now = performance.now()): void {
    if (this.signal?.aborted) throw new EdgehouseError('failed', 'The query was cancelled.');
    if (this.account.eviction) throw this.account.eviction;
    if (now > this.deadline) throw overLimit('The time that the query takes', `${this.timeoutMilliseconds / 1000} s`);
  }

  charge(bytes: number, heapBytes: number): void {
    this.memory.charge(this.account, bytes, heapBytes);
  }

  /** Gives its memory back: that of its results only once they have been `sent`. */
  end(sent?: Promise<unknown>): void {
    const { memory, account } = this;
    memory.settle(account, sent ? this.resultBytes : 0);
    const release = (): void => memory.settle(account, 0);
    sent?.then(release, release);
  }
}
