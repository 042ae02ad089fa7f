import type { Moment } from '../core/clock.js';
import type { Ledger } from '../core/ledger.js';
import { MOMENT, record } from '../core/shape.js';
import type { Ticks } from '../core/types.js';
import type { Position } from '../engine/database/sealed/position.js';
import type { StorageHost } from './host.js';

/** How far a reader has come in a view's finished windows. Retention spares those that it is owed. */
export interface WindowMark {
  readonly view: string;
  readonly finishedAfter: Ticks;
  /** It has had all that were finished at this moment. */
  readonly since: Moment;
  /** Set while it is part of the way through those that were finished at a later one. */
  readonly pass?: { readonly until: Moment; readonly next: Position };
}

const MARK = record<WindowMark>({
  view: 'view',
  finishedAfter: 'finishedAfter',
  since: ['since', MOMENT],
  pass: ['pass', record<NonNullable<WindowMark['pass']>>({ until: ['until', MOMENT], next: 'next' })],
});

/** By reader. */
export function windowMarks(engine: Pick<StorageHost, 'ledger'>): Ledger<WindowMark> {
  return engine.ledger('window marks', MARK);
}
