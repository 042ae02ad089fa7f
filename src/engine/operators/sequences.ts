import { type Batch, batchOf, Selection } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { type Column, valueAt } from '../../columns/column.js';
import { Vector } from '../../columns/vector.js';
import { limits } from '../../core/limits.js';
import type { ScalarType, Schema } from '../../core/types.js';
import type { ScanStep } from '../../parser/ast.js';
import { heapBytesOf } from '../../values/tree-budget.js';
import { missingValue, type Value } from '../../values/value.js';
import { type ColumnKernel, compileColumn } from '../codegen/kernels.js';
import { PAUSE, type Plan } from '../plan/plan.js';
import type { Holding, Run } from '../plan/run.js';
import type { Scalar } from '../plan/scalar.js';
import { SLICE_EFFORT } from '../plan/slices.js';
import { collect, holdingWhile } from './collect.js';
import { Pairs } from './pairs.js';

/** A value that a step's expressions read. Their column numbers are places in a list of these. */
export interface Reference {
  readonly type: ScalarType;
  /** The step whose latest match has the value. Absent for the row at hand. */
  readonly step?: number;
  /** Among the input's columns and then the declared ones. */
  readonly column: number;
}

export interface Step {
  readonly output: ScanStep['output'];
  readonly condition: Scalar;
  /** For each declared column. An absent one keeps its default. */
  readonly assignments: readonly (Scalar | undefined)[];
}

export interface SequencePattern {
  readonly steps: readonly Step[];
  readonly references: readonly Reference[];
  readonly declared: Schema;
  defaultsOf(run: Run): Value[];
}

interface Match {
  readonly row: number;
  readonly declared: readonly Value[];
  readonly sequenceId: number;
  isOutput: boolean;
}

/** By step, up to the one that the sequence has reached: its latest match. */
type Sequence = Match[];

const NO_SEQUENCE: Sequence = [];
const ROWS_BETWEEN_PAUSES = 512;
const BYTES_PER_MATCH = 128;

/** One row, and the sequence that it is tested against, as a batch of the references. */
class Candidate implements Batch {
  readonly length = 1;
  input: Batch = batchOf([], 0);
  defaults: readonly Value[] = [];
  row = 0;
  sequence: Sequence = NO_SEQUENCE;
  private readonly vectors: readonly Vector[];

  constructor(
    private readonly references: readonly Reference[],
    private readonly inputWidth: number,
  ) {
    this.vectors = references.map(({ type }) => new Vector(type));
  }

  column(index: number): Column {
    const vector = this.vectors[index];
    vector.reset(1);
    vector.set(0, this.valueFor(this.references[index]));
    return vector;
  }

  private valueFor({ type, step, column }: Reference): Value {
    const match = step === undefined ? undefined : this.sequence.at(step);
    if (column >= this.inputWidth) return (match?.declared ?? this.defaults)[column - this.inputWidth];
    const row = step === undefined ? this.row : match?.row;
    return row === undefined ? missingValue(type) : valueAt(this.input.column(column), row);
  }
}

interface CompiledStep {
  readonly output: Step['output'];
  readonly condition: ColumnKernel;
  readonly assignments: readonly (ColumnKernel | undefined)[];
}

/** `scan`. Its columns are the input's, the declared ones, and the number of the sequence. */
export class Sequences implements Plan {
  readonly schema: Schema;
  readonly stamped: boolean;
  readonly serialized = true;
  private readonly added: Schema;
  private readonly steps: readonly CompiledStep[];
  private readonly candidate: Candidate;

  constructor(
    private readonly input: Plan,
    private readonly pattern: SequencePattern,
  ) {
    this.added = [...pattern.declared, { name: '', type: 'long' }];
    this.schema = [...input.schema, ...this.added];
    this.stamped = input.stamped;
    this.candidate = new Candidate(pattern.references, input.schema.length);
    this.steps = pattern.steps.map(({ output, condition, assignments }) => ({
      output,
      condition: compileColumn(condition),
      assignments: assignments.map((scalar) => scalar && compileColumn(scalar)),
    }));
  }

  batches(run: Run): Iterable<Batch> {
    return holdingWhile(run, (holding) => this.match(run, holding));
  }

  private *match(run: Run, holding: Holding): Iterable<Batch> {
    const { candidate } = this;
    const whole = yield* collect(this.input, run, holding);
    candidate.input = whole;
    candidate.defaults = this.pattern.defaultsOf(run);
    const sequences = this.steps.map(() => NO_SEQUENCE);
    const matches: Match[] = [];
    let sequenceCount = 0;
    let matchBytes = 0;
    let effortAtPause = 0;
    for (let row = 0; row < whole.length; row++) {
      candidate.row = row;
      for (let place = this.steps.length - 1; place >= 0; place--) {
        const match = this.advance(sequences, place, sequenceCount, run);
        if (match?.sequenceId === sequenceCount) sequenceCount++;
        if (!match?.isOutput) continue;
        matches.push(match);
        matchBytes += BYTES_PER_MATCH;
        for (const value of match.declared) matchBytes += heapBytesOf(value);
      }
      const effort = run.task?.effort ?? 0;
      if (row % ROWS_BETWEEN_PAUSES > 0 && effort - effortAtPause < SLICE_EFFORT) continue;
      effortAtPause = effort;
      holding.resize(whole.byteLength() + matchBytes, matchBytes);
      yield PAUSE;
    }
    yield* this.rowsFor(
      whole,
      matches.filter((match) => match.isOutput),
    );
  }

  /** A step takes over the sequence of the step before it or, failing that, goes on with its own. */
  private advance(sequences: Sequence[], place: number, newId: number, run: Run): Match | undefined {
    const step = this.steps[place];
    const before = place > 0 ? sequences[place - 1] : NO_SEQUENCE;
    let sequence = sequences[place];
    if (before !== NO_SEQUENCE && this.holds(step, before, run)) {
      sequence = before;
      sequences[place - 1] = NO_SEQUENCE;
    } else if ((place > 0 && sequence === NO_SEQUENCE) || !this.holds(step, sequence, run)) return undefined;
    const { candidate } = this;
    const match = {
      row: candidate.row,
      declared: step.assignments.map((kernel, index) =>
        kernel ? valueAt(kernel(candidate, run), 0) : candidate.defaults[index],
      ),
      sequenceId: sequence[0]?.sequenceId ?? newId,
      isOutput: step.output !== 'none',
    };
    if (step.output === 'last' && place < sequence.length) sequence[place].isOutput = false;
    sequences[place] = sequence === NO_SEQUENCE ? [] : sequence;
    sequences[place][place] = match;
    return match;
  }

  private holds({ condition }: CompiledStep, sequence: Sequence, run: Run): boolean {
    this.candidate.sequence = sequence;
    return valueAt(condition(this.candidate, run), 0) === true;
  }

  private *rowsFor(whole: Batch, matches: readonly Match[]): Iterable<Batch> {
    const pairs = new Pairs(this.input.schema.length, this.added.length);
    for (let start = 0; start < matches.length; start += limits.batchRows) {
      const piece = matches.slice(start, start + limits.batchRows);
      const rows = Int32Array.from(piece, (match) => match.row);
      const values = piece.map(({ declared, sequenceId }) => [...declared, BigInt(sequenceId)]);
      yield pairs.of(new Selection().of(whole, rows, rows.length), BatchBuilder.fromRows(this.added, values));
    }
  }
}
