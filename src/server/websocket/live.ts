import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { sleep } from '../../connector/deadline.js';
import { systemClock } from '../../core/clock.js';
import { invalid, overLimit } from '../../core/errors.js';
import { millisecondsIn, type Schema } from '../../core/types.js';
import type { Table } from '../../engine/database/table.js';
import type { ResultTable } from '../../engine/query.js';
import { networkLimits } from '../../net/limits.js';
import { durationSchema, ticksOf } from '../../rules/duration.js';
import type { Engine } from '../../runtime/engine.js';
import { checked, readJson } from '../../settings/json.js';
import { toJsonText } from '../../values/json.js';
import type { Grant } from '../access.js';
import { errorReply } from '../http/errors.js';
import { rowPieces, visualizationOf } from '../kusto/results.js';
import type { QueryGate } from '../query-gate.js';
import type { Peer } from './peer.js';

const idSchema = z.union([z.string().max(256), z.number()], { error: 'It must be a short string or a number.' });
const requestSchema = z.strictObject({
  id: idSchema,
  table: z.string().optional(),
  query: z.string().optional(),
  parameters: z.record(z.string(), z.string()).optional(),
  result: z.int().min(0).optional(),
  every: durationSchema.optional(),
  ping: z.literal(true).optional(),
  cancel: z.literal(true).optional(),
});

type Id = z.infer<typeof idSchema>;
type Request = z.infer<typeof requestSchema>;

/** `/live`. A request with the id of an earlier one takes its place, and an error ends its subscription. */
export class LiveSession {
  private readonly subscriptions = new Map<Id, AbortController>();
  private isFinished = false;

  constructor(
    private readonly engine: Engine,
    private readonly peer: Peer,
    private readonly gate: QueryGate,
    private readonly caller: Grant,
    /** Those to which the token is confined, if it is. */
    private readonly tables: readonly string[] | undefined,
  ) {
    peer.socket.on('message', (data: Buffer) => void this.answer(data.toString()));
    peer.socket.on('close', () => void this.finish());
  }

  async finish(): Promise<void> {
    this.isFinished = true;
    for (const subscription of this.subscriptions.values()) subscription.abort();
  }

  private async answer(text: string): Promise<void> {
    if (this.isFinished) return;
    const subscription = new AbortController();
    let id: Id | null = null;
    try {
      const fields = readJson(text, z.looseObject({ id: idSchema }), 'The request');
      id = fields.id;
      this.subscriptions.get(id)?.abort();
      this.subscriptions.set(id, subscription);
      await this.serve(checked(fields, requestSchema, 'The request'), subscription.signal);
    } catch (error) {
      if (!subscription.signal.aborted)
        this.peer.send(JSON.stringify({ id, error: errorReply(error, this.engine.log).message }));
    } finally {
      if (id !== null && this.subscriptions.get(id) === subscription) this.subscriptions.delete(id);
    }
  }

  private async serve(request: Request, signal: AbortSignal): Promise<void> {
    const { id, table, query, every, cancel, ping } = request;
    if (cancel) return void this.subscriptions.delete(id);
    // A browser cannot send the protocol's own pings.
    if (ping) return this.peer.send(JSON.stringify({ id, pong: true }));
    if (this.subscriptions.size > networkLimits.liveSubscriptions)
      throw overLimit('The number of subscriptions', networkLimits.liveSubscriptions);
    if (query !== undefined && table === undefined) return this.repeat(query, request, signal);
    if (table !== undefined && query === undefined && every === undefined) return this.follow(id, table, signal);
    throw invalid("A request has 'table', or 'query' with an optional 'every', or 'cancel' or 'ping'.");
  }

  /** The next run waits until the last result has left, so a slow client gets fewer results and no backlog. */
  private async repeat(text: string, request: Request, signal: AbortSignal): Promise<void> {
    const { id, every, result: index = 0 } = request;
    const parameters = new Map(Object.entries(request.parameters ?? {}));
    const interval = every === undefined ? undefined : ticksOf(every);
    const { liveIntervalMilliseconds: shortest, liveResultRows: maxRows } = networkLimits;
    if (interval !== undefined && millisecondsIn(interval) < shortest)
      throw invalid(`'every' must be at least ${shortest}ms.`);
    while (this.peer.isOpen) {
      const start = systemClock.monotonic();
      const message = await this.gate.run(signal, async (sent) => {
        let cost = 0;
        const onCost = (milliseconds: number): void => void (cost = milliseconds);
        const { caller, tables } = this;
        const options = { parameters, signal, maxRows, sent, caller, tables, onCost };
        const results = await this.engine.query({ text }, options);
        if (index >= results.length) throw invalid(`The query has no result number ${index}. The first is 0.`);
        return messageText(id, results[index], signal, cost);
      });
      await this.send(message);
      if (interval === undefined) return;
      await sleep(systemClock, start + interval - systemClock.monotonic(), signal);
    }
  }

  /** A commit only copies its rows. They become text later, in short turns. */
  private async follow(id: Id, name: string, signal: AbortSignal): Promise<void> {
    const { engine, peer } = this;
    if (this.tables?.includes(name) === false) throw invalid(`'${name}' is not among the token's tables.`);
    if (engine.database.views.has(name)) throw invalid(`'${name}' is a view. Follow it with 'query' and 'every'.`);
    let waiting: { schema: Schema; rows: BatchBuilder }[] = [];
    let wake = (): void => {};
    const onChange = (): void => wake();
    const onRows = ({ name: changed, schema }: Table, batch: Batch): void => {
      if (changed !== name || batch.length === 0 || !peer.isOpen) return;
      if (waiting.at(-1)?.schema !== schema) waiting.push({ schema, rows: new BatchBuilder(schema) });
      peer.dropIfSlow(waiting.reduce((bytes, { rows }) => bytes + rows.byteLength(), 0));
      waiting[waiting.length - 1].rows.append(batch);
      wake();
    };
    engine.events.on('rows', onRows).on('restructured', onChange);
    signal.addEventListener('abort', onChange);
    try {
      while (!signal.aborted) {
        // This throws when there is no such table, or it has been dropped.
        engine.database.table(name);
        if (waiting.length === 0) await new Promise<void>((resolve) => (wake = resolve));
        const due = waiting;
        waiting = [];
        for (const result of due) await this.send(await messageText(id, result, signal));
      }
    } finally {
      engine.events.off('rows', onRows).off('restructured', onChange);
    }
  }

  private send(text: string): Promise<void> {
    return new Promise((resolve) => this.peer.send(text, () => resolve()));
  }
}

/** A query's message tells its `cost` in milliseconds, with that of writing the message added. */
async function messageText(id: Id, result: ResultTable, signal: AbortSignal, cost?: number): Promise<string> {
  const { schema, rows, visualization } = result;
  let text = '';
  let writing = 0;
  let resumed = performance.now();
  for (const piece of rowPieces(schema, rows)) {
    writing += performance.now() - resumed;
    if (text !== '') await setImmediate();
    resumed = performance.now();
    text += piece;
    if (text.length > networkLimits.liveMessageBytes)
      throw overLimit('The size of a message', networkLimits.liveMessageBytes);
  }
  signal.throwIfAborted();
  const columns = JSON.stringify(schema.map(({ name }) => name));
  const types = JSON.stringify(schema.map(({ type }) => type));
  const render = visualization ? `,"visualization":${toJsonText(visualizationOf(result))}` : '';
  const spent = cost === undefined ? '' : `,"milliseconds":${(cost + writing).toFixed(3)}`;
  return `{"id":${JSON.stringify(id)},"columns":${columns},"types":${types},"rows":[${text}]${render}${spent}}`;
}
