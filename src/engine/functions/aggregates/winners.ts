import { type Batch, batchOf, Selection } from '../../../columns/batch.js';
import { type Column, isClearCode, layoutOf } from '../../../columns/column.js';
import { grown } from '../../../columns/int-arrays.js';
import { compileRowCopy, type RowCopy } from '../../../columns/row-copy.js';
import { rowRange } from '../../../columns/rows.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, forEachRow, js, Slots } from '../../../core/codegen.js';
import { invalid } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import type { Accumulator, AccumulatorState, Aggregate } from '../../plan/aggregate.js';
import { type AggregateFunction, aggregate, type Documented, type FunctionRecord } from '../record.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';

/** Which row of a group wins: that of the largest or smallest first argument, the first with a value, or the first. */
type Contest = 'largest' | 'smallest' | 'first-value' | 'first-row';

const FEW_SINGLE_ROWS = 8;

/** What a group holds so far. */
const Held = { nothing: 0, null: 1, value: 2 } as const;

type Judge = (
  groups: Int32Array,
  length: number,
  column: Column,
  best: Column,
  held: Uint8Array,
  /** By group: the winning row of this batch plus one, or zero. */
  winners: Int32Array,
  changedGroups: Int32Array,
) => number;

function missingTest(type: ScalarType, contest: Contest): Code {
  if (contest === 'first-row') return js`false`;
  if (layoutOf[type] === 'coded')
    return contest === 'first-value' ? js`dictionary.isEmpty(value)` : js`dictionary.isNull(value)`;
  const isNull = isClearCode();
  return type === 'real' ? js`value !== value || ${isNull}` : isNull;
}

function compileJudge(type: ScalarType, contest: Contest, keepsRow: boolean): Judge {
  const slots = new Slots();
  const isCoded = layoutOf[type] === 'coded';
  // A tie goes to the later row, where there is a row to keep.
  const worse = js`${contest === 'largest' ? js`<` : js`>`}${keepsRow ? js`` : js`=`}`;
  const order = js`(winners[group]
    ? dictionary.compare(value, dictionary, values[winners[group] - 1])
    : dictionary.compare(value, best.dictionary, bestValues[group]))`;
  let loses = isCoded ? js`${order} ${worse} 0` : js`value ${worse} bestValues[group]`;
  if (contest === 'first-value' || contest === 'first-row') loses = js`true`;
  const contestRow = js`
    const group = groups[row];
    const value = values[row];
    if (${missingTest(type, contest)}) {
      if (held[group] !== ${Held.nothing}) break next;
      held[group] = ${Held.null};
    } else {
      if (held[group] === ${Held.value} && ${loses}) break next;
      held[group] = ${Held.value};
      ${isCoded ? js`` : js`bestValues[group] = value;`}
    }
    if (winners[group] === 0) changedGroups[changed++] = group;
    winners[group] = row + 1;`;
  slots.specialize([type]);
  return slots.compile(js`(groups, length, column, best, held, winners, changedGroups) => {
    const { values, validity, dictionary } = column;
    const bestValues = best.values;
    let changed = 0;
    ${forEachRow(js`length`, contestRow)}
    return changed;
  }`);
}

/** Keeps one row for each group. The other arguments are copied once a batch, for the rows that won. */
class Winner implements Accumulator {
  readonly vectors: Vector[];
  private readonly held = new Vector('bool');
  private readonly kept: Vector[];
  private copyRow: RowCopy | undefined;
  private singleRows = 0;
  private winners = new Int32Array(0);
  private changedGroups = new Int32Array(0);
  private winningRows = new Int32Array(0);

  constructor(
    private readonly types: readonly ScalarType[],
    private readonly judge: Judge,
  ) {
    this.kept = types.map((type) => new Vector(type));
    this.vectors = [this.held, ...this.kept];
  }

  add(groups: Int32Array, args: Batch, groupCount: number): void {
    const { kept } = this;
    const winners = (this.winners = grown(this.winners, groupCount));
    const changedGroups = (this.changedGroups = grown(this.changedGroups, args.length));
    const winningRows = (this.winningRows = grown(this.winningRows, args.length));
    const held = this.held.values as Uint8Array;
    const changed = this.judge(groups, args.length, args.column(0), kept[0], held, winners, changedGroups);
    for (let index = 0; index < changed; index++) {
      winningRows[index] = winners[changedGroups[index]] - 1;
      winners[changedGroups[index]] = 0;
    }
    if (changed === 0) return;
    // Only a view, which takes one row after another, gains by compiling a copy.
    if (args.length > 1 || ++this.singleRows < FEW_SINGLE_ROWS) {
      for (let index = 0; index < kept.length; index++)
        kept[index].scatter(args.column(index), winningRows, changedGroups, changed);
    } else if (!(this.copyRow ??= compileRowCopy(this.types))(args, 0, kept, changedGroups[0])) return;
    for (const vector of kept) vector.compact(groupCount);
  }

  /** The winner of some rows stands for them all. */
  merge(groups: Int32Array, { vectors: [held, ...kept] }: AccumulatorState, count: number, groupCount: number): void {
    const rows = rowRange(count)
      .subarray(0, count)
      .filter((row) => held.values[row] !== Held.nothing);
    const winners = new Selection().of(batchOf(kept, count), rows, rows.length);
    this.add(
      rows.map((row) => groups[row]),
      winners,
      groupCount,
    );
  }

  results(groupCount: number): Column[] {
    const held = (this.held.values as Uint8Array).subarray(0, groupCount);
    if (!held.includes(Held.nothing)) return this.kept;
    const rows = Int32Array.from(held, (state, group) => (state === Held.nothing ? -1 : group));
    return this.kept.map((vector) => new Vector(vector.type).gather(vector, rows, groupCount, true));
  }
}

function winning(site: CallSite, contest: Contest, names: readonly string[]): Aggregate {
  const types = site.args.map((arg) => arg.type);
  if (types[0] === 'dynamic' && (contest === 'largest' || contest === 'smallest')) {
    throw invalid(`${site.name}() cannot order dynamic values. Convert them, for example with toreal().`);
  }
  const judge = compileJudge(types[0], contest, types.length > 1);
  const outputs = types.map((type, index) => ({ name: names[index], type }));
  return { args: site.args, outputs, create: () => new Winner(types, judge) };
}

function extreme(contest: Contest, record: Omit<Documented, 'usage'>): AggregateFunction {
  return aggregate({
    ...record,
    usage: 'value',
    inViews: true,
    bind(site) {
      expectArgumentCount(site, 1);
      return winning(site, contest, [resultName(site)]);
    },
  });
}

function rowOfExtreme(contest: Contest, prefix: string, record: Omit<Documented, 'usage'>): FunctionRecord {
  return aggregate({
    ...record,
    aliases: [`arg${prefix}`],
    usage: 'value, column ... | *',
    differs: 'On a tie the later row wins. Kusto may keep either.',
    inViews: true,
    expandsStar: true,
    bind(site) {
      expectArgumentCount(site, 1, Number.POSITIVE_INFINITY);
      const [first] = site.argNames;
      const isOldSpelling = site.name !== record.name;
      const nameOf = (name: string | undefined, index: number): string => {
        if (name !== undefined && !isOldSpelling) return name;
        return `${prefix}_${first ?? ''}${index === 0 ? '' : `_${name ?? `arg${index}`}`}`;
      };
      return winning(site, contest, site.argNames.map(nameOf));
    },
  });
}

const SAMPLE = 'datatable(t:long, v:string)[1, "a", 3, "b", 2, "c"]';

const max = extreme('largest', {
  name: 'max',
  doc: 'The largest value.',
  examples: [[`${SAMPLE} | summarize max(v)`, 'c']],
});
const min = extreme('smallest', {
  name: 'min',
  doc: 'The smallest value.',
  examples: [[`${SAMPLE} | summarize min(t)`, 1]],
});

const takeAny = aggregate({
  name: 'take_any',
  aliases: ['any'],
  usage: 'value ... | *',
  doc: 'The values of one row of the group: the first or, for a single value, the first that is not empty.',
  examples: [['datatable(v:string)["", "b", "c"] | summarize take_any(v)', 'b']],
  inViews: true,
  expandsStar: true,
  bind(site) {
    expectArgumentCount(site, 1, Number.POSITIVE_INFINITY);
    const isOldSpelling = site.name.startsWith('any');
    const names = site.argNames.map((name, index) => {
      if (name === undefined) return `${isOldSpelling ? site.name : 'any'}_arg${index}`;
      return isOldSpelling ? `${site.name}_${name}` : name;
    });
    return winning(site, site.args.length === 1 && !site.hasStar ? 'first-value' : 'first-row', names);
  },
});

export const winnerAggregates: FunctionRecord[] = [
  max,
  conditional(max, {
    name: 'maxif',
    usage: 'value, condition',
    examples: [[`${SAMPLE} | summarize maxif(t, t < 3)`, 2]],
  }),
  min,
  conditional(min, {
    name: 'minif',
    usage: 'value, condition',
    examples: [[`${SAMPLE} | summarize minif(t, t > 3)`, null]],
  }),
  rowOfExtreme('largest', 'max', {
    name: 'arg_max',
    doc: 'The largest value, and other columns of its row.',
    examples: [[`${SAMPLE} | summarize arg_max(t, *) | project v`, 'b']],
  }),
  rowOfExtreme('smallest', 'min', {
    name: 'arg_min',
    doc: 'The smallest value, and other columns of its row.',
    examples: [[`${SAMPLE} | summarize arg_min(t, v) | project v`, 'a']],
  }),
  takeAny,
  conditional(takeAny, {
    name: 'take_anyif',
    aliases: ['anyif'],
    usage: 'value, condition',
    examples: [[`${SAMPLE} | summarize take_anyif(v, t == 2)`, 'c']],
    inViews: true,
  }),
];
