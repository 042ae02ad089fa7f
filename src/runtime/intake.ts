import { type Batch, slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { Signal } from '../core/signal.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Commit, IngestionFailure } from '../engine/database/commit.js';
import type { Database } from '../engine/database/database.js';
import { RejectedBatchError } from '../engine/database/staging.js';
import type { Table } from '../engine/database/table.js';
import type { Message, Misfit } from '../formats/decoder.js';
import type { Counter, Metrics } from '../health/metrics.js';
import { Backlog, type Steps } from './backlog.js';
import { BatchSize, SLOW_BATCH_MILLISECONDS } from './batch-size.js';
import { DEAD_LETTERS, type DeadLetter, deadLetterRows } from './dead-letters/table.js';
import type { Inlet, LeftOut } from './inlet.js';
import { MessageRows } from './message-rows.js';
import { MessageTaps } from './message-taps.js';
import type { Recorder } from './recorder.js';

/** Hears that a message was stored or, with the reason, dead-lettered. It is called in the turn that logs either. */
export type Settled = (
  rejection: EdgehouseError | undefined,
  message: Message,
  policyFailure?: IngestionFailure,
) => void;

/** What went wrong with a message's rows. They are stored despite a `policyFailure`, as that policy is not transactional. */
interface CommitFailure {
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
  rows: BatchBuilder;
  waiting: Waiting[];
  readonly size: BatchSize;
}

export interface IntakeHost {
  /** Set while the disk is behind. */
  congestion(): Promise<void> | undefined;
  /** Whether a rule takes the table's rows. */
  isWatched(table: Table): boolean;
}

/** Stands for an empty list, and is never added to. */
const NONE: never[] = [];
const INLINE_SOURCE = 'inline';
const NO_FAILURES: readonly CommitFailure[] = [];
/** Bytes of messages at which a batch stops gathering. */
const BATCH_BYTES = 4 * 1024 * 1024;
const BACKLOG_BYTES = 32 * 1024 * 1024;
/** A column's misfits are all counted, and sampled this often. */
const SAMPLE_INTERVAL = TICKS_PER_MINUTE;

/**
 * Gathers the messages of one turn of the event loop into a batch for each table. One message never costs another.
 * What would hold the thread for long goes to the backlog: a very long message, or many that are tried one by one.
 */
export class Intake {
  /** For each source whose latest message could not be read: how many in a row could not. */
  readonly unreadInARow = new Map<string, number>();
  readonly taps = new MessageTaps(() => this.database.host.moment());
  private readonly inboxes = new WeakMap<Table, Inbox>();
  private filled: Inbox[] = NONE;
  private letters: { letter: DeadLetter; settle?: () => void }[] = [];
  private gatheredBytes = 0;
  private readonly backlog: Backlog;
  private isFlushScheduled = false;
  private nextFlush: Signal | undefined;
  private flushAfterBacklog: Promise<void> | undefined;
  private lastInbox: Inbox | undefined;
  private readonly lastSampled = new Map<string, Ticks>();
  private readonly messages: Counter;
  private readonly deadLettered: Counter;
  private readonly misfits: Counter;
  private readonly unfilledColumns: Counter;

  constructor(
    private readonly database: Database,
    private readonly recorder: Recorder,
    metrics: Metrics,
    private readonly host: IntakeHost,
  ) {
    this.backlog = new Backlog(host.congestion);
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

  /** While it is set, the ways in should wait. */
  get congestion(): Promise<void> | undefined {
    return this.backlog.emptied?.promise;
  }

  /** Whether anything that was accepted is not committed yet. */
  get isWaiting(): boolean {
    return this.filled.length > 0 || this.letters.length > 0 || this.backlog.emptied !== undefined;
  }

  /** What the messages take that are accepted and not yet stored. */
  byteLength(): number {
    return this.filled.reduce((bytes, { rows }) => bytes + rows.byteLength(), this.gatheredBytes + this.backlog.bytes);
  }

  /** Decodes a message now, and stores it at the end of this turn. Its payload must not change until then. */
  accept(inlet: Inlet, message: Message, settled?: Settled): void {
    inlet.received ??= this.messages.for({ source: inlet.options.source, table: inlet.options.table });
    inlet.received.value++;
    this.taps.note(inlet.options.source, message);
    const isFull = this.gather(inlet, message, settled);
    this.gatheredBytes += Math.max(message.payload.length, inlet.decodedBytes);
    if (isFull || this.gatheredBytes >= BATCH_BYTES) {
      // A caller that does not wait for the backlog must not make it grow without end.
      if (this.backlog.bytes > BACKLOG_BYTES) this.backlog.finish();
      this.flush();
    } else this.flushAtEndOfTurn();
  }

  /** Resolves once everything that was accepted so far has been committed. */
  flushed(): Promise<void> | undefined {
    return this.isWaiting ? (this.nextFlush ??= new Signal()).promise : undefined;
  }

  /** Commits what has gathered, or puts it in the backlog. */
  flush(): void {
    this.gatheredBytes = 0;
    while (this.filled.length > 0 || this.letters.length > 0) {
      const { filled } = this;
      this.filled = NONE;
      for (const inbox of filled) this.empty(inbox);
      if (this.letters.length > 0) this.postLetters();
    }
    if (this.backlog.emptied) {
      this.flushAfterBacklog ??= this.backlog.emptied.promise.then(() => {
        this.flushAfterBacklog = undefined;
        this.flush();
      });
      return;
    }
    this.nextFlush?.resolve();
    this.nextFlush = undefined;
  }

  /** Commits everything that was accepted, however long that takes. */
  drain(): void {
    this.flush();
    if (!this.backlog.emptied) return;
    this.backlog.finish();
    this.flush();
  }

  /** Commits rows that are one message. Throws if a transactional policy fails on them. */
  commit(table: Table, rows: Batch): void {
    const failure = this.commitAlone(table, rows);
    if (failure?.rejection) throw failure.rejection;
  }

  /**
   * Commits rows that are several messages, and gives the failure of each that had any, by its number.
   * Where a policy fails on the whole, they are tried one by one, so that only the offender suffers.
   */
  commitParts(
    table: Table,
    rows: Batch,
    parts: number,
    endOf: (part: number) => number,
  ): readonly (CommitFailure | undefined)[] {
    return (
      this.commitTogether(table, rows, parts) ??
      Array.from({ length: parts }, (_, part) =>
        this.commitAlone(table, slice(rows, part === 0 ? 0 : endOf(part - 1), endOf(part))),
      )
    );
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
    setImmediate(this.flushAsScheduled);
  }

  private readonly flushAsScheduled = (): void => {
    this.isFlushScheduled = false;
    this.flush();
  };

  /** Gives whether a batch is full. */
  private gather(inlet: Inlet, message: Message, settled: Settled | undefined): boolean {
    try {
      const inbox = this.inboxOf(inlet.table);
      inlet.decode(message, inbox.rows);
      if (this.unreadInARow.size > 0) this.unreadInARow.delete(inlet.options.source);
      const waiting = { inlet, message, settled, end: inbox.rows.length, leftOut: inlet.leftOut };
      if (inbox.waiting.length > 0) inbox.waiting.push(waiting);
      else {
        // Most batches of a quiet gateway end here, and a push would make room for sixteen more.
        inbox.waiting = [waiting];
        if (this.filled.length > 0) this.filled.push(inbox);
        else this.filled = [inbox];
      }
      if (inlet.misfits.length > 0) {
        for (const misfit of inlet.misfits.splice(0)) this.noteMisfit(inlet.originOf(message), misfit);
      }
      return inbox.rows.length >= inbox.size.rows;
    } catch (error) {
      const { source } = inlet.options;
      this.unreadInARow.set(source, (this.unreadInARow.get(source) ?? 0) + 1);
      this.reject({ inlet, message, settled }, rejectionOf(error));
      return this.letters.length >= limits.batchRows;
    }
  }

  private inboxOf(table: Table): Inbox {
    if (this.lastInbox?.table === table) return this.lastInbox;
    let inbox = this.inboxes.get(table);
    if (!inbox) {
      inbox = { table, rows: new BatchBuilder(table.schema), waiting: [], size: new BatchSize() };
      this.inboxes.set(table, inbox);
    }
    return (this.lastInbox = inbox);
  }

  private empty(inbox: Inbox): void {
    const { table, rows, waiting } = inbox;
    inbox.waiting = NONE;
    if (this.database.tables.get(table.name) !== table) {
      // A command changed the table since these were decoded.
      rows.clear();
      for (const { inlet, message, settled } of waiting) this.gather(inlet, message, settled);
      return;
    }
    // Decoding a bulky message has used up this turn.
    const isBulky = waiting[waiting.length - 1].message.payload.length >= BATCH_BYTES;
    if (
      this.backlog.emptied ||
      isBulky ||
      this.takesPieces(table, rows.length - (waiting.length > 1 ? waiting[waiting.length - 2].end : 0))
    ) {
      inbox.rows = new BatchBuilder(table.schema);
      this.backlog.add(this.commitLater(inbox, rows, waiting), heldBy(rows, waiting));
      return;
    }
    const { length } = rows;
    // The clock is not read for a lone message, unless the batches are to grow from there.
    const start = waiting.length > 1 || inbox.size.rows <= length ? performance.now() : undefined;
    const byMessage = this.commitTogether(table, rows, waiting.length);
    const milliseconds = start === undefined ? 0 : performance.now() - start;
    if (start !== undefined) inbox.size.learn(length, milliseconds);
    if (!byMessage) {
      const steps = this.commitEach(inbox, rows, waiting, 0);
      inbox.rows = new BatchBuilder(table.schema);
      const end = performance.now() + SLOW_BATCH_MILLISECONDS;
      while (performance.now() < end) if (steps.next().done) return;
      this.backlog.add(steps, heldBy(rows, waiting));
      return;
    }
    if (milliseconds > SLOW_BATCH_MILLISECONDS) this.backlog.rest();
    // Whoever hears of one message may accept the next. The room that a very long one took is given back.
    if (length > limits.chunkRows) inbox.rows = new BatchBuilder(table.schema);
    else rows.clear();
    for (let part = 0; part < waiting.length; part++) this.settle(waiting[part], byMessage.at(part));
  }

  private takesPieces(table: Table, messageRows: number): boolean {
    return messageRows > limits.wholeMessageRows && (this.database.passesOn(table) || this.host.isWatched(table));
  }

  /** A long message fills its batch, so only the last can be one. */
  private *commitLater(inbox: Inbox, rows: Batch, waiting: readonly Waiting[]): Steps {
    const { table } = inbox;
    const parts = waiting.length - 1;
    const isCurrent = this.database.tables.get(table.name) === table;
    const byMessage =
      parts > 0 && isCurrent && this.commitTogether(table, slice(rows, 0, waiting[parts - 1].end), parts);
    if (byMessage) for (let part = 0; part < parts; part++) this.settle(waiting[part], byMessage.at(part));
    yield* this.commitEach(inbox, rows, waiting, byMessage ? parts : 0);
  }

  private *commitEach({ table, size }: Inbox, rows: Batch, waiting: readonly Waiting[], first: number): Steps {
    for (let part = first; part < waiting.length; part++) {
      const { inlet, message, end } = waiting[part];
      const own = new MessageRows(inlet, message, table, slice(rows, part === 0 ? 0 : waiting[part - 1].end, end));
      let failure: CommitFailure | undefined;
      try {
        own.refresh();
        if (this.takesPieces(own.table, own.rows.length)) failure = yield* this.commitPieces(own, size);
        else failure = this.commitAlone(own.table, own.rows);
      } catch (error) {
        failure = { rejection: rejectionOf(error) };
      }
      this.settle(waiting[part], failure);
      yield;
    }
  }

  /** All the pieces are staged before any is committed, so that a policy which refuses one refuses the message. */
  private *commitPieces(message: MessageRows, size: BatchSize): Steps<CommitFailure | undefined> {
    let failure: CommitFailure | undefined;
    if (this.database.passesOn(message.table)) {
      yield* message.eachPiece(size, (piece) => {
        const outcome = this.stage(message.table, piece);
        if (outcome instanceof RejectedBatchError) failure = this.commitStaged(outcome);
        return !failure;
      });
      if (failure) return failure;
    }
    let storedRows = 0;
    yield* message.eachPiece(size, (piece) => {
      failure = this.commitAlone(message.table, piece) ?? failure;
      if (failure?.rejection) {
        const reason = `${failure.rejection.message} The first ${storedRows} rows of the message were stored.`;
        failure = { rejection: new EdgehouseError('failed', reason) };
      }
      storedRows += piece.length;
      return !failure?.rejection;
    });
    return failure;
  }

  /** Commits nothing, and gives nothing, if a policy fails on the rows of some of several messages. */
  private commitTogether(table: Table, rows: Batch, parts: number): readonly CommitFailure[] | undefined {
    const outcome = this.stage(table, rows);
    const failures = outcome instanceof RejectedBatchError ? [outcome.failure] : outcome.failures;
    if (parts > 1 && failures.some((failure) => failure.dependsOnRows)) return undefined;
    const failure = this.commitStaged(outcome);
    return failure ? new Array(parts).fill(failure) : NO_FAILURES;
  }

  private commitAlone(table: Table, rows: Batch): CommitFailure | undefined {
    return this.commitStaged(this.stage(table, rows));
  }

  private commitStaged(outcome: Commit | RejectedBatchError): CommitFailure | undefined {
    if (outcome instanceof RejectedBatchError) {
      const commit = { moment: this.database.host.moment(), seed: 0, writes: [], failures: [outcome.failure] };
      this.recorder.record({ kind: 'commit', commit });
      return { rejection: outcome };
    }
    this.recorder.record({ kind: 'commit', commit: outcome });
    return outcome.failures.length > 0 ? { policyFailure: outcome.failures[0] } : undefined;
  }

  private settle(waiting: Waiting, failure: CommitFailure | undefined): void {
    const { inlet, message, settled, leftOut } = waiting;
    const rejection = failure?.rejection;
    if (leftOut && !rejection) this.noteLeftOut(inlet, message, leftOut);
    if (rejection) this.reject(waiting, rejection);
    else settled?.(undefined, message, failure?.policyFailure);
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
    this.commitAlone(table, rows);
    for (const { settle } of letters) settle?.();
  }
}

function rejectionOf(error: unknown): EdgehouseError {
  return error instanceof EdgehouseError ? error : new EdgehouseError('failed', messageOf(error));
}

function heldBy(rows: BatchBuilder, waiting: readonly Waiting[]): number {
  return waiting.reduce((bytes, { message }) => bytes + message.payload.length, rows.byteLength());
}
