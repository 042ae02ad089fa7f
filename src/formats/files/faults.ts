import type { Misfit } from '../decoder.js';

/** Something wrong with a record, or worth knowing about it. */
export interface Fault {
  /** An unreadable record gives no row. A misfit gives a row that lacks something. A remark changes nothing. */
  readonly kind: 'unreadable' | 'misfit' | 'remark';
  /** The file, and the line if there is one. */
  readonly place: string;
  readonly reason: string;
  readonly misfit?: Misfit;
  readonly source?: string | Uint8Array;
}

export function describeFault({ place, reason }: Fault): string {
  return `${place}: ${reason}`;
}

const MAX_SORTS = 50;

/** Keeps the first fault of each sort, and counts those like it. */
export class FaultSummary {
  private readonly sorts = new Map<string, { readonly first: Fault; count: number }>();
  private unsorted = 0;

  add(fault: Fault): void {
    const { misfit, kind, reason } = fault;
    const key = misfit ? `${misfit.kind} ${misfit.column}` : `${kind} ${reason.replace(/"(?:[^"\\]|\\.)*"|\d+/g, '')}`;
    const count = misfit && misfit.kind !== 'neverFilled' ? misfit.count : 1;
    const sort = this.sorts.get(key);
    if (sort) sort.count += count;
    else if (this.sorts.size < MAX_SORTS) this.sorts.set(key, { first: fault, count });
    else this.unsorted++;
  }

  misfitsIn(column: string): number {
    return this.sorts.get(`unfit ${column}`)?.count ?? 0;
  }

  lines(): string[] {
    const lines = [...this.sorts.values()].map(({ first, count }) => {
      const emptied = first.misfit?.kind === 'unfit' ? ' It was left empty.' : '';
      const outcome = first.kind === 'unreadable' ? ' The row was left out.' : emptied;
      const others = count > 1 ? ` (${(count - 1).toLocaleString('en-US')} more like it.)` : '';
      return `${describeFault(first)}${outcome}${others}`;
    });
    return this.unsorted > 0
      ? [...lines, `${this.unsorted.toLocaleString('en-US')} other faults are not shown.`]
      : lines;
  }
}
