// The library is the engine and the outbox behind a small API for programs. It checks its arguments, since JavaScript
// has no compiler to, and gives plain values back. It opens no socket, so no connector is loaded with it.
import type { Table as ArrowTable } from 'apache-arrow';
import { DELIVERY_STATES, type DeliveryStatus } from '../actions/delivery.js';
import { type DeliverySelection, Outbox } from '../actions/outbox.js';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import type { Table } from '../engine/database/table.js';
import type { Message } from '../formats/decoder.js';
import { loadFormat } from '../formats/registry.js';
import type { Log } from '../health/log.js';
import { isCommand } from '../parser/parse.js';
import { checkRuleTable } from '../project/check.js';
import type { Alert as EngineAlert } from '../rules/alert.js';
import { type RuleDefinition, ruleSchema } from '../rules/definition.js';
import type { Engine } from '../runtime/engine.js';
import { type Inlet, writableTable } from '../runtime/inlet.js';
import type { Settled } from '../runtime/intake.js';
import { openEngine } from '../runtime/open.js';
import { inletOptionsOf } from '../sources/settings.js';
import { type Alert, publicAlert } from './alert.js';
import { type ActionFunction, type ActionOptions, functionAction } from './function-action.js';
import { InterruptedError, type Receipt } from './interrupted-error.js';
import {
  checked,
  type MessageOptions,
  messageOptionsSchema,
  type OpenOptions,
  openOptionsSchema,
  parameterTexts,
  type QueryOptions,
  queryOptionsSchema,
  type RowOptions,
  rowOptionsSchema,
} from './options.js';
import { type Result, resultOf } from './result.js';
import { LIBRARY_SOURCE, RowIngestor } from './row-ingestor.js';

const NO_OPTIONS = {};

const logToStderr: Log = (level, message) => {
  if (level !== 'info') console.error(`edgehouse: ${message}`);
};

function checkKql(method: string, kql: string): void {
  if (typeof kql !== 'string') throw invalid(`${method}() takes KQL as a string.`);
}

function checkPayload(payload: Uint8Array | string): void {
  if (typeof payload !== 'string' && !(payload instanceof Uint8Array))
    throw invalid('A message is a string or bytes. For objects, use ingest().');
}

/** apache-arrow puts its tag on the class. Reading it loads nothing, and works for the caller's own copy too. */
function isArrowTable(rows: object): rows is ArrowTable {
  return (rows.constructor as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag] === 'Table';
}

type NumberedMessage = Message & { readonly index: number };

/** An engine inside your program. It opens no socket. */
export class Edgehouse {
  private readonly ingestors = new WeakMap<Table, Map<string, RowIngestor>>();
  private readonly inlets = new WeakMap<Table, Map<string, Inlet>>();

  private readonly outbox: Outbox;
  private isClosed = false;

  private constructor(private readonly engine: Engine) {
    this.outbox = new Outbox(engine);
  }

  static async open(options: OpenOptions = {}): Promise<Edgehouse> {
    const { dataDir, memoryBytes, log = logToStderr, ...room } = checked('open', openOptionsSchema, options);
    return new Edgehouse(await openEngine({ dataDir, memoryBytes, room, log }));
  }

  /** Runs management commands in order, up to the first that fails, and gives the last one's result. */
  async execute(script: string): Promise<Result> {
    checkKql('execute', script);
    const last = (await this.engine.execute({ text: script })).at(-1);
    if (!last) throw invalid('The script has no command.');
    return resultOf(last);
  }

  /** The first result of a query. */
  async query(kql: string, options?: QueryOptions): Promise<Result> {
    return (await this.queryAll(kql, options))[0];
  }

  /** A result for each tabular statement of a query. */
  async queryAll(kql: string, options: QueryOptions = {}): Promise<Result[]> {
    checkKql('query', kql);
    this.checkOpen();
    if (isCommand(kql)) throw invalid('This is a management command. Run it with execute().');
    const { signal } = checked('query', queryOptionsSchema, options);
    return (await this.engine.query({ text: kql }, { parameters: parameterTexts(options), signal })).map(resultOf);
  }

  /**
   * Stores rows as one batch, whole or not at all. Properties are matched to columns by name.
   * Resolves once the rows, and all that policies made of them, would survive a power cut.
   */
  async ingest(
    table: string,
    rows: object | Iterable<object> | ArrowTable,
    options: RowOptions = NO_OPTIONS,
  ): Promise<void> {
    if (typeof rows !== 'object' || rows === null || rows instanceof Uint8Array)
      throw invalid(
        'ingest() takes a table name, and objects or an Arrow table. For text or bytes, use ingestMessages().',
      );
    if (rows instanceof Promise || Symbol.asyncIterator in rows)
      throw invalid(
        'ingest() takes rows that are at hand. Await a promise first, and call it for each part of a stream.',
      );
    if (options !== NO_OPTIONS) checked('ingest', rowOptionsSchema, options);
    if (isArrowTable(rows)) {
      const arrow = await import('../formats/arrow/decoder.js');
      this.ingestorOf(table, options).addArrow(rows, arrow);
    } else this.ingestorOf(table, options).addObjects(Symbol.iterator in rows ? (rows as Iterable<unknown>) : [rows]);
    return this.engine.durable();
  }

  /**
   * Stores messages as they came from devices. This is the fastest way in. A bad one costs no other.
   * If room runs out, it rejects with an `InterruptedError`, which says how many were taken.
   */
  async ingestMessages(
    table: string,
    payloads: Iterable<Uint8Array | string>,
    options: MessageOptions = NO_OPTIONS,
  ): Promise<Receipt> {
    if (typeof payloads === 'string' || payloads instanceof Uint8Array || !payloads?.[Symbol.iterator])
      throw invalid('ingestMessages() takes a list of messages.');
    const messages = Array.isArray(payloads) ? payloads : [...payloads];
    messages.forEach(checkPayload);
    if (options !== NO_OPTIONS) checked('ingestMessages', messageOptionsSchema, options);
    if (options.format) await loadFormat(options.format);
    const { engine } = this;
    const inlet = this.inletOf(table, options);
    const rejected: { index: number; error: EdgehouseError }[] = [];
    const settled: Settled = (error, message) => {
      if (error) rejected.push({ index: (message as NumberedMessage).index, error });
    };
    let index = 0;
    let refusal: EdgehouseError | undefined;
    try {
      for (; index < messages.length; index++) {
        const payload = messages[index];
        const message: NumberedMessage = {
          payload: typeof payload === 'string' ? Buffer.from(payload) : payload,
          index,
        };
        engine.accept(inlet, message, settled);
      }
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      refusal = error;
    }
    engine.intake.flush();
    if (index > 0 || !refusal) await engine.durable();
    rejected.sort((left, right) => left.index - right.index);
    if (refusal) throw new InterruptedError(refusal, index, rejected);
    return { rejected };
  }

  /** Adds a rule, or replaces the one of the same name. An unchanged rule keeps its state. */
  addRule(rule: RuleDefinition): void {
    this.checkOpen();
    const definition = checked('addRule', ruleSchema, rule);
    checkRuleTable(definition);
    const known = this.engine.rules.list().map((status) => status.definition);
    const place = known.findIndex(({ name }) => name === definition.name);
    if (place < 0) this.engine.editRules({ verb: 'add', definition });
    else this.engine.editRules({ verb: 'replaceAll', definitions: known.with(place, definition) });
  }

  removeRule(name: string): void {
    this.checkOpen();
    this.engine.editRules({ verb: 'remove', rule: name });
  }

  /** Calls the listener for each alert, at once and at most once. Gives a function that removes it. */
  onAlert(listener: (alert: Alert) => unknown): () => void {
    this.checkOpen();
    if (typeof listener !== 'function') throw invalid('onAlert() takes a function.');
    const notify = async (alert: EngineAlert): Promise<void> => {
      try {
        // The listener runs after the commit, and so may ingest.
        await undefined;
        await listener(publicAlert(alert));
      } catch (error) {
        this.engine.log('error', `An alert listener failed: ${messageOf(error)}`);
      }
    };
    const forward = (alerts: readonly EngineAlert[]): void => {
      for (const alert of alerts) void notify(alert);
    };
    this.engine.events.on('alerts', forward);
    return () => void this.engine.events.off('alerts', forward);
  }

  /**
   * Adds or replaces an action that rules can name. It gets each alert at least once and in order for each object,
   * and is called again if it throws. Alerts for a name that has no action yet wait for it, over restarts too.
   */
  addAction(name: string, action: ActionFunction, options?: ActionOptions): void {
    this.checkOpen();
    void this.outbox.setAction(name, functionAction(action, options));
  }

  /** What is pending, has failed, or was lately delivered or dropped. `limit` is for each action and state. */
  deliveries({ limit = 100, ...selection }: DeliverySelection & { readonly limit?: number } = {}): DeliveryStatus[] {
    return DELIVERY_STATES.flatMap((state) => this.outbox.deliveries(state, selection, limit));
  }

  /** Queues failed deliveries again, and gives how many. Those that wait for a retry are tried now. */
  retryDeliveries(selection: DeliverySelection = {}): number {
    this.checkOpen();
    return this.outbox.retry(selection);
  }

  /** Forgets failed deliveries and those that have no action to go to, and gives how many. */
  discardDeliveries(selection: DeliverySelection = {}): number {
    this.checkOpen();
    return this.outbox.discard(selection);
  }

  /** Saves everything and frees the data folder. */
  async close(): Promise<void> {
    // An action that is finishing may still query.
    await this.outbox.close();
    this.isClosed = true;
    await this.engine.close();
  }

  private checkOpen(): void {
    if (this.isClosed) throw new EdgehouseError('unavailable', 'This engine is closed. Open it again to use it.');
  }

  private ingestorOf(name: string, options: RowOptions): RowIngestor {
    const table = writableTable(this.engine.database, name);
    return cached(this.ingestors, table, options, () => new RowIngestor(this.engine, table, options));
  }

  private inletOf(name: string, options: MessageOptions): Inlet {
    const table = writableTable(this.engine.database, name);
    return cached(this.inlets, table, options, () =>
      this.engine.inlet(inletOptionsOf({ ...options, name: LIBRARY_SOURCE, table: name })),
    );
  }
}

/** A decoder is compiled once for a table and its options. */
function cached<T>(cache: WeakMap<Table, Map<string, T>>, table: Table, options: object, make: () => T): T {
  const key = options === NO_OPTIONS ? '' : JSON.stringify(options);
  let made = cache.get(table)?.get(key);
  if (!made) cache.set(table, (cache.get(table) ?? new Map()).set(key, (made = make())));
  return made;
}
