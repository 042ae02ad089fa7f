import type { BatchBuilder } from '../columns/builder.js';
import { EdgehouseError, invalid } from '../core/errors.js';
import { findMapping } from '../engine/commands/mappings.js';
import type { Database } from '../engine/database/database.js';
import type { Table } from '../engine/database/table.js';
import { type Compression, compressed, decompressed, looksLikeGzip } from '../formats/compression.js';
import type { Decoder, DecoderHost, DecoderOptions, Format, Message, Misfit } from '../formats/decoder.js';
import { createDecoder } from '../formats/registry.js';
import type { Sample } from '../health/metrics.js';
import { toDynamic } from '../values/dynamic.js';
import type { DeadLetter } from './dead-letters/table.js';

export interface InletOptions extends Omit<DecoderOptions, 'host' | 'mapping' | 'onMisfit' | 'onLeftOut'> {
  /** Names the way in, in `DeadLetters` and metrics. It comes from the configuration, not from a client. */
  readonly source: string;
  readonly table: string;
  /** `loadFormat` must have finished for it. */
  readonly format: Format;
  /** The name of an ingestion mapping. */
  readonly mapping?: string;
  readonly compression?: Compression;
  /** The query string of a client's request, as far as it sets these options. Its dead letters keep it as their topic. */
  readonly parameters?: string;
}

/** The records of a stored message that filled no column, as a message of their own. */
export interface LeftOut {
  readonly payload: Uint8Array;
  readonly reason: string;
}

/** One way into one table. Its decoder follows the table's schema and mapping as they change. */
export class Inlet {
  /** This and the next three tell of the message that was decoded last. Whoever takes the misfits empties the list. */
  readonly misfits: Misfit[] = [];
  leftOut: LeftOut | undefined = undefined;
  /** After decompression. */
  decodedBytes = 0;
  decodedRows = 0;
  /** The count of its messages, which the intake keeps here so as not to look it up for each. */
  received: Sample | undefined;
  private compiled: { generation: number; table: Table; decoder: Decoder } | undefined;

  /** Throws if the table, the mapping or a metadata column does not exist. */
  constructor(
    private readonly database: Database,
    readonly options: InletOptions,
    private readonly host?: DecoderHost,
  ) {
    this.current();
  }

  /** Throws if the table or the mapping has gone. */
  get table(): Table {
    return this.current().table;
  }

  decode(message: Message, builder: BatchBuilder): number {
    const needsTime = message.receivedAt === undefined && this.options.metadata !== undefined;
    const timed = needsTime ? { ...message, receivedAt: this.database.host.moment().now } : message;
    const { compression } = this.options;
    const plain = compression ? { ...timed, payload: decompressed(message.payload, compression) } : timed;
    this.leftOut = undefined;
    this.decodedBytes = plain.payload.length;
    try {
      const { decoder } = this.current();
      this.decodedRows = decoder.decode(plain, builder);
      this.decodedBytes += decoder.expandedBytes ?? 0;
      return this.decodedRows;
    } catch (error) {
      if (!(error instanceof EdgehouseError && looksLikeGzip(plain.payload))) throw error;
      throw invalid('The message is compressed. Set `compression: gzip` or, over HTTP, `Content-Encoding: gzip`.');
    }
  }

  /** What a dead letter says of where a message came from. */
  originOf(message: Message): Omit<DeadLetter, 'reason' | 'isStored'> {
    const { source, table, format, parameters, metadata, attributeTypes = {} } = this.options;
    const kept = Object.entries(attributeTypes)
      .filter(([name]) => [...(metadata?.values() ?? [])].includes(name))
      .map(([name, type]) => [name, toDynamic(message.attributes?.[name] ?? null, type)] as const);
    const attributes = kept.length > 0 ? new Map(kept) : undefined;
    return { source, table, format, attributes, message: parameters ? { ...message, topic: parameters } : message };
  }

  private current(): { table: Table; decoder: Decoder } {
    return this.compiled?.generation === this.database.generation ? this.compiled : this.compile();
  }

  private compile(): { table: Table; decoder: Decoder } {
    const { database, options } = this;
    const table = writableTable(database, options.table);
    const keepLeftOut = (payload: Uint8Array, reason: string): void => {
      this.leftOut = { payload: compressed(payload, options.compression ?? 'none'), reason };
    };
    const decoder = createDecoder(table.schema, options.format, {
      ...options,
      host: this.host,
      mapping: options.mapping === undefined ? undefined : findMapping(database, table, options.mapping),
      onMisfit: (misfit) => this.misfits.push(misfit),
      // Kusto's streaming ingestion stores all of a request's rows or none, and its client hears which.
      onLeftOut: options.readsAsKusto ? undefined : keepLeftOut,
    });
    this.compiled = { generation: database.generation, table, decoder };
    return this.compiled;
  }
}

export function writableTable(database: Database, name: string): Table {
  const view = database.views.get(name);
  if (view)
    throw invalid(`'${name}' is a materialized view, which takes no rows. It is filled from '${view.sourceName}'.`);
  const table = database.table(name);
  if (table.capacity) throw invalid(`Only Edgehouse itself writes to '${name}'.`);
  return table;
}
