// Storage makes the engine's state last, in a folder: a log of entries, files of sealed chunks, and a checkpoint that
// bounds how much of the log a start has to read. It also decides when there is no room for more, on the disk or in
// memory. It reaches the engine above it only through `StorageHost`, and the engine reaches it through `Journal`.

import type { EventEmitter } from 'node:events';
import type { Batch } from '../columns/batch.js';
import type { Shape } from '../core/shape.js';
import type { Ticks } from '../core/types.js';
import type { Restructuring } from '../engine/database/restructuring.js';
import type { Table } from '../engine/database/table.js';
import type { HealthHost } from '../health/host.js';
import type { Alert } from '../rules/alert.js';
import type { SavedRules } from '../rules/saved.js';
import type { Entry, RulesEdited } from './journal.js';

/** Listeners run in the turn of the commit, and must neither throw nor ingest. */
export interface EngineEvents {
  /** The batch is valid only during the call. */
  rows: [table: Table, batch: Batch];
  /** `rows` are theirs in the table `Alerts`, and are valid only during the call. */
  alerts: [alerts: readonly Alert[], rows: Batch];
  /** A definition or a rule changed, or rows were removed. */
  restructured: [change: Restructuring | RulesEdited];
  /** A source has learnt how to read some of its dead letters. */
  defined: [source: string];
  closing: [];
}

/** The engine, as storage uses it. runtime/engine.ts describes each member. */
export interface StorageHost extends HealthHost {
  readonly origin: string;
  readonly lastUptime: Ticks;
  readonly ledgers: Map<string, Map<string, unknown>>;
  ledgerShapeOf(name: string): Shape<unknown> | undefined;
  readonly events: EventEmitter<EngineEvents>;
  readonly intake: HealthHost['intake'] & { byteLength(): number };
  record(entry: Entry): void;
  apply(entry: Entry): void;
  restoreRules(saved: SavedRules): void;
  bindRules(): void;
  durable(): Promise<void>;
  reading<T>(work: Promise<T>): Promise<T>;
  readersDone(): Promise<unknown>;
}
