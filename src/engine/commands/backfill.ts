import { type Batch, Selection } from '../../columns/batch.js';
import { rowRange } from '../../columns/rows.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import type { Database } from '../database/database.js';
import type { View } from '../database/view.js';
import { finishInTurns, type Pacing } from '../plan/pacing.js';
import { PAUSE, type Work } from '../plan/plan.js';
import { Run } from '../plan/run.js';
import type { Snapshot } from '../plan/source.js';

/** After this many, a backfill no longer makes way for whatever spoils it. */
const PACED_ATTEMPTS = 3;

/**
 * Gives a new view the rows that its source already has, while more of them may be coming in.
 * `install` is called in the turn in which the view has them all.
 */
export async function backfill(
  database: Database,
  create: () => View,
  install: (view: View) => void,
  pacing?: Pacing,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const view = create();
    const filling = new Backfill(database, view);
    database.backfilling.add(view);
    try {
      if (attempt <= PACED_ATTEMPTS) await filling.inTurns(pacing);
      if (filling.isStale()) continue;
      filling.atOnce();
      database.backfilling.delete(view);
      install(view);
      return;
    } finally {
      database.backfilling.delete(view);
    }
  }
}

class Backfill {
  private readonly generation: number;
  private readonly start: Snapshot;
  private readonly batches: Iterator<Batch>;

  constructor(
    private readonly database: Database,
    private readonly view: View,
  ) {
    this.generation = database.generation;
    this.start = this.snapshot();
    this.batches = this.start.batches(0, [])[Symbol.iterator]();
  }

  async inTurns(pacing: Pacing | undefined): Promise<void> {
    for (let sealed: { stored: Promise<void> } | undefined; (sealed = await finishInTurns(this.work(), pacing)); )
      await sealed.stored;
  }

  /** Whether it must start again, because a definition has changed, or rows that it has yet to take have gone. */
  isStale(): boolean {
    return this.generation !== this.database.generation || this.laterRows() === undefined;
  }

  /** Takes the rows that it has not taken yet. */
  atOnce(): void {
    for (let next = this.batches.next(); !next.done; next = this.batches.next()) void this.take(next.value);
    for (const batch of this.laterRows() ?? []) void this.take(batch);
  }

  /** It stops early when groups were sealed, so that they do not pile up in memory. */
  private *work(): Work<{ stored: Promise<void> } | undefined> {
    for (let next = this.batches.next(); !next.done; next = this.batches.next()) {
      const stored = this.take(next.value);
      if (stored) return { stored };
      yield PAUSE;
    }
    return undefined;
  }

  private take(batch: Batch): Promise<void> | undefined {
    const { database, view } = this;
    const moment = database.host.moment();
    view.add(this.effectiveRows(batch), new Run(moment.now, database.host.random), moment);
    if (view.gap) throw new EdgehouseError('failed', `The backfill of '${view.name}' failed. ${view.gap.cause}`);
    return database.fitViews(moment);
  }

  /** Those that have joined the source since the start. A view passes its new rows on by itself. */
  private laterRows(): Iterable<Batch> | undefined {
    if (this.view.definition.sourceType !== 'table') return [];
    const snapshot = this.snapshot();
    return snapshot.lineage === this.start.lineage ? snapshot.batches(this.start.length, []) : undefined;
  }

  private snapshot(): Snapshot {
    const { sourceName, definition } = this.view;
    if (definition.sourceType === 'table') return this.database.table(sourceName).snapshot();
    const source = this.database.view(sourceName);
    if (source.fault !== undefined)
      throw invalid(`The materialized view '${sourceName}' cannot be read. ${source.fault}`);
    return source.snapshot();
  }

  private effectiveRows(batch: Batch): Batch {
    const { sourceName, definition } = this.view;
    if (definition.effectiveDateTime === 0n) return batch;
    const { schema } = this.database.tables.get(sourceName) ?? this.database.view(sourceName);
    const times = batch.column(schema.length).values;
    const rows = rowRange(batch.length)
      .subarray(0, batch.length)
      .filter((row) => times[row] >= definition.effectiveDateTime);
    return new Selection().of(batch, rows, rows.length);
  }
}
