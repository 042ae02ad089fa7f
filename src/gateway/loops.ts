import { ruleOrigin } from '../connector/connector.js';
import { mayTake, type Publishing } from '../net/mqtt/publishing.js';
import { mqttSourcesAmong } from '../net/mqtt/source.js';
import type { Project } from '../project/load.js';
import { ALERTS } from '../runtime/alerts-table.js';
import { DEAD_LETTERS } from '../runtime/dead-letters/table.js';
import type { Engine } from '../runtime/engine.js';

/**
 * Tells which tables may not take what an action or a forward publishes: those whose rows could make it publish again.
 * Rows lead on through update policies, views and rules, and through the messages of other actions and forwards.
 */
export class Loops {
  /** By table: every table, view and rule that its rows lead to. */
  private readonly reached = new Map<string, ReadonlySet<string>>();

  constructor(
    private readonly engine: Engine,
    private config: Project['config'],
  ) {
    engine.events.on('restructured', () => this.reached.clear());
  }

  use(config: Project['config']): void {
    this.config = config;
    this.reached.clear();
  }

  readonly leadsTo = (table: string, origin: string): boolean => {
    let reached = this.reached.get(table);
    if (!reached) this.reached.set(table, (reached = this.reachedFrom(table)));
    return reached.has(origin);
  };

  private reachedFrom(first: string): ReadonlySet<string> {
    const { database, rules } = this.engine;
    const { actions = {}, forward = [] } = this.config;
    const reached = new Set([first]);
    for (const name of reached) {
      const next = [
        ...database.downstreamOf(name),
        ...forward.flatMap(({ table, mqtt }) => (table === name ? this.tablesTaking(mqtt) : [])),
        ...rules
          .readersOf(name)
          .flatMap((rule) => [
            ruleOrigin(rule.name),
            ALERTS,
            ...(rule.actions ?? []).flatMap((action) => this.tablesTaking(actions[action]?.mqtt)),
          ]),
      ];
      for (const each of next) reached.add(each);
    }
    // Any message can become a dead letter.
    for (const { name } of rules.readersOf(DEAD_LETTERS)) reached.add(ruleOrigin(name));
    return reached;
  }

  private tablesTaking(publisher: Publishing | undefined): string[] {
    const sources = mqttSourcesAmong(this.config.sources);
    return publisher ? sources.filter((source) => mayTake(source, publisher)).map(({ table }) => table) : [];
  }
}
