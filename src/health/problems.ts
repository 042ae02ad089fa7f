import { EventEmitter } from 'node:events';
import type { Moment } from '../core/clock.js';
import { TICKS_PER_SECOND, type Ticks } from '../core/types.js';

/** Something that is configured and does not work. */
export interface Problem {
  /** What it concerns, such as `source plugs`. */
  readonly name: string;
  /** It is shown to readers and sent to actions, so it holds no secret. */
  readonly cause: string;
  /** When it began. A new cause does not change this. */
  readonly since: Moment;
  /** The tables whose messages cannot arrive while it lasts. Their devices are not to blame for the silence. */
  readonly unheard: readonly string[];
  /** The sources that it affects, besides the one that it may be named for. */
  readonly sources: readonly string[];
  /** Data is gone already, so its alert does not wait to see whether it lasts. */
  readonly isLoss: boolean;
}

export type ProblemTraits = Partial<Pick<Problem, 'unheard' | 'sources' | 'isLoss'>>;

export type Finding = readonly [name: string, cause: string, traits?: ProblemTraits];

/** Looks at some state, and gives all that is wrong with it now. */
export type Probe = () => Iterable<Finding>;

/** All that is wrong now. Whoever reports a problem clears it when the thing works again, or is removed. */
export class Problems {
  /** `changed` follows a problem that began or ended, or whose cause changed. */
  readonly events = new EventEmitter<{ changed: [name: string] }>();
  private readonly byName = new Map<string, Problem>();
  private readonly probes: Probe[] = [];
  private probed: ReadonlySet<string> = new Set();

  constructor(private readonly moment: () => Moment) {}

  /** Gives false if the same was already reported. */
  report(name: string, cause: string, { unheard = [], sources = [], isLoss = false }: ProblemTraits = {}): boolean {
    const known = this.byName.get(name);
    if (known?.cause === cause && String(known.unheard) === String(unheard)) return false;
    this.byName.set(name, { name, cause, since: known?.since ?? this.moment(), unheard, sources, isLoss });
    this.events.emit('changed', name);
    return true;
  }

  /** Gives false if there was no such problem. */
  clear(name: string): boolean {
    if (!this.byName.delete(name)) return false;
    this.events.emit('changed', name);
    return true;
  }

  /** For state that tells nobody when it changes. Each `review` reports what the probe finds, and clears the rest. */
  watch(probe: Probe): void {
    this.probes.push(probe);
  }

  /** Asks the probes, and gives the list. Call it between commits. */
  review(): Problem[] {
    const findings = new Map<string, Finding>();
    for (const probe of this.probes) {
      for (const finding of probe()) if (!findings.has(finding[0])) findings.set(finding[0], finding);
    }
    for (const name of this.probed) if (!findings.has(name)) this.clear(name);
    for (const finding of findings.values()) this.report(...finding);
    this.probed = new Set(findings.keys());
    return this.list();
  }

  named(name: string): Problem | undefined {
    return this.byName.get(name);
  }

  causeOf(name: string): string | undefined {
    return this.byName.get(name)?.cause;
  }

  /** The oldest first. */
  list(): Problem[] {
    return [...this.byName.values()];
  }

  /** In whole seconds of uptime, which no step of the date can move. */
  ageOf({ since }: Problem): number {
    const age: Ticks = this.moment().uptime - since.uptime;
    return Number(age / TICKS_PER_SECOND);
  }
}
