import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { ProcessorTimer } from '../plan/processor-timer.js';
import { Account, type QueryMemory } from '../plan/query-memory.js';
import type { BatchSupervisor } from '../plan/run.js';
import type { Source } from '../plan/source.js';

/**
 * Limits what the policies and views may make of one batch, since they cannot pause. The log holds the outcome and
 * recovery runs no policy, so a limit on time leaves it deterministic.
 */
export class StagingLimits extends Account implements BatchSupervisor {
  feed: Source | undefined = undefined;
  private readonly timer = new ProcessorTimer();
  /** Rows that a command or a program gives at once get the limits of as many batches as they would fill. */
  private batches = 1;

  constructor(private readonly memory: QueryMemory) {
    super();
  }

  /** Starts anew, for a batch of so many rows. */
  for(rows: number): this {
    this.batches = Math.ceil(rows / limits.batchRows);
    this.feed = undefined;
    this.reset();
    return this;
  }

  check(): void {
    const allowed = limits.policyMilliseconds * this.batches;
    if (this.timer.hasPassed(allowed)) {
      throw overLimit('The time that policies and views take for one message', `${allowed / 1000} s`);
    }
  }

  restartClock(): void {
    this.timer.restart();
  }

  reset(): void {
    this.bytes = this.heapBytes = 0;
    this.restartClock();
  }

  charge(bytes: number, heapBytes: number): void {
    this.bytes += bytes;
    this.heapBytes += heapBytes;
    if (bytes > 0) this.checkWithin(this.memory, 'a policy or view');
  }

  checkRows(rows: number): void {
    const allowed = limits.policyRows * this.batches;
    if (rows > allowed) throw overLimit('The number of rows that a policy makes of one message', allowed);
  }
}
