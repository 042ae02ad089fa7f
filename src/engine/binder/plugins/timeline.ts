/**
 * What the plugins that report by bins of time share. Each is a fixed KQL pipeline over columns with fixed names, so it
 * pauses and counts its memory as its operators do. No text from the query enters that pipeline.
 */
import { EdgehouseError, invalid, unsupported } from '../../../core/errors.js';
import { isInteger, isNumeric, type ScalarType } from '../../../core/types.js';
import type { Expression } from '../../../parser/ast.js';
import { parseExpression } from '../../../parser/parse.js';
import { cast } from '../../functions/cast.js';
import { arithmetic } from '../../functions/core/arithmetic.js';
import { stepsBetween } from '../../functions/core/bin.js';
import type { NamedScalar } from '../../functions/site.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { literal, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { ColumnNames } from '../row.js';
import { Scope } from '../scope.js';
import { columnArgument } from './arguments.js';

interface Report {
  /** The column that is counted or measured. */
  readonly subject: Expression;
  readonly dimensions: readonly Expression[];
  readonly binSize: Scalar;
  /** Where bin 0 starts. By default, bins lie as those of `bin()` do. */
  readonly origin?: Scalar;
  /** Values that the pipeline names. */
  readonly values: Readonly<Record<string, Scalar>>;
  /**
   * It reads the table `Rows`, with the columns `subject`, `at`, `slot` (the number of the bin) and the dimensions.
   * It gives `slot`, the dimensions and the results. `dimensions` lists their names, each after a comma.
   */
  pipeline(dimensions: string): string;
  /** Names for the results, where the pipeline's will not do. */
  readonly names?: readonly string[];
}

/** A column of times or numbers, and the arguments that are measured along it. */
export class Timeline {
  private readonly column: NamedScalar;
  private readonly isTime: boolean;

  constructor(
    private readonly binder: Binder,
    private readonly input: Plan,
    argument: Expression,
  ) {
    this.column = columnArgument(input, argument);
    const { type } = this.column.scalar;
    this.isTime = type === 'datetime' || type === 'timespan';
    if (!this.isTime && !isNumeric(type))
      throw invalid(`A timeline must be a number, a datetime or a timespan, not a ${type}.`, argument.span);
  }

  point(argument: Expression): Scalar {
    return this.measure(argument, this.column.scalar.type);
  }

  /** A constant above zero. */
  length(argument: Expression): Scalar {
    if (argument.kind === 'literal' && /^(?:week|month|year)$/.test(String(argument.value))) {
      throw unsupported(`A bin of a '${argument.value}'`, argument.span);
    }
    const scalar = this.measure(argument, 'timespan');
    const value = this.binder.constant(scalar);
    if (!(Number(value) > 0)) throw invalid('This length must be above zero.', argument.span);
    return literal(scalar.type, value);
  }

  report({ subject, dimensions, binSize, origin, values, pipeline, names = [] }: Report): Plan {
    const { input, column } = this;
    const start = origin ?? cast(literal('long', 0n), this.isTime ? column.scalar.type : binSize.type);
    const keys = dimensions.map((dimension) => this.key(dimension));
    const keyColumns = keys.map(({ scalar }, index) => ({ name: `key${index}`, scalar }));
    const rows = new Projection(input, [
      { name: 'subject', scalar: this.key(subject).scalar },
      { name: 'at', scalar: column.scalar },
      { name: 'slot', scalar: this.slotOf(column.scalar, start, binSize) },
      ...keyColumns,
    ]);
    const plan = this.bindPipeline(pipeline(keyColumns.map(({ name }) => `, ${name}`).join('')), rows, values);
    const [slot, ...others] = columnsOf(plan);
    const binStart = arithmetic('+', start, arithmetic('*', slot.scalar, binSize));
    const given = [...keys.map(({ name }) => name), ...names];
    const unique = new ColumnNames();
    return new Projection(plan, [
      { name: unique.unique(column.name), scalar: binStart },
      ...others.map(({ name, scalar }, index) => ({ name: unique.unique(given[index] ?? name), scalar })),
    ]);
  }

  /** The number of the bin that holds a point. */
  slotOf(point: Scalar, origin: Scalar, binSize: Scalar): Scalar {
    const isWhole = this.isTime || [point, origin, binSize].every(({ type }) => isInteger(type));
    const [low, high, step] = [origin, point, binSize].map((part) =>
      this.isTime ? part : cast(part, isWhole ? 'long' : 'real'),
    );
    return stepsBetween(low, high, step);
  }

  private key(argument: Expression): NamedScalar {
    const column = columnArgument(this.input, argument);
    if (column.scalar.type !== 'dynamic') return column;
    throw invalid('This column cannot be dynamic. Convert it, for example with tostring().', argument.span);
  }

  private measure(argument: Expression, typeForTimes: ScalarType): Scalar {
    const scalar = this.binder.scalar(argument);
    if (this.isTime ? scalar.type === typeForTimes : isNumeric(scalar.type)) return scalar;
    const wanted = this.isTime ? typeForTimes : 'number';
    throw invalid(
      `A timeline of type ${this.column.scalar.type} needs a ${wanted} here, not a ${scalar.type}.`,
      argument.span,
    );
  }

  private bindPipeline(text: string, rows: Plan, values: Report['values']): Plan {
    const inner = Object.entries(values).reduce(
      (binder, [name, scalar]) => binder.with(name, { kind: 'scalar', scalar: () => scalar }),
      this.binder.in(Scope.EMPTY).with('Rows', { kind: 'table', plan: () => rows }),
    );
    try {
      return inner.table(parseExpression({ text }));
    } catch (error) {
      // The place to show is the user's call, not this text.
      throw error instanceof EdgehouseError ? new EdgehouseError(error.kind, error.reason) : error;
    }
  }
}
