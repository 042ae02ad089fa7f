import type { Entry } from '../storage/journal.js';

/**
 * A small map that lasts as the tables do: an outbox, a cursor, the commands that have run.
 * A value is plain data, and is not changed once set. Whoever fills a ledger bounds it.
 */
export class Ledger<T> {
  constructor(
    private readonly name: string,
    /** In the order in which the keys were first set. */
    readonly entries: ReadonlyMap<string, T>,
    private readonly record: (entry: Entry) => void,
  ) {}

  get(key: string): T | undefined {
    return this.entries.get(key);
  }

  set(key: string, value: T): void {
    this.record({ kind: 'note', ledger: this.name, key, value });
  }

  delete(key: string): void {
    if (this.entries.has(key)) this.record({ kind: 'note', ledger: this.name, key });
  }
}
