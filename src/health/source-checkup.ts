import type { HealthHost } from './host.js';
import type { Finding } from './problems.js';

/** Fewer bad messages in a row than this are a device's slips, which `DeadLetters` is there for. */
const UNREAD_IN_A_ROW = 10;

/** Finds the sources that can read none of what they get, as with a wrong `format`. */
export class SourceCheckup {
  private sources: readonly string[] = [];

  constructor(private readonly engine: HealthHost) {}

  /** Starts afresh, since a change to the project may have mended them. */
  watch(sources: readonly string[]): void {
    this.sources = sources;
    this.engine.intake.unreadInARow.clear();
  }

  *findings(): Generator<Finding> {
    for (const source of this.sources) {
      const count = this.engine.intake.unreadInARow.get(source) ?? 0;
      if (count < UNREAD_IN_A_ROW) continue;
      const cause = `The source '${source}' could read none of its last ${count} messages. DeadLetters has the reasons.`;
      yield [`messages ${source}`, cause, { sources: [source] }];
    }
  }
}
