import { type Batch, pieces } from '../../columns/batch.js';
import type { Moment } from '../../core/clock.js';
import { messageOf, unknownName } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import { type Random, seededRandom } from '../../core/random.js';
import type { Message, Misfit } from '../../formats/decoder.js';
import type { Lambda } from '../../parser/ast.js';
import type { Catalog } from '../binder/catalog.js';
import { matchesPattern } from '../binder/row.js';
import { QueryLog } from '../plan/query-log.js';
import { QueryMemory } from '../plan/query-memory.js';
import { Run } from '../plan/run.js';
import type { Commit, IngestionFailure } from './commit.js';
import type { Redefinition, Restructuring, Rollback } from './restructuring.js';
import { SEALING_IN_MEMORY } from './sealed/piece.js';
import { type Route, Staging } from './staging.js';
import { StagingLimits } from './staging-limits.js';
import { type EntitySettings, NO_SETTINGS, type Table } from './table.js';
import { UpdatePolicy } from './update-policy.js';
import type { View } from './view.js';
import { sealLargest, type ViewRows } from './view-rows.js';

export interface StoredFunction {
  readonly name: string;
  readonly lambda: Lambda;
  readonly folder: string;
  readonly docString: string;
}

/** What a database needs of the process around it. */
export interface DatabaseHost {
  moment(): Moment;
  readonly random: Random;
  /** Takes a commit: logs it, has the database `apply` it, and shows it to the rules. Throws if it cannot be logged. */
  commit(commit: Commit): void;
  /** Told of every change that is not a commit, in the same turn and once it is made. */
  restructured(change: Restructuring): void;
  warn(message: string): void;
}

const KEPT_FAILURES = 1000;
/** Views are measured after this many rows, with each batch counting for `BATCH_WEIGHT` more. */
const MEASURING_ROWS = 2048;
const BATCH_WEIGHT = 32;

/** Tables, functions and views, and the way that a batch takes through them. */
export class Database implements Catalog {
  readonly tables = new Map<string, Table>();
  readonly views = new Map<string, View>();
  readonly functions = new Map<string, StoredFunction>();
  settings: EntitySettings = NO_SETTINGS;
  /** The latest, oldest first. */
  readonly failures: IngestionFailure[] = [];
  /** Rises with every change of a definition. */
  generation = 0;
  /** Hears what the stored rows of an `.ingest inline` lack. A copy that only tries a script has no listener. */
  onInlineMisfit: ((origin: { table: string; format: string; message: Message }, misfit: Misfit) => void) | undefined;
  onCaution: Catalog['onCaution'];
  /** Those that were asked of it, for `.show queries`. */
  readonly queries = new QueryLog();
  /** The views that are being backfilled, and are not yet among `views`. */
  readonly backfilling = new Set<View>();
  /** Told when views have new pieces. It resolves once storage has caught up with them. */
  onSealed: (() => Promise<void>) | undefined;
  private rowsUntilMeasuring = 0;
  private policies: UpdatePolicy[] = [];
  private readonly routes = new Map<Table, Route>();
  private readonly reportedFaults = new WeakSet<View>();
  private readonly staging: Staging;

  constructor(
    readonly host: DatabaseHost,
    readonly queryMemory = new QueryMemory(),
    readonly sealing = SEALING_IN_MEMORY,
  ) {
    this.staging = new Staging((source) => this.routeOf(source), new StagingLimits(queryMemory));
  }

  table(name: string): Table {
    const table = this.tables.get(name);
    if (!table) throw unknownName('table', name, this.tables.keys());
    return table;
  }

  view(name: string): View {
    const view = this.views.get(name);
    if (!view) throw unknownName('materialized view', name, this.views.keys());
    return view;
  }

  /** To be called after any change to `tables`, `views`, `functions` or settings. */
  redefined(change: Redefinition | Rollback): void {
    this.settle(change.moment);
    for (const view of this.views.values()) this.reportFault(view);
    this.host.restructured(change);
  }

  /** Draws the consequences of new definitions. The same moment gives the same outcome. */
  settle(moment: Moment): void {
    this.relink();
    for (const view of this.views.values()) this.catchUp(view, moment);
  }

  /** Brings views and policies in line with the definitions, and tells nobody. It moves no rows. */
  relink(): void {
    this.generation++;
    for (const { name } of this.viewsInOrder()) this.views.set(name, this.view(name).rebound());
    this.routes.clear();
    this.policies = [...this.tables.values()].flatMap((target) => this.policiesInto(target));
  }

  /** Each after the view that it builds on. */
  viewsInOrder(): View[] {
    const depthOf = ({ definition }: View): number => (definition.sourceType === 'table' ? 0 : 1);
    return [...this.views.values()].sort((first, second) => depthOf(first) - depthOf(second));
  }

  /** The tables that update policies fill from this one. */
  targetsOf(source: Table): Table[] {
    return this.routeOf(source).policies.map((policy) => policy.target);
  }

  /** This table or view, and all that policies and views fill from it, at any remove. */
  downstreamOf(name: string): Set<string> {
    const names = new Set([name]);
    for (const each of names) {
      const table = this.tables.get(each);
      for (const filled of [...(table ? this.targetsOf(table) : []), ...this.viewsOn(each)]) names.add(filled.name);
    }
    return names;
  }

  /** Whether a policy or a view takes the table's new rows. */
  passesOn(table: Table): boolean {
    const { policies, views } = this.routeOf(table);
    return policies.length + views.length > 0;
  }

  /** Whether a policy or a view looks rows up in the table. */
  isJoined(table: Table): boolean {
    const isDimension = ({ names, sourceName }: View): boolean => sourceName !== table.name && names.has(table.name);
    return this.policies.some((policy) => policy.joins(table)) || [...this.views.values()].some(isDimension);
  }

  viewsOn(sourceName: string): View[] {
    return [...this.views.values()].filter((view) => view.sourceName === sourceName);
  }

  /** Every enabled update policy. */
  updatePolicies(): readonly UpdatePolicy[] {
    return this.policies;
  }

  /** What a batch would add to each table. Throws a `RejectedBatchError` if a transactional policy fails. */
  stage(table: Table, batch: Batch, moment: Moment = this.host.moment()): Commit {
    return this.staging.commitOf(table, batch, moment, (this.host.random() * 2 ** 32) | 0);
  }

  /** Gives the run that the views used, for the rules to go on with. */
  apply({ moment, seed, writes, failures }: Commit): Run {
    const run = new Run(moment.now, seed);
    for (const { table, batch } of writes) {
      const { keepsRows, views } = this.routeOf(table);
      for (const view of views) view.noteGap(table.rows);
      batch.place = keepsRows ? table.rows.append(batch, moment) : undefined;
    }
    for (const { table, batch } of writes) {
      const { views } = this.routeOf(table);
      if (views.length === 0) continue;
      if (batch.length <= limits.chunkRows) this.feedAll(views, batch, run, moment);
      else for (const piece of pieces(batch)) this.feedAll(views, piece, run, moment);
    }
    for (const failure of failures) this.recordFailure(failure);
    return run;
  }

  /** Seals the groups that have gone quiet, and then those of the largest views until the rest fit. */
  fitViews({ uptime }: Moment): Promise<void> | undefined {
    this.rowsUntilMeasuring = MEASURING_ROWS;
    const all: ViewRows[] = [];
    for (const views of [this.views.values(), this.backfilling]) for (const { rows } of views) if (rows) all.push(rows);
    const before = all.map(({ sealed }) => sealed);
    for (const rows of all) rows.sealDue(uptime);
    sealLargest(all, ({ hot }) => hot.groupBytes(), this.sealing.hotBytes);
    sealLargest(all, ({ hot }) => hot.heapBytes(), this.sealing.heapBytes);
    return all.some(({ sealed }, index) => sealed !== before[index]) ? this.onSealed?.() : undefined;
  }

  recordFailure(failure: IngestionFailure): void {
    if (this.failures.push(failure) > KEPT_FAILURES) this.failures.shift();
  }

  softDeletePeriodOf(entity: { readonly settings: EntitySettings }): bigint | undefined {
    return entity.settings.softDeletePeriod ?? this.settings.softDeletePeriod;
  }

  keepsRows(table: Table): boolean {
    return table.capacity !== undefined || this.softDeletePeriodOf(table) !== 0n;
  }

  private feedAll(views: readonly View[], batch: Batch, run: Run, moment: Moment): void {
    for (const view of views) this.feed(view, batch, run, moment);
    this.rowsUntilMeasuring -= batch.length + BATCH_WEIGHT;
    if (this.rowsUntilMeasuring <= 0) void this.fitViews(moment);
  }

  private feed(view: View, batch: Batch, run: Run, moment: Moment): void {
    const known = view.deduplicates ? view.saved().groupCount : 0;
    view.add(batch, run, moment);
    if (view.gap) this.reportFault(view);
    if (view.deduplicates) this.feedChildren(view, known, run, moment);
  }

  /** With the groups that a view has gained since it had `known`. */
  private feedChildren(view: View, known: number, run: Run, moment: Moment): void {
    const children = [...this.views.values(), ...this.backfilling].filter(({ sourceName }) => sourceName === view.name);
    let gap = view.gap?.since ? undefined : view.gap;
    try {
      const rows = !gap && children.length > 0 && view.saved().groupCount > known && view.rows?.newRowsFrom(known);
      if (rows && rows.length > 0) for (const child of children) this.feed(child, rows, run, moment);
    } catch (error) {
      gap = { cause: `It could not tell which rows of '${view.name}' are new: ${messageOf(error)}` };
    }
    for (const child of children) child.gap ??= gap;
  }

  /** Gives a mended view the rows that came while its query did not work, if its source has lost none since. */
  private catchUp(view: View, moment: Moment): void {
    const since = view.gap?.since;
    const rows = this.tables.get(view.sourceName)?.rows;
    if (!since || !rows || view.stall !== undefined) return;
    if (rows.appended - since.appended !== rows.length - since.length) return;
    view.gap = undefined;
    const random = seededRandom(Number(BigInt.asIntN(32, moment.now)));
    for (const batch of rows.snapshot().batches(since.length, [])) {
      this.feed(view, batch, new Run(moment.now, random), moment);
      void this.fitViews(moment);
    }
  }

  private reportFault(view: View): void {
    if (view.fault === undefined || this.reportedFaults.has(view)) return;
    this.reportedFaults.add(view);
    this.host.warn(`The materialized view '${view.name}' cannot be read. ${view.fault}`);
  }

  private routeOf(source: Table): Route {
    let route = this.routes.get(source);
    if (!route) {
      const policies = this.policies.filter((policy) => policy.source === source);
      const views = this.viewsOn(source.name);
      route = { keepsRows: this.keepsRows(source), mayRepeat: this.hasSeveralPathsTo(source), policies, views };
      this.routes.set(source, route);
    }
    return route;
  }

  private hasSeveralPathsTo(table: Table): boolean {
    const upstream = new Set([table]);
    for (const each of upstream) {
      const [first, second] = this.policies.filter(({ target }) => target === each);
      if (second) return true;
      if (first) upstream.add(first.source);
    }
    return false;
  }

  /** A policy that nothing has changed is kept, and its join indexes with it. */
  private policiesInto(target: Table): UpdatePolicy[] {
    return target.settings.updatePolicy
      .filter((entry) => entry.IsEnabled)
      .flatMap((entry) => {
        const isSource = ({ name, capacity }: Table): boolean =>
          !capacity &&
          (entry.SourceIsWildCard ? name !== target.name && matchesPattern(entry.Source, name) : name === entry.Source);
        return [...this.tables.values()]
          .filter(isSource)
          .map(
            (source) =>
              this.policies.find(
                (policy) => policy.entry === entry && policy.source === source && policy.target === target,
              ) ?? new UpdatePolicy(this, source, target, entry),
          );
      });
  }
}
