import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import {
  chunkEndAfter,
  type Letter,
  lastLetterId,
  lettersBetween,
  type Selection,
} from '../../runtime/dead-letters/letters.js';
import { Retry } from '../../runtime/dead-letters/retry.js';
import type { Engine } from '../../runtime/engine.js';
import type { InletOptions } from '../../runtime/inlet.js';
import { requestSettingsSchema } from '../../runtime/request-inlets.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import { jsonRoute, type Route } from '../http/router.js';
import { limitKey } from './paging.js';

const LISTED_PAYLOAD_LENGTH = 1000;

const selectionSchema = z.strictObject({ source: z.string().optional(), table: z.string().optional() });
const listingSchema = selectionSchema.extend({
  after: z.coerce.number().int().min(0).default(0),
  limit: limitKey(),
});
const retrySchema = selectionSchema.extend({
  ids: z.array(z.int()).optional(),
  ...requestSettingsSchema.shape,
  mapping: z.string().optional(),
  ignoreFirstRecord: z.boolean().optional(),
});

export type ListedLetter = Record<'time' | 'source' | 'table' | 'topic' | 'reason' | 'payload', string> & {
  id: number;
};

export function deadLetterRoutes(
  engine: Engine,
  sources: () => readonly InletOptions[],
  resend: (letter: Letter) => Promise<void>,
): Route[] {
  return [
    jsonRoute('GET', '/api/dead-letters', 'read', async (exchange) => {
      const { after, limit, ...selection } = exchange.query(listingSchema);
      return { letters: await listLetters(engine, BigInt(after), limit, selection) };
    }),
    jsonRoute('POST', '/api/dead-letters/retry', 'admin', async (exchange) => {
      const { source, table, ids, mapping, ignoreFirstRecord, ...settings } = await exchange.json(retrySchema);
      const request = { source, table, ids, mapping, ignoreFirstRecord, settings };
      return new Retry(engine, sources(), request, resend).run();
    }),
  ];
}

async function listLetters(
  { database }: Engine,
  after: bigint,
  limit: number,
  selection: Selection,
): Promise<ListedLetter[]> {
  const letters: ListedLetter[] = [];
  for (let seen = after, last = lastLetterId(database); seen < last; await setImmediate()) {
    const through = chunkEndAfter(database, seen);
    for (const letter of lettersBetween(database, seen, through, selection)) {
      if (letters.push(listed(letter)) === limit) return letters;
    }
    seen = through;
  }
  return letters;
}

function listed(letter: Letter): ListedLetter {
  return {
    id: Number(letter.Id),
    time: formatIsoDatetime(letter.Time),
    source: letter.Source,
    table: letter.Table,
    topic: letter.Topic,
    reason: letter.Reason,
    payload: letter.Payload.slice(0, LISTED_PAYLOAD_LENGTH),
  };
}
