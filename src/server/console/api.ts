// What the console's routes send. The browser reads these types too, so this file imports nothing of Node's.
import type { ScalarType, Schema } from '../../core/types.js';
import type { AlarmCounts } from '../../rules/status.js';

export interface Session extends AlarmCounts {
  /** The name of the project's folder. */
  readonly project: string;
  /** The name of the token. Absent when the project has no tokens. */
  readonly user?: string;
  readonly isAdmin: boolean;
  readonly hasDashboard: boolean;
  readonly problems: readonly string[];
}

/** A dashboard's query. Its `declaration` and then its `text` are sent, with a value for each of its `parameters`. */
export interface ScopedQuery {
  readonly parameters: Schema;
  readonly declaration: string;
  readonly text: string;
}

export interface Tile {
  readonly title?: string;
  readonly description?: string;
  readonly query?: ScopedQuery;
  readonly markdown?: string;
  readonly visual?: 'multistat' | 'markdown';
  /** Between two refreshes. */
  readonly milliseconds: number;
  readonly at?: readonly [column: number, row: number];
  readonly width: number;
  readonly height: number;
  readonly unit?: string;
}

export interface Choice {
  readonly value: string;
  readonly label: string;
}

/** With neither `choices` nor a `query` that gives them, it is free text. */
export interface Parameter {
  readonly name: string;
  readonly label: string;
  readonly type: ScalarType;
  readonly multiple: boolean;
  readonly all: boolean | 'values';
  readonly default?: readonly string[];
  readonly choices?: readonly Choice[];
  readonly query?: ScopedQuery;
}

/** The title of the one that `dashboard` is short for. */
export const FIRST_DASHBOARD = 'Dashboard';

export interface Dashboard {
  readonly title: string;
  readonly columns: number;
  /** In milliseconds, until the viewer chooses another. */
  readonly timeRange: number;
  readonly parameters: readonly Parameter[];
  readonly pages: readonly { readonly title: string; readonly tiles: readonly Tile[] }[];
}

export interface Dashboards {
  /** The server's time, in milliseconds since 1970. */
  readonly now: number;
  readonly dashboards: readonly Dashboard[];
}

export interface SavedQuery {
  readonly title: string;
  readonly folder?: string;
  readonly query: string;
}

export interface Entity {
  readonly name: string;
  readonly kind: 'table' | 'view' | 'function';
  readonly folder: string;
  readonly doc: string;
  readonly columns: Schema;
  readonly isBuiltIn?: boolean;
  /** It is a view whose finished windows a rule can watch. */
  readonly hasWindows?: boolean;
}

export interface FunctionHelp {
  readonly name: string;
  readonly usage: string;
  readonly doc: string;
}

/** `start` and `end` are UTF-16 offsets in the text that was checked. */
export interface Mistake {
  readonly message: string;
  readonly start: number;
  readonly end: number;
}

export interface Findings {
  readonly mistake?: Mistake;
  /** Places in a valid query that may not do what was meant. */
  readonly cautions?: readonly Mistake[];
  /** Of a valid query's last result, unless they depend on the data. */
  readonly columns?: Schema;
}

export type NodeKind = 'source' | 'reference' | 'table' | 'policy' | 'view' | 'rule' | 'action' | 'forward';

export interface PipelineNode {
  readonly id: string;
  readonly kind: NodeKind;
  readonly name: string;
  /** A folder, a topic or a kind of action. */
  readonly detail: string;
  /** The ids of the nodes whose rows flow into this one. */
  readonly inputs: readonly string[];
  /** The ids of those that it only looks things up in. */
  readonly lookups?: readonly string[];
  /** Messages, rows or deliveries since the start. */
  readonly passed?: number;
  /** The rows that it holds, the alerts that it has raised, or the deliveries that it has made. */
  readonly total?: number;
  /** Since the start. They may be long over. */
  readonly errors?: number;
  /** The latest of them, unless it is in `DeadLetters` or only in the log. */
  readonly lastError?: { readonly reason: string; readonly time?: string };
  /** What is wrong with it now. */
  readonly problem?: string;
  readonly isStopped?: boolean;
}

/** An MQTT topic whose messages no source and no subscriber took. */
export interface UnmatchedTopic {
  readonly topic: string;
  /** Since it joined the list. */
  readonly count: number;
  /** Of the last message, as is the sample. */
  readonly time: string;
  /** The start of the payload. */
  readonly sample: string;
}

export interface ListedProblem {
  /** Such as `source plugs`. */
  readonly subject: string;
  readonly cause: string;
  readonly ageSeconds: number;
}

export interface DiskUse {
  /** By the data folder, with its log. */
  readonly usedBytes: number;
  /** On the disk, or under the folder's cap. */
  readonly freeBytes: number;
  /** Until rows are refused or dropped, at the present rate. Absent while it is not filling. */
  readonly secondsLeft?: number;
}

export interface Pipeline {
  /** The server's time, in milliseconds since 1970. */
  readonly now: number;
  /** The oldest first. */
  readonly problems: readonly ListedProblem[];
  /** Absent without a data folder. */
  readonly disk?: DiskUse;
  /** A steady clock, to work out rates with. */
  readonly milliseconds: number;
  readonly nodes: readonly PipelineNode[];
  /** The latest, newest first. */
  readonly unmatched: readonly UnmatchedTopic[];
}

export interface RawMessage {
  readonly time: string;
  readonly topic: string;
  /** In bytes. */
  readonly size: number;
  /** Its start, in hexadecimal unless it is text. */
  readonly payload: string;
  readonly isText: boolean;
  readonly isCut: boolean;
}

/** What would take an unmatched topic's messages. */
export interface Suggestion {
  /** KQL that makes the table. */
  readonly script: string;
  /** YAML for the source. */
  readonly settings: string;
  readonly note?: string;
}

export interface PreviewAlert {
  readonly time: string;
  readonly object: string;
  readonly message: string;
}

export interface Preview {
  /** The rows that were judged: the newest of the table, or those that the query gives now. */
  readonly rows: number;
  readonly total: number;
  /** The newest, newest first. */
  readonly alerts: readonly PreviewAlert[];
  /** False if it stopped at its limit of alerts. */
  readonly isComplete: boolean;
  /** When the first row was ingested. */
  readonly since?: string;
}
