import { MEBIBYTE } from '../../core/limits.js';

/** docs/sparkplug.md states them. */
export const sparkplugLimits = {
  /** Of one message. */
  metrics: 100_000,
  /** What the arrays, data sets, templates and properties of one message come to, as `Values` counts. */
  valueBytes: 64 * MEBIBYTE,
  /** Levels of templates, or of property sets. */
  depth: 32,
  /** The births that one source remembers, as `sizeOf` counts. */
  birthBytes: 16 * MEBIBYTE,
  /** Of one source. */
  rebirthsPerSecond: 50,
  /** Nodes whose last request for a rebirth is remembered. */
  askedNodes: 10_000,
} as const;
