import type { Batch } from '../../columns/batch.js';
import { BatchBuilder } from '../../columns/builder.js';
import { columnByteLength } from '../../columns/column.js';
import { packedSizeAt } from '../../columns/sizes.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import { describeSchema } from '../../core/types.js';
import { parseQuery } from '../../parser/parse.js';
import type { Catalog } from '../binder/catalog.js';
import { KeptResults } from '../plan/cached.js';
import { finish, type Plan, soleBatch } from '../plan/plan.js';
import { Holding, type Run } from '../plan/run.js';
import { Feed } from '../plan/source.js';
import { bindStatements, Prepared } from '../query.js';
import { Rebinding } from './rebinding.js';
import type { StagingLimits } from './staging-limits.js';
import type { Table, UpdatePolicyEntry } from './table.js';
import type { Twin } from './twin.js';

/** A result up to this size is stored without a check against the memory limit. */
const UNCHECKED_BYTES = 8 * 1024 * 1024;

export class SchemaMismatchError extends EdgehouseError {
  constructor(plan: Pick<Plan, 'schema'>, target: Table) {
    const schemas = `the query gives ${describeSchema(plan.schema)}, and '${target.name}' has ${describeSchema(target.schema)}`;
    super('invalid', `Query schema does not match table schema: ${schemas}.`);
  }
}

/** Columns match by type and position, not by name. */
export function checkFits(plan: Pick<Plan, 'schema'>, target: Table): void {
  const { schema } = target;
  const fits =
    plan.schema.length === schema.length && schema.every(({ type }, index) => plan.schema[index].type === type);
  if (!fits) throw new SchemaMismatchError(plan, target);
}

/** One entry of an update policy, compiled for one source. In its query, the source's name means the new batch. */
export class UpdatePolicy {
  private feed: Feed;
  private query: Rebinding<Plan>;
  /** More than one only where two paths of a cascade reach the source in one commit. */
  private readonly outputs: BatchBuilder[] = [];
  private outputsInUse = 0;
  private lastRun: Run | undefined;
  private readonly kept = new KeptResults();

  constructor(
    private readonly catalog: Catalog & { readonly generation: number },
    readonly source: Table,
    readonly target: Table,
    readonly entry: UpdatePolicyEntry,
  ) {
    this.feed = new Feed(source.schema, true);
    const feeds = new Map([[entry.SourceIsWildCard ? '$source_table' : source.name, this.feed]]);
    this.query = new Rebinding(catalog, (watched) => {
      const statements = parseQuery({ text: entry.Query, name: `the update policy of ${target.name}` });
      return new Prepared({ catalog: watched, feeds }, (binder) => {
        const [{ plan }, second] = bindStatements(binder, statements);
        if (second) throw invalid('The query of an update policy must give one table.');
        checkFits(plan, target);
        return plan;
      });
    });
  }

  /** Throws if the query does not bind, or does not fit the target. */
  prepared(): Prepared<Plan> {
    return this.query.get();
  }

  /** False while its query does not work. */
  joins(table: Table): boolean {
    try {
      return this.prepared().session.sources.has(table);
    } catch {
      return false;
    }
  }

  /** Nothing unless the query reads the table, and is bound once for all batches. */
  twinFor(table: Table): Twin | undefined {
    if (!this.prepared().session.sources.has(table)) return undefined;
    const { feed, query } = new UpdatePolicy(this.catalog, this.source, this.target, this.entry);
    const { fixed: plan, session } = query.get();
    const takeOver = (): void => {
      this.feed = feed;
      this.query = query;
    };
    return plan && { plan, subqueries: session.subqueries, sources: session.sources, takeOver };
  }

  /**
   * The target's new rows, valid until the next commit. `mayRepeat` says that this commit can run the policy again.
   * Their columns may not be worked out yet, so the caller clears `run.kept` once they are.
   */
  apply(batch: Batch, run: Run, limits: StagingLimits, mayRepeat: boolean): Batch {
    const prepared = this.prepared();
    this.feed.set(batch);
    limits.feed = this.feed;
    run.kept = undefined;
    const plan = prepared.fixed ?? finish(prepared.forRun(run)).value;
    run.kept = this.kept.of(plan);
    const batches = plan.batches(run);
    // The plan's own buffers last until it runs again, so one batch needs no copy.
    const rows = mayRepeat ? undefined : soleBatch(batches, run);
    return rows && !this.isBulky(rows, batch.length) ? rows : this.copyOf(batches, batch.length, run, limits);
  }

  /** What it keeps from batch to batch: join indexes, subqueries, and room for its output. */
  byteLength(): number {
    return this.outputs.reduce((bytes, output) => bytes + output.byteLength(), this.kept.byteLength());
  }

  /**
   * Whether a result may be too large to store. It is then copied, which checks the limits while the batch can still be
   * refused. Dynamic values can share their bytes until they are stored, so they are counted row by row. Other columns
   * count only where the policy has made more rows than it was given.
   */
  private isBulky(rows: Batch, inputRows: number): boolean {
    if (rows.length <= 1) return false;
    let bytes = 0;
    for (const [index, { type }] of this.target.schema.entries()) {
      if (type === 'dynamic') {
        const column = rows.column(index);
        for (let row = 0; row < rows.length; row++) bytes += packedSizeAt(column, row);
      } else if (rows.length > inputRows) bytes += columnByteLength(rows.column(index));
    }
    return bytes > UNCHECKED_BYTES;
  }

  private copyOf(batches: Iterable<Batch>, inputRows: number, run: Run, limits: StagingLimits): Batch {
    if (run !== this.lastRun) this.outputsInUse = 0;
    this.lastRun = run;
    const output = (this.outputs[this.outputsInUse++] ??= new BatchBuilder(this.target.schema)).clear();
    let holding: Holding | undefined;
    let steps = 0;
    for (const rows of batches) {
      // Most batches take one step, and need not read the clock.
      if (steps++ > 0) run.check();
      limits.checkRows(output.length + rows.length);
      output.append(rows);
      if (output.length > inputRows) (holding ??= new Holding(run)).resize(output.byteLength());
    }
    return output;
  }
}
