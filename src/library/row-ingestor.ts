import type { Table as ArrowTable } from 'apache-arrow';
import { BatchBuilder } from '../columns/builder.js';
import type { Table } from '../engine/database/table.js';
import type { Decoder, DecoderOptions } from '../formats/decoder.js';
import { createObjectDecoder } from '../formats/objects.js';
import type { ValueSettings } from '../formats/settings.js';
import type { Engine } from '../runtime/engine.js';

export const LIBRARY_SOURCE = 'library';
const NO_PAYLOAD = { payload: new Uint8Array(0) };

/** Puts a program's objects and Arrow tables into one table, a call at a time. */
export class RowIngestor {
  private readonly rows: BatchBuilder;
  private readonly options: DecoderOptions;
  private readonly objects: Decoder<Iterable<unknown>>;

  constructor(
    private readonly engine: Engine,
    private readonly table: Table,
    settings: ValueSettings,
  ) {
    const origin = { source: LIBRARY_SOURCE, table: table.name, format: 'json', message: NO_PAYLOAD };
    this.rows = new BatchBuilder(table.schema);
    this.options = { ...settings, onMisfit: (misfit) => engine.intake.noteMisfit(origin, misfit) };
    this.objects = createObjectDecoder(table.schema, this.options);
  }

  addObjects(objects: Iterable<unknown>): void {
    this.add(this.objects, objects);
  }

  addArrow(input: ArrowTable, arrow: typeof import('../formats/arrow/decoder.js')): void {
    this.add(arrow.createArrowTableDecoder(this.table.schema, this.options), input);
  }

  private add<Input>(decoder: Decoder<Input>, input: Input): void {
    decoder.decode(input, this.rows.clear());
    this.engine.ingest(this.table.name, this.rows);
  }
}
