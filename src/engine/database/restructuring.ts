// Every change to a database that is not a commit is described by one of these. The description is of the outcome, and
// not of the command that led to it, so that repeating it runs no query and depends on neither the time nor chance.
import type { Moment } from '../../core/clock.js';
import type { Chunk, StoredField } from './chunk.js';
import type { SavedGroups } from './saved-groups.js';
import type { Layer } from './sealed/piece.js';
import type { EntitySettings, TableSettings } from './table.js';
import type { Gap } from './view.js';
import type { ViewDefinition } from './view-plan.js';

export type Restructuring = Redefinition | Deletion | Swap | ViewRewrite | Rollback;

/** What one command did to the definitions. Whatever it leaves out is as before. */
export interface Redefinition {
  readonly kind: 'definitions';
  readonly moment: Moment;
  readonly settings?: EntitySettings;
  /** The names that went, or moved to the end of their list. */
  readonly removed: Readonly<Record<'tables' | 'views' | 'functions', readonly string[]>>;
  readonly tables: readonly TableChange[];
  readonly views: readonly (ViewChange | ViewImage)[];
  readonly functions: readonly FunctionImage[];
}

export interface TableChange {
  readonly name: string;
  /** The name that it had. Absent for a new table. */
  readonly from?: string;
  /** Absent if it has the same name and columns as before. */
  readonly columns?: readonly StoredField[];
  readonly settings: TableSettings;
  readonly isEmptied: boolean;
}

/** A view that keeps its rows. */
export interface ViewChange {
  /** The name that it had. */
  readonly from: string;
  readonly definition: ViewDefinition;
  /** False if only its settings or its gap changed. */
  readonly isAltered: boolean;
  readonly settings: EntitySettings;
  readonly gap?: Gap;
}

export interface ViewImage {
  readonly definition: ViewDefinition;
  readonly settings: EntitySettings;
  readonly groups: SavedGroups;
  readonly layers: readonly Layer[];
  readonly gap?: Gap;
  readonly lastRun?: Moment;
}

export interface FunctionImage {
  readonly name: string;
  /** The parameters and the body, as KQL. */
  readonly text: string;
  /** Absent for a function that is no view. */
  readonly isView?: true;
  readonly folder: string;
  readonly docString: string;
}

/** Rows left a table. They are told by their places, since a recovery may have them in other chunks. */
export interface Deletion {
  readonly kind: 'deletion';
  readonly moment: Moment;
  readonly table: string;
  /** The number of rows that it had. */
  readonly length: number;
  /** In order. */
  readonly ranges: readonly DeletedRange[];
}

export interface DeletedRange {
  readonly start: number;
  readonly length: number;
  /** A bit for each row, the lowest first, which is set if the row went. Absent if all did. */
  readonly gone?: Uint8Array;
}

/** Other rows took the place of all that a table had. */
export interface Swap {
  readonly kind: 'swap';
  readonly moment: Moment;
  readonly table: string;
  readonly chunks: readonly Chunk[];
  /** When the last of them was stored. */
  readonly newest: Moment;
}

/** Rows left a view, which is now this. Its groups are valid only in this turn. */
export interface ViewRewrite {
  readonly kind: 'viewRewrite';
  readonly moment: Moment;
  readonly view: ViewImage;
}

/** A command failed after its changes had been told, and took them back. Nothing describes what came back. */
export interface Rollback {
  readonly kind: 'rollback';
  readonly moment: Moment;
}
