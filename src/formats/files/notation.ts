import type { ScalarType } from '../../core/types.js';
import type { Dynamic } from '../../values/value.js';
import { Ambiguity, Convention, dateReadings, Notation, numberReadings } from '../notation.js';
import type { DateOrder, DecimalMark } from '../settings.js';
import type { ReadOptions } from './options.js';

/** One author wrote a whole file, so the values that can be read only one way show how to read the others. */
class LearnedConvention<Way extends string> extends Convention<Way> {
  private readonly shown = new Set<Way>();
  /** The first value with two readings, and the way in which it was read. */
  private choice: { readonly text: string; readonly way: Way; readonly isUsual: boolean } | undefined;

  /** The only way that values have shown. */
  get evident(): Way | undefined {
    return this.shown.size === 1 ? [...this.shown][0] : undefined;
  }

  override isOnly(way: Way): boolean {
    return this.setting ? this.setting === way : this.shown.size === 1 && this.shown.has(way);
  }

  /** A saved file has a short year last, as spreadsheets write it. */
  override doubt(): void {}

  learn(readings: ReadonlyMap<Way, string> | undefined): void {
    if (readings?.size === 1) for (const way of readings.keys()) this.shown.add(way);
  }

  /** Throws if later values go against an earlier choice. A few stray ones do not unsettle the usual way. */
  protected override sawOneReading(readings: ReadonlyMap<Way, string>): void {
    this.learn(readings);
    const { choice, shown } = this;
    if (!choice || shown.size === 0 || this.evident === choice.way) return;
    if (!(choice.isUsual && shown.has(choice.way))) throw new Ambiguity(this.describe(choice.text));
  }

  protected override pick(text: string, usual: Way | undefined): Way | undefined {
    const way = this.evident ?? usual;
    if (way) this.choice ??= { text, way, isUsual: way === usual };
    return way;
  }
}

/** How one file writes its numbers and dates. */
export class FileNotation {
  readonly notation: Notation;
  private readonly marks: LearnedConvention<DecimalMark>;
  private readonly orders: LearnedConvention<DateOrder>;

  constructor({ decimalMark, dateOrder, setting }: ReadOptions, delimiter: string | undefined) {
    this.marks = new LearnedConvention(decimalMark, Notation.numberAdvice(setting));
    this.orders = new LearnedConvention(dateOrder, Notation.dateAdvice(setting));
    // Semicolons go with decimal commas.
    this.notation = new Notation(this.marks, this.orders, delimiter !== ';');
  }

  /** Whether a second look through the file could still settle something. */
  isSettled(type: ScalarType): boolean {
    return (type === 'datetime' ? this.orders : this.marks).evident !== undefined;
  }

  /** Takes note of what a value shows. */
  learn(value: Dynamic, type: ScalarType): void {
    if (typeof value !== 'string' || /^\d*$/.test(value)) return;
    if (type === 'datetime') this.orders.learn(dateReadings(value.trim()));
    else this.marks.learn(numberReadings(value.trim()));
  }
}
