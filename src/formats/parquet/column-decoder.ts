import { bytesPerValue } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import { Vector } from '../../columns/vector.js';
import type { ScalarType } from '../../core/types.js';
import { Tag } from '../../values/packed/layout.js';
import { loadInputFrom } from '../bytes/input.js';
import { packWholeJson } from '../json/pack.js';
import type { ColumnBuffers } from './column-buffers.js';
import { readEntries } from './hybrid.js';
import { decodedOnce, LARGEST_KNOWN_PAGE_BYTES } from './known-dictionaries.js';
import { paddedView } from './padding.js';
import { hasIndexes, readBooleans, readByteArrays, readWords } from './page-values.js';
import type { Page } from './pages.js';
import { Scanner } from './thrift.js';
import { addDigits, fromMicroseconds } from './ticks.js';

/** Turns the pages that `encodeColumn` made back into a column, as far as it is asked to. */
export class ColumnDecoder {
  readonly vector: Vector;
  private decodedRows = 0;
  /** Those of the dictionary page: numbers, or codes. */
  private entries: Int32Array = new Int32Array(0);
  private annex: Scanner | undefined;
  /** How many more texts come before the next one that the annex replaces. */
  private untilAnnex = Number.POSITIVE_INFINITY;

  constructor(
    type: ScalarType,
    private readonly length: number,
    private pages: Iterator<Page, void> | undefined,
    annex: Buffer | undefined,
    private readonly buffers?: ColumnBuffers,
  ) {
    this.vector = buffers?.emptyVector(type, length) ?? new Vector(type, length);
    this.annex = annex && new Scanner(annex);
    if (this.annex && this.vector.layout === 'coded') this.untilAnnex = this.annex.varint();
  }

  hasRows(count: number): boolean {
    return this.decodedRows >= count;
  }

  /** Decodes pages until the vector has at least this many rows. Those that it had stay as they are. */
  readRows(count: number): void {
    while (this.decodedRows < count) {
      const page = this.pages?.next().value;
      if (!page) throw new Error('a column is shorter than it says');
      if (page.isDictionary) this.entries = this.entriesOf(page);
      else this.readData(page);
    }
    if (this.decodedRows < this.length || !this.pages) return;
    this.pages = this.annex = undefined;
    this.entries = new Int32Array(0);
    if (this.vector.layout === 'coded' && !this.buffers) this.vector.dictionary.seal();
  }

  private get stride(): number {
    return Math.ceil(bytesPerValue[this.vector.layout] / 4);
  }

  /** In our files, every data page after a dictionary has only indexes, so the dictionary is complete. */
  private entriesOf(page: Page): Int32Array {
    const { vector } = this;
    const { stored } = page;
    const read = (): Int32Array => this.valuesOf(page, new Int32Array(page.count * this.stride));
    if (vector.layout !== 'coded' || this.annex || !stored || stored.size > LARGEST_KNOWN_PAGE_BYTES) return read();
    const { dictionary, codes } = decodedOnce(vector.type, stored.bytes, () => {
      const dictionary = (vector.dictionary = new Dictionary(vector.type));
      const codes = read();
      dictionary.seal();
      return { dictionary, codes };
    });
    vector.dictionary = dictionary;
    return codes;
  }

  private readData(page: Page): void {
    const { vector, stride, decodedRows: start, annex } = this;
    if (vector.layout === 'byte') (vector.values as Uint8Array).set(readBooleans(page), start);
    else {
      const words = vector.words.subarray(start * stride, (start + page.presentCount) * stride);
      if (hasIndexes(page)) readEntries(new Scanner(page.body), this.entries, words, stride);
      else this.valuesOf(page, words);
      if (annex && vector.type === 'datetime') addDigits(words, annex.block(page.presentCount));
    }
    if (page.definitions) this.spread(page.definitions, page.presentCount);
    this.decodedRows += page.count;
  }

  private valuesOf(page: Page, words: Int32Array): Int32Array {
    if (this.vector.layout === 'coded') this.addEntries(page, words);
    else readWords(page, this.stride, words);
    if (this.vector.type === 'datetime') fromMicroseconds(words);
    return words;
  }

  /** Moves a page's values, which lie side by side, to their rows. */
  private spread(definitions: Int32Array, presentCount: number): void {
    const { vector, stride, decodedRows: start } = this;
    const items = vector.layout === 'byte' ? (vector.values as Uint8Array) : vector.words;
    for (let row = start + definitions.length - 1, source = start + presentCount - 1; row > source; row--) {
      if (definitions[row - start] === 0) vector.setNull(row);
      else {
        items[row * stride] = items[source * stride];
        if (stride === 2) items[2 * row + 1] = items[2 * source + 1];
        source--;
      }
    }
  }

  private addEntries(page: Page, codes: Int32Array): void {
    const { dictionary, type } = this.vector;
    const { arena } = dictionary;
    const { bytes, starts, lengths } = readByteArrays(page);
    const view = paddedView(bytes);
    arena.reserve(bytes.length);
    for (let index = 0; index < codes.length; index++) {
      const start = starts[index];
      const end = start + lengths[index];
      let at: number | undefined;
      if (this.untilAnnex-- === 0) at = this.takeFromAnnex(this.annex as Scanner);
      else if (type === 'string') at = start === end ? undefined : arena.appendText(view, start, end);
      else if (type === 'dynamic') {
        loadInputFrom(view, start, end - start);
        at = packWholeJson(arena, false);
        if (at === undefined) throw new Error('a value is not JSON');
      } else {
        at = arena.open();
        arena.appendBytes(view, start, end);
        arena.close(at, type === 'guid' ? Tag.Guid : Tag.Decimal);
      }
      codes[index] = at === undefined ? 0 : dictionary.add(at);
    }
  }

  private takeFromAnnex(annex: Scanner): number {
    const at = this.vector.dictionary.arena.appendBlock(annex.block(annex.varint()));
    this.untilAnnex = annex.at < annex.bytes.length ? annex.varint() : Number.POSITIVE_INFINITY;
    return at;
  }
}
