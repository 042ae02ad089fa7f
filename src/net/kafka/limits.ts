import { MEBIBYTE } from '../../core/limits.js';

/** docs/limits.md states them. */
export const kafkaLimits = {
  /** What one fetch asks of a broker, and of each partition. A broker sends a larger batch all the same. */
  fetchBytes: 4 * MEBIBYTE,
  partitionFetchBytes: MEBIBYTE,
  /** Of one answer, and of one batch of records after decompression. */
  batchBytes: 32 * MEBIBYTE,
  /** Of one record. */
  headers: 10_000,
} as const;
