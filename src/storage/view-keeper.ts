import { setImmediate } from 'node:timers/promises';
import { messageOf } from '../core/errors.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import { layersToMerge, mergeLayers } from '../engine/database/sealed/layer-merge.js';
import { bytesOf, type Layer } from '../engine/database/sealed/piece.js';
import { EVERYWHERE, meet, type Span } from '../engine/database/sealed/position.js';
import { SealedGroups } from '../engine/database/sealed/sealed-groups.js';
import type { View } from '../engine/database/view.js';
import type { ViewRows } from '../engine/database/view-rows.js';
import type { Counter } from '../health/metrics.js';
import type { Finding } from '../health/problems.js';
import type { StorageHost } from './host.js';

const RETRY_DELAY = 10n * TICKS_PER_MINUTE;
/** A merge takes one more step in each turn for every so many layers, so that it keeps up with any rate of sealing. */
const LAYERS_PER_STEP = 8;

export interface KeeperHost {
  /** Chunks have joined views. It resolves once there is room for more. */
  added(): Promise<void> | undefined;
  /** Expired rows that took this much memory have left views. */
  removed(bytes: number): void;
}

interface Expiry {
  /** The last uptime of update that is to go. */
  readonly through: Ticks;
  readonly count: (rows: number) => void;
}

/** Merges the layers of views and removes their expired rows, one job at a time and in short steps. */
export class ViewKeeper {
  private running: Promise<void> | undefined;
  private isClosed = false;
  private readonly expiring = new WeakMap<View, Expiry>();
  private readonly failures = new WeakMap<View, { readonly cause: string; readonly retryAt: Ticks }>();
  private readonly expired: Counter;

  constructor(
    private readonly engine: StorageHost,
    private readonly host: KeeperHost,
  ) {
    this.expired = expiredRows(engine);
    engine.database.onSealed = async () => {
      const running = this.wake();
      // Not at once: views seal in the middle of a commit.
      await setImmediate();
      if (!this.isClosed) await host.added();
      await running;
    };
    engine.events.on('restructured', () => void this.wake());
    engine.events.on('closing', () => {
      this.isClosed = true;
    });
    engine.problems.watch(() => this.findings());
    void this.wake();
  }

  /** Removes the rows that were last updated at this uptime or before: at once, unless the view has sealed groups. */
  expire(
    view: View,
    through: Ticks,
    count = (rows: number): void => void (this.expired.for({ table: view.name }).value += rows),
  ): Promise<void> | undefined {
    if (view.layers.length === 0) return void this.expireSpan(view, { through, count });
    if (through > (this.expiring.get(view)?.through ?? -1n)) this.expiring.set(view, { through, count });
    return this.wake();
  }

  private wake(): Promise<void> | undefined {
    if (!this.running && this.nextView()) this.running = this.run();
    return this.running;
  }

  private get views(): View[] {
    const { views, backfilling } = this.engine.database;
    return [...views.values(), ...backfilling];
  }

  /** The one with the most layers, of those that have work. */
  private nextView(): View | undefined {
    const { uptime } = this.engine.moment();
    return this.views
      .filter((view) => !this.isClosed && view.rows && uptime >= (this.failures.get(view)?.retryAt ?? 0n))
      .sort((left, right) => right.layers.length - left.layers.length)
      .find((view) => this.expiring.has(view) || layersToMerge(view.layers).length > 0);
  }

  private async run(): Promise<void> {
    await setImmediate();
    for (let view = this.nextView(); view?.rows; view = this.nextView()) {
      try {
        await (this.expiring.has(view) ? this.expireSealed(view, view.rows) : this.merge(view, view.rows));
        this.failures.delete(view);
      } catch (error) {
        const cause = `The sealed rows of the view '${view.name}' cannot be merged or expired. ${messageOf(error)}`;
        this.failures.set(view, { cause, retryAt: this.engine.moment().uptime + RETRY_DELAY });
      }
      view.merging = [];
    }
    this.running = undefined;
  }

  private isCurrent(view: View, rows: ViewRows): boolean {
    return !this.isClosed && view.rows === rows && this.views.includes(view);
  }

  private async merge(view: View, rows: ViewRows): Promise<void> {
    const chosen = layersToMerge(view.layers);
    const { columns, limits } = rows.sealed;
    let [steps, stored] = [0, 0];
    let merged: Layer = [];
    for (merged of mergeLayers(new SealedGroups(chosen, columns, limits))) {
      view.merging = merged;
      const hasNewPiece = merged.length > stored && !chosen.some((layer) => layer.includes(merged[merged.length - 1]));
      stored = merged.length;
      if (hasNewPiece) await this.host.added();
      if (++steps * LAYERS_PER_STEP >= view.layers.length) steps = await setImmediate(0);
      // A command may have altered the view, or deleted rows.
      if (!this.isCurrent(view, rows) || !chosen.every((layer) => view.layers.includes(layer))) return;
    }
    rows.useLayers(view.layers.toSpliced(view.layers.indexOf(chosen[0]), chosen.length, merged));
    view.merging = [];
    // The old files go with the next checkpoint, which a merge is not worth bringing forward.
    await this.host.added();
  }

  private async expireSealed(view: View, rows: ViewRows): Promise<void> {
    const expiry = this.expiring.get(view) as Expiry;
    const { through } = expiry;
    this.expiring.delete(view);
    rows.sealThrough(through);
    const due = rows.sealed.pieces.filter(({ updates }) => updates.least <= through);
    for (const span of rows.sealed.cut(EVERYWHERE).filter((each) => due.some((piece) => meet(piece, each)))) {
      this.expireSpan(view, expiry, span);
      await this.host.added();
      await setImmediate();
      if (!this.isCurrent(view, rows)) return;
    }
  }

  private expireSpan(view: View, { through, count }: Expiry, span?: Span): void {
    const sizeOf = (): number => view.byteLength() + bytesOf(view.layers.flat());
    const { name, rows } = view;
    const [bytes, before] = [sizeOf(), rows?.expiredCount ?? 0];
    // A piece that cannot be read must fail here, and not in the log at every start.
    if (span) rows?.checkReadable(span);
    this.engine.record({ kind: 'viewExpiry', view: name, through, span });
    count((rows?.expiredCount ?? 0) - before);
    this.host.removed(Math.max(0, bytes - sizeOf()));
  }

  private *findings(): Generator<Finding> {
    for (const view of this.views) {
      const failure = this.failures.get(view);
      if (failure) yield [`files of ${view.name}`, failure.cause];
    }
  }
}

export function expiredRows({ metrics }: StorageHost): Counter {
  return metrics.counter('edgehouse_expired_rows_total', 'Rows that a retention policy removed.');
}
