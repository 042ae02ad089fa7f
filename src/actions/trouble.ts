import type { Backlog } from './backlog.js';
import { MAX_BYTES, MAX_DELIVERIES } from './delivery.js';

export type Trouble = 'removed' | 'full' | 'retrying' | 'failed';

interface Circumstances {
  readonly name: string;
  readonly backlog: Backlog;
  readonly dropped: number;
  readonly lastError: string | undefined;
}

export function troubleText(trouble: Trouble, { name, backlog, dropped, lastError = '' }: Circumstances): string {
  switch (trouble) {
    case 'full': {
      const limit = `${alertCount(MAX_DELIVERIES)} or ${MAX_BYTES / 2 ** 20} MB`;
      return `The queue of the action '${name}' reached its limit of ${limit}. It has dropped ${alertCount(dropped)}.`;
    }
    case 'removed':
      return `No action is named '${name}', which is owed ${alertCount(backlog.size)}. Add it, or discard its deliveries.`;
    case 'retrying':
      return `The action '${name}' is failing, with ${alertCount(backlog.pending.size)} to try again. ${lastError}`;
    case 'failed':
      return `The action '${name}' gave up on ${alertCount(backlog.failed.size)}. ${lastError}`.trim();
  }
}

export function alertCount(count: number): string {
  return count === 1 ? '1 alert' : `${count} alerts`;
}
