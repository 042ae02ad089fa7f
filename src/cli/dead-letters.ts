import { invalid } from '../core/errors.js';
import type { RetryOutcome } from '../runtime/dead-letters/retry.js';
import type { RequestSettings } from '../runtime/request-inlets.js';
import type { ListedLetter } from '../server/routes/dead-letters.js';
import { Client, type ServerOptions } from './client.js';
import { counted } from './grid.js';
import { type ListOptions, printList, searchOf } from './rules.js';

interface Selection {
  readonly source?: string;
  readonly table?: string;
}

interface RetryOptions extends ServerOptions, Selection, RequestSettings {
  readonly mapping?: string;
  readonly ignoreFirstRecord?: 'true' | 'false';
}

export async function listLetters(
  options: ListOptions & Selection & { after?: string; limit?: string },
): Promise<void> {
  const { source, table, after, limit } = options;
  const path = `/api/dead-letters${searchOf({ source, table, after, limit })}`;
  const { letters } = await new Client(options).json<{ letters: ListedLetter[] }>(path);
  printList(letters, ['id', 'time', 'source', 'table', 'topic', 'reason'], options);
}

export async function retryLetters(ids: readonly string[], options: RetryOptions): Promise<void> {
  const { source, table, mapping, ignoreFirstRecord, timeZone, epoch, dateOrder, decimalMark, records } = options;
  const mistaken = ids.find((id) => !/^\d+$/.test(id));
  if (mistaken !== undefined)
    throw invalid(`'${mistaken}' is not a letter's id. For a source's letters, use --source.`);
  const { stored, failed, failures } = await new Client(options).json<RetryOutcome>('/api/dead-letters/retry', {
    ids: ids.length > 0 ? ids.map(Number) : undefined,
    source,
    table,
    timeZone,
    epoch,
    dateOrder,
    decimalMark,
    records,
    mapping,
    ignoreFirstRecord: ignoreFirstRecord && ignoreFirstRecord === 'true',
  });
  process.stdout.write(`Stored ${counted(stored, 'letter')}.\n`);
  if (failed === 0) return;
  const reasons = failures.map(({ id, reason }) => `Letter ${id}: ${reason}`);
  throw invalid([...reasons, `${counted(failed, 'letter')} could not be stored.`].join('\n'));
}
