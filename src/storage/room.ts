// Data fills one of two rooms: the disk or, without a data folder, the memory budget. When one is full, rows are
// refused. Well before that, `Forecast` lists a problem, and under `whenFull: dropOldest`, `Dropper` makes room.
import type { Chunk } from '../engine/database/chunk.js';
import type { Table } from '../engine/database/table.js';
import type { View } from '../engine/database/view.js';

export interface Level {
  /** What the data takes. */
  readonly used: number;
  /** How much more fits before rows are refused. It can be negative. */
  readonly left: number;
  /** The part of what is taken that comes and goes, and so says nothing of the rate. */
  readonly passing: number;
  /** With other programs' files, if they share it. */
  readonly total: number;
}

export interface Room {
  /** Starts a sentence. */
  readonly name: string;
  /** A sentence. */
  readonly remedy: string;
  /** Absent if it is not known, or nothing can fill it. */
  level(): Level | undefined;
  bytesOfChunk(chunk: Chunk): number;
  bytesOf(entity: Table | View): number;
  /** What removed rows still take, and are about to give back. */
  returningBytes(): number;
}
