import type { Dynamic } from '../../values/value.js';
import { badText } from '../utf8.js';
import type { Meaning } from './meanings.js';
import { hasIndexes, readIndexes } from './page-values.js';
import type { Page } from './pages.js';

/** So many entries of a dictionary are made into values only once. */
const REMEMBERED_ENTRIES = 65_536;

/** Steps through the values of one column, with their levels. */
export class Cursor {
  private page: Page | undefined;
  private place = 0;
  private presentPlace = 0;
  private valueAt: (index: number) => Dynamic = () => null;
  private entryAt: (index: number) => Dynamic = noEntry;

  constructor(
    private readonly pages: Iterator<Page, void>,
    private readonly meaning: Meaning,
    private readonly highestDefinition: number,
  ) {
    this.turnPage();
  }

  get isDone(): boolean {
    return this.page === undefined;
  }

  /** How many of the optional and repeated fields above the next value are there. */
  get definition(): number {
    return this.page?.definitions?.[this.place] ?? this.highestDefinition;
  }

  /** The level of the list that the next value goes on with. It is 0 at the start of a row. */
  get repetition(): number {
    return this.page?.repetitions?.[this.place] ?? 0;
  }

  take(): Dynamic {
    if (!this.page) throw new Error('a column is shorter than it says');
    const value = this.definition === this.highestDefinition ? this.valueAt(this.presentPlace++) : null;
    if (++this.place === this.page.count) this.turnPage();
    return value;
  }

  private turnPage(): void {
    let page = this.pages.next().value;
    for (; page && (page.isDictionary || page.count === 0); page = this.pages.next().value) {
      if (page.isDictionary) this.useDictionary(page);
    }
    this.page = page ?? undefined;
    this.place = this.presentPlace = 0;
    if (!page) return;
    const indexes = hasIndexes(page) && readIndexes(page);
    this.valueAt = indexes ? (place) => this.entryAt(indexes[place]) : this.meaning.valuesOf(page);
  }

  private useDictionary(page: Page): void {
    const read = this.meaning.valuesOf(page);
    const known = new Array<Dynamic | undefined>(Math.min(page.count, REMEMBERED_ENTRIES));
    this.entryAt = (index) => {
      if (index >>> 0 >= page.count) noEntry();
      const value = known[index] ?? read(index);
      // Bad text is read again, so that each row with it is reported.
      if (index < known.length && !badText.isPending) known[index] = value;
      return value;
    };
  }
}

function noEntry(): never {
  throw new Error('a page points outside its dictionary');
}
