import { type Backoff, backoffDelay, outcomeOf } from '../connector/retry.js';
import { messageOf } from '../core/errors.js';
import type { Ledger } from '../core/ledger.js';
import { Routine } from '../core/routine.js';
import { record } from '../core/shape.js';
import { TICKS_PER_MINUTE, type Ticks } from '../core/types.js';
import { type Letter, lettersBetween, removeLetters } from '../runtime/dead-letters/letters.js';
import { DEAD_LETTERS, FORWARD_SOURCE } from '../runtime/dead-letters/table.js';
import type { Engine } from '../runtime/engine.js';

/** A cluster's nodes can go by an old schema for some minutes after it has changed. */
const RETRIED_FOR = 15n * TICKS_PER_MINUTE;
const BACKOFF: Backoff = { firstSeconds: 10, longestSeconds: 120 };
/** Over all forwards. Further letters are tried again only on request. */
const MAX_RETRIED = 10_000;

interface Refused {
  readonly forward: string;
  readonly until: Ticks;
}

const REFUSED = record<Refused>({ forward: 'forward', until: 'until' });

/** By the letter's id. `until` is an uptime. */
export function refusedLedger(engine: Engine): Ledger<Refused> {
  return engine.ledger('refused rows', REFUSED);
}

/** Sends one forward's new dead letters again for a while. One that is taken leaves `DeadLetters`. */
export class RefusedRows {
  private readonly ledger: Ledger<Refused>;
  private readonly routine: Routine;
  private rounds = 0;

  constructor(
    private readonly engine: Engine,
    private readonly forward: string,
    private readonly resend: (letter: Letter) => Promise<void>,
  ) {
    this.ledger = refusedLedger(engine);
    this.routine = new Routine(engine.clock, async () => {
      await this.round().catch((error) =>
        engine.log('warn', `Rows that were sent stay in ${DEAD_LETTERS}. ${messageOf(error)}`),
      );
      if (this.hasLetters()) return this.pause();
      this.rounds = 0;
      return undefined;
    });
    if (this.hasLetters()) this.routine.runWithin(this.pause());
  }

  add(letterId: bigint): void {
    if (this.ledger.entries.size >= MAX_RETRIED) return;
    this.ledger.set(String(letterId), { forward: this.forward, until: this.engine.moment().uptime + RETRIED_FOR });
    this.routine.runWithin(this.pause());
  }

  close(): Promise<void> {
    return this.routine.close();
  }

  private hasLetters(): boolean {
    return [...this.ledger.entries.values()].some(({ forward }) => forward === this.forward);
  }

  private pause(): Ticks {
    return backoffDelay(BACKOFF, this.rounds + 1);
  }

  private async round(): Promise<void> {
    const { engine, ledger } = this;
    const taken = new Set<bigint>();
    this.rounds++;
    for (const [key, { forward, until }] of [...ledger.entries]) {
      if (forward !== this.forward) continue;
      const id = BigInt(key);
      try {
        const [letter] = lettersBetween(engine.database, id - 1n, id, { source: FORWARD_SOURCE + forward });
        if (letter) await this.resend(letter).then(() => taken.add(id));
        else ledger.delete(key);
      } catch (error) {
        // An outage says nothing of the row, so it does not end its tries.
        if (outcomeOf(error).maxRefusals === undefined) break;
        if (engine.moment().uptime >= until) ledger.delete(key);
      }
    }
    for (const id of taken) ledger.delete(String(id));
    removeLetters(engine.database, taken);
    if (taken.size > 0)
      engine.log('info', `The forward '${this.forward}' has sent ${taken.size} of its refused rows after all.`);
  }
}
