import type { BatchBuilder } from '../columns/builder.js';
import type { Clock } from '../core/clock.js';
import type { Ledger } from '../core/ledger.js';
import type { ScalarType, Ticks } from '../core/types.js';
import type { Value } from '../values/value.js';
import type { Mapping } from './mapping.js';
import type { Notation } from './notation.js';
import type { SettingWriter, ValueSettings } from './settings.js';

export const formats = ['json', 'msgpack', 'csv', 'text', 'arrow', 'binary', 'sparkplug'] as const;

export type Format = (typeof formats)[number];

export const metadataKinds = ['topic', 'receivedAt', 'retained', 'payload'] as const;

export type MetadataKind = (typeof metadataKinds)[number];

/** What one MQTT packet, WebSocket frame or HTTP body carried. It holds at most `limits.messageBytes`. */
export interface Message {
  readonly payload: Uint8Array;
  readonly topic?: string;
  readonly receivedAt?: Ticks;
  readonly retained?: boolean;
  /** It is a dead letter, so it says nothing of its sender's state now. */
  readonly isRetry?: boolean;
  /** What else its protocol says of it, such as a key or an offset. */
  readonly attributes?: Readonly<Record<string, Value>>;
}

/** Something that a stored row lacks. */
export interface Misfit {
  /**
   * `unfit` values became null. `badText` had bytes that are not UTF-8, which became U+FFFD.
   * `neverFilled` columns have had no field yet, while fields beside theirs go unread.
   */
  readonly kind: 'unfit' | 'badText' | 'neverFilled';
  readonly column: string;
  /** It describes the first of the `count` values, or all of the `count` columns. */
  readonly reason: string;
  readonly count: number;
}

/** Its keys are JSON arrays that start with a source's name. Those of a source go when the project no longer has it. */
export const DECODERS_LEDGER = 'decoders';

/** Ends the reason of a dead letter that a later message of its source can make readable. */
export const AWAITS_DEFINITION = 'This message is tried again when that comes.';

/** What a format gets of the engine, if its messages depend on earlier ones. */
export interface DecoderHost {
  readonly clock: Clock;
  ledger(name: string): Ledger<unknown>;
  /** Each text is logged at most once a minute. */
  warn(message: string): void;
  count(metric: string, help: string, labels: Readonly<Record<string, string>>): void;
  /** Says that the source's letters with `AWAITS_DEFINITION` are worth another try. */
  defined(source: string): void;
  /** It does nothing once the engine has closed. */
  after(delay: Ticks, work: () => void): void;
  /** `work` can still write to a ledger. */
  onClosing(work: () => void): void;
}

export interface DecoderOptions extends ValueSettings {
  readonly host?: DecoderHost;
  readonly source?: string;
  /** Publishes on the broker that the messages come from. */
  readonly reply?: (topic: string, payload: Uint8Array) => Promise<void>;
  /** The source takes only some of a sender's messages, so a gap between them is no loss. */
  readonly hasPartOfFeed?: boolean;
  /** Without one, objects are matched to columns by name, and CSV by position. */
  readonly mapping?: Mapping;
  /** By column name. These columns are not read from the payload, and take no position in CSV or text. */
  readonly metadata?: ReadonlyMap<string, string>;
  /** The attributes that `metadata` may name, besides a `MetadataKind`. */
  readonly attributeTypes?: Readonly<Record<string, ScalarType>>;
  /** The path of the list of records inside a JSON or MessagePack message. */
  readonly records?: string;
  /** Skips the header of CSV or text. */
  readonly ignoreFirstRecord?: boolean;
  /**
   * For Kusto's own commands and routes, which must give the rows that a cluster would. Unless `dateOrder` or
   * `decimalMark` is set, dates are month first and no other notation is known. CSV keeps its spaces.
   */
  readonly readsAsKusto?: boolean;
  /** Stands in for `dateOrder` and `decimalMark`, where a file's other values can show them. */
  readonly notation?: Notation;
  /** Lets a record's own keys differ in case and punctuation. The exact key comes first. */
  readonly hasLooseKeys?: boolean;
  /** Columns that are read but will not be stored. A record that fills only these fills none. */
  readonly unstoredColumns?: readonly string[];
  /** How a reason spells a setting. The default is as a key in YAML. */
  readonly setting?: SettingWriter;
  /** Called as `decode` succeeds, at most once for each column and kind. */
  readonly onMisfit?: (misfit: Misfit) => void;
  /**
   * Called as `decode` succeeds, with a message of the records that filled no column, so that they cost no other.
   * Without it, one such record makes the whole message bad.
   */
  readonly onLeftOut?: (payload: Uint8Array, reason: string) => void;
}

/** Made once for a table, by `createDecoder` in registry.ts, and used for message after message. */
export interface Decoder<Input = Message> {
  /**
   * Appends one message's rows to a builder of the decoder's schema, and gives their number. Keeps none of the input.
   * A bad message throws an `EdgehouseError` and leaves the builder's rows as they were.
   */
  decode(input: Input, builder: BatchBuilder): number;
  /** For a format with compression of its own: the bytes that it made of the last message. */
  expandedBytes?: number;
}
