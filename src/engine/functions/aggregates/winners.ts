import { type Batch, batchOf, Selection } from '../../../columns/batch.js';
import { type Column, layoutOf } from '../../../columns/column.js';
import { grown } from '../../../columns/int-arrays.js';
import { compileRowCopy, type RowCopy } from '../../../columns/row-copy.js';
import { rowRange } from '../../../columns/rows.js';
import { Vector } from '../../../columns/vector.js';
import { type Code, js } from '../../../core/codegen.js';
import { invalid } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import { CONSTANT_RUN, Computed } from '../../codegen/kernels.js';
import { StepLoop } from '../../codegen/step-loop.js';
import type { Accumulator, AccumulatorState, Aggregate, Step, StepSite } from '../../plan/aggregate.js';
import { columnAt } from '../../plan/scalar.js';
import { type AggregateFunction, aggregate, type Documented, type FunctionRecord } from '../record.js';
import { type CallSite, expectArgumentCount } from '../site.js';
import { conditional, resultName } from './conditional.js';

/** Which row of a group wins: that of the largest or smallest first argument, the first with a value, or the first. */
type Contest = 'largest' | 'smallest' | 'first-value' | 'first-row';

const FEW_SINGLE_ROWS = 8;

/** What a group holds so far. */
const Held = { nothing: 0, null: 1, value: 2 } as const;

function missingTest(type: ScalarType, contest: Contest, { value, isNull, entry }: StepSite): Code {
  if (contest === 'first-row') return js`false`;
  if (entry) return js`${entry.dictionary}.${contest === 'first-value' ? js`isEmpty` : js`isNull`}(${entry.code})`;
  return js`${isNull ?? js`false`} ${type === 'real' ? js`|| ${value} !== ${value}` : js``}`;
}

function judging(type: ScalarType, contest: Contest, keepsRow: boolean): Step {
  // A tie goes to the later row, where there is a row to keep.
  const worse = js`${contest === 'largest' ? js`<` : js`>`}${keepsRow ? js`` : js`=`}`;
  const forRow = (site: StepSite): Code => {
    const { entry, accumulator, once } = site;
    const [held, best] = site.state;
    const value = type === 'bool' ? js`(${site.value} | 0)` : site.value;
    const winners = once(js`${accumulator}.readyWinners(stop)`);
    const changed = once(js`${accumulator}.changedGroups`);
    const holdsValue = js`${held} === ${Held.value}`;
    let [loses, leads] = [holdsValue, js``];
    if (entry && (contest === 'largest' || contest === 'smallest')) {
      const { dictionary, code } = entry;
      const codes = once(js`${accumulator}.readyCodes()`);
      loses = js`${holdsValue} && (${winners}[group] ? ${dictionary}.compare(${code}, ${dictionary}, ${codes}[group])
        : ${dictionary}.compare(${code}, ${once(js`${accumulator}.vectors[1].dictionary`)}, best)) ${worse} 0`;
      leads = js`${codes}[group] = ${code};`;
    } else if (contest === 'largest' || contest === 'smallest') {
      // A group without a value has zero or NaN, so most rows lose with no look at what it holds.
      const zero = layoutOf[type] === 'int64' ? js`0n` : js`0`;
      loses = js`${value} ${worse} best && (best !== ${zero} || ${holdsValue})`;
      leads = js`${best} = ${value};`;
    }
    return js`if (${missingTest(type, contest, site)}) {
        if (${held} !== ${Held.nothing}) break step;
        ${held} = ${Held.null};
        ${changed}[${accumulator}.changedCount++] = group;
        ${winners}[group] = ~row;
      } else {
        const best = ${best};
        if (${loses}) break step;
        ${leads}
        if (${winners}[group] <= 0) {
          ${held} = ${Held.value};
          if (${winners}[group] === 0) ${changed}[${accumulator}.changedCount++] = group;
        }
        ${winners}[group] = (row + 1) | 0;
      }`;
  };
  return { stateTypes: ['bool', type], forRow };
}

/** Keeps one row for each group. The other arguments are copied once a batch, for the rows that won. */
class Winner implements Accumulator {
  readonly vectors: Vector[];
  /** The groups that a row of this batch has won. The step adds to them. */
  changedGroups = new Int32Array(0);
  changedCount = 0;
  private readonly held = new Vector('bool');
  private readonly kept: Vector[];
  private copyRow: RowCopy | undefined;
  private singleRows = 0;
  /** By group: the winning row of this batch plus one, negated if it has no value, or zero. */
  private winners = new Int32Array(0);
  /** By group: the code of that row's first argument. */
  private winningCodes = new Int32Array(0);
  private winningRows = new Int32Array(0);

  constructor(
    private readonly types: readonly ScalarType[],
    /** The aggregate's step, over the kept columns of other states. */
    private readonly merging: () => StepLoop,
  ) {
    this.kept = types.map((type) => new Vector(type));
    this.vectors = [this.held, ...this.kept];
  }

  /** For the step, before it sees the rows up to `end`. */
  readyWinners(end: number): Int32Array {
    this.changedGroups = grown(this.changedGroups, end);
    return (this.winners = grown(this.winners, this.held.capacity));
  }

  readyCodes(): Int32Array {
    return (this.winningCodes = grown(this.winningCodes, this.held.capacity));
  }

  settle(args: Batch, groupCount: number): void {
    const { kept, winners, changedGroups } = this;
    const changed = this.changedCount;
    this.changedCount = 0;
    const winningRows = (this.winningRows = grown(this.winningRows, changed));
    for (let index = 0; index < changed; index++) {
      const group = changedGroups[index];
      winningRows[index] = Math.abs(winners[group]) - 1;
      winners[group] = 0;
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
    const loop = this.merging();
    loop.begin(new Selection().of(batchOf(kept, count), rows, rows.length), CONSTANT_RUN);
    loop.add(
      [this],
      CONSTANT_RUN,
      0,
      rows.length,
      rows.map((row) => groups[row]),
    );
    loop.end([this], groupCount);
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
  const step = judging(types[0], contest, types.length > 1);
  const columns = types.map((type, index) => columnAt(index, type));
  let loop: StepLoop | undefined;
  const merging = (): StepLoop =>
    (loop ??= new StepLoop([{ place: 0, step, argument: columns[0], args: new Computed(columns) }]));
  const outputs = types.map((type, index) => ({ name: names[index], type }));
  return { args: site.args, outputs, create: () => new Winner(types, merging), step };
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
