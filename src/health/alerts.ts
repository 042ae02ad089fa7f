import { randomUUID } from 'node:crypto';
import type { Ledger } from '../core/ledger.js';
import { record } from '../core/shape.js';
import { type Schema, TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import type { Alert, AlertState } from '../rules/alert.js';
import { ticksOf } from '../rules/duration.js';
import { toDynamic } from '../values/dynamic.js';
import type { Dynamic } from '../values/value.js';
import { Episode } from './episode.js';
import type { HealthHost } from './host.js';
import type { Problem } from './problems.js';
import type { HealthConfig } from './settings.js';

export const HEALTH_RULE = 'edgehouse-health';

/** The row of its alerts, which the templates of actions can name. */
export const HEALTH_COLUMNS: Schema = [
  { name: 'Subject', type: 'string' },
  { name: 'Problem', type: 'string' },
  { name: 'Since', type: 'datetime' },
];

const DEFAULT_DELAY = '30s';
const LONGEST_CAUSE = 2000;
const DIRECT_RETRY = TICKS_PER_MINUTE;

/** A problem whose alert has gone out, and which is owed a resolved notice. */
interface Raised {
  readonly cause: string;
  readonly since: Ticks;
}

const RAISED = record<Raised>({ cause: 'cause', since: 'since' });

/** Sends each problem that lasts as one alert, and resolves it when it is over, also across a restart. */
export class HealthAlerts {
  config: HealthConfig | undefined;
  private readonly raised: Ledger<Raised>;
  /** Each recent problem as it was last seen, by name. */
  private readonly recent = new Map<string, { readonly problem: Problem; readonly episode: Episode }>();
  private readonly started: Ticks;
  private isClosed = false;

  constructor(
    private readonly engine: HealthHost,
    /** Tries an alert's actions once, past the outbox. */
    private readonly sendNow: (alert: Alert) => Promise<readonly { action: string; delivered: boolean }[]>,
  ) {
    this.raised = engine.ledger('health alerts', RAISED);
    this.started = engine.moment().uptime;
    // A problem can come and go between two reviews.
    engine.problems.events.on('changed', (name) => this.observe(name));
  }

  /** To be called about each second, with what is wrong now. */
  update(problems: readonly Problem[]): void {
    const { config, raised, recent } = this;
    const { uptime } = this.engine.moment();
    for (const { name } of problems) this.observe(name);
    for (const [name, { episode }] of recent) if (episode.isForgotten(uptime)) recent.delete(name);
    if (!config) {
      raised.deleteWhere(() => true);
      return;
    }
    const delay = ticksOf(config.after ?? DEFAULT_DELAY);
    for (const { episode, problem } of recent.values()) {
      if (!episode.isOver(uptime) && (problem.isLoss || episode.duration >= delay)) this.announce(problem);
    }
    for (const [name, note] of [...raised.entries]) {
      // After a restart, a problem needs some time to show itself again.
      if (!(recent.get(name)?.episode.isOver(uptime) ?? uptime - this.started >= delay)) continue;
      raised.delete(name);
      this.raise('resolved', name, note);
    }
  }

  close(): void {
    this.isClosed = true;
  }

  private observe(name: string): void {
    const { uptime } = this.engine.moment();
    const problem = this.engine.problems.named(name);
    const episode = this.recent.get(name)?.episode;
    if (problem) {
      episode?.failed(uptime);
      this.recent.set(name, { problem, episode: episode ?? new Episode(uptime) });
    } else episode?.worked();
  }

  private announce({ name, cause, since, isLoss }: Problem): void {
    const known = this.raised.get(name);
    const note = { cause: cause.slice(0, LONGEST_CAUSE), since: known?.since ?? since.now };
    // An outage that ends in a loss says so in its resolved notice.
    if (!known || (isLoss && known.cause !== note.cause)) this.raised.set(name, note);
    if (!known) this.raise('firing', name, note);
  }

  private raise(state: AlertState, name: string, { cause, since }: Raised): void {
    const { engine } = this;
    const moment = engine.moment();
    const alert: Alert = {
      id: randomUUID(),
      rule: HEALTH_RULE,
      object: name,
      time: moment.now,
      value: null,
      message: state === 'firing' ? cause : `This is over: ${cause}`,
      row: new Map<string, Dynamic>([
        ['Subject', name],
        ['Problem', cause],
        ['Since', toDynamic(since, 'datetime')],
      ]),
      state,
      actions: this.config?.actions ?? [],
    };
    engine.record({ kind: 'alert', alert, moment });
    void this.sendIfDiskFails(alert, alert.actions);
  }

  /** The outbox holds an alert until the disk has it, and this one may be the news that the disk has failed. */
  private async sendIfDiskFails(alert: Alert, actions: readonly string[]): Promise<void> {
    const { engine } = this;
    try {
      await engine.durable();
    } catch {
      if (this.isClosed) return;
      const outcomes = await this.sendNow({ ...alert, actions });
      const left = outcomes.filter(({ delivered }) => !delivered).map(({ action }) => action);
      if (left.length > 0)
        engine.clock.at(engine.clock.monotonic() + DIRECT_RETRY, () => void this.sendIfDiskFails(alert, left));
    }
  }
}
