// Some workspaces make their tables from a program, and so have no script. What their queries fail on then shows what to
// try: a CSV file with a missing table's name, or a time where an Eventstream saw only text.
import type { EdgehouseError } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { UnknownTableError } from '../../engine/binder/tables.js';
import type { Workspace } from './workspace.js';

/** Each costs one more translation of the workspace. */
const MAX_GUESSES = 50;

type Sample = Workspace['samples'][number];

export function missingTables(failures: readonly EdgehouseError[]): string[] {
  const names = failures.flatMap((error) =>
    error instanceof UnknownTableError && error.what === 'table' ? error.wanted : [],
  );
  return [...new Set(names)];
}

function isAbout({ span }: EdgehouseError, column: string): boolean {
  return span?.source.text.slice(span.start, span.end).includes(column) ?? false;
}

export class Guesses {
  /** The files that stand for tables. */
  readonly samples: Sample[] = [];
  /** By table and name, the columns that were recorded as text. */
  private readonly texts = new Map<string, { readonly name: string; isTime?: boolean }>();

  /** The columns that an Eventstream recorded for a table, with the types that suit the queries. */
  typed(table: string, recorded: Schema): Schema {
    return recorded.map(({ name, type }) => {
      if (type !== 'string') return { name, type };
      const key = JSON.stringify([table, name]);
      if (!this.texts.has(key)) this.texts.set(key, { name });
      return { name, type: this.texts.get(key)?.isTime ? 'datetime' : type };
    });
  }

  /** Translates again after each guess, and gives the best translation. */
  async settle<T extends { readonly failures: readonly EdgehouseError[] }>(
    workspace: Workspace,
    translate: () => Promise<T>,
  ): Promise<T> {
    let best = await translate();
    for (let count = 0; count < MAX_GUESSES; count++) {
      if (this.addSamples(workspace, missingTables(best.failures))) {
        best = await translate();
        continue;
      }
      const { failures } = best;
      const text = [...this.texts.values()].find(
        ({ name, isTime }) => isTime === undefined && failures.some((error) => isAbout(error, name)),
      );
      if (!text) break;
      text.isTime = true;
      const tried = await translate();
      // A query that gets as far as another missing table has gained too.
      const [before, after] = [best, tried].map((each) =>
        each.failures.filter((error) => !(error instanceof UnknownTableError)),
      );
      text.isTime = after.length < before.length;
      if (text.isTime) best = tried;
    }
    return best;
  }

  /** Only where one file has the name. Gives whether any is new. */
  private addSamples({ samples }: Workspace, tables: readonly string[]): boolean {
    const found = tables
      .map((table) => samples.filter(({ name }) => name === table))
      .flatMap((files) => (files.length === 1 && !this.samples.includes(files[0]) ? files : []));
    this.samples.push(...found);
    return found.length > 0;
  }
}
