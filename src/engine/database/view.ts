import type { Batch } from '../../columns/batch.js';
import { columnByteLength } from '../../columns/column.js';
import type { Moment } from '../../core/clock.js';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { describeSchema, type Schema } from '../../core/types.js';
import type { Body } from '../../parser/ast.js';
import type { Catalog } from '../binder/catalog.js';
import type { Run } from '../plan/run.js';
import type { Snapshot, Source } from '../plan/source.js';
import type { Chunk } from './chunk.js';
import type { ChunkList } from './chunk-list.js';
import { noGroupsOf, type SavedGroups } from './saved-groups.js';
import { type Layer, lengthOf, piecesOf, type SealingLimits } from './sealed/piece.js';
import { type EntitySettings, NO_SETTINGS, type Table } from './table.js';
import type { Twin } from './twin.js';
import { planView, schemaOf, type ViewDefinition, type ViewPlan } from './view-plan.js';
import { ViewRows } from './view-rows.js';

interface ViewCatalog extends Catalog {
  readonly views: ReadonlyMap<string, View>;
  readonly sealing: SealingLimits;
}

/** The state of a view whose query no longer works. */
interface Stalled {
  readonly saved: SavedGroups;
  readonly layers: readonly Layer[];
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
  /** Shared with the Views whose rows it took over. */
  identity = {};
  gap: Gap | undefined;
  /** When it last took a batch. */
  lastRun: Moment | undefined;
  /** The pieces of a merge that is under way. They need files too. */
  merging: Layer = [];

  private constructor(
    private readonly catalog: ViewCatalog,
    readonly definition: ViewDefinition,
    private state: ViewRows | Stalled,
  ) {
    this.schema = schemaOf(this.saved().layout);
    if (state instanceof ViewRows) state.onFailure = (error) => this.fail(error);
  }

  /** An empty view. */
  static create(catalog: ViewCatalog, definition: ViewDefinition, body?: Body): View {
    const plan = checkedPlan(catalog, definition, body);
    return new View(catalog, definition, new ViewRows(plan, noGroupsOf(plan), [], catalog.sealing));
  }

  /** A view that waits for `rebound`. */
  static unbound(catalog: ViewCatalog, definition: ViewDefinition, saved: SavedGroups, layers: readonly Layer[]): View {
    return new View(catalog, definition, { saved, layers, cause: '' });
  }

  get name(): string {
    return this.definition.name;
  }

  get sourceName(): string {
    return this.definition.sourceName;
  }

  /** Absent while its query does not work. */
  get rows(): ViewRows | undefined {
    return this.state instanceof ViewRows ? this.state : undefined;
  }

  get layers(): readonly Layer[] {
    return this.state instanceof ViewRows ? this.state.sealed.layers : this.state.layers;
  }

  get chunks(): Chunk[] {
    const pieces = piecesOf(this.layers);
    return (this.merging.length > 0 ? [...new Set(pieces.concat(this.merging))] : pieces).map(({ chunk }) => chunk);
  }

  /** At least its number of rows: a group that was sealed, and took more rows, counts twice until its parts are merged. */
  get length(): number {
    return this.saved().groupCount + lengthOf(this.layers);
  }

  /** Why its query cannot run, if it cannot. */
  get stall(): string | undefined {
    return this.state instanceof ViewRows ? undefined : this.state.cause;
  }

  /** Why it cannot be read, if it cannot. */
  get fault(): string | undefined {
    const { stall, gap } = this;
    return stall ?? (gap ? `${gap.cause} ${START_AGAIN}` : this.catalog.views.get(this.sourceName)?.fault);
  }

  /** Whether other views can build on it. */
  get deduplicates(): boolean {
    return this.state instanceof ViewRows && this.state.plan.deduplicates && this.state.plan.layout.keys.length > 0;
  }

  /** The stored things that its query names. */
  get names(): ReadonlySet<string> {
    return this.state instanceof ViewRows ? this.state.plan.names : new Set([this.sourceName]);
  }

  /** The same rows under another definition. Throws if it cannot have them. */
  altered(definition: ViewDefinition, body?: Body): View {
    const plan = checkedPlan(this.catalog, definition, body);
    return this.succeededBy(definition, new ViewRows(plan, this.saved(), this.layers, this.catalog.sealing));
  }

  /** For a recovery, which must go on even if a later release no longer takes the query. */
  alteredOrStalled(definition: ViewDefinition): View {
    try {
      return this.altered(definition);
    } catch {
      return this.succeededBy(definition, { saved: this.saved(), layers: this.layers, cause: '' });
    }
  }

  /** The view for the definitions as they are now: this one, unless something that it names has changed. */
  rebound(): View {
    if (this.state instanceof ViewRows && this.state.plan.dependencies.areUnchanged()) return this;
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
      if (cause === this.stall) return this;
      return this.succeededBy(this.definition, { saved: this.saved(), layers: this.layers, cause });
    }
  }

  /** Of the part before its `summarize`. Nothing unless it joins the table. */
  twinFor(table: Table): Twin | undefined {
    const { state, catalog } = this;
    if (!(state instanceof ViewRows) || !this.names.has(table.name)) return undefined;
    const { feed, input, names } = checkedPlan(catalog, this.definition);
    const sources = [...names].flatMap((name) => catalog.tables.get(name) ?? []);
    return { plan: input, subqueries: [], sources, takeOver: () => void Object.assign(state.plan, { feed, input }) };
  }

  /** Throws if the query fails on a batch, while there is still time to refuse it. */
  rehearse(batch: Batch, run: Run): void {
    if (this.state instanceof ViewRows && this.state.plan.canFail && !this.gap) this.state.hot.rehearse(batch, run);
  }

  /** Told before a batch joins its source. A view that cannot take it remembers the place, to catch up from there. */
  noteGap({ appended, length }: ChunkList): void {
    if (this.stall !== undefined) this.gap ??= { cause: MISSED_ROWS, since: { appended, length } };
  }

  /** Takes a batch of the source, with its time of ingestion. It is too late to refuse it, so this never throws. */
  add(batch: Batch, run: Run, moment: Moment): void {
    if (this.gap) return;
    if (!(this.state instanceof ViewRows)) {
      this.gap = { cause: MISSED_ROWS };
      return;
    }
    try {
      this.state.add(batch, run, moment);
      this.lastRun = moment;
    } catch (error) {
      this.fail(error);
    }
  }

  /** It never costs ingestion anything. */
  snapshot(): Snapshot {
    // The length comes first: it adds the rows that wait, which can fail.
    const { length, fault, rows } = this;
    if (fault === undefined && rows) return rows.snapshot();
    const batches = (): never => {
      throw new EdgehouseError('failed', `The materialized view '${this.name}' cannot be read. ${fault}`);
    };
    return { lineage: {}, length, batches };
  }

  /** Its hot groups. Not a copy: valid until the next `add`. */
  saved(): SavedGroups {
    return this.state instanceof ViewRows ? this.state.hot.saved() : this.state.saved;
  }

  /** What it takes in memory, but for its chunks. */
  byteLength(): number {
    if (this.state instanceof ViewRows) return this.state.hot.byteLength();
    const { keys, accumulators, times } = this.state.saved;
    const columns = [...keys, ...times, ...accumulators.flatMap(({ vectors }) => vectors)];
    return columns.reduce((bytes, column) => bytes + columnByteLength(column), 0);
  }

  private fail(error: unknown): void {
    this.gap = { cause: `It could not take a batch: ${messageOf(error)}` };
    const { rows, layers, catalog } = this;
    if (!rows) return;
    const none = { ...noGroupsOf(rows.plan), layout: this.saved().layout };
    this.state = Object.assign(new ViewRows(rows.plan, none, layers, catalog.sealing), { onFailure: rows.onFailure });
  }

  private succeededBy(definition: ViewDefinition, state: ViewRows | Stalled): View {
    const { identity, settings, gap, lastRun } = this;
    return Object.assign(new View(this.catalog, definition, state), { identity, settings, gap, lastRun });
  }
}
