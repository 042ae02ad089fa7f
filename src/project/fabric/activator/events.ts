// What a rule of Activator's reads, in our terms. A source's query that only filters and extends one table is taken
// apart, so that the rule can watch that table row by row. Any other query is run on a cadence, as Activator runs it.
import { durationText } from '../../../core/duration-text.js';
import type { Schema } from '../../../core/types.js';
import type { Catalog } from '../../../engine/binder/catalog.js';
import { mentions, piecesOf, unwrapped, withNamesReplaced, withoutRender } from '../../../parser/pieces.js';
import { quoteName } from '../../../parser/quote.js';
import { schemaOf } from '../../../rules/reflex/feed.js';
import type { ReadEntity } from './trigger.js';

export interface TableEvents {
  readonly table: string;
  readonly schema: Schema;
  /** The field that dates an event. */
  readonly timeField?: string;
  /** Conditions in KQL, which may use the computed fields. */
  readonly filters: readonly string[];
  /** The KQL of the fields that are no columns of the table. */
  readonly computed: ReadonlyMap<string, string>;
}

export interface QueryEvents {
  readonly query: string;
  readonly schema: Schema;
  readonly every: string;
}

export type Events = TableEvents | QueryEvents;

const DEFAULT_SECONDS = 300;

/** The parameters that Activator gives the start and the end of each run's time. */
function windowOf({ queryParameters }: ReadEntity['payload']): string[] {
  return ['DURATION_START', 'DURATION_END'].flatMap(
    (type) => queryParameters?.find((each) => each.type === type)?.name ?? [],
  );
}

function takenApart(
  pipeline: string,
  window: readonly string[],
  catalog: Catalog,
): Omit<TableEvents, 'schema'> | undefined {
  const [first, ...stages] = piecesOf(pipeline, '|');
  const table = [...catalog.tables.keys()].find((name) =>
    [name, quoteName(name), `['${name}']`, `["${name}"]`].includes(first),
  );
  if (table === undefined) return undefined;
  const columns = schemaOf(quoteName(table), catalog).map(({ name }) => name);
  const [filters, computed] = [[] as string[], new Map<string, string>()];
  for (const stage of stages) {
    const [, operator, rest] = /^(where|extend|project)\s+(.*)$/s.exec(stage) ?? [];
    if (operator === undefined) return undefined;
    if (operator === 'where') {
      const terms = piecesOf(rest, 'or').length > 1 ? [rest] : piecesOf(rest, 'and');
      const others = terms.filter((term) => !mentions(term, window));
      if (terms.some((term) => !others.includes(term) && piecesOf(unwrapped(term), 'or').length > 1)) return undefined;
      filters.push(...others);
      continue;
    }
    for (const column of piecesOf(rest, ',').filter((piece) => !/^\w+$/.test(piece))) {
      const [, name, kql] = /^(\w+)\s*=(?![=~])\s*(.*)$/s.exec(column) ?? [];
      if (name === undefined || columns.includes(name) || computed.has(name) || mentions(kql, window)) return undefined;
      computed.set(name, unwrapped(kql));
    }
  }
  return { table, filters, computed };
}

export function eventsOfQuery({ payload }: ReadEntity, catalog: Catalog): Events {
  const text = payload.query?.queryString ?? '';
  const every = durationText((payload.runSettings?.executionIntervalInSeconds ?? DEFAULT_SECONDS) * 1000);
  const window = windowOf(payload);
  if (window.length < 2) return { query: text.trim(), schema: schemaOf(text, catalog), every };
  const statements = piecesOf(withoutRender(text), ';').filter((statement) => !/^declare\s/.test(statement));
  const [start, end] = window.map(quoteName);
  const query = [`let ${start} = ago(${every})`, `let ${end} = now()`, ...statements].join(';\n');
  const schema = schemaOf(query, catalog);
  const parts = statements.length === 1 ? takenApart(statements[0], window, catalog) : undefined;
  return parts
    ? { ...parts, schema, timeField: payload.eventTimeSettings?.timeFieldName ?? undefined }
    : { query, schema, every };
}

/** KQL over the events' fields, as KQL over the table's columns. */
export function inlined(kql: string, { computed }: TableEvents): string {
  const latestFirst = [...computed].reverse();
  const replace = (text: string, [field, own]: [string, string]): string =>
    withNamesReplaced(text, (name) => (name === field ? `(${own})` : undefined));
  return unwrapped(latestFirst.reduce(replace, kql));
}
