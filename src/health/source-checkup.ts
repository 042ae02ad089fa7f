import type { Engine } from '../runtime/engine.js';
import type { Finding } from './problems.js';

/** Fewer bad messages in a row than this are a device's slips, which `DeadLetters` is there for. */
const LETTERS_IN_A_ROW = 10;

interface Counts {
  readonly messages: number;
  readonly letters: number;
  readonly lettersInARow: number;
}

/** Finds the sources that can read none of what they get, as with a wrong `format`. */
export class SourceCheckup {
  private counts = new Map<string, Counts>();
  private policyFailures = 0;

  constructor(private readonly engine: Engine) {}

  /** Starts afresh, since a change to the project may have mended them. */
  watch(sources: readonly string[]): void {
    this.counts = new Map(sources.map((source) => [source, { ...this.countsOf(source), lettersInARow: 0 }]));
  }

  *findings(): Generator<Finding> {
    this.engine.intake.flush();
    // What a policy rejects is the policy's problem.
    const earlierFailures = this.policyFailures;
    this.policyFailures = this.total('edgehouse_policy_failures_total');
    for (const [source, before] of this.counts) {
      const { messages, letters } = this.countsOf(source);
      const newLetters = letters - before.letters;
      const isUnbroken = newLetters >= messages - before.messages && this.policyFailures === earlierFailures;
      const lettersInARow = isUnbroken ? before.lettersInARow + newLetters : 0;
      this.counts.set(source, { messages, letters, lettersInARow });
      if (lettersInARow < LETTERS_IN_A_ROW) continue;
      const cause = `The source '${source}' could read none of its last ${lettersInARow} messages. DeadLetters has the reasons.`;
      yield [`messages ${source}`, cause, { sources: [source] }];
    }
  }

  private countsOf(source: string): Omit<Counts, 'lettersInARow'> {
    return {
      messages: this.total('edgehouse_messages_total', source),
      letters: this.total('edgehouse_dead_letters_total', source),
    };
  }

  private total(metric: string, source?: string): number {
    const samples = [...(this.engine.metrics.named(metric)?.samples() ?? [])];
    return samples.reduce((sum, { labels, value }) => sum + (labels.source === source ? value : 0), 0);
  }
}
