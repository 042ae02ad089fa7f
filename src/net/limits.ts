import { MEBIBYTE } from '../core/limits.js';
import { DRAIN_MILLISECONDS } from '../runtime/flow.js';

const KIBIBYTE = 1024;

/** docs/network.md states them all. The size of a message is in core/limits.ts. */
export const networkLimits = {
  /** WebSockets count among them. */
  httpConnections: 1024,
  /** Bytes of all the HTTP bodies that are being read or stored. */
  bodyBytesAtOnce: 128 * MEBIBYTE,
  runningQueries: 8,
  waitingQueries: 256,
  /** How long a client may take to say who it is, or leave what it was sent unread. */
  stallMilliseconds: 30_000,
  drainMilliseconds: DRAIN_MILLISECONDS,
  /** Bytes that a subscriber may leave unread. */
  unsentBytes: 32 * MEBIBYTE,
  liveSubscriptions: 100,
  liveMessageBytes: 128 * MEBIBYTE,
  liveResultRows: 100_000,
  liveIntervalMilliseconds: 100,
  mqttConnections: 10_000,
  /** What all of them hold together: unfinished packets, unsent ones, wills and topic aliases. */
  connectionBytes: 256 * MEBIBYTE,
  /** Bytes of an MQTT packet other than a message. */
  controlPacketBytes: 256 * KIBIBYTE,
  /** Bytes that are read ahead of a message that has to wait, to find the pings among them. */
  backlogBytes: 256 * KIBIBYTE,
  topicLevels: 100,
  userProperties: 1000,
  /** In each direction of one connection. */
  topicAliases: 256,
  /** The Receive Maximum that MQTT 5 clients are told. */
  receivedInFlight: 10_000,
  /** What a subscriber is sent before it must acknowledge some. */
  sentInFlight: 1000,
  sentInFlightBytes: MEBIBYTE,
  /** Of one session. */
  mqttSubscriptions: 1000,
  /** Of the filters of all sessions together. */
  subscriptionBytes: 32 * MEBIBYTE,
  /** Levels in the tree of all filters, and in that of all retained topics. A shared start counts once. */
  topicTreeLevels: 400_000,
  /** Wills that wait until their sources can store them. */
  waitingWills: 1000,
  /** Of all the wills that wait out their delay. */
  delayedWillBytes: 16 * MEBIBYTE,
  retainedMessages: 100_000,
  retainedBytes: 32 * MEBIBYTE,
  sessions: 10_000,
  /** What is kept for one session while its client is away. */
  queuedMessages: 10_000,
  queuedBytes: 16 * MEBIBYTE,
  /** Bytes kept for all sessions together. A message that several hold counts once. */
  allQueuedBytes: 64 * MEBIBYTE,
  /** QoS 2 messages that their senders have not released. */
  unreleasedMessages: 100_000,
  /** Topics of outside brokers whose last message is known, to tell a retained one that comes again. */
  rememberedTopics: 100_000,
  /** The gateway's own messages that outside brokers have yet to send back. */
  awaitedEchoes: 100_000,
  /** The latest topics that nothing took, and how much of each one's last payload is kept. */
  unmatchedTopics: 100,
  unmatchedSampleBytes: 256,
  /** Of each, as much is kept to suggest a table from. */
  unmatchedPayloadBytes: 16 * 1024,
} as const;
