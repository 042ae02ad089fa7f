import { BEGINNING } from '../engine/database/finished-windows.js';
import { finishedAfterOf } from '../rules/table-plan.js';
import type { Engine } from '../runtime/engine.js';
import { FORWARD_HOLDER, retentionHolds } from '../storage/retention.js';
import { type WindowMark, windowMarks } from '../storage/window-marks.js';
import { Cursor, type Position } from './cursor.js';
import { countSkipped, type RowCursor } from './row-cursor.js';
import { type ForwardConfig, forwardNameOf } from './settings.js';
import { WindowCursor } from './window-cursor.js';

/**
 * The cursors of an engine, by the names of their forwards.
 * Make it before a project's scripts run, so that the stored cursors follow what those do to their tables.
 */
export class Cursors {
  private readonly byName = new Map<string, Cursor>();
  private readonly windowsByName = new Map<string, WindowCursor>();

  constructor(private readonly engine: Engine) {
    const { metrics, events } = engine;
    metrics.gauge('edgehouse_forward_unsent_rows', 'Rows that wait to be forwarded.', () =>
      [...this.byName, ...this.windowsByName].map(([forward, { backlog }]) => ({
        labels: { forward },
        value: backlog,
      })),
    );
    for (const [holder, position] of retentionHolds(engine).entries) {
      if (holder.startsWith(FORWARD_HOLDER)) this.open(holder.slice(FORWARD_HOLDER.length), position as Position);
    }
    events.on('rows', (table) => {
      for (const cursor of this.byName.values()) if (cursor.table === table) cursor.onGrown?.();
    });
    events.on('restructured', (change) => {
      if (change.kind !== 'rules') for (const cursor of this.byName.values()) cursor.restructured(change);
    });
  }

  /** A cursor for each forward, in order. */
  arrange(configs: readonly ForwardConfig[]): RowCursor[] {
    const isOfView = ({ table }: ForwardConfig): boolean => this.engine.database.views.has(table);
    const ofViews = this.arrangeWindows(configs.filter(isOfView));
    const ofTables = this.arrangeTables(configs.filter((config) => !isOfView(config)));
    return configs.flatMap((config): RowCursor[] => (isOfView(config) ? ofViews : ofTables).splice(0, 1));
  }

  /** A forward that is new or changed takes over the mark of one that has gone from the same view. Other marks end. */
  private arrangeWindows(configs: readonly ForwardConfig[]): WindowCursor[] {
    const { engine, windowsByName } = this;
    const marks = windowMarks(engine);
    const isKept = (name: string, { view, finishedAfter }: WindowMark): boolean =>
      configs.some(
        (config) =>
          forwardNameOf(config) === name && config.table === view && finishedAfterOf(config) === finishedAfter,
      );
    const spare = [...marks.entries].filter(
      ([key, mark]) => key.startsWith(FORWARD_HOLDER) && !isKept(key.slice(FORWARD_HOLDER.length), mark),
    );
    for (const [key] of spare) {
      windowsByName.get(key.slice(FORWARD_HOLDER.length))?.close();
      windowsByName.delete(key.slice(FORWARD_HOLDER.length));
      marks.delete(key);
    }
    const cursors = configs.map((config) => {
      const name = forwardNameOf(config);
      const known = windowsByName.get(name);
      if (known) return known;
      const stored = marks.get(FORWARD_HOLDER + name);
      const inherited = stored ? -1 : spare.findIndex(([, { view }]) => view === config.table);
      const mark = stored ?? this.firstMarkOf(config, inherited < 0 ? undefined : spare.splice(inherited, 1)[0][1]);
      const cursor = new WindowCursor(engine, FORWARD_HOLDER + name, mark);
      if (!stored) cursor.save(mark);
      windowsByName.set(name, cursor);
      return cursor;
    });
    for (const [key, { view }] of spare)
      engine.log(
        'warn',
        `The forward '${key.slice(FORWARD_HOLDER.length)}' no longer reads '${view}'. Its unsent windows will not be sent.`,
      );
    return cursors;
  }

  /** Under a shorter `finishedAfter` an inherited mark goes back in time, so that it passes no window unsent. */
  private firstMarkOf(config: ForwardConfig, inherited: WindowMark | undefined): WindowMark {
    const finishedAfter = finishedAfterOf(config);
    const names = { view: config.table, finishedAfter };
    if (!inherited) return { ...names, since: config.backfill ? BEGINNING : this.engine.moment() };
    const shift = finishedAfter < inherited.finishedAfter ? finishedAfter - inherited.finishedAfter : 0n;
    return { ...names, since: { now: inherited.since.now + shift, uptime: inherited.since.uptime + shift } };
  }

  /** A new forward takes over the position of one that has gone from the same table. Other positions end. */
  private arrangeTables(configs: readonly ForwardConfig[]): Cursor[] {
    const isFor = ({ position }: Cursor, { table }: ForwardConfig): boolean =>
      position.table === table || position.configured === table;
    const spare = [...this.byName].filter(
      ([name, cursor]) => !configs.some((config) => forwardNameOf(config) === name && isFor(cursor, config)),
    );
    for (const [name] of spare) {
      this.byName.delete(name);
      retentionHolds(this.engine).delete(FORWARD_HOLDER + name);
    }
    const cursors = configs.map((config) => {
      const name = forwardNameOf(config);
      const known = this.byName.get(name);
      if (known) return known;
      const inherited = spare.findIndex(([, cursor]) => isFor(cursor, config));
      const position = inherited < 0 ? this.startOf(config) : spare.splice(inherited, 1)[0][1].position;
      retentionHolds(this.engine).set(FORWARD_HOLDER + name, position);
      return this.open(name, position);
    });
    for (const [index, cursor] of cursors.entries()) cursor.configure(configs[index].table);
    for (const [name, { unsent, position }] of spare) {
      if (unsent > 0) countSkipped(this.engine, name, unsent, 'removed', `it no longer reads '${position.table}'`);
    }
    return cursors;
  }

  private startOf({ table, backfill }: ForwardConfig): Position {
    const { appended, length } = this.engine.database.table(table).rows;
    return { table, configured: table, firstRow: backfill ? appended - length : appended };
  }

  private open(name: string, position: Position): Cursor {
    const cursor = new Cursor(this.engine, name, position);
    this.byName.set(name, cursor);
    return cursor;
  }
}
