// A reference table always holds one whole version of some outside data. Its origin only says what the latest version
// is. The rest is the same for every origin: a `Refresher` decides when to ask, a `Reference` reads and checks the
// version beside the table, and swap.ts puts it in place between two batches. A bad version leaves the last good one.
import { createHash } from 'node:crypto';
import type { Batch } from '../columns/batch.js';
import { type Connector, chosenBy, type ProjectPart, type Registry } from '../connector/connector.js';
import type { Clock } from '../core/clock.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Table } from '../engine/database/table.js';
import type { FileInput } from '../formats/files/input.js';
import type { Log } from '../health/log.js';
import { ticksOf } from '../rules/duration.js';
import type { ReferenceConfig } from './settings.js';

/** What an origin needs to know of a version to tell whether there is a newer one. It outlives a restart. */
export interface Bookmark {
  /** Equal for equal content. */
  readonly tag: string;
  readonly [detail: string]: string | undefined;
}

export interface Version {
  readonly bookmark: Bookmark;
  readonly input: FileInput;
  /** Set where the input holds only changes. */
  readonly changes?: Changes;
  /** Throws if the input did not stay the same while it was read. */
  confirm?(): Promise<void>;
}

export interface Changes {
  /** What they have besides the table's columns. */
  readonly columns: Schema;
  /** The table's rows with the changes made. */
  apply(table: Table, changes: AsyncIterable<Batch>): AsyncIterable<Batch>;
}

/** Where a reference table's versions come from. */
export interface Origin {
  /**
   * The version that should be in force, or nothing if that is known to be the loaded one.
   * An error of the kind `unavailable` may pass by itself.
   */
  latest(loaded: Bookmark | undefined, signal: AbortSignal): Promise<Version | undefined>;
  /** When a version that exists already takes over. */
  readonly nextChange?: Ticks;
}

export interface OriginContext {
  /** The whole entry, for the keys that origins share, such as `timeout` and `format`. */
  readonly config: ReferenceConfig;
  readonly clock: Clock;
  readonly log: Log;
  readonly directory: string;
  /** False in a replay, where files do not change. */
  readonly isLive: boolean;
}

export interface OriginConnector<Settings = unknown> extends Connector<Settings> {
  /** Throws if the settings are wrong. It opens nothing, so that a check can call it too. */
  create(settings: Settings, context: OriginContext): Origin;
}

/** Gives a record the type of its settings. */
export function defineOrigin<Settings>(connector: OriginConnector<Settings>): OriginConnector<Settings> {
  return connector;
}

/** What references read of a project. */
export type ReferencesProject = ProjectPart<
  { readonly references?: readonly ReferenceConfig[] },
  { readonly origins: Registry<OriginConnector> }
>;

export function createOrigin(
  { connectors, files: { directory } }: ReferencesProject,
  config: ReferenceConfig,
  { clock, log }: Pick<OriginContext, 'clock' | 'log'>,
  isLive = true,
): Origin {
  const { connector, settings } = chosenBy(connectors.origins, config);
  return connector.create(settings, { config, clock, log, directory, isLive });
}

/** One answer of a server or a database, which is held in memory while it is read. */
export const MAX_DOWNLOAD_BYTES = 256 * 1024 * 1024;

export function timeoutOf({ timeout = '1m' }: ReferenceConfig): Ticks {
  return ticksOf(timeout);
}

export async function digestOf(input: FileInput): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of input.chunks()) hash.update(chunk);
  return hash.digest('base64url');
}
