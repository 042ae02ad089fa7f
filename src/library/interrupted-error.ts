import { EdgehouseError } from '../core/errors.js';

export interface Receipt {
  /** The messages that went to `DeadLetters`, by their place in the call. */
  readonly rejected: readonly { readonly index: number; readonly error: EdgehouseError }[];
}

/** `ingestMessages` ran out of room. The first `taken` messages are safe, and the others may be offered again. */
export class InterruptedError extends EdgehouseError implements Receipt {
  constructor(
    cause: EdgehouseError,
    /** How many messages, from the first on, were stored or went to `DeadLetters`. */
    readonly taken: number,
    readonly rejected: Receipt['rejected'],
  ) {
    super(cause.kind, `${cause.reason} The first ${taken} of the messages were taken, and the others were not.`);
  }
}
