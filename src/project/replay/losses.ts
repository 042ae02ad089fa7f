import { type Batch, slice } from '../../columns/batch.js';
import type { Table } from '../../engine/database/table.js';
import { describeFault, type Fault, FaultSummary } from '../../formats/files/faults.js';
import type { FileInput } from '../../formats/files/input.js';
import { jsonObjects } from '../../formats/text-encoders.js';
import type { Intake } from '../../runtime/intake.js';

const SOURCE = 'replay';

/** Sends what a replay could not store to `DeadLetters`, and sums it up for the user. */
export class Losses {
  unreadable = 0;
  private rejected = 0;
  private misfits = 0;
  private readonly summary = new FaultSummary();

  constructor(private readonly intake: Intake) {}

  addFault(table: Table, { format }: FileInput, fault: Fault): void {
    this.summary.add(fault);
    const message = { payload: Buffer.from(fault.source ?? '') };
    const origin = { source: SOURCE, table: table.name, format: format === 'jsonl' ? 'json' : format, message };
    const reason = describeFault(fault);
    if (fault.kind === 'unreadable') {
      this.unreadable++;
      this.intake.deadLetter({ ...origin, reason, isStored: false });
    } else if (fault.misfit?.kind === 'neverFilled') {
      // `noteMisfit` would log what the summary says.
      this.intake.deadLetter({ ...origin, reason, isStored: true });
    } else if (fault.misfit) {
      if (fault.misfit.kind === 'unfit') this.misfits += fault.misfit.count;
      this.intake.noteMisfit(origin, { ...fault.misfit, reason });
    }
  }

  /** A row on which a transactional policy failed. */
  addRejection(table: Table, rows: Batch, row: number, reason: string): void {
    this.rejected++;
    this.summary.add({ kind: 'unreadable', place: table.name, reason });
    const message = { payload: Buffer.from(jsonObjects(table.schema, slice(rows, row, row + 1))[0]) };
    this.intake.deadLetter({ source: SOURCE, table: table.name, format: 'json', message, reason, isStored: false });
  }

  lines(): string[] {
    const lost = this.unreadable + this.rejected;
    if (lost + this.misfits === 0) return this.summary.lines();
    const totals = `Rows left out: ${lost.toLocaleString('en-US')}. Values left empty: ${this.misfits.toLocaleString('en-US')}.`;
    return [...this.summary.lines(), `${totals} To see them, add --query DeadLetters.`];
  }
}
