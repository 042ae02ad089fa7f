import { EdgehouseError, invalid } from '../core/errors.js';
import type { Message } from '../formats/decoder.js';
import type { Engine } from '../runtime/engine.js';
import type { Inlet } from '../runtime/inlet.js';
import type { Settled } from '../runtime/intake.js';
import { InterruptedError, type Receipt } from './interrupted-error.js';

export type Payload = Uint8Array | string;

interface CallersMessage extends Message {
  readonly index: number;
  /** The list that all the messages of one call share. */
  readonly rejected: { readonly index: number; readonly error: EdgehouseError }[];
}

export function listOf(payloads: Iterable<Payload>): readonly Payload[] {
  if (!Array.isArray(payloads)) {
    if (typeof payloads === 'string' || payloads instanceof Uint8Array || !payloads?.[Symbol.iterator])
      throw invalid('ingestMessages() takes a list of messages.');
    return listOf([...payloads]);
  }
  for (const payload of payloads) {
    if (typeof payload !== 'string' && !(payload instanceof Uint8Array))
      throw invalid('A message is a string or bytes. For objects, use ingest().');
  }
  return payloads;
}

const noteRejection: Settled = (error, message) => {
  if (!error) return;
  const { index, rejected } = message as CallersMessage;
  rejected.push({ index, error });
};

/** Stores the messages of one call now, and resolves once they are safe. */
export function storeMessages(engine: Engine, inlet: Inlet, payloads: readonly Payload[]): Promise<Receipt> {
  const rejected: CallersMessage['rejected'] = [];
  let index = 0;
  let refusal: EdgehouseError | undefined;
  try {
    for (; index < payloads.length; index++) {
      const given = payloads[index];
      const payload = typeof given === 'string' ? Buffer.from(given) : given;
      const message: CallersMessage = { payload, index, rejected };
      engine.accept(inlet, message, noteRejection);
    }
  } catch (error) {
    if (!(error instanceof EdgehouseError)) throw error;
    refusal = error;
  }
  engine.intake.flush();
  if (engine.isAllStored && !refusal && rejected.length === 0) return Promise.resolve({ rejected });
  return receiptOf(engine, index, rejected, refusal);
}

async function receiptOf(
  engine: Engine,
  taken: number,
  rejected: CallersMessage['rejected'],
  refusal: EdgehouseError | undefined,
): Promise<Receipt> {
  if (taken > 0 || !refusal) await engine.durable();
  rejected.sort((left, right) => left.index - right.index);
  if (refusal) throw new InterruptedError(refusal, taken, rejected);
  return { rejected };
}
