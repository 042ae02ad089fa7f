import { isCommand } from '../../../parser/is-command.js';
import type { Result } from '../../results/result.js';
import { runQuery } from '../../server/query.js';
import { refreshAll } from '../../server/watch.js';
import { Store } from '../../store.js';

const DOUBLE_PRESS_MILLISECONDS = 500;

/** It is under way until it has results, an error, or was cancelled. */
export interface Run {
  readonly text: string;
  /** By `performance.now()`. */
  readonly began: number;
  readonly results?: readonly Result[];
  readonly error?: Error;
  readonly isCancelled?: boolean;
  readonly milliseconds?: number;
}

/** Runs one tab's queries, one at a time. */
export class Runner {
  readonly latest = new Store<Run | undefined>(undefined);
  private request: AbortController | undefined;

  async start(text: string, isReadOnly = false): Promise<void> {
    if (text.trim() === '' || this.isSecondPress(text)) return;
    this.request?.abort();
    this.request = new AbortController();
    const { signal } = this.request;
    const began = performance.now();
    this.latest.set({ text, began });
    const outcome = await runQuery(text, isReadOnly, signal).then(
      (results) => ({ results }),
      (error: Error) => ({ error }),
    );
    if (isCommand(text)) refreshAll();
    if (signal.aborted) return;
    this.request = undefined;
    this.latest.set({ text, began, ...outcome, milliseconds: performance.now() - began });
  }

  /** The server stops its work when the request is broken off. */
  cancel(): void {
    const run = this.latest.value;
    this.clear();
    this.latest.set(run && { ...run, isCancelled: true });
  }

  clear(): void {
    this.request?.abort();
    this.request = undefined;
    this.latest.set(undefined);
  }

  /** Puts a newer result in the place of one of the latest run's. */
  refresh(index: number, result: Result): void {
    const run = this.latest.value;
    if (run?.results) this.latest.set({ ...run, results: run.results.with(index, result), milliseconds: undefined });
  }

  /** Breaking off a request does not undo its command, so a second press would do the work twice. */
  private isSecondPress(text: string): boolean {
    const last = this.latest.value;
    if (last?.text !== text || !isCommand(text)) return false;
    return this.request !== undefined || performance.now() - last.began < DOUBLE_PRESS_MILLISECONDS;
  }
}
