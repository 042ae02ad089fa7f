import { invalid } from '../../core/errors.js';
import type { Outline } from '../coverage.js';
import type { DecoderOptions } from '../decoder.js';
import { type Path, parseRecordsPath } from '../path.js';
import type { RowWriter } from '../row-writer.js';
import { badText } from '../utf8.js';
import { bytes } from './input.js';
import type { Syntax } from './syntax.js';

/** What JSON and MessagePack share off their fast paths: finding a list of records, and records that fill nothing. */
export class IrregularRecords {
  /** Whether the records are in a list inside each document, and are not the documents themselves. */
  readonly hasLists: boolean;
  private readonly listPath: Path;

  constructor(
    private readonly rows: RowWriter,
    private readonly syntax: Syntax,
    private readonly options: DecoderOptions,
  ) {
    this.listPath = parseRecordsPath(options.records ?? '$');
    this.hasLists = this.listPath.length > 0;
  }

  /** Reads the list inside a document, or inside each of an array of them. Gives the position after the value. */
  readLists(start: number, readArray: (start: number) => number): number {
    const { syntax } = this;
    const end = syntax.skip(start);
    if (syntax.containerAt(start) !== 'array' || typeof this.listPath[0] === 'number') readArray(this.findList(start));
    else for (const [, document] of syntax.members(start)) readArray(this.findList(document));
    return end;
  }

  private findList(document: number): number {
    let position: number | undefined = document;
    for (const wanted of this.listPath) {
      const members: Iterable<readonly [unknown, number]> = position === undefined ? [] : this.syntax.members(position);
      position = undefined;
      for (const [step, start] of members) if (step === wanted) position = start;
    }
    badText.isPending = false;
    if (position !== undefined && this.syntax.containerAt(position) === 'array') return position;
    throw invalid(`There is no list at ${this.options.records}.`);
  }

  /** For a record that did not pass the row writer's coverage. */
  examine(start: number, end: number): void {
    const { rows, syntax } = this;
    const container = syntax.containerAt(start);
    if (container !== 'object') rows.expectOtherThanObject(container === 'array');
    if (rows.coverage.isRecordFilled || rows.keepsPayload) {
      rows.examine(this.outlineAt(start));
      return;
    }
    rows.dropRow();
    rows.leaveOut(
      bytes.slice(start, end),
      () => rows.coverage.explain(this.outlineAt(start)),
      (records) => this.messageOf(records),
    );
  }

  private *outlineAt(position: number): Outline {
    for (const [step, start] of this.syntax.members(position)) {
      // A key is not stored, so its bytes are no column's fault.
      badText.isPending = false;
      yield [step, this.outlineAt(start)];
    }
  }

  /** A message that holds just these records, and that the same settings can read. */
  private messageOf(records: readonly Uint8Array[]): Uint8Array {
    const { syntax, listPath } = this;
    if (listPath.length === 0 && records.length === 1) return records[0];
    return listPath.reduceRight(
      (inner, step) =>
        typeof step === 'string'
          ? syntax.writeObject(step, inner)
          : syntax.writeArray([...new Array(step).fill(syntax.writeArray([])), inner]),
      syntax.writeArray(records),
    );
  }
}
