/** A key of a ledger was set or, with no value, deleted. */
export interface LedgerNote {
  readonly kind: 'note';
  readonly ledger: string;
  readonly key: string;
  readonly value?: unknown;
}

/**
 * A small map that lasts as the tables do: an outbox, a cursor, the commands that have run.
 * A value is plain data, and is not changed once set. A record needs a `Shape`, which names its stored fields.
 * Whoever fills a ledger bounds it.
 */
export class Ledger<T> {
  constructor(
    private readonly name: string,
    /** In the order in which the keys were first set. */
    readonly entries: ReadonlyMap<string, T>,
    private readonly record: (note: LedgerNote) => void,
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

  deleteWhere(isUnwanted: (value: T, key: string) => boolean): void {
    for (const [key, value] of [...this.entries]) if (isUnwanted(value, key)) this.delete(key);
  }
}
