import { type Batch, batchOf, pieces, slice } from '../../columns/batch.js';
import { columnByteLength } from '../../columns/column.js';
import { rowRange } from '../../columns/rows.js';
import type { Moment } from '../../core/clock.js';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { describeSchema, type Schema } from '../../core/types.js';
import type { Body } from '../../parser/ast.js';
import type { Catalog } from '../binder/catalog.js';
import type { Run } from '../plan/run.js';
import type { Snapshot, Source } from '../plan/source.js';
import type { ChunkList } from './chunk-list.js';
import { Groups } from './groups.js';
import { carriedOver, copyOfColumns, type SavedGroups } from './saved-groups.js';
import { type EntitySettings, NO_SETTINGS, type Table } from './table.js';
import type { Twin } from './twin.js';
import { planView, schemaOf, type ViewDefinition, type ViewPlan } from './view-plan.js';

interface ViewCatalog extends Catalog {
  readonly views: ReadonlyMap<string, View>;
}

/** The state of a view whose query no longer works. */
interface Stalled {
  readonly saved: SavedGroups;
  readonly cause: string;
}

/** Rows of the source that a view has not taken. It cannot be read while there are any. */
export interface Gap {
  readonly cause: string;
  /** Where they start among the rows ever appended to the source. Absent if they cannot be made up. */
  readonly since?: { readonly appended: number; readonly length: number };
}

const MISSED_ROWS = 'It has missed rows of its source.';
const START_AGAIN = 'Clear it, or drop it and create it again with backfill=true.';

function checkedPlan(catalog: ViewCatalog, definition: ViewDefinition, body?: Body): ViewPlan {
  const { name, sourceName, sourceType } = definition;
  const source = sourceType === 'table' ? undefined : catalog.views.get(sourceName);
  if (source && (!source.deduplicates || source.definition.sourceType !== 'table' || sourceName === name)) {
    throw invalid(`A view can be built on '${sourceName}' only while that is 'Table | summarize take_any(*) by ...'.`);
  }
  return planView(catalog, definition, body);
}

/**
 * A `summarize` that never ends. Each batch of its source is added once, and reading it leaves it as it is.
 * Its definition and columns never change: another View takes over its rows.
 */
export class View implements Source {
  readonly stamped = false;
  readonly schema: Schema;
  settings: EntitySettings = NO_SETTINGS;
  gap: Gap | undefined;
  /** When it last took a batch. */
  lastRun: Moment | undefined;
  private current: Snapshot | undefined;

  private constructor(
    private readonly catalog: ViewCatalog,
    readonly definition: ViewDefinition,
    private state: Groups | Stalled,
  ) {
    this.schema = schemaOf(this.saved().layout);
  }

  /** An empty view. */
  static create(catalog: ViewCatalog, definition: ViewDefinition, body?: Body): View {
    return new View(catalog, definition, new Groups(checkedPlan(catalog, definition, body)));
  }

  /** A view that waits for `rebound`. */
  static unbound(catalog: ViewCatalog, definition: ViewDefinition, saved: SavedGroups): View {
    return new View(catalog, definition, { saved, cause: '' });
  }

  get name(): string {
    return this.definition.name;
  }

  get sourceName(): string {
    return this.definition.sourceName;
  }

  get length(): number {
    return this.state instanceof Groups ? this.state.count : this.state.saved.groupCount;
  }

  /** Why its query cannot run, if it cannot. */
  get stall(): string | undefined {
    return this.state instanceof Groups ? undefined : this.state.cause;
  }

  /** Why it cannot be read, if it cannot. */
  get fault(): string | undefined {
    const { stall, gap } = this;
    return stall ?? (gap ? `${gap.cause} ${START_AGAIN}` : this.catalog.views.get(this.sourceName)?.fault);
  }

  /** Whether other views can build on it. */
  get deduplicates(): boolean {
    return this.state instanceof Groups && this.state.plan.deduplicates && this.state.plan.layout.keys.length > 0;
  }

  /** The stored things that its query names. */
  get names(): ReadonlySet<string> {
    return this.state instanceof Groups ? this.state.plan.names : new Set([this.sourceName]);
  }

  /** The same rows under another definition. Throws if it cannot have them. */
  altered(definition: ViewDefinition, body?: Body): View {
    const plan = checkedPlan(this.catalog, definition, body);
    return this.succeededBy(definition, new Groups(plan, carriedOver(this.saved(), plan)));
  }

  /** The view for the definitions as they are now: this one, unless something that it names has changed. */
  rebound(): View {
    if (this.state instanceof Groups && this.state.plan.dependencies.areUnchanged()) return this;
    try {
      const view = this.altered(this.definition);
      // A column that keeps its name can only have widened.
      const hasSameColumns =
        view.schema.length === this.schema.length && view.schema.every(({ name }, at) => name === this.schema[at].name);
      if (this.definition.autoUpdateSchema || hasSameColumns) return view;
      const columns = describeSchema(view.schema);
      throw invalid(`Its query now gives ${columns}. Alter the view to take these columns, or set autoUpdateSchema.`);
    } catch (error) {
      const cause = error instanceof EdgehouseError ? error.reason : messageOf(error);
      return cause === this.stall ? this : this.succeededBy(this.definition, { saved: this.saved(), cause });
    }
  }

  /** Of the part before its `summarize`. Nothing unless it joins the table. */
  twinFor(table: Table): Twin | undefined {
    const { state, catalog } = this;
    if (!(state instanceof Groups) || !this.names.has(table.name)) return undefined;
    const { feed, input, names } = checkedPlan(catalog, this.definition);
    const sources = [...names].flatMap((name) => catalog.tables.get(name) ?? []);
    return { plan: input, subqueries: [], sources, takeOver: () => void Object.assign(state.plan, { feed, input }) };
  }

  /** Throws if the query fails on a batch, while there is still time to refuse it. */
  rehearse(batch: Batch, run: Run): void {
    if (this.state instanceof Groups && this.state.plan.canFail && !this.gap) this.state.rehearse(batch, run);
  }

  /** Told before a batch joins its source. A view that cannot take it remembers the place, to catch up from there. */
  noteGap({ appended, length }: ChunkList): void {
    if (this.stall !== undefined) this.gap ??= { cause: MISSED_ROWS, since: { appended, length } };
  }

  /** Takes a batch of the source, with its time of ingestion. It is too late to refuse it, so this never throws. */
  add(batch: Batch, run: Run, moment: Moment): void {
    if (this.gap) return;
    if (!(this.state instanceof Groups)) {
      this.gap = { cause: MISSED_ROWS };
      return;
    }
    try {
      if (this.state.add(batch, run, moment)) this.current = undefined;
      this.lastRun = moment;
    } catch (error) {
      this.gap = { cause: `It could not take a batch: ${messageOf(error)}` };
      this.state = new Groups(this.state.plan);
      this.current = undefined;
    }
  }

  /** The rows from `start` on, as a view over this one takes them. Valid until the next `add`. */
  rowsFrom(start: number): Batch {
    const { state, length } = this;
    return state instanceof Groups && start < length
      ? slice(batchOf(state.columns(), length), start, length)
      : batchOf([], 0);
  }

  /** The first reader after a change pays for a copy. Ingestion never does. */
  snapshot(): Snapshot {
    const { fault, state, length } = this;
    if (fault !== undefined || !(state instanceof Groups)) {
      const batches = (): never => {
        throw new EdgehouseError('failed', `The materialized view '${this.name}' cannot be read. ${fault}`);
      };
      return { lineage: {}, length, batches };
    }
    if (this.current) return this.current;
    const rows = batchOf(copyOfColumns(state.columns().slice(0, -1), length), length);
    this.current = { lineage: rows, length, batches: (firstRow) => pieces(rows, firstRow) };
    return this.current;
  }

  /** Removes the rows whose last update is too old, and gives their number. Call `restructured` if there were any. */
  expire(isExpired: (moment: Moment) => boolean): number {
    const { state } = this;
    if (!(state instanceof Groups)) return 0;
    return this.remove((row) => {
      const moment = state.updatedAt(row);
      // The one row of a view without keys is there before any update.
      return moment.now !== 0n && isExpired(moment);
    });
  }

  /** Gives the number of rows that went. The query must be working. */
  remove(isUnwanted: (row: number) => boolean): number {
    const { state, length } = this;
    const kept = rowRange(length)
      .subarray(0, length)
      .filter((row) => !isUnwanted(row));
    if (kept.length === length || !(state instanceof Groups)) return 0;
    this.state = new Groups(state.plan, state.saved(), kept);
    this.current = undefined;
    return length - kept.length;
  }

  /** Not a copy: valid until the next `add`. */
  saved(): SavedGroups {
    return this.state instanceof Groups ? this.state.saved() : this.state.saved;
  }

  byteLength(): number {
    if (this.state instanceof Groups) return this.state.byteLength();
    const { keys, accumulators, times } = this.state.saved;
    const columns = [...keys, ...times, ...accumulators.flatMap(({ vectors }) => vectors)];
    return columns.reduce((bytes, column) => bytes + columnByteLength(column), 0);
  }

  /** The part of `byteLength` that is objects. */
  heapBytes(): number {
    return this.state instanceof Groups ? this.state.heapBytes() : 0;
  }

  private succeededBy(definition: ViewDefinition, state: Groups | Stalled): View {
    const { settings, gap, lastRun } = this;
    return Object.assign(new View(this.catalog, definition, state), { settings, gap, lastRun });
  }
}
