import { Refusal } from './destination.js';

export interface Shipper {
  send(rows: readonly string[]): Promise<void>;
  /** The far side takes other rows, and not this one. */
  setAside(row: string, reason: string): void;
  /** All but the last rows have been sent or set aside. */
  settle(remaining: number): void;
}

/**
 * Sends rows, and if they are refused, finds the offenders by halving. A missing table is refused just as a bad row
 * is, so no row is given up until the far side has taken another. Throws if it takes none.
 */
export async function ship(rows: readonly string[], shipper: Shipper): Promise<void> {
  const refusalOf = async (start: number, end: number): Promise<Refusal | undefined> => {
    try {
      await shipper.send(rows.slice(start, end));
      return undefined;
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
  };

  const sift = async (start: number, end: number): Promise<void> => {
    const refusal = start < end ? await refusalOf(start, end) : undefined;
    if (refusal && end - start > 1) {
      const middle = (start + end) >>> 1;
      await sift(start, middle);
      await sift(middle, end);
    } else if (refusal) shipper.setAside(rows[start], refusal.reason);
    shipper.settle(rows.length - end);
  };

  const refusal = await refusalOf(0, rows.length);
  if (!refusal) return shipper.settle(0);
  for (const witness of witnessesAmong(rows.length)) {
    if (await refusalOf(witness, witness + 1)) continue;
    await sift(0, witness);
    shipper.settle(rows.length - witness - 1);
    return sift(witness + 1, rows.length);
  }
  throw refusal;
}

/** The first two come first, since they keep the order. Chance finds, in time, a good row among many bad ones. */
function witnessesAmong(count: number): Set<number> {
  return new Set(count === 1 ? [] : [0, 1, count - 1, Math.floor(Math.random() * count)]);
}
