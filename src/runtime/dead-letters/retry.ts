import { setImmediate } from 'node:timers/promises';
import { rowsOf } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { formats } from '../../formats/decoder.js';
import { loadFormat } from '../../formats/registry.js';
import { converter } from '../../values/convert.js';
import { isBag, type Value } from '../../values/value.js';
import type { Engine } from '../engine.js';
import type { InletOptions } from '../inlet.js';
import {
  formatNamed,
  InletCache,
  type RequestSettings,
  type RequestSource,
  readParameters,
  requestOptions,
} from '../request-inlets.js';
import { chunkEndAfter, type Letter, lastLetterId, lettersBetween, removeLetters, type Selection } from './letters.js';
import { DEAD_LETTERS, FORWARD_SOURCE } from './table.js';

/** The letters, and the UTF-16 units of their payloads, that are tried between two pauses for ingestion. */
const STEP_LETTERS = 500;
const STEP_LENGTH = 4 * 1024 * 1024;
const LISTED_FAILURES = 100;

/** The ways in where the client chooses the table and the mapping. */
function isRequestSource(source: string): source is RequestSource {
  return source === 'http' || source === 'websocket';
}

function attributesOf({ Attributes: kept }: Letter, { attributeTypes = {} }: InletOptions): Record<string, Value> {
  const typed = Object.entries(attributeTypes).map(([name, type]) => {
    const value = isBag(kept) ? (kept.get(name) ?? null) : null;
    return [name, value === null || type === 'dynamic' ? value : converter('dynamic', type)?.(value)];
  });
  return Object.fromEntries(typed);
}

export interface RetryRequest extends Selection {
  /** Leaves the other letters as they are. */
  readonly only?: (letter: Letter) => boolean;
  /** They override those that the client's request had. */
  readonly settings?: RequestSettings;
  /** These two stand for those of a client's request, which a letter does not keep. An empty mapping is none. */
  readonly mapping?: string;
  readonly ignoreFirstRecord?: boolean;
}

export interface RetryOutcome {
  stored: number;
  failed: number;
  /** The first of them. */
  readonly failures: { readonly id: number; readonly reason: string }[];
}

/** Ingests letters again. One that is stored leaves `DeadLetters` in the same turn, and one that fails stays as it is. */
export class Retry {
  private readonly outcome: RetryOutcome = { stored: 0, failed: 0, failures: [] };
  private readonly inlets: InletCache;
  /** Letters that come during the retry are left for the next. */
  private readonly lastId: bigint;
  private triedId = 0n;
  private readonly unsent: Letter[] = [];
  /** Why a forward's far side is away, by source. Its other letters need not wait to find that out. */
  private readonly outages = new Map<string, string>();

  constructor(
    private readonly engine: Engine,
    /** Those of the project's sources. */
    private readonly sources: readonly InletOptions[],
    private readonly request: RetryRequest,
    /** Takes the letters of forwards, whose rows are stored here already. */
    private readonly resend?: (letter: Letter) => Promise<void>,
  ) {
    engine.intake.flush();
    this.inlets = new InletCache(engine);
    this.lastId = lastLetterId(engine.database);
  }

  /** Throws if the engine refuses rows. What was stored until then stays stored. */
  async run(signal?: AbortSignal): Promise<RetryOutcome> {
    const { engine } = this;
    await this.loadFormats();
    while (this.triedId < this.lastId) {
      await setImmediate();
      while (engine.congestion) await engine.congestion;
      signal?.throwIfAborted();
      this.step();
      await this.resendAll(this.unsent.splice(0));
    }
    await engine.durable();
    return this.outcome;
  }

  /** A letter can outlive the run that loaded its format's library. */
  private async loadFormats(): Promise<void> {
    const [{ rows, schema }] = await this.engine.query({ text: `${DEAD_LETTERS} | distinct Format` });
    const used = rowsOf(rows, schema).flat();
    for (const format of formats) if (used.includes(format)) await loadFormat(format);
  }

  private step(): void {
    const { database } = this.engine;
    const through = chunkEndAfter(database, this.triedId);
    const stored = new Set<bigint>();
    let count = 0;
    let length = 0;
    try {
      for (const letter of lettersBetween(database, this.triedId, through, this.request)) {
        if (letter.Id > this.lastId) break;
        this.triedId = letter.Id;
        if (this.request.only?.(letter) !== false) this.take(letter, stored);
        length += letter.Payload.length;
        if (++count === STEP_LETTERS || length >= STEP_LENGTH) return;
      }
      this.triedId = through;
    } finally {
      // Records that were left out of a stored letter become a letter in the same write.
      this.engine.intake.flush();
      removeLetters(database, stored);
    }
  }

  private take(letter: Letter, stored: Set<bigint>): void {
    if (this.resend && letter.Source.startsWith(FORWARD_SOURCE)) return void this.unsent.push(letter);
    try {
      this.store(letter);
      stored.add(letter.Id);
      this.outcome.stored++;
    } catch (error) {
      if (!(error instanceof EdgehouseError) || error.kind === 'unavailable') throw error;
      this.fail(letter, error.reason);
    }
  }

  private async resendAll(letters: readonly Letter[]): Promise<void> {
    const sent = new Set<bigint>();
    for (const letter of letters) {
      try {
        const outage = this.outages.get(letter.Source);
        if (outage !== undefined) throw invalid(outage);
        await this.resend?.(letter);
        sent.add(letter.Id);
      } catch (error) {
        if (!(error instanceof EdgehouseError) || error.kind === 'unavailable')
          this.outages.set(letter.Source, messageOf(error));
        this.fail(letter, messageOf(error));
      }
    }
    this.outcome.stored += sent.size;
    removeLetters(this.engine.database, sent);
  }

  private fail({ Id }: Letter, reason: string): void {
    if (this.outcome.failed++ < LISTED_FAILURES) this.outcome.failures.push({ id: Number(Id), reason });
  }

  private store(letter: Letter): void {
    const { engine } = this;
    const inlet = this.inlets.get(this.inletOptionsFor(letter));
    if (letter.Payload === '') throw invalid('The letter has no payload.');
    const payload = Buffer.from(letter.Payload, letter.Encoding);
    const topic = inlet.options.parameters ? '' : letter.Topic;
    const attributes = attributesOf(letter, inlet.options);
    const retained = letter.Retained ?? false;
    const message = { payload, topic, receivedAt: letter.Time, retained, attributes, isRetry: true };
    const rows = new BatchBuilder(inlet.table.schema);
    inlet.decode(message, rows);
    const misfits = inlet.misfits.splice(0);
    const { leftOut } = inlet;
    engine.ingest(inlet.table.name, rows);
    if (leftOut) engine.intake.noteLeftOut(inlet, message, leftOut);
    for (const misfit of misfits) engine.intake.noteMisfit(inlet.originOf(message), misfit);
  }

  private inletOptionsFor(letter: Letter): InletOptions {
    const source = this.sources.find((options) => options.source === letter.Source);
    if (source && (!isRequestSource(letter.Source) || source.table === letter.Table)) return source;
    if (isRequestSource(letter.Source)) return this.requestOptionsFor(letter.Source, letter);
    throw invalid(`There is no longer a source named '${letter.Source}'.`);
  }

  /** It refuses to guess at the mapping or the header, as a wrong guess would store wrong rows unnoticed. */
  private requestOptionsFor(source: RequestSource, { Table: table, Format, Topic }: Letter): InletOptions {
    const { mapping, ignoreFirstRecord } = this.request;
    const format = formatNamed(Format);
    if (mapping === undefined && this.engine.database.table(table).settings.mappings.length > 0)
      throw invalid("The letter does not say which mapping its request named. Give 'mapping', empty for none.");
    if (ignoreFirstRecord === undefined && (format === 'csv' || format === 'text'))
      throw invalid("The letter does not say whether its first line is a header. Give 'ignoreFirstRecord'.");
    const settings = { ...readParameters(new URLSearchParams(Topic), []).settings, ...this.request.settings };
    return requestOptions({ source, table, format, mapping: mapping || undefined, ignoreFirstRecord }, settings);
  }
}
