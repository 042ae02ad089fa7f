import { withDeadline } from '../connector/deadline.js';
import { Quota, rateLimitOf } from '../connector/rate-limit.js';
import { type Backoff, backoffDelay, DeliveryError, giveUp, outcomeOf } from '../connector/retry.js';
import { ConnectorStatus } from '../connector/status.js';
import { Alarm } from '../core/alarm.js';
import { messageOf, overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import type { Ticks } from '../core/types.js';
import { listed } from '../formats/names.js';
import type { Sample } from '../health/metrics.js';
import { ticksOf } from '../rules/duration.js';
import { type Letter, lastLetterId } from '../runtime/dead-letters/letters.js';
import { FORWARD_SOURCE } from '../runtime/dead-letters/table.js';
import type { Engine } from '../runtime/engine.js';
import { drained } from '../runtime/flow.js';
import { deliver } from './deliver.js';
import { FarColumns } from './far-columns.js';
import { RefusedRows } from './refused.js';
import { countSkipped, type RowCursor } from './row-cursor.js';
import { type SendLimits, takeRows } from './rows.js';
import { type ForwardConfig, forwardNameOf, MAX_FORWARD_BYTES } from './settings.js';
import type { RowResults, Target } from './target.js';

const BACKOFF: Backoff = { firstSeconds: 1, longestSeconds: 60 };

/** Sends one table's rows, or one view's finished windows. It holds only those under way. */
export class Forwarder {
  readonly name: string;
  private readonly limits: SendLimits;
  private readonly quota: Quota | undefined;
  private readonly status: ConnectorStatus;
  private readonly refused: RefusedRows;
  private readonly farColumns: FarColumns;
  private readonly alarm: Alarm;
  private readonly sentRows: Sample;
  private readonly failedSends: Sample;
  private readonly stopping = new AbortController();
  private readonly onRestructured = (): void => {
    this.report();
    this.schedule();
  };
  private notBefore: Ticks;
  private running: Promise<void> | undefined;
  private isClosing = false;

  constructor(
    private readonly engine: Engine,
    readonly config: ForwardConfig,
    readonly cursor: RowCursor,
    private readonly target: Target,
  ) {
    const { metrics, clock, events } = engine;
    const name = (this.name = forwardNameOf(config));
    const { maxRows = target.maxRows, maxBytes: maxRowBytes = MAX_FORWARD_BYTES } = config;
    const rateLimit = rateLimitOf(config.rateLimit, target.rateLimit);
    this.quota = rateLimit && new Quota(rateLimit, clock);
    const maxBytes = config.maxBytes ?? target.maxBytes ?? maxRowBytes;
    this.limits = { maxRows: Math.min(maxRows, this.quota?.maxItems ?? maxRows), maxBytes, maxRowBytes };
    this.status = new ConnectorStatus(engine, { role: 'forward', name, settings: config });
    this.refused = new RefusedRows(engine, name, (letter) => this.resend(letter));
    this.farColumns = new FarColumns(target, {
      clock,
      ownColumns: () => cursor.schema?.map((column) => column.name) ?? [],
      changed: () => this.report(),
      unknown: (error) => {
        const reason = this.status.redact(messageOf(error));
        engine.log('warn', `The forward '${name}' cannot tell whether the far table has every column. ${reason}`);
      },
    });
    const labels = { forward: name };
    this.sentRows = metrics.counter('edgehouse_forward_rows_total', 'Rows that the far side has taken.').for(labels);
    this.failedSends = metrics
      .counter('edgehouse_forward_failures_total', 'Sends that failed, and are tried again.')
      .for(labels);
    this.notBefore = clock.monotonic();
    this.alarm = new Alarm(clock, () => this.start());
    cursor.onGrown = () => this.schedule();
    events.on('restructured', this.onRestructured);
    this.onRestructured();
  }

  /** Sends the row of one of its dead letters, once. */
  async resend({ Payload: row }: Letter): Promise<void> {
    const { maxRowBytes } = this.limits;
    if (row === '' || Buffer.byteLength(row) >= maxRowBytes)
      throw giveUp(overLimit('The size of the row as JSON in bytes', maxRowBytes).reason);
    try {
      const [result] = (await this.send([row])) ?? [];
      if (result?.status === 'rejected') throw result.reason;
    } catch (error) {
      throw new DeliveryError(this.status.redact(messageOf(error)), outcomeOf(error));
    }
  }

  /** Gives the send under way, and one more, a short time to finish. */
  async close(): Promise<void> {
    this.isClosing = true;
    this.alarm.cancel();
    this.engine.events.off('restructured', this.onRestructured);
    await drained(this.finish());
    this.stopping.abort();
    await Promise.all([this.running, this.refused.close(), this.farColumns.close()]);
    if (this.target.close) await drained(this.target.close());
    this.status.report(undefined);
  }

  private async finish(): Promise<void> {
    await this.running;
    if (this.status.failures === 0 && !this.stopping.signal.aborted && this.cursor.unsent > 0) await this.start();
  }

  private schedule(): void {
    if (!this.running && !this.isClosing && this.cursor.unsent > 0) this.alarm.setBy(this.notBefore);
  }

  private start(): Promise<void> {
    this.running = this.sendNext()
      .then(
        (isBackedUp) => this.succeeded(isBackedUp),
        (error) => this.failed(error),
      )
      .then((pause) => {
        this.cursor.taken = 0;
        this.notBefore = this.engine.clock.monotonic() + pause;
        this.running = undefined;
        this.report();
        this.schedule();
      });
    return this.running;
  }

  /** Gives whether more rows are waiting. */
  private async sendNext(): Promise<boolean> {
    const { cursor } = this;
    const { rows, isFull, fault } = await takeRows(cursor, this.limits);
    // A row that a crash could still take back must not be seen elsewhere.
    await this.engine.durable();
    if (fault !== undefined) {
      this.setAside(rows[0], fault);
      cursor.settle(0);
    } else if (rows.length > 0) {
      await deliver(rows, {
        send: async (part) => {
          const results = await this.send(part);
          this.keepCutRows(part, results);
          return results;
        },
        setAside: (row, reason) => this.refused.add(this.setAside(row, reason)),
        settle: (remaining) => cursor.settle(remaining),
      });
    }
    return isFull;
  }

  private async send(rows: readonly string[]): Promise<RowResults | undefined> {
    const { quota, target } = this;
    const { clock } = this.engine;
    const { timeout = '2m' } = this.config;
    const { signal } = this.stopping;
    const deadline = { clock, timeout: ticksOf(timeout), reason: `No answer came within ${timeout}.`, signal };
    const send = (): Promise<RowResults | undefined> => withDeadline(deadline, (each) => target.send(rows, each));
    const results = await (quota ? quota.spend(rows.length, signal, send) : send());
    this.sentRows.value += results?.filter(({ status }) => status === 'fulfilled').length ?? rows.length;
    return results;
  }

  private keepCutRows(rows: readonly string[], results: RowResults | undefined): void {
    for (const [index, row] of rows.entries()) {
      const loss = results?.[index].status === 'rejected' ? undefined : this.target.lossIn?.(row);
      if (loss !== undefined) this.keepAsLetter(row, loss);
    }
  }

  /** Gives the letter's id. */
  private setAside(row: string, reason: string): bigint {
    countSkipped(this.engine, this.name, 1, 'refused', 'see DeadLetters');
    return this.keepAsLetter(row, this.status.redact(reason));
  }

  /** The letter is logged before the cursor moves past its row. */
  private keepAsLetter(row: string, reason: string): bigint {
    const { intake, database } = this.engine;
    const message = { payload: Buffer.from(row).subarray(0, limits.messageBytes) };
    const origin = { source: FORWARD_SOURCE + this.name, table: this.cursor.name, format: 'json', message };
    // With nothing else waiting, this letter is the last.
    intake.flush();
    intake.deadLetter({ ...origin, reason, isStored: false });
    intake.flush();
    return lastLetterId(database);
  }

  /** Gives the pause before the next send, as `failed` does. */
  private succeeded(isBackedUp: boolean): Ticks {
    this.status.worked();
    if (!this.isClosing) this.farColumns.sent();
    return isBackedUp ? 0n : ticksOf(this.config.every ?? '1s');
  }

  private failed(error: unknown): Ticks {
    if (!this.stopping.signal.aborted) {
      this.status.failed(error);
      this.failedSends.value++;
    }
    return backoffDelay(BACKOFF, this.status.failures, error);
  }

  private report(): void {
    this.status.report(this.cursor.problem ?? this.status.reason ?? this.columnsProblem());
  }

  private columnsProblem(): string | undefined {
    const { missing } = this.farColumns;
    if (missing.length === 0) return undefined;
    return `The far table lacks ${listed(missing, (name) => `'${name}'`)}, so rows arrive without those values. Add what it lacks, or name a 'mapping'.`;
  }
}
