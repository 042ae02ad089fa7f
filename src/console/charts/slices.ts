import { numberText } from '../format.js';
import { cellNumber, type Result } from '../results/result.js';
import { labelOf, rolesOf, unpacked } from './roles.js';

const MAX_SLICES = 8;

export interface Slice {
  readonly name: string;
  readonly size: number;
  /** It stands for all the small ones. */
  readonly isRest?: boolean;
}

export interface PieData {
  /** The largest first. */
  readonly slices: readonly Slice[];
  readonly notes: readonly string[];
}

export function totalOf(slices: readonly Slice[]): number {
  return slices.reduce((sum, { size }) => sum + size, 0);
}

/** A pie has one measure, since two columns of numbers are not parts of one whole. */
export function pieDataOf(given: Result): PieData {
  const result = unpacked(given);
  const { columns, rows } = result;
  const { x, ys, splits } = rolesOf(result, true);
  const [measure] = ys;
  const all = rows.map((row) => ({
    name: [x, ...splits].map((index) => labelOf(row[index])).join(' · '),
    size: cellNumber(row[measure], columns[measure].type),
  }));
  const slices: Slice[] = all
    .filter(({ size }) => size > 0 && size < Infinity)
    .sort((left, right) => right.size - left.size);
  if (slices.length > MAX_SLICES) {
    const rest = slices.splice(MAX_SLICES - 1);
    slices.push({ name: `${numberText(rest.length)} others`, size: totalOf(rest), isRest: true });
  }
  const notes = [
    ys.length > 1 && `Only ${columns[measure].name} is drawn. Choose another column with ycolumns.`,
    all.some(({ size }) => size < 0) && 'Values below zero are left out.',
    all.some(({ size }) => size === Infinity) && 'Infinite values are left out.',
  ];
  return { slices, notes: notes.filter((note) => note !== false) };
}
