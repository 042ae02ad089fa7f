import { attempt, EdgehouseError, invalid } from '../../core/errors.js';
import type { Database } from '../../engine/database/database.js';
import { Inexpressible } from '../../rules/reflex/format.js';
import type { Guesses } from './guesses.js';
import type { Databases, Item } from './workspace.js';

export interface Remark {
  /** The file of the item that it is about. */
  readonly item: string;
  readonly outcome: 'Left out' | 'Changed' | 'To do';
  readonly subject: string;
  readonly reason: string;
}

/** Takes what the import of one item leaves out or changes. */
export class Report {
  constructor(
    private readonly remarks: Remark[],
    private readonly item: Pick<Item, 'label'>,
    private readonly failures: EdgehouseError[],
  ) {}

  add(outcome: Remark['outcome'], subject: string, reason: string): void {
    this.remarks.push({ item: this.item.label, outcome, subject, reason });
  }

  /** Reports the subject as not running if `bind` refuses. Gives whether it runs. */
  checkRuns(subject: string, bind: () => unknown): boolean {
    const outcome = attempt(bind);
    if (!(outcome instanceof EdgehouseError)) return true;
    this.failures.push(outcome);
    this.add('To do', subject, `It does not run. ${outcome.reason}`);
    return false;
  }

  /** Gives what `work` gives or, if it refuses, reports the subject as left out. */
  async orLeaveOut<T>(subject: string, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof EdgehouseError || error instanceof Inexpressible)) throw error;
      if (error instanceof EdgehouseError) this.failures.push(error);
      this.add('Left out', subject, error instanceof EdgehouseError ? error.reason : error.message);
      return undefined;
    }
  }
}

/** What the import of every item works with. */
export interface Context {
  /** Has the schema so far, and no rows. */
  readonly database: Database;
  readonly databases: Databases;
  readonly guesses: Guesses;
  readonly report: Report;
}

export function belongsElsewhere(database: string): EdgehouseError {
  return invalid(`It belongs to the database '${database}'.`);
}

/** `wanted` or, if that is taken, the same with a number. */
export function unusedName(wanted: string, isTaken: (name: string) => boolean, separator = ' '): string {
  let name = wanted;
  for (let number = 2; isTaken(name); number++) name = `${wanted}${separator}${number}`;
  return name;
}
