import type { Batch } from '../../columns/batch.js';
import { valueAt } from '../../columns/column.js';
import { invalid } from '../../core/errors.js';
import type { ClearCommand, DeleteRecordsCommand, Operator } from '../../parser/ast.js';
import type { Binder } from '../binder/binder.js';
import { rowOf } from '../binder/row.js';
import type { Chunk } from '../database/chunk.js';
import { readAs } from '../database/chunk-list.js';
import type { Database } from '../database/database.js';
import { deleteRows, type Remains, remainsOf } from '../database/deletion.js';
import { viewImageOf } from '../database/image.js';
import { EVERYWHERE, type Span, unionOf } from '../database/sealed/position.js';
import { Table } from '../database/table.js';
import { View } from '../database/view.js';
import { Projection } from '../operators/project.js';
import { Scan } from '../operators/scan.js';
import { finishInTurns, type Pacing } from '../plan/pacing.js';
import { PAUSE, type Plan, type Work } from '../plan/plan.js';
import type { Run } from '../plan/run.js';
import { Feed } from '../plan/source.js';
import { Prepared, type ResultTable } from '../query.js';
import { change } from './change.js';
import { tableNamed, viewNamed } from './entities.js';
import { runFor } from './gather.js';
import { Properties } from './properties.js';
import { resultOf } from './results.js';

export function clear(database: Database, { entity, name }: ClearCommand): ResultTable {
  change(database, ({ empty }) => {
    if (entity === 'table') empty(tableNamed(database, name));
    else {
      const { definition, settings } = viewNamed(database, name);
      database.views.set(name.text, Object.assign(View.create(database, definition), { settings }));
    }
  });
  return resultOf('Status', [['Success']]);
}

/** Tells which rows a `.delete` keeps. No `where` filters, so that each row stays in its place. */
class Predicate {
  constructor(
    private readonly feed: Feed,
    private readonly conditions: readonly Plan[],
    private readonly run: Run,
  ) {}

  static *of(database: Database, { schema, stamped }: Table | View, command: DeleteRecordsCommand): Work<Predicate> {
    const feed = new Feed(schema, stamped);
    const operators = operatorsOf(command);
    const prepared = new Prepared({ catalog: database }, (binder) =>
      conditionsOf(binder.inside(command.query), new Scan(feed), operators),
    );
    const run = runFor(database, prepared);
    const { value, session } = yield* prepared.forRun(run);
    for (const subquery of session.subqueries) yield* subquery.get(run);
    return new Predicate(feed, value, run);
  }

  /** One for each row that stays, and zero for each that goes. */
  spared(rows: Batch): Uint8Array {
    const spared = new Uint8Array(rows.length);
    this.feed.set(rows);
    for (const condition of this.conditions) {
      let start = 0;
      for (const batch of condition.batches(this.run)) {
        for (let row = 0; row < batch.length; row++) if (!valueAt(batch.column(0), row)) spared[start + row] = 1;
        start += batch.length;
      }
    }
    return spared;
  }
}

function operatorsOf({ name, query }: DeleteRecordsCommand): Operator[] {
  const operators: Operator[] = [];
  let head = query.result;
  for (; head.kind === 'pipe'; head = head.input) operators.unshift(head.operator);
  const other = operators.find(({ kind }) => kind !== 'where' && kind !== 'extend' && kind !== 'project');
  if (other) throw invalid('The query of .delete may use only where, extend and project.', other.span);
  if (head.kind !== 'name' || head.text !== name.text || !operators.some(({ kind }) => kind === 'where')) {
    throw invalid(
      `The query of .delete must be '${name.text} | where ...'. To delete every row, use .clear.`,
      query.span,
    );
  }
  return operators;
}

function conditionsOf(binder: Binder, source: Plan, operators: readonly Operator[]): Plan[] {
  let plan = source;
  return operators.flatMap((operator) => {
    if (operator.kind === 'where') {
      return [new Projection(plan, [{ name: '', scalar: binder.condition(operator.predicate, rowOf(plan)) }])];
    }
    plan = binder.pipeline(plan, [operator]);
    return [];
  });
}

/** Removes a table's rows. It finds those of the sealed chunks ahead, in turns. */
class TableDeletion {
  private readonly found = new Map<Chunk, { readonly count: number; readonly remains?: Remains }>();

  constructor(
    private readonly table: Table,
    private readonly predicate: Predicate,
    private readonly isTrial: boolean,
  ) {}

  *prepare(): Work<void> {
    for (const chunk of this.table.rows.chunks) {
      this.findIn(chunk);
      yield PAUSE;
    }
  }

  /** Gives the number of rows that go and, unless it is a trial, removes them. */
  finish(database: Database): number {
    const { table } = this;
    const { rows } = table;
    const inTail = zerosIn(this.predicate.spared(rows.tail));
    if (this.isTrial) return rows.chunks.reduce((count, chunk) => count + this.findIn(chunk).count, inTail);
    if (inTail > 0) rows.seal();
    return deleteRows(database, table, (chunk) => this.findIn(chunk).remains);
  }

  private findIn(chunk: Chunk): { readonly count: number; readonly remains?: Remains } {
    const known = this.found.get(chunk);
    if (known) return known;
    const spared = this.predicate.spared(readAs(chunk, this.table.rows.fields));
    const found = { count: zerosIn(spared), remains: this.isTrial ? undefined : remainsOf(chunk, spared) };
    this.found.set(chunk, found);
    return found;
  }
}

function zerosIn(flags: Uint8Array): number {
  return flags.reduce((count, flag) => count - flag, flags.length);
}

export async function deleteRecords(
  database: Database,
  command: DeleteRecordsCommand,
  pacing?: Pacing,
): Promise<ResultTable> {
  const isTrial = new Properties(command.properties, ['whatif']).flag('whatif') ?? false;
  const find = (): Table | View => (command.entity === 'table' ? tableNamed : viewNamed)(database, command.name);
  const entity = find();
  const predicate = await finishInTurns(Predicate.of(database, entity, command), pacing);
  const deletion = entity instanceof Table ? new TableDeletion(entity, predicate, isTrial) : undefined;
  if (deletion) await finishInTurns(deletion.prepare(), pacing);
  const spans = entity instanceof View ? await finishInTurns(spansToDelete(entity, predicate), pacing) : [];
  if (find() !== entity) return deleteRecords(database, command, pacing);

  let count = 0;
  if (entity instanceof View) count = deleteFromView(database, entity, predicate, spans, isTrial);
  else if (deletion) count = deletion.finish(database);
  return resultOf('RecordsMatchPredicate:long', [[BigInt(count)]]);
}

/** Where a view has rows to remove. Only these are then read in one turn. */
function* spansToDelete(view: View, predicate: Predicate): Work<Span[]> {
  if (!view.rows || view.layers.length === 0) return [EVERYWHERE];
  const spans: Span[] = [];
  let low = EVERYWHERE.low;
  for (const slice of view.rows.withHot(() => true).slices(EVERYWHERE)) {
    if (predicate.spared(slice.shown()).includes(0)) spans.push({ low, high: slice.high });
    low = slice.high + 1n;
    yield PAUSE;
  }
  return unionOf(spans);
}

function deleteFromView(database: Database, view: View, predicate: Predicate, spans: Span[], isTrial: boolean): number {
  // One that cannot be read says why.
  if (view.fault !== undefined) view.snapshot().batches(0, []);
  const count = view.rows?.remove((rows) => predicate.spared(rows), spans, isTrial) ?? 0;
  if (count > 0 && !isTrial)
    database.host.restructured({ kind: 'viewRewrite', moment: database.host.moment(), view: viewImageOf(view) });
  return count;
}
