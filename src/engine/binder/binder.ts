import { invalid, located, unsupported } from '../../core/errors.js';
import { isInteger } from '../../core/types.js';
import type { Body, Expression, Operator, Statement } from '../../parser/ast.js';
import type { Value } from '../../values/value.js';
import { compileValue } from '../codegen/kernels.js';
import { cast } from '../functions/cast.js';
import { asCondition } from '../functions/core/comparison.js';
import { tupleMember } from '../functions/core/paths.js';
import type { Tuple } from '../functions/record.js';
import { NotConstantError } from '../functions/site.js';
import { Materialized } from '../operators/collect.js';
import { PAUSE, type Plan } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { NO_COLUMN, type Scalar } from '../plan/scalar.js';
import { bindParameters } from './query-parameters.js';
import { NO_ROW, type Row } from './row.js';
import { bindScalar } from './scalars.js';
import { type Binding, Scope } from './scope.js';
import type { Session } from './session.js';
import { bindTable, isTabular } from './tables.js';
import { bindPipeline } from './verbs/index.js';

/** The options of `set` that change what a query answers. The others tune a cluster, and are ignored. */
const ANSWER_OPTIONS = /^query_(?:now|take_max_records|results_apply_getschema|datetimescope_\w+|cursor_\w+)$/i;

/** Turns syntax into plans and scalars, with the names that are in force at one place in a query. */
export class Binder {
  constructor(
    readonly session: Session,
    readonly scope: Scope = Scope.EMPTY,
  ) {}

  in(scope: Scope): Binder {
    return new Binder(this.session, scope);
  }

  with(name: string, binding: Binding): Binder {
    return this.in(this.scope.with(name, binding));
  }

  table(expression: Expression): Plan {
    const bind = (): Plan => this.node(expression, () => bindTable(this, expression));
    const { trace } = this.session;
    return trace && expression.kind !== 'pipe' ? trace.note(expression, undefined, bind) : bind();
  }

  pipeline(input: Plan, operators: readonly Operator[]): Plan {
    return bindPipeline(this, input, operators);
  }

  /** Gives a tuple for a function that has several results. */
  scalarOrTuple(expression: Expression, row: Row): Scalar | Tuple {
    return this.node(expression, () => bindScalar(this, expression, row));
  }

  scalar(expression: Expression, row: Row = NO_ROW): Scalar {
    const result = this.scalarOrTuple(expression, row);
    return result.kind === 'tuple' ? tupleMember(result, 0) : result;
  }

  condition(expression: Expression, row: Row): Scalar {
    return located(expression.span, () => asCondition(this.scalar(expression, row), 'A condition'));
  }

  /** A value that binding itself needs. If it takes a subquery or the time, the query is bound anew for each run. */
  constant(scalar: Scalar): Value {
    if (scalar.kind === 'literal') return scalar.value;
    if (scalar.soleColumn !== NO_COLUMN) throw new NotConstantError('This value');
    return this.session.demand(function* (run) {
      yield PAUSE;
      return compileValue(scalar)(run);
    });
  }

  /** A number of rows, as after `take`. */
  rowCount(expression: Expression): (run: Run) => number {
    const scalar = this.scalar(expression);
    if (!isInteger(scalar.type))
      throw invalid(`A number of rows must be an integer, not a ${scalar.type}.`, expression.span);
    const valueOfCount = compileValue(cast(scalar, 'long'));
    return (run) => {
      const count = valueOfCount(run) as bigint | null;
      if (count === null || count < 0n) throw invalid('A number of rows cannot be negative or null.', expression.span);
      return Number(count);
    };
  }

  isTabular(expression: Expression): boolean {
    return this.node(expression, () => isTabular(this, expression));
  }

  /** A name for an expression. It is bound where it is used, with the names that are in force here. */
  bindingFor(expression: Expression, row: Row = NO_ROW): Binding {
    if (this.isTabular(expression)) {
      let shared: Plan | undefined;
      const plan = (): Plan => {
        const bound = shared ?? this.table(expression);
        if (bound instanceof Materialized) shared = bound;
        return bound;
      };
      return { kind: 'table', plan };
    }
    let scalar: Scalar | undefined;
    return { kind: 'scalar', scalar: () => (scalar ??= this.scalar(expression, row)), frame: row.frame };
  }

  /** What the query and the database give names to, for suggestions. */
  knownNames(...kinds: readonly ('tables' | 'views' | 'functions')[]): string[] {
    const { catalog } = this.session.environment;
    return [...kinds.map((kind) => catalog[kind]), this.scope.visible()].flatMap((names) => [...names.keys()]);
  }

  /** The binder for what follows a statement. */
  after(statement: Statement, row: Row = NO_ROW): Binder {
    if (statement.kind === 'query-parameters') return bindParameters(this, statement);
    if (statement.kind === 'set' && ANSWER_OPTIONS.test(statement.name.text)) {
      throw unsupported(`The option '${statement.name.text}'`, statement.name.span);
    }
    if (statement.kind === 'set' && statement.value) {
      this.session.options.set(statement.name.text.toLowerCase(), this.scalar(statement.value));
    }
    if (statement.kind !== 'let') return this;
    const { name, value } = statement;
    const binding: Binding =
      value.kind === 'lambda' ? { kind: 'function', lambda: value, scope: this.scope } : this.bindingFor(value, row);
    return this.with(name.text, binding);
  }

  /** The binder for a body's result. */
  inside(body: Body, row: Row = NO_ROW): Binder {
    return body.statements.reduce<Binder>((binder, statement) => binder.after(statement, row), this);
  }

  private node<T>({ span }: Expression, bind: () => T): T {
    return this.session.nested(span, () => located(span, bind));
  }
}
