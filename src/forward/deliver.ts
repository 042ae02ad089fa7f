import { outcomeOf } from '../connector/retry.js';
import { messageOf } from '../core/errors.js';
import type { RowResults } from './target.js';

export interface Delivering {
  send(rows: readonly string[]): Promise<RowResults | undefined>;
  /** The far side takes other rows, and not this one. */
  setAside(row: string, reason: string): void;
  /** All but the last rows have been sent or set aside. */
  settle(remaining: number): void;
}

interface Refusal {
  readonly error: unknown;
  readonly maxRefusals: number;
  /** The far side refused the first of the rows that are left, and not just some row among them. */
  readonly isOfFirst: boolean;
}

/**
 * Sends rows, and if they are refused, finds the offenders by halving. No row that the far side has taken is sent again.
 * A missing table is refused just as a bad row is, so while the fault may not be a row's, none is given up until the
 * far side has taken another. Throws if it takes none, and for any failure that is not a refusal.
 */
export async function deliver(rows: readonly string[], delivering: Delivering): Promise<void> {
  const isDone = new Uint8Array(rows.length);
  const leftOf = (part: readonly number[]): number[] => part.filter((index) => !isDone[index]);
  let firstLeft = 0;

  const finish = (part: readonly number[]): void => {
    for (const index of part) isDone[index] = 1;
    while (isDone[firstLeft]) firstLeft++;
    delivering.settle(rows.length - firstLeft);
  };

  const attempt = async (part: readonly number[]): Promise<Refusal | undefined> => {
    let results: RowResults | undefined;
    try {
      results = await delivering.send(part.map((index) => rows[index]));
    } catch (error) {
      return refusalIn(error, false);
    }
    finish(part.filter((_, place) => results?.[place].status !== 'rejected'));
    const errors = results?.flatMap((result) => (result.status === 'rejected' ? [result.reason] : [])) ?? [];
    return errors.length === 0 ? undefined : refusalIn(errors[0], !errors.includes(errors[0], 1));
  };

  const isolate = async (part: readonly number[]): Promise<void> => {
    for (let refusals = 1, left = leftOf(part); left.length > 0; refusals++) {
      const refusal = await attempt(left);
      left = leftOf(left);
      if (refusal && left.length > 1) {
        const middle = refusal.isOfFirst ? 1 : left.length >>> 1;
        await isolate(left.slice(0, middle));
        return isolate(left.slice(middle));
      }
      if (refusal && refusals >= refusal.maxRefusals) {
        delivering.setAside(rows[left[0]], messageOf(refusal.error));
        return finish(left);
      }
    }
  };

  const all = Array.from(rows.keys());
  const refusal = await attempt(all);
  if (!refusal) return;
  const isInDoubt = (): boolean => refusal.maxRefusals > 1 && !isDone.includes(1);
  for (const witness of witnessesAmong(rows.length)) if (isInDoubt()) await attempt([witness]);
  if (isInDoubt()) throw refusal.error;
  await isolate(all);
}

function refusalIn(error: unknown, isOfFirst: boolean): Refusal {
  const { maxRefusals } = outcomeOf(error);
  if (maxRefusals === undefined) throw error;
  return { error, maxRefusals, isOfFirst };
}

/**
 * Rows to send alone, to see whether the far side takes any. The first two are tried first, as that keeps the order.
 * The random one finds, over several attempts, a good row among many bad ones.
 */
function witnessesAmong(count: number): Set<number> {
  return new Set(count === 1 ? [] : [0, 1, count - 1, Math.floor(Math.random() * count)]);
}
