export const MEBIBYTE = 1024 * 1024;

/** With no commas, as some messages are made at every start, and `toLocaleString` would load 4 MB of ICU's tables. */
export function megabytes(bytes: number): string {
  return `${Math.round(bytes / MEBIBYTE)} MB`;
}

/** The limits that several layers share. docs/limits.md states them. */
export const limits = {
  /** Bytes of one MQTT message, WebSocket frame or HTTP body, after decompression. */
  messageBytes: 16 * MEBIBYTE,
  /** Rows of one message. */
  messageRows: 1_048_576,
  /** Rows of a message that policies, views and rules take at once. They take a longer one in pieces. */
  wholeMessageRows: 16_384,
  /** Rows that one policy may make of one batch, and the processor time of all its policies. */
  policyRows: 262_144,
  policyMilliseconds: 1000,
  /** The processor time of one function call. */
  callMilliseconds: 1000,
  /** Levels of arrays and objects in a value. */
  valueDepth: 128,
  /** Elements of an array, or keys of a bag, that a function builds. The same as Kusto's. */
  arrayLength: 1_048_576,
  /** UTF-16 units of a string that a function builds. */
  stringLength: 32 * MEBIBYTE,
  /** Heap bytes of one dynamic value that is built of objects, as for a function that does not read packed bytes. */
  treeBytes: 96 * MEBIBYTE,
  /** UTF-16 units of one query or script. */
  queryLength: 4 * MEBIBYTE,
  /** Levels of brackets, calls and subqueries in a query. */
  queryDepth: 128,
  /** Operators and expressions in a query once its functions and `let`s are expanded. */
  planSize: 200_000,
  /** The finished queries that `.show queries` lists, and the characters that it keeps of each. */
  loggedQueries: 500,
  loggedQueryLength: 2000,
  columns: 10_000,
  /** Rows at which a batch stops gathering messages, and that an operator handles between two pauses. */
  batchRows: 8192,
  /** Rows that a query takes from a table at once, while it gets through them quickly. */
  longBatchRows: 32_768,
  /** Rows of a sealed chunk. */
  chunkRows: 65_536,
  queryMilliseconds: 240_000,
  /** Bytes that all running queries may hold together, however large the memory budget is. */
  queryBytes: 1024 * MEBIBYTE,
  resultRows: 500_000,
} as const;
