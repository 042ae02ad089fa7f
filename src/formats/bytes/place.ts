import type { ColumnWriter } from '../column-writer.js';
import type { Step } from '../path.js';
import { bytes } from './input.js';
import type { Syntax } from './syntax.js';

/** The bytes from the end of one member's value to the start of the next one's, which has the key `to`. */
export interface Gap {
  readonly bytes: Buffer;
  readonly to: string;
  count: number;
}

/** Only so many members of an object are studied, and so many keys that no column takes are noted. */
const MOST_STUDIED_KEYS = 64;
const LONGEST_GAP = 64;

/** A place in a record, with the columns that take its value and the places inside it that others take. */
export class Place {
  readonly columns: ColumnWriter[] = [];
  /** After `study`, these include keys that no column takes. */
  readonly children = new Map<Step, Place>();
  /** Those with keys, in the order in which `study` first met them. */
  private readonly met = new Map<Step, Place>();
  private readonly gaps: Gap[] = [];

  add(column: ColumnWriter, depth: number): void {
    if (depth === column.path.length) {
      this.columns.push(column);
      return;
    }
    const child = this.children.get(column.path[depth]) ?? new Place();
    this.children.set(column.path[depth], child);
    child.add(column, depth + 1);
  }

  allColumns(): ColumnWriter[] {
    return [...this.columns, ...[...this.children.values()].flatMap((child) => child.allColumns())];
  }

  /** As the records have them. Those that were never met come last. */
  orderedChildren(): [Step, Place][] {
    return [...new Map([...this.met, ...this.children])];
  }

  /** What came after this place's value more than once, the commonest first. */
  usualGaps(): Gap[] {
    const repeated = this.gaps.filter(({ count }) => count > 1);
    return repeated.sort((left, right) => right.count - left.count);
  }

  /** Notes how the valid value at a position of the input is laid out. */
  study(start: number, syntax: Syntax, notesOtherKeys: boolean): void {
    if (this.children.size === 0) return;
    const hasKeys = [...this.children.keys()].some((step) => typeof step === 'string');
    let previous: { place: Place; end: number } | undefined;
    let studied = 0;
    for (const [step, position] of syntax.members(start)) {
      if (++studied > MOST_STUDIED_KEYS) break;
      const isKey = typeof step === 'string';
      const isWorthNoting = isKey && step.length <= LONGEST_GAP && this.met.size < MOST_STUDIED_KEYS;
      if (isWorthNoting && hasKeys && notesOtherKeys && !this.children.has(step)) this.children.set(step, new Place());
      const place = this.children.get(step);
      if (place && isKey) {
        this.met.set(step, place);
        previous?.place.noteGap(bytes.subarray(previous.end, position), step);
      }
      place?.study(position, syntax, notesOtherKeys);
      previous = place && { place, end: syntax.skip(position) };
    }
  }

  private noteGap(between: Uint8Array, to: string): void {
    const known = this.gaps.find((gap) => gap.bytes.equals(between));
    if (known) known.count++;
    else if (between.length <= LONGEST_GAP) this.gaps.push({ bytes: Buffer.copyBytesFrom(between), to, count: 1 });
  }
}
