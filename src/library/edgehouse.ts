// The library is the engine and the outbox behind a small API for programs. It checks its arguments, since JavaScript
// has no compiler to, and gives plain values back. It opens no socket, so no connector is loaded with it.
import type { Table as ArrowTable } from 'apache-arrow';
import { DELIVERY_STATES, type DeliveryStatus } from '../actions/delivery.js';
import { type DeliverySelection, Outbox } from '../actions/outbox.js';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import { loadFormat } from '../formats/registry.js';
import type { Log } from '../health/log.js';
import { isCommand } from '../parser/is-command.js';
import { checkRuleTable } from '../project/check.js';
import type { Alert as EngineAlert } from '../rules/alert.js';
import { type RuleDefinition, ruleSchema } from '../rules/definition.js';
import type { Engine } from '../runtime/engine.js';
import type { Inlet } from '../runtime/inlet.js';
import { openEngine } from '../runtime/open.js';
import { inletOptionsOf } from '../sources/settings.js';
import { type Alert, publicAlert } from './alert.js';
import { type ActionFunction, type ActionOptions, functionAction } from './function-action.js';
import { Ingestors } from './ingestors.js';
import type { Receipt } from './interrupted-error.js';
import { listOf, type Payload, storeMessages } from './messages.js';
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

/** apache-arrow puts its tag on the class. Reading it loads nothing, and works for the caller's own copy too. */
function isArrowTable(rows: object): rows is ArrowTable {
  return (rows.constructor as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag] === 'Table';
}

/** An engine inside your program. It opens no socket. */
export class Edgehouse {
  private readonly ingestors: Ingestors<RowIngestor>;
  private readonly inlets: Ingestors<Inlet>;
  private loadingCalls = 0;
  private readonly outbox: Outbox;
  private isClosed = false;

  private constructor(private readonly engine: Engine) {
    this.ingestors = new Ingestors(engine.database);
    this.inlets = new Ingestors(engine.database);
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
    const known = this.ingestors.again(table, options);
    if (!known) checked('ingest', rowOptionsSchema, options);
    if (isArrowTable(rows)) {
      const arrow = await import('../formats/arrow/decoder.js');
      this.ingestorOf(table, options).addArrow(rows, arrow);
    } else {
      const objects = Symbol.iterator in rows ? (rows as Iterable<unknown>) : [rows];
      (known ?? this.ingestorOf(table, options)).addObjects(objects);
    }
    if (!this.engine.isAllStored) await this.engine.durable();
  }

  /**
   * Stores messages as they came from devices. This is the fastest way in. A bad one costs no other.
   * If room runs out, it rejects with an `InterruptedError`, which says how many were taken.
   */
  ingestMessages(
    table: string,
    payloads: Iterable<Uint8Array | string>,
    options: MessageOptions = NO_OPTIONS,
  ): Promise<Receipt> {
    // An async function would add a tenth to the cost of a single message.
    try {
      const messages = listOf(payloads);
      // No call overtakes one that waits for its format to load.
      const inlet = this.loadingCalls === 0 ? this.inlets.again(table, options) : undefined;
      return inlet ? storeMessages(this.engine, inlet, messages) : this.storeByNewInlet(table, messages, options);
    } catch (error) {
      return Promise.reject(error);
    }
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
    return this.ingestors.get(name, options, (table) => new RowIngestor(this.engine, table, options));
  }

  private async storeByNewInlet(
    table: string,
    messages: readonly Payload[],
    options: MessageOptions,
  ): Promise<Receipt> {
    checked('ingestMessages', messageOptionsSchema, options);
    if (options.format) {
      this.loadingCalls++;
      try {
        await loadFormat(options.format);
      } finally {
        this.loadingCalls--;
      }
    }
    const inlet = this.inlets.get(table, options, () =>
      this.engine.inlet(inletOptionsOf({ ...options, name: LIBRARY_SOURCE, table })),
    );
    return storeMessages(this.engine, inlet, messages);
  }
}
