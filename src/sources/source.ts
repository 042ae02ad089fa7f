// A source brings messages to one table. Its connector only fetches them and hands them to `store`. The rest is done
// here and in service.ts, for every kind alike: decoding, back-pressure, keeping its place across restarts, running it
// again when it fails, and showing that in health.

import type { Connector } from '../connector/connector.js';
import type { Clock } from '../core/clock.js';
import type { Shape } from '../core/shape.js';
import type { ScalarType } from '../core/types.js';
import type { Message } from '../formats/decoder.js';

/** All that a source's code gets of the gateway, for one run. */
export interface SourceContext<Position> {
  readonly name: string;
  readonly table: string;
  readonly clock: Clock;
  /** What the paths of certificates are relative to. */
  readonly directory: string;
  /** Aborts when the source is removed or changed, the gateway stops, or the run has ended. Close everything then. */
  readonly signal: AbortSignal;
  /** That of the last message stored under this source's name, over restarts and changes of its settings too. */
  readonly position: Position | undefined;
  /**
   * Stores messages in order, and dead-letters those that cannot be read. It waits while the gateway has no room,
   * which is the back-pressure: fetch more only once it has resolved.
   * `positionAfter` gives the place to go on from after a message, as plain data. It is logged with the rows, so that
   * a crash neither skips a message nor stores it twice.
   */
  store(messages: readonly Message[], positionAfter?: (index: number) => Position): Promise<void>;
  /** Logs a position that has moved with no message, as when the first start finds where to begin. */
  keep(position: Position): void;
  /** Resolves once all that was stored would survive a power cut. Acknowledge to the far side only after it. */
  durable(): Promise<void>;
  /** The far side has answered. It ends the source's problem in health, as a `store` does. */
  connected(): void;
  /** Reports that a part of what it reads is held up while the rest goes on. No cause, or the run's end, clears that. */
  hindered(cause: string | undefined): void;
  /** The far side no longer has messages that were never stored. That is a problem for a while. */
  missed(cause: string): void;
}

export interface SourceConnector<Settings = unknown, Position = unknown> extends Connector<Settings> {
  /** The `attributes` of its messages, which `metadata` can put in columns. */
  readonly attributes?: Readonly<Record<string, ScalarType>>;
  /** Names the stored fields of a position that is a record. */
  readonly positionShape?: Shape<Position>;
  /** Makes it a polled source, whose `run` asks once and is called this often. */
  every?(settings: Settings): string;
  /**
   * Connects, and stores messages until the signal aborts. If it ends before that, the failure is shown in health, and
   * it is called again after a backoff.
   * Only MQTT has none: its sources share sessions and the embedded broker, so net/mqtt serves them together.
   */
  run?(settings: Settings, context: SourceContext<Position>): Promise<void>;
}

/** Gives a record the type of its settings. */
export function defineSource<Settings, Position>(
  connector: SourceConnector<Settings, Position>,
): SourceConnector<Settings, Position> {
  return connector;
}
