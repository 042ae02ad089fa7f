import { getHeapStatistics } from 'node:v8';
import { EdgehouseError, overLimit } from '../../core/errors.js';
import { limits, MEBIBYTE, megabytes } from '../../core/limits.js';

/** A query that holds no more than this is never refused for what others hold. */
const SMALL_BYTES = MEBIBYTE;

/**
 * Lists, sets and sketches are objects on V8's heap, which ends the process when it is full, whatever the budget.
 * Queries get this much of it, and views as much again. The rest is for the value at hand, and for garbage.
 */
export const HEAP_SHARE_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 4);

/** What one query, or one batch on its way through the policies, holds. */
export class Account {
  bytes = 0;
  /** The part of `bytes` that is on the heap. */
  heapBytes = 0;
  /** Set when it must make room for others. It then ends at its next step. */
  eviction: EdgehouseError | undefined = undefined;

  /** Throws if it alone is over the limit. `holder` is as in "the query". */
  checkWithin({ limit, heapLimit }: QueryMemory, holder: string): void {
    if (this.bytes > limit) throw overLimit(`The memory that ${holder} holds`, megabytes(limit));
    if (this.heapBytes > heapLimit) {
      const stated = `${megabytes(heapLimit)}, a quarter of Node's heap`;
      throw overLimit(`The memory that ${holder} holds in lists, sets and sketches`, stated);
    }
  }
}

/** The memory that all queries share. When it runs out, the running query that holds most is refused. */
export class QueryMemory {
  bytes = 0;
  private heapBytes = 0;
  private readonly running = new Set<Account>();

  constructor(
    readonly limit: number = limits.queryBytes,
    readonly heapLimit: number = HEAP_SHARE_BYTES,
  ) {}

  /** While it is, queries give up what they keep only to save time. */
  get isShort(): boolean {
    return this.bytes > this.limit / 2;
  }

  open(): Account {
    const account = new Account();
    this.running.add(account);
    return account;
  }

  charge(account: Account, bytes: number, heapBytes: number): void {
    account.bytes += bytes;
    account.heapBytes += heapBytes;
    this.bytes += bytes;
    this.heapBytes += heapBytes;
    if (bytes <= 0 && heapBytes <= 0) return;
    account.checkWithin(this, 'the query');
    if (this.bytes > this.limit) this.evictLargest('bytes', this.limit);
    else if (this.heapBytes > this.heapLimit) this.evictLargest('heapBytes', this.heapLimit);
    if (account.eviction) throw account.eviction;
  }

  /** The query has ended, and holds only this much from now on: its results or, once they are sent, nothing. */
  settle(account: Account, bytes: number): void {
    this.running.delete(account);
    this.bytes += bytes - account.bytes;
    this.heapBytes -= account.heapBytes;
    account.bytes = bytes;
    account.heapBytes = 0;
  }

  private evictLargest(kind: 'bytes' | 'heapBytes', limit: number): void {
    const accounts = [...this.running];
    // One that is about to end will make room.
    if (accounts.some(({ eviction }) => eviction)) return;
    const largest = accounts.reduce((left, right) => (right[kind] > left[kind] ? right : left));
    if (largest[kind] <= SMALL_BYTES) return;
    const { reason } = overLimit('The memory that all running queries hold together', megabytes(limit));
    largest.eviction = new EdgehouseError('unavailable', `${reason} Try again when the others have ended.`);
  }
}
