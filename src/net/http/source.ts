import { createHash } from 'node:crypto';
import { Alarm } from '../../core/alarm.js';
import { messageOf } from '../../core/errors.js';
import type { Ledger } from '../../core/ledger.js';
import { limits } from '../../core/limits.js';
import { TICKS_PER_MILLISECOND } from '../../core/types.js';
import { ticksOf } from '../../rules/duration.js';
import type { Engine } from '../../runtime/engine.js';
import { untilTaking } from '../../runtime/flow.js';
import type { Inlet } from '../../runtime/inlet.js';
import { type HttpSourceConfig, inletOptionsOf } from '../../sources/settings.js';
import { conditionalGet, type Validators } from './fetch.js';

/** What is known of the last answer that was stored. */
interface Bookmark {
  /** A digest of the request and the table, so that no secret is stored and other settings start afresh. */
  readonly request: string;
  readonly validators: Validators;
}

/** By source. */
export function pollBookmarks(engine: Engine): Ledger<Bookmark> {
  return engine.ledger('polled sources');
}

/** Asks for one URL on a cadence, one request at a time. Each new answer is a message. */
export class Poller {
  private readonly inlet: Inlet;
  private readonly alarm: Alarm;
  private readonly request: string;
  private readonly subject: string;
  private readonly stopping = new AbortController();
  private running: Promise<void> | undefined;

  /** `loadFormat` must have finished for the source's format. */
  constructor(
    private readonly engine: Engine,
    readonly config: HttpSourceConfig,
  ) {
    const { name, table, http } = config;
    this.inlet = engine.inlet(inletOptionsOf(config));
    this.subject = `source ${name}`;
    this.request = createHash('sha256')
      .update(JSON.stringify([http.url, http.headers, table]))
      .digest('base64url');
    this.alarm = new Alarm(engine.clock, () => {
      this.running = this.poll();
    });
    this.alarm.setBy(engine.clock.monotonic());
  }

  async close(): Promise<void> {
    this.stopping.abort();
    this.alarm.cancel();
    await this.running;
    this.engine.problems.clear(this.subject);
  }

  private async poll(): Promise<void> {
    const { engine, config, subject } = this;
    const next = engine.clock.monotonic() + ticksOf(config.http.every ?? '1m');
    const outcome = await this.fetchAndStore().catch((error) => new Error(messageOf(error)));
    if (this.stopping.signal.aborted) return;
    const hasFailed = outcome instanceof Error;
    if (hasFailed !== (engine.problems.causeOf(subject) !== undefined)) {
      if (hasFailed) engine.log('warn', `The source '${config.name}' will try again. ${outcome.message}`);
      else engine.log('info', `The source '${config.name}' gets answers again.`);
    }
    if (hasFailed)
      engine.problems.report(subject, `The source '${config.name}' is failing. ${outcome.message}`, {
        unheard: [config.table],
      });
    else engine.problems.clear(subject);
    const polls = engine.metrics.counter('edgehouse_polls_total', 'Requests of HTTP sources, by how they ended.');
    polls.for({ source: config.name, outcome: hasFailed ? 'failed' : outcome }).value++;
    this.alarm.setBy(next);
  }

  private async fetchAndStore(): Promise<'new' | 'unchanged'> {
    const { engine, request } = this;
    const { name, http } = this.config;
    const { signal } = this.stopping;
    const bookmarks = pollBookmarks(engine);
    const known = bookmarks.get(name);
    const fetched = await conditionalGet(http.url, {
      headers: http.headers,
      validators: known?.request === request ? known.validators : undefined,
      timeoutMilliseconds: Math.ceil(Number(ticksOf(http.timeout ?? '30s')) / Number(TICKS_PER_MILLISECOND)),
      maxBytes: limits.messageBytes,
      signal,
    });
    if (!fetched || fetched.chunks.length === 0) return 'unchanged';
    const message = { payload: Buffer.concat(fetched.chunks), receivedAt: engine.clock.now() };
    await untilTaking(engine, () => signal.aborted);
    signal.throwIfAborted();
    // The validators are logged with the rows, so that a crash neither skips an answer nor stores it twice.
    engine.accept(this.inlet, message, () => bookmarks.set(name, { request, validators: fetched.validators }));
    await engine.intake.flushed();
    return 'new';
  }
}
