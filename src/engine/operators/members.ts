import { type Batch, slice } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { Dictionary } from '../../columns/dictionary.js';
import { Vector } from '../../columns/vector.js';
import { limits } from '../../core/limits.js';
import type { Schema } from '../../core/types.js';
import { Arena } from '../../values/packed/arena.js';
import { endOf, kindOf, Size, Tag } from '../../values/packed/layout.js';
import { packText } from '../../values/packed/pack.js';
import type { Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { Pairs } from './pairs.js';

/** Rows times keys in one batch, which bounds both its memory and the time between two pauses. */
const CELLS_PER_BATCH = 131_072;

/**
 * The input, and then a dynamic column with no name for each of many keys. It reads each bag once, where a path for each
 * key would step through the bag again and again.
 */
export class Members implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized: boolean;
  /** The first key has the code 1, the next 2, and so on. */
  private readonly keys = new Dictionary('string');
  private readonly members: readonly Vector[];
  private readonly pairs: Pairs;
  private readonly batchRows: number;

  constructor(
    private readonly input: Plan,
    private readonly column: number,
    keys: ReadonlySet<string>,
  ) {
    const texts = new Arena();
    for (const key of keys) {
      const text = packText(texts, key);
      this.keys.findOrAdd(texts.view, text);
    }
    this.members = Array.from(keys, () => new Vector('dynamic'));
    this.schema = [...input.schema, ...this.members.map(({ type }) => ({ name: '', type }))];
    this.stamped = input.stamped;
    this.serialized = input.serialized;
    this.pairs = new Pairs(input.schema.length, keys.size);
    // A multiple of 8, so that a slice needs no copy.
    this.batchRows = Math.min(limits.batchRows, 8 * Math.ceil(CELLS_PER_BATCH / keys.size / 8));
  }

  *batches(run: Run): Iterable<Batch> {
    for (const batch of this.input.batches(run)) {
      if (batch.length === 0) yield batch;
      for (let start = 0; start < batch.length; start += this.batchRows) {
        const rows = slice(batch, start, Math.min(batch.length, start + this.batchRows));
        this.read(rows.column(this.column), rows.length);
        yield this.pairs.of(rows, { length: rows.length, column: (index) => this.members[index] });
      }
    }
  }

  private read({ words, dictionary: { starts, arena } }: Column, length: number): void {
    const { keys, members } = this;
    const { view } = arena;
    for (const member of members) {
      member.dictionary = member.dictionary.recycled(arena);
      member.reserve(length);
      member.words.fill(0, 0, length);
    }
    for (let row = 0; row < length; row++) {
      const bag = starts[words[row]];
      if (kindOf(view, bag) !== Tag.Bag) continue;
      for (let at = bag + Size.Header, end = endOf(view, bag); at < end; at = endOf(view, at)) {
        const code = keys.find(view, at);
        at = endOf(view, at);
        if (code !== 0) members[code - 1].words[row] = members[code - 1].dictionary.add(at);
      }
    }
  }
}
