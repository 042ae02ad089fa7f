import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { Account, type QueryMemory } from '../plan/query-memory.js';
import type { BatchSupervisor } from '../plan/run.js';
import type { Source } from '../plan/source.js';

/** Until this much has passed on the clock, nobody asks the system for the processor's time. */
const GRACE_MILLISECONDS = 10;

function processorMilliseconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Limits what the policies and views may make of one batch, since they cannot pause. The log holds the outcome and
 * recovery runs no policy, so a limit on time leaves it deterministic. It is the processor's time, so that a busy
 * machine refuses no more than an idle one.
 */
export class StagingLimits extends Account implements BatchSupervisor {
  feed: Source | undefined = undefined;
  private firstCheck: number | undefined = undefined;
  private processorAtStart: number | undefined = undefined;
  /** Rows that a command or a program gives at once get the limits of as many batches as they would fill. */
  private readonly batches: number;

  constructor(
    private readonly memory: QueryMemory,
    rows: number,
  ) {
    super();
    this.batches = Math.ceil(rows / limits.batchRows);
  }

  check(): void {
    const now = performance.now();
    this.firstCheck ??= now;
    if (now - this.firstCheck < GRACE_MILLISECONDS) return;
    this.processorAtStart ??= processorMilliseconds();
    const allowed = limits.policyMilliseconds * this.batches;
    if (now - this.firstCheck > allowed && processorMilliseconds() - this.processorAtStart > allowed) {
      throw overLimit('The time that policies and views take for one message', `${allowed / 1000} s`);
    }
  }

  restartClock(): void {
    this.firstCheck = this.processorAtStart = undefined;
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
