import { BatchBuilder } from '../columns/builder.js';
import { invalid, overLimit, type SourceText } from '../core/errors.js';
import { limits } from '../core/limits.js';
import type { Random } from '../core/random.js';
import type { Schema, Ticks } from '../core/types.js';
import type { Body, Expression, Operator, Statement } from '../parser/ast.js';
import { parseQuery } from '../parser/parse.js';
import { toDynamic } from '../values/dynamic.js';
import type { Dynamic } from '../values/value.js';
import { Binder } from './binder/binder.js';
import { type Environment, NeedsData, Session } from './binder/session.js';
import { Materialized } from './operators/collect.js';
import { PAUSE, type Plan, type Work } from './plan/plan.js';
import { Holding, Run } from './plan/run.js';
import { restarting } from './plan/slices.js';
import type { Source } from './plan/source.js';

/** What `render` asks of the client. */
export interface Visualization {
  readonly kind: string;
  readonly properties: ReadonlyMap<string, Dynamic>;
}

export interface ResultTable {
  readonly schema: Schema;
  readonly rows: BatchBuilder;
  /** From a final `as`. */
  readonly name?: string;
  readonly visualization?: Visualization;
}

export interface Bound<T> {
  readonly value: T;
  readonly session: Session;
}

/**
 * Something bound once and then run many times. Where binding needs data, as `bag_unpack` does to know its columns,
 * it is bound anew for each run.
 */
export class Prepared<T> {
  /** Absent when binding needs data. */
  readonly fixed: T | undefined;
  /** What binding found: all of it or, when binding needs data, what came before that point. */
  readonly session: Session;

  constructor(
    private readonly environment: Environment,
    private readonly bind: (binder: Binder) => T,
  ) {
    this.session = new Session(environment);
    const result = this.attempt(this.session);
    this.fixed = result instanceof NeedsData ? undefined : result;
  }

  *forRun(run: Run): Work<Bound<T>> {
    if (this.fixed !== undefined) return { value: this.fixed, session: this.session };
    for (const answers: unknown[] = []; ; ) {
      const session = new Session(this.environment, answers);
      const result = this.attempt(session);
      if (!(result instanceof NeedsData)) return { value: result, session };
      yield* subqueriesOf(session, run);
      answers.push(yield* restarting(run, () => result.work(run)));
    }
  }

  private attempt(session: Session): T | NeedsData {
    try {
      return this.bind(new Binder(session));
    } catch (thrown) {
      if (thrown instanceof NeedsData) return thrown;
      throw thrown;
    }
  }
}

/** Works subqueries out ahead, with pauses. The loops that use them cannot pause. */
function* subqueriesOf({ subqueries }: Session, run: Run): Work<void> {
  for (const subquery of subqueries) yield* restarting(run, () => subquery.get(run));
}

export interface BoundStatement {
  readonly plan: Plan;
  readonly name?: string;
  readonly visualization?: Visualization;
}

/** `last` is the operator that ends the statement. */
function statementOf(plan: Plan, last: Operator | undefined): BoundStatement {
  if (last?.kind === 'as') return { plan, name: last.name.text };
  if (last?.kind !== 'render') return { plan };
  const entries = last.properties.map(({ name, value }) => [name.text, toDynamic(value.value, value.type)] as const);
  return { plan, visualization: { kind: last.visualization.text, properties: new Map(entries) } };
}

function bindResults(binder: Binder, expression: Expression): BoundStatement[] {
  if (expression.kind !== 'pipe') return [{ plan: binder.table(expression) }];
  const { input, operator } = expression;
  if (operator.kind !== 'fork') return [statementOf(binder.table(expression), operator)];
  // The legs run one after another. Reading a table again for each costs no memory.
  const rows = binder.table(input);
  const shared = rows.rowwiseOver ? rows : new Materialized(rows);
  return operator.legs.map(({ name, operators }) => {
    const leg = statementOf(binder.pipeline(shared, operators), operators.at(-1));
    return { ...leg, name: name?.text ?? leg.name };
  });
}

/** A plan for each tabular statement, and for each leg of a `fork`. */
export function bindStatements(outer: Binder, statements: readonly Statement[]): BoundStatement[] {
  const results: BoundStatement[] = [];
  let binder = outer;
  for (const statement of statements) {
    if (statement.kind !== 'expression') binder = binder.after(statement);
    else results.push(...bindResults(binder, statement.expression));
  }
  if (results.length === 0) throw invalid('The query has no tabular expression.', statements.at(-1)?.span);
  return results;
}

export function bindBody(binder: Binder, body: Body): Plan {
  return binder.inside(body).table(body.result);
}

export type PreparedQuery = Prepared<BoundStatement[]>;

export function prepareQuery(source: SourceText, environment: Environment): PreparedQuery {
  const statements = parseQuery(source);
  return new Prepared(environment, (binder) => bindStatements(binder, statements));
}

/** A run that sees the sources as they are now, however long it pauses. */
export function pinnedRun(sources: Iterable<Source>, now: Ticks, random: Random, byteLimit?: number): Run {
  return new Run(now, random, new Map([...sources].map((source) => [source, source.snapshot()])), byteLimit);
}

export function* resultsOf(query: PreparedQuery, run: Run, maxRows: number = limits.resultRows): Work<ResultTable[]> {
  const { value: statements, session } = yield* query.forRun(run);
  yield* subqueriesOf(session, run);
  const results: ResultTable[] = [];
  for (const { plan, name, visualization } of statements) {
    const holding = new Holding(run);
    const rows = yield* restarting(run, () => rowsOf(plan, run, holding, maxRows));
    results.push({ schema: plan.schema, rows, name, visualization });
  }
  if (run.task) for (const { rows } of results) run.task.resultBytes += rows.byteLength();
  return results;
}

function* rowsOf(plan: Plan, run: Run, holding: Holding, maxRows: number): Work<BatchBuilder> {
  const rows = new BatchBuilder(plan.schema);
  for (const batch of plan.batches(run)) {
    if (rows.length + batch.length > maxRows) throw overLimit('The number of result rows', maxRows);
    holding.resize(rows.append(batch).byteLength());
    yield PAUSE;
  }
  return rows;
}
