import { type Batch, slice } from '../columns/batch.js';
import { BatchBuilder } from '../columns/builder.js';
import type { Table } from '../engine/database/table.js';
import type { Message } from '../formats/decoder.js';
import type { BatchSize } from './batch-size.js';
import type { Inlet } from './inlet.js';

const FIRST_PIECE_ROWS = 512;

/** The rows of a message that waits in the backlog, where a command may change its table between any two steps. */
export class MessageRows {
  constructor(
    private readonly inlet: Inlet,
    private readonly message: Message,
    public table: Table,
    public rows: Batch,
  ) {}

  /** Decodes the message again if its table has changed. Throws if it can no longer be read, or the table has gone. */
  refresh(): void {
    const { inlet } = this;
    if (inlet.table === this.table) return;
    const rows = new BatchBuilder(inlet.table.schema);
    inlet.decode(this.message, rows);
    // They were noted when it was first read.
    inlet.misfits.length = 0;
    this.table = inlet.table;
    this.rows = rows;
  }

  /** Does `step` on each piece, with a pause after it, for as long as it gives true. */
  *eachPiece(size: BatchSize, step: (piece: Batch) => boolean): Generator<void> {
    for (let start = 0; ; yield) {
      this.refresh();
      if (start >= this.rows.length) return;
      // Nothing may be known yet of what these rows cost.
      const rows = Math.min(size.rows, Math.max(FIRST_PIECE_ROWS, start));
      const piece = slice(this.rows, start, Math.min(this.rows.length, start + rows));
      const begun = performance.now();
      const goesOn = step(piece);
      size.learn(piece.length, performance.now() - begun);
      if (!goesOn) return;
      start += piece.length;
    }
  }
}
