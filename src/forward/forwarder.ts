import { Alarm } from '../core/alarm.js';
import { EdgehouseError, messageOf } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { TICKS_PER_SECOND, type Ticks } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import type { Sample } from '../health/metrics.js';
import { ticksOf } from '../rules/duration.js';
import type { Engine } from '../runtime/engine.js';
import { drained } from '../runtime/flow.js';
import type { Cursor } from './cursor.js';
import { cursorsOf } from './cursors.js';
import { type Destination, Throttled } from './destination.js';
import { takeParcel } from './parcel.js';
import { type ForwardConfig, forwardNameOf, MAX_FORWARD_BYTES } from './settings.js';
import { ship } from './sift.js';

/** Starts the `Source` of a forward's dead letters. */
export const FORWARD_SOURCE = 'forward:';

const LONGEST_BACKOFF_SECONDS = 60;
const LONGEST_RETRY_AFTER_SECONDS = 3600;

/** Sends one table's rows, in order and at least once. It holds only the rows under way: the table is its buffer. */
export class Forwarder {
  private readonly name: string;
  private readonly alarm: Alarm;
  private readonly sentRows: Sample;
  private readonly failedSends: Sample;
  private readonly stopping = new AbortController();
  private readonly onRows = (table: Table): void => {
    if (table === this.cursor.table) this.schedule();
  };
  private readonly onRestructured = (): void => {
    this.report();
    this.schedule();
  };
  private notBefore: Ticks;
  private running: Promise<void> | undefined;
  private failure: { readonly reason: string; readonly count: number } | undefined;
  private loggedReason: string | undefined;
  private isClosing = false;

  constructor(
    private readonly engine: Engine,
    readonly config: ForwardConfig,
    readonly cursor: Cursor,
    private readonly destination: Destination,
  ) {
    const { metrics, clock, events } = engine;
    this.name = forwardNameOf(config);
    const labels = { forward: this.name };
    this.sentRows = metrics.counter('edgehouse_forward_rows_total', 'Rows that the far side has taken.').for(labels);
    this.failedSends = metrics
      .counter('edgehouse_forward_failures_total', 'Sends that failed, and are tried again.')
      .for(labels);
    this.notBefore = clock.monotonic();
    this.alarm = new Alarm(clock, () => this.start());
    events.on('rows', this.onRows).on('restructured', this.onRestructured);
    this.onRestructured();
  }

  /** Gives the send under way, and one more, a short time to finish. */
  async close(): Promise<void> {
    const { engine } = this;
    this.isClosing = true;
    this.alarm.cancel();
    engine.events.off('rows', this.onRows).off('restructured', this.onRestructured);
    await drained(this.finish());
    this.stopping.abort();
    await this.running;
    engine.problems.clear(this.subject);
  }

  private get subject(): string {
    return `forward ${this.name}`;
  }

  private async finish(): Promise<void> {
    await this.running;
    if (!this.failure && !this.stopping.signal.aborted && this.cursor.unsent > 0) await this.start();
  }

  private schedule(): void {
    if (!this.running && !this.isClosing && this.cursor.unsent > 0) this.alarm.setBy(this.notBefore);
  }

  private start(): Promise<void> {
    const { engine } = this;
    this.running = this.sendNext()
      .then(
        (isBackedUp) => this.succeeded(isBackedUp),
        (error) => this.failed(error),
      )
      .then((pause) => {
        this.cursor.taken = 0;
        this.notBefore = engine.clock.monotonic() + pause;
        this.running = undefined;
        this.report();
        this.schedule();
      });
    return this.running;
  }

  /** Gives whether more rows are waiting. */
  private async sendNext(): Promise<boolean> {
    const { cursor, destination } = this;
    const { maxRows = destination.maxRows, maxBytes = MAX_FORWARD_BYTES } = this.config;
    const { rows, isFull, fault } = await takeParcel(cursor, { maxRows, maxBytes });
    // A row that a crash could still take back must not be seen elsewhere.
    await this.engine.durable();
    if (fault !== undefined) {
      this.setAside(rows[0], fault);
      cursor.settle(0);
    } else if (rows.length > 0) {
      await ship(rows, {
        send: (part) => this.send(part),
        setAside: (row, reason) => this.setAside(row, reason),
        settle: (remaining) => cursor.settle(remaining),
      });
    }
    return isFull;
  }

  private async send(rows: readonly string[]): Promise<void> {
    const { clock } = this.engine;
    const { timeout = '2m' } = this.config;
    const { signal } = this.stopping;
    signal.throwIfAborted();
    const request = new AbortController();
    const abort = (): void => request.abort(new EdgehouseError('unavailable', `No answer came within ${timeout}.`));
    const cancel = clock.at(clock.monotonic() + ticksOf(timeout), abort);
    signal.addEventListener('abort', abort);
    try {
      await new Promise<void>((resolve, reject) => {
        request.signal.addEventListener('abort', () => reject(request.signal.reason));
        this.destination.send(rows, request.signal).then(resolve, reject);
      });
    } finally {
      cancel();
      signal.removeEventListener('abort', abort);
    }
    this.sentRows.value += rows.length;
    for (const row of rows) {
      const loss = this.destination.lossIn?.(row);
      if (loss !== undefined) this.keepAsLetter(row, loss);
    }
  }

  private setAside(row: string, reason: string): void {
    this.keepAsLetter(row, reason);
    cursorsOf(this.engine).skip(this.name, 1, 'refused', 'see DeadLetters');
  }

  /** The letter is logged before the cursor moves past its row. */
  private keepAsLetter(row: string, reason: string): void {
    const { engine, name } = this;
    const message = { payload: Buffer.from(row).subarray(0, limits.messageBytes) };
    const { table } = this.cursor.position;
    engine.intake.deadLetter({
      source: FORWARD_SOURCE + name,
      table,
      format: 'json',
      message,
      reason,
      isStored: false,
    });
    engine.intake.flush();
  }

  /** Gives the pause before the next send, as `failed` does. */
  private succeeded(isBackedUp: boolean): Ticks {
    if (this.failure) this.engine.log('info', `The forward '${this.name}' is sending again.`);
    this.failure = this.loggedReason = undefined;
    return isBackedUp ? 0n : ticksOf(this.config.every ?? '1s');
  }

  private failed(error: unknown): Ticks {
    const reason = messageOf(error);
    const count = (this.failure?.count ?? 0) + 1;
    // Days offline must not fill the log: it hears of the 1st, 2nd, 4th, 8th failure and so on, if the reason is new.
    if ((count & (count - 1)) === 0 && reason !== this.loggedReason && !this.isClosing) {
      this.engine.log('warn', `The forward '${this.name}' will try again. ${reason}`);
      this.loggedReason = reason;
    }
    this.failure = { reason, count };
    this.failedSends.value++;
    const backoff = Math.min(2 ** (count - 1), LONGEST_BACKOFF_SECONDS) * (0.5 + Math.random() / 2);
    const asked = error instanceof Throttled ? Math.min(error.seconds, LONGEST_RETRY_AFTER_SECONDS) : 0;
    return BigInt(Math.round(Math.max(backoff, asked) * Number(TICKS_PER_SECOND)));
  }

  private report(): void {
    const problem = this.tableProblem() ?? this.failure?.reason;
    if (problem === undefined) this.engine.problems.clear(this.subject);
    else this.engine.problems.report(this.subject, `The forward '${this.name}' is failing. ${problem}`);
  }

  private tableProblem(): string | undefined {
    const { table, position } = this.cursor;
    if (!table) return `The table '${position.configured}' no longer exists.`;
    if (table.name !== position.configured)
      return `The table '${position.configured}' is now '${table.name}'. Change the forward's 'table'.`;
    return this.engine.database.keepsRows(table) ? undefined : keepsNoRows(table);
  }
}

export function keepsNoRows({ name }: Table): string {
  return `'${name}' keeps no rows (softdelete = 0s), so none can be forwarded. Give it a period such as 1m.`;
}
