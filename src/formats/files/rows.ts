import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { isNumeric, type Schema } from '../../core/types.js';

import type { Decoder, DecoderOptions, Misfit } from '../decoder.js';
import { listed } from '../names.js';
import { Ambiguity } from '../notation.js';
import { valueAtPath } from '../path.js';
import { type ColumnMatch, matchColumns } from './columns.js';
import { describeFault, type Fault, type FaultSummary } from './faults.js';
import type { FileInput } from './input.js';
import { FileNotation } from './notation.js';
import { openRecords, placeIn } from './open.js';
import type { ReadOptions } from './options.js';
import { aboutRecord, type Block, type Part, type RecordFile, recordsOf } from './records.js';

/** Valid until the next piece is asked for. */
export interface Piece {
  readonly rows: Batch;
  readonly faults: readonly Fault[];
}

/** A file as the rows of one table. */
export class FileRows {
  private readonly rows: BatchBuilder;
  /** Unset where each record is read on its own, as a message is. */
  private readonly learned: FileNotation | undefined;
  private readonly decoder: Decoder<unknown>;
  /** What the decoder has said about its last input. */
  private readonly misfits: Misfit[] = [];
  private leftOut: { readonly source: Uint8Array; readonly reason: string } | undefined;
  private faults: Fault[];
  private isSurveyed = false;

  static async open(input: FileInput, schema: Schema, options: ReadOptions): Promise<FileRows> {
    const columns = schema.map(({ name }) => name);
    const file = await openRecords(input, options.mapping ? [] : columns, options);
    return new FileRows(input, file, schema, await matchColumns(input, file, columns, options), options);
  }

  constructor(
    private readonly input: FileInput,
    private readonly file: RecordFile,
    readonly schema: Schema,
    readonly columns: ColumnMatch,
    private readonly options: ReadOptions,
  ) {
    const { mapping, missing, hasLooseKeys } = columns;
    this.rows = new BatchBuilder(schema);
    this.learned = options.holdsMessages && !file.header ? undefined : new FileNotation(options, file.delimiter);
    const decoderOptions: DecoderOptions = {
      ...options,
      mapping,
      hasLooseKeys,
      notation: this.learned?.notation,
      onMisfit: (misfit) => this.misfits.push(misfit),
      onLeftOut: (source, reason) => {
        this.leftOut = { source, reason };
      },
    };
    this.decoder = file.createDecoder(schema, decoderOptions);
    const absences = missing.length > 0 ? [`There is no column for ${listed(missing)}, which will be empty.`] : [];
    this.faults = [...(file.remarks ?? []), ...absences].map((reason) => ({
      kind: 'remark',
      place: input.name,
      reason,
    }));
  }

  /** A bad record costs no other. Throws only where the file as a whole cannot be read, or is ambiguous. */
  async *pieces(): AsyncGenerator<Piece> {
    for await (const block of this.file.blocks()) {
      for (const record of this.decodesWhole(block) ? [] : block.parts()) {
        let ambiguity = this.write(record);
        if (ambiguity && (await this.survey())) ambiguity = this.write(record);
        if (ambiguity) throw invalid(`${placeIn(this.input, record.place)}: ${ambiguity.message}`);
      }
      yield this.piece();
    }
    this.rows.clear();
    if (this.faults.length > 0) yield this.piece();
  }

  /** For where a part of the rows would give wrong answers: throws at the first record that cannot be read. */
  async *all(summary: FaultSummary): AsyncGenerator<Batch> {
    for await (const { rows, faults } of this.pieces()) {
      for (const fault of faults) {
        if (fault.kind === 'unreadable') throw invalid(describeFault(fault));
        summary.add(fault);
      }
      yield rows;
    }
  }

  private piece(): Piece {
    const { rows, faults } = this;
    this.faults = [];
    return { rows, faults };
  }

  /** False, with no rows written, if the block has anything in it that needs a closer look. */
  private decodesWhole(block: Block): boolean {
    this.rows.clear();
    if (block.whole === undefined) return false;
    try {
      this.decoder.decode(block.whole, this.rows);
    } catch (error) {
      if (error instanceof EdgehouseError) return false;
      throw error;
    }
    const misfits = this.misfits.splice(0);
    // A column that nothing fills is no one record's fault, and the decoder tells of it only once.
    for (const misfit of misfits.filter(({ kind }) => kind === 'neverFilled')) {
      this.faults.push({ kind: 'misfit', place: this.input.name, reason: misfit.reason, misfit });
    }
    if (!this.leftOut && misfits.every(({ kind }) => kind === 'neverFilled')) return true;
    this.leftOut = undefined;
    this.rows.clear();
    return false;
  }

  private write(part: Part): Ambiguity | undefined {
    try {
      if (part.problem) this.report('unreadable', part, part.problem);
      else this.decoder.decode(part.value, this.rows);
    } catch (error) {
      if (error instanceof Ambiguity && this.learned) return error;
      if (!(error instanceof EdgehouseError)) throw error;
      this.report('unreadable', part, aboutRecord(error.message));
    }
    if (this.leftOut) this.report('unreadable', { ...part, source: this.leftOut.source }, this.leftOut.reason);
    this.leftOut = undefined;
    if (part.remark) this.report('remark', part, part.remark);
    if (this.misfits.length > 0) {
      for (const misfit of this.misfits.splice(0)) this.report('misfit', part, misfit.reason, misfit);
    }
    return undefined;
  }

  private report(kind: Fault['kind'], { place, source }: Part, reason: string, misfit?: Misfit): void {
    this.faults.push({ kind, place: placeIn(this.input, place), reason, misfit, source });
  }

  /** Looks through the file, once, for values that show how it writes numbers and dates. False if it has already. */
  private async survey(): Promise<boolean> {
    const { learned } = this;
    if (this.isSurveyed || !learned) return false;
    this.isSurveyed = true;
    const types = new Map(this.schema.map(({ name, type }) => [name, type]));
    let open = this.columns.mapping.columns.flatMap(({ column, path }) => {
      const type = types.get(column) ?? 'string';
      return path && (type === 'datetime' || isNumeric(type)) ? [{ path, type }] : [];
    });
    for await (const block of recordsOf(this.file, this.options.records)) {
      for (const { value, problem } of block) {
        for (const { path, type } of problem ? [] : open) learned.learn(valueAtPath(value, path), type);
      }
      open = open.filter(({ type }) => !learned.isSettled(type));
      if (open.length === 0) break;
    }
    return true;
  }
}
