import { type Batch, slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Commit, IngestionFailure } from '../engine/database/commit.js';
import type { Database } from '../engine/database/database.js';
import { RejectedBatchError } from '../engine/database/staging.js';
import type { Table } from '../engine/database/table.js';
import type { Message, Misfit } from '../formats/decoder.js';
import type { Counter, Metrics } from '../health/metrics.js';
import { Signal } from '../storage/signal.js';
import { DEAD_LETTERS, type DeadLetter, deadLetterRows } from './dead-letters/table.js';
import type { Inlet, LeftOut } from './inlet.js';

/** Hears that a message was stored or, with the reason, dead-lettered. It is called in the turn that logs either. */
export type Settled = (
  rejection: EdgehouseError | undefined,
  message: Message,
  policyFailure?: IngestionFailure,
) => void;

/** What went wrong with a message's rows. They are stored despite a `policyFailure`, as that policy is not transactional. */
interface Trouble {
  readonly rejection?: EdgehouseError;
  readonly policyFailure?: IngestionFailure;
}

interface Waiting {
  readonly inlet: Inlet;
  readonly message: Message;
  readonly settled: Settled | undefined;
  /** The row after its last, in its table's inbox. */
  readonly end: number;
  readonly leftOut: LeftOut | undefined;
}

interface Inbox {
  readonly table: Table;
  readonly rows: BatchBuilder;
  waiting: Waiting[];
}

const INLINE_SOURCE = 'inline';
const NO_TROUBLE: readonly Trouble[] = [];
/** Bytes of messages at which a batch stops gathering. */
const BATCH_BYTES = 4 * 1024 * 1024;
/** A column's misfits are all counted, and sampled this often. */
const SAMPLE_INTERVAL = TICKS_PER_MINUTE;

/** Gathers the messages of one turn of the event loop into a batch for each table. One message never costs another. */
export class Intake {
  /** For each source whose latest message could not be read: how many in a row could not. */
  readonly unreadInARow = new Map<string, number>();
  private readonly inboxes = new WeakMap<Table, Inbox>();
  private filled: Inbox[] = [];
  private letters: { letter: DeadLetter; settle?: () => void }[] = [];
  private gatheredBytes = 0;
  private isFlushScheduled = false;
  private nextFlush: Signal | undefined;
  private lastInbox: Inbox | undefined;
  private readonly lastSampled = new Map<string, Ticks>();
  private readonly messages: Counter;
  private readonly deadLettered: Counter;
  private readonly misfits: Counter;
  private readonly unfilledColumns: Counter;

  constructor(
    private readonly database: Database,
    metrics: Metrics,
  ) {
    this.messages = metrics.counter('edgehouse_messages_total', 'Messages that were taken in, good or bad.');
    this.deadLettered = metrics.counter('edgehouse_dead_letters_total', 'Messages that went to DeadLetters.');
    this.misfits = metrics.counter(
      'edgehouse_misfit_values_total',
      'Values that did not fit their column and became null, or whose bytes were not UTF-8.',
    );
    database.onInlineMisfit = (origin, misfit) => this.noteMisfit({ ...origin, source: INLINE_SOURCE }, misfit);
    this.unfilledColumns = metrics.counter(
      'edgehouse_unfilled_columns_total',
      'Columns that a way in had never filled, while it ignored fields beside them.',
    );
  }

  /** Decodes a message now, and stores it at the end of this turn. Its payload must not change until then. */
  accept(inlet: Inlet, message: Message, settled?: Settled): void {
    inlet.received ??= this.messages.for({ source: inlet.options.source, table: inlet.options.table });
    inlet.received.value++;
    const gatheredRows = this.gather(inlet, message, settled);
    this.gatheredBytes += Math.max(message.payload.length, inlet.decodedBytes);
    if (gatheredRows >= limits.batchRows || this.gatheredBytes >= BATCH_BYTES) this.flush();
    else this.flushAtEndOfTurn();
  }

  /** Resolves once everything that was accepted so far has been committed. */
  flushed(): Promise<void> | undefined {
    const isWaiting = this.filled.length > 0 || this.letters.length > 0;
    return isWaiting ? (this.nextFlush ??= new Signal()).promise : undefined;
  }

  flush(): void {
    this.gatheredBytes = 0;
    while (this.filled.length > 0 || this.letters.length > 0) {
      const { filled } = this;
      this.filled = [];
      for (const inbox of filled) this.empty(inbox);
      if (this.letters.length > 0) this.postLetters();
    }
    this.nextFlush?.resolve();
    this.nextFlush = undefined;
  }

  /** Commits rows that are one message. Throws if a transactional policy fails on them. */
  commit(table: Table, rows: Batch): void {
    const [trouble] = this.commitParts(table, rows, 1, () => rows.length);
    if (trouble?.rejection) throw trouble.rejection;
  }

  /**
   * Commits rows that are several messages, and gives the trouble of each that had any, by its number.
   * Where a policy fails on the whole, they are tried one by one, so that only the offender suffers.
   */
  commitParts(
    table: Table,
    rows: Batch,
    parts: number,
    endOf: (part: number) => number,
  ): readonly (Trouble | undefined)[] {
    const outcome = this.stage(table, rows);
    const failures = outcome instanceof RejectedBatchError ? [outcome.failure] : outcome.failures;
    if (parts > 1 && failures.some((failure) => failure.dependsOnRows)) {
      return Array.from({ length: parts }, (_, part) => {
        const single = slice(rows, part === 0 ? 0 : endOf(part - 1), endOf(part));
        return this.commitParts(table, single, 1, () => single.length)[0];
      });
    }
    const { host } = this.database;
    if (!(outcome instanceof RejectedBatchError)) {
      host.commit(outcome);
      return failures.length === 0 ? NO_TROUBLE : new Array(parts).fill({ policyFailure: failures[0] });
    }
    host.commit({ moment: host.moment(), seed: 0, writes: [], failures });
    return new Array(parts).fill({ rejection: outcome });
  }

  /** Sends a message to `DeadLetters` with the next flush. */
  deadLetter(letter: DeadLetter, settle?: () => void): void {
    if (!letter.isStored) this.deadLettered.for({ source: letter.source }).value++;
    this.letters.push({ letter, settle });
    this.flushAtEndOfTurn();
  }

  /** Counts what a stored message lacks, and now and then keeps the message as a sample. */
  noteMisfit(origin: Omit<DeadLetter, 'reason' | 'isStored'>, { kind, column, reason, count }: Misfit): void {
    const { source, table } = origin;
    if (kind === 'neverFilled') this.unfilledColumns.for({ source, table }).value += count;
    else this.misfits.for({ source, table, column }).value += count;
    const key = JSON.stringify([source, table, column, kind]);
    const { host } = this.database;
    const { uptime } = host.moment();
    if (uptime - (this.lastSampled.get(key) ?? -SAMPLE_INTERVAL) < SAMPLE_INTERVAL) return;
    this.lastSampled.set(key, uptime);
    if (kind === 'neverFilled') host.warn(`From '${source}' to '${table}': ${reason}`);
    const outcome = kind === 'unfit' ? `The column '${column}' was left empty: ` : '';
    this.deadLetter({ ...origin, reason: `${outcome}${reason}`, isStored: true });
  }

  /** Call it once the message's other records are stored. If they are not, the letter of the whole has these too. */
  noteLeftOut(inlet: Inlet, message: Message, { payload, reason }: LeftOut): void {
    this.deadLetter({ ...inlet.originOf({ ...message, payload }), reason, isStored: false });
  }

  private flushAtEndOfTurn(): void {
    if (this.isFlushScheduled) return;
    this.isFlushScheduled = true;
    setImmediate(() => {
      this.isFlushScheduled = false;
      this.flush();
    });
  }

  /** Gives the number of rows that the message's table now has waiting. */
  private gather(inlet: Inlet, message: Message, settled: Settled | undefined): number {
    try {
      const inbox = this.inboxOf(inlet.table);
      inlet.decode(message, inbox.rows);
      if (this.unreadInARow.size > 0) this.unreadInARow.delete(inlet.options.source);
      const waiting = { inlet, message, settled, end: inbox.rows.length, leftOut: inlet.leftOut };
      if (inbox.waiting.push(waiting) === 1) this.filled.push(inbox);
      if (inlet.misfits.length > 0) {
        for (const misfit of inlet.misfits.splice(0)) this.noteMisfit(inlet.originOf(message), misfit);
      }
      return inbox.rows.length;
    } catch (error) {
      const rejection = error instanceof EdgehouseError ? error : new EdgehouseError('failed', messageOf(error));
      const { source } = inlet.options;
      this.unreadInARow.set(source, (this.unreadInARow.get(source) ?? 0) + 1);
      this.reject({ inlet, message, settled }, rejection);
      return this.letters.length;
    }
  }

  private inboxOf(table: Table): Inbox {
    if (this.lastInbox?.table === table) return this.lastInbox;
    let inbox = this.inboxes.get(table);
    if (!inbox) {
      inbox = { table, rows: new BatchBuilder(table.schema), waiting: [] };
      this.inboxes.set(table, inbox);
    }
    return (this.lastInbox = inbox);
  }

  private empty(inbox: Inbox): void {
    const { table, rows, waiting } = inbox;
    inbox.waiting = [];
    if (this.database.tables.get(table.name) !== table) {
      // A command changed the table since these were decoded.
      rows.clear();
      for (const { inlet, message, settled } of waiting) this.gather(inlet, message, settled);
      return;
    }
    const troubles = this.commitParts(table, rows, waiting.length, (part) => waiting[part].end);
    // Whoever hears of one message may accept the next.
    rows.clear();
    for (let part = 0; part < waiting.length; part++) {
      const { inlet, message, settled, leftOut } = waiting[part];
      const trouble = troubles.at(part);
      const rejection = trouble?.rejection;
      if (leftOut && !rejection) this.noteLeftOut(inlet, message, leftOut);
      if (rejection) this.reject(waiting[part], rejection);
      else settled?.(undefined, message, trouble?.policyFailure);
    }
  }

  private reject({ inlet, message, settled }: Omit<Waiting, 'end' | 'leftOut'>, rejection: EdgehouseError): void {
    const letter = { ...inlet.originOf(message), reason: rejection.message, isStored: false };
    this.deadLetter(letter, settled && ((): void => settled(rejection, message)));
  }

  private stage(table: Table, rows: Batch): Commit | RejectedBatchError {
    try {
      return this.database.stage(table, rows);
    } catch (error) {
      if (error instanceof RejectedBatchError) return error;
      throw error;
    }
  }

  private postLetters(): void {
    const { letters, database } = this;
    this.letters = [];
    const table = database.table(DEAD_LETTERS);
    const rows = deadLetterRows(
      letters.map(({ letter }) => letter),
      table.rows.appended + 1,
      database.host.moment().now,
    );
    this.commitParts(table, rows, 1, () => rows.length);
    for (const { settle } of letters) settle?.();
  }
}
