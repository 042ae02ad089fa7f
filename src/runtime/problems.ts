import { EventEmitter } from 'node:events';
import type { Moment } from '../core/clock.js';

/** Something that is configured and does not work. */
export interface Problem {
  /** What it concerns, such as `source plugs`. */
  readonly name: string;
  readonly cause: string;
  /** When it began. A new cause does not change this. */
  readonly since: Moment;
  /** The tables whose messages cannot arrive while it lasts. Their devices are not to blame for the silence. */
  readonly unheard: readonly string[];
}

/** All that is wrong now. Whoever reports a problem clears it when the thing works again, or is removed. */
export class Problems {
  /** `changed` follows a problem that began or ended, or whose cause changed. */
  readonly events = new EventEmitter<{ changed: [name: string] }>();
  private readonly byName = new Map<string, Problem>();

  constructor(private readonly moment: () => Moment) {}

  /** Gives false if the same was already reported. */
  report(name: string, cause: string, { unheard = [] }: Partial<Pick<Problem, 'unheard'>> = {}): boolean {
    const known = this.byName.get(name);
    if (known?.cause === cause && String(known.unheard) === String(unheard)) return false;
    this.byName.set(name, { name, cause, since: known?.since ?? this.moment(), unheard });
    this.events.emit('changed', name);
    return true;
  }

  /** Gives false if there was no such problem. */
  clear(name: string): boolean {
    if (!this.byName.delete(name)) return false;
    this.events.emit('changed', name);
    return true;
  }

  causeOf(name: string): string | undefined {
    return this.byName.get(name)?.cause;
  }

  /** The oldest first. */
  list(): Problem[] {
    return [...this.byName.values()];
  }
}
