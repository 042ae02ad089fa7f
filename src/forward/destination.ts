import { EdgehouseError } from '../core/errors.js';

/** Somewhere that rows go. */
export interface Destination {
  /** The most rows of one send, unless the settings say otherwise. */
  readonly maxRows: number;
  /** Each row is a JSON object. Resolves once the far side has them all. An error's message holds no secret. */
  send(rows: readonly string[], signal: AbortSignal): Promise<void>;
  /** Why the far side may keep only a part of a row that it takes without a word. */
  lossIn?(row: string): string | undefined;
}

/** The far side took none of the rows, and one of them may be the cause. */
export class Refusal extends EdgehouseError {
  constructor(reason: string) {
    super('failed', reason);
  }
}

/** The far side asked to be left alone for a time. */
export class Throttled extends EdgehouseError {
  constructor(
    reason: string,
    readonly seconds: number,
  ) {
    super('unavailable', reason);
  }
}
