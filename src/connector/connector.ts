// A connector joins Edgehouse to one outside protocol, in one of four roles: a source, an action, a forward's target or
// a reference's origin. It is one record, listed in net/registry.ts, from which the settings' schema, `check`, the
// console and the gateway all learn of it. It holds only what is particular to its protocol. The folder of its role
// owns the rest (retries, health, metrics, secrets and reload), built from the pieces here so that all behave alike.
import type * as z from 'zod';
import { type Clock, systemClock } from '../core/clock.js';
import { invalid } from '../core/errors.js';
import type { Schema } from '../core/types.js';
import type { Database } from '../engine/database/database.js';
import type { BrokerConfig, NetworkConfig } from '../settings/listen.js';
import type { KeyPath } from '../settings/mistakes.js';

/** What the record of every role has. A library is imported inside the code that uses it, so that it loads only then. */
export interface Connector<Settings = unknown> {
  readonly settings: z.ZodType<Settings>;
  /** A few words for the console, by default the connector's name. A `${NAME}` in the settings is still unread. */
  describe?(settings: Settings): string;
  /** Throws if the settings cannot work. It opens no connection. */
  check?(settings: Settings, context: CheckContext): void;
}

/** By the key that chooses each in edgehouse.yaml. */
export type Registry<Role extends Connector> = Readonly<Record<string, Role>>;

export interface Publication {
  /** The default is the embedded one. Give the same object each time, so that it is looked into only once. */
  readonly broker?: BrokerConfig;
  readonly topic: string;
  readonly payload: string | Uint8Array;
  /** The default is 1. */
  readonly qos?: 0 | 1 | 2;
  readonly retain?: boolean;
  /** A broker that has not passed it on by then drops it. An outside one must speak MQTT 5 for that. */
  readonly expirySeconds?: number;
  /** The table or view that it came from, or a `ruleOrigin`. No source stores it where it would lead back there. */
  readonly origin?: string;
  /** A message that still waits for its turn when this aborts is not sent. */
  readonly signal?: AbortSignal;
}

export function ruleOrigin(rule: string): string {
  return `rule:${rule}`;
}

export interface Publisher {
  /** Resolves on the broker's acknowledgement, and never sends again by itself. */
  publish(publication: Publication): Promise<void>;
}

/** All that an action or a target gets of the gateway. It publishes through it because MQTT connections are shared. */
export interface ConnectorContext extends Publisher {
  readonly clock: Clock;
  /** What the paths of certificates are relative to. */
  readonly directory: string;
}

/** Without a publisher, it is for a check, which sends nothing. */
export function contextOf(
  { files }: Pick<ProjectPart<unknown, unknown>, 'files'>,
  clock = systemClock,
  publisher?: Publisher,
): ConnectorContext {
  const publish: Publisher['publish'] = (publication) =>
    publisher?.publish(publication) ?? Promise.reject(invalid('A check sends nothing.'));
  return { clock, directory: files.directory, publish };
}

/** The settings beyond its own that a connector may be checked against. */
export interface SharedConfig extends NetworkConfig {
  readonly sources?: readonly { readonly name: string; readonly table: string }[];
}

export interface CheckContext {
  /** As in `the action 'ops'`. */
  readonly subject: string;
  /** The table that it reads or fills. An action has none. */
  readonly table?: { readonly name: string; readonly schema: Schema };
  readonly directory: string;
  readonly config: SharedConfig;
  /** A table, and all that is filled from it. */
  downstreamOf(table: string): ReadonlySet<string>;
  warn(message: string): void;
  /** Blames one key of the connector's settings for what `check` throws. */
  at(key: string, check: () => unknown): void;
}

/** What one role reads of a project. */
export interface ProjectPart<Config, Connectors> {
  readonly config: Config & SharedConfig;
  readonly connectors: Connectors;
  readonly files: { readonly directory: string };
}

/** What one role uses of a `Trial`, in which a project is checked on an empty copy of the database. */
export interface TrialPart<Project> {
  readonly project: Project;
  readonly database: Database;
  readonly warnings: string[];
  /** Keeps what `check` throws as an error at a key, and gives whether it passed. */
  at(path: KeyPath, check: () => unknown): boolean;
}

export interface Chosen<Role> {
  readonly kind: string;
  readonly connector: Role;
  readonly settings: unknown;
}

type SettingsKeys<Connectors extends Registry<Connector>> = {
  [Kind in keyof Connectors]: z.ZodOptional<Connectors[Kind]['settings']>;
};

/** A key for each connector, to put in the schema of an entry. */
export function settingsKeys<Connectors extends Registry<Connector>>(registry: Connectors): SettingsKeys<Connectors> {
  const keys = Object.entries(registry).map(([kind, { settings }]) => [kind, settings.optional()]);
  return Object.fromEntries(keys);
}

function allChosen<Role extends Connector>(registry: Registry<Role>, entry: object): Chosen<Role>[] {
  return Object.entries(entry).flatMap(([kind, settings]) =>
    Object.hasOwn(registry, kind) && settings !== undefined ? { kind, connector: registry[kind], settings } : [],
  );
}

/** The arguments of `refine`, for an entry that must name exactly one connector. */
export function exactlyOne(
  registry: Registry<Connector>,
  errorOf: (kinds: string[]) => string,
): [(entry: object) => boolean, z.core.$ZodCustomParams] {
  const error = errorOf(Object.keys(registry));
  return [(entry) => allChosen(registry, entry).length === 1, { error, when: ({ issues }) => issues.length === 0 }];
}

/** The connector that an entry names. */
export function chosenBy<Role extends Connector>(registry: Registry<Role>, entry: object): Chosen<Role> {
  const [chosen] = allChosen(registry, entry);
  if (!chosen) throw new Error('The schema lets no entry through without a connector.');
  return chosen;
}

/** Runs a connector's own check. `path` leads to the entry that names it. */
export function checkConnector(
  trial: TrialPart<ProjectPart<unknown, unknown>>,
  path: KeyPath,
  { kind, connector, settings }: Chosen<Connector>,
  { subject, table }: { readonly subject: string; readonly table?: string },
): boolean {
  const { config, files } = trial.project;
  return trial.at([...path, kind], () =>
    connector.check?.(settings, {
      subject,
      table: table === undefined ? undefined : (trial.database.tables.get(table) ?? trial.database.views.get(table)),
      directory: files.directory,
      config,
      downstreamOf: (name) => trial.database.downstreamOf(name),
      warn: (message) => trial.warnings.push(message),
      at: (key, check) => trial.at([...path, kind, key], check),
    }),
  );
}
