import { systemClock } from '../../core/clock.js';
import type { Catalog } from '../../engine/binder/catalog.js';
import { functions } from '../../engine/functions/registry.js';
import { finish } from '../../engine/plan/plan.js';
import { pinnedRun, prepareQuery, type ResultTable, resultsOf } from '../../engine/query.js';
import { isCommand } from '../../parser/is-command.js';

class NeedsDatabase {}

/** Stands for what only a server knows. */
class StoredFunctions extends Map<string, never> {
  override get(name: string): undefined {
    if (!functions.has(name)) throw new NeedsDatabase();
  }
}

/** Any look at the tables counts, so that `search` and `union *` are never answered as if there were none. */
const UNKNOWN_CATALOG: Catalog = {
  get tables(): never {
    throw new NeedsDatabase();
  },
  get views(): never {
    throw new NeedsDatabase();
  },
  functions: new StoredFunctions(),
};

/** The results of a query that uses nothing stored, and undefined for any other. */
export function standaloneResults(text: string): ResultTable[] | undefined {
  if (isCommand(text)) return undefined;
  try {
    const query = prepareQuery({ text }, { catalog: UNKNOWN_CATALOG });
    return finish(resultsOf(query, pinnedRun([], systemClock.now(), Math.random)));
  } catch (error) {
    if (error instanceof NeedsDatabase) return undefined;
    throw error;
  }
}
