import { type Chosen, chosenBy, type ProjectPart, type Registry } from '../connector/connector.js';
import { unlessAborted } from '../connector/deadline.js';
import { Running, type Service } from '../connector/reload.js';
import { type Backoff, backoffDelay, noSoonerThanAsked, retryLater } from '../connector/retry.js';
import { ConnectorStatus } from '../connector/status.js';
import { Alarm } from '../core/alarm.js';
import { overLimit } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import { limits } from '../core/limits.js';
import { Routine } from '../core/routine.js';
import { TICKS_PER_HOUR, type Ticks } from '../core/types.js';
import { DECODERS_LEDGER, type Message } from '../formats/decoder.js';
import { loadFormat } from '../formats/registry.js';
import { ticksOf } from '../rules/duration.js';
import type { Engine } from '../runtime/engine.js';
import { drained, untilTaking } from '../runtime/flow.js';
import type { Inlet } from '../runtime/inlet.js';
import { inletOptionsOf, type SourceConfig } from './settings.js';
import type { SourceConnector, SourceContext } from './source.js';

const BACKOFF: Backoff = { firstSeconds: 0.5, longestSeconds: 30 };
/** By source. Data folders have it under this name from when only polled sources kept a position. */
const POSITIONS_LEDGER = 'polled sources';

type Project = ProjectPart<
  { readonly sources?: readonly SourceConfig[] },
  { readonly sources: Registry<SourceConnector> }
>;

/** Runs a project's sources. */
export class Sources implements Service<Project> {
  private readonly running = new Running<SourceConfig, SourceRunner>();

  constructor(private readonly engine: Engine) {}

  async reconfigure({ config: { sources = [] }, connectors, files }: Project): Promise<void> {
    const { engine, running } = this;
    await running.closeAllBut(sources);
    for (const config of sources) {
      const chosen = chosenBy(connectors.sources, config);
      if (!chosen.connector.run || running.for(config)) continue;
      await loadFormat(config.format ?? 'json');
      running.parts.add(new SourceRunner(engine, config, chosen, files.directory));
    }
    const names = new Set(sources.map(({ name }) => name));
    engine.ledger(POSITIONS_LEDGER).deleteWhere((_, name) => !names.has(name));
    engine.ledger(DECODERS_LEDGER).deleteWhere((_, key) => !names.has(JSON.parse(key)[0]));
  }

  close(): Promise<void> {
    return this.running.closeAllBut([]);
  }
}

/** Calls one source's `run` again and again, until it is closed. */
class SourceRunner {
  private readonly inlet: Inlet;
  private readonly positions: Ledger<unknown>;
  private readonly status: ConnectorStatus;
  private readonly routine: Routine;
  private readonly lossExpiry: Alarm;
  private storedMessages = 0;

  constructor(
    private readonly engine: Engine,
    readonly config: SourceConfig,
    private readonly chosen: Chosen<SourceConnector>,
    private readonly directory: string,
  ) {
    const { name, table } = config;
    const { connector, settings } = chosen;
    this.inlet = engine.inlet(inletOptionsOf(config, connector));
    this.positions = engine.ledger(POSITIONS_LEDGER);
    this.status = new ConnectorStatus(engine, { role: 'source', name, settings }, { unheard: [table] });
    this.lossExpiry = new Alarm(engine.clock, () => this.showPartial('loss', undefined));
    const every = connector.every?.(settings);
    this.routine = new Routine(engine.clock, () => (every === undefined ? this.stream() : this.poll(ticksOf(every))));
    void this.routine.run();
  }

  async close(): Promise<void> {
    await drained(this.routine.close());
    this.status.report(undefined);
    this.lossExpiry.cancel();
    this.showPartial('loss', undefined);
  }

  /** Gives the pause before the next run, as `poll` does. */
  private async stream(): Promise<Ticks> {
    const error = await this.run().then(
      () => retryLater('The connection ended.'),
      (thrown) => thrown,
    );
    this.failed(error);
    return backoffDelay(BACKOFF, this.status.failures, error);
  }

  private async poll(interval: Ticks): Promise<Ticks> {
    const { clock, metrics } = this.engine;
    const { storedMessages } = this;
    const next = clock.monotonic() + interval;
    let failure: unknown;
    let outcome = 'failed';
    try {
      await this.run();
      this.worked();
      outcome = this.storedMessages > storedMessages ? 'new' : 'unchanged';
    } catch (error) {
      this.failed(error);
      failure = error;
    }
    const polls = metrics.counter('edgehouse_polls_total', 'Requests of polled sources, by how they ended.');
    if (!this.routine.signal.aborted) polls.for({ source: this.config.name, outcome }).value++;
    return noSoonerThanAsked(next - clock.monotonic(), failure);
  }

  private keep(position: unknown): void {
    const { positionShape } = this.chosen.connector;
    this.positions.set(this.config.name, positionShape ? positionShape.store(position) : position);
  }

  private async run(): Promise<void> {
    const { engine, config, positions, routine } = this;
    const { connector, settings } = this.chosen;
    const controller = new AbortController();
    const { signal } = controller;
    const abort = (): void => controller.abort();
    const context: SourceContext<unknown> = {
      name: config.name,
      table: config.table,
      clock: engine.clock,
      directory: this.directory,
      signal,
      get position(): unknown {
        const stored = positions.get(config.name);
        return stored !== undefined && connector.positionShape ? connector.positionShape.load(stored) : stored;
      },
      store: (messages, positionAfter) => this.store(messages, positionAfter, signal),
      keep: (position) => this.keep(position),
      durable: () => engine.durable(),
      connected: () => signal.aborted || this.worked(),
      hindered: (cause) => this.showPartial('hindrance', cause),
      missed: (cause) => this.missed(cause),
    };
    routine.signal.addEventListener('abort', abort);
    try {
      await connector.run?.(settings, context);
    } finally {
      routine.signal.removeEventListener('abort', abort);
      abort();
      this.showPartial('hindrance', undefined);
      // The next run reads the position.
      await engine.intake.flushed();
    }
  }

  private async store(
    messages: readonly Message[],
    positionAfter: ((index: number) => unknown) | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { engine, inlet } = this;
    const { intake } = engine;
    signal.throwIfAborted();
    this.worked();
    while (engine.refusal !== undefined || engine.congestion)
      await unlessAborted(
        untilTaking(engine, () => signal.aborted),
        signal,
      );
    const settled = positionAfter && this.positionKeeper(messages.length, positionAfter);
    for (const [index, message] of messages.entries()) {
      const onSettled = settled && ((): void => settled(index));
      if (message.payload.length <= limits.messageBytes) intake.accept(inlet, message, onSettled);
      else {
        const { reason } = overLimit('The size of the message in bytes', limits.messageBytes);
        const origin = inlet.originOf({ ...message, payload: Buffer.alloc(0) });
        intake.deadLetter({ ...origin, reason, isStored: false }, onSettled);
      }
    }
    this.storedMessages += messages.length;
    await intake.flushed();
  }

  /**
   * Gives a function that hears of each message once it is stored or dead-lettered. That is not always in order, nor
   * all in one turn, so each turn notes the position before the first message that is still waiting.
   */
  private positionKeeper(count: number, positionAfter: (index: number) => unknown): (index: number) => void {
    const isSettled = new Uint8Array(count);
    let firstWaiting = 0;
    let noted = 0;
    const note = (): void => {
      if (noted < firstWaiting) this.keep(positionAfter(firstWaiting - 1));
      noted = firstWaiting;
    };
    return (index) => {
      if (index === noted) queueMicrotask(note);
      isSettled[index] = 1;
      while (isSettled[firstWaiting]) firstWaiting++;
      if (firstWaiting === count) note();
    };
  }

  /** Shows or clears a problem of a source that is running. Unlike that of a failed run, a `store` does not end it. */
  private showPartial(kind: 'hindrance' | 'loss', cause: string | undefined): void {
    const { problems, log } = this.engine;
    const { name } = this.config;
    const subject = `${kind} of source ${name}`;
    if (cause === undefined) return void problems.clear(subject);
    const text = `The source '${name}' ${kind === 'loss' ? 'has missed messages' : 'is held up'}. ${this.status.redact(cause)}`;
    if (problems.report(subject, text, { sources: [name], isLoss: kind === 'loss' })) log('warn', text);
  }

  private missed(cause: string): void {
    this.showPartial('loss', cause);
    this.lossExpiry.cancel();
    this.lossExpiry.setWithin(TICKS_PER_HOUR);
  }

  private worked(): void {
    if (this.status.failures === 0) return;
    this.status.worked();
    this.status.report(undefined);
  }

  private failed(error: unknown): void {
    const { status, engine, config } = this;
    if (this.routine.signal.aborted) return;
    status.failed(error);
    status.report(status.reason);
    const help = 'Times that a source failed, and was run again.';
    engine.metrics.count('edgehouse_source_failures_total', help, { source: config.name });
  }
}
