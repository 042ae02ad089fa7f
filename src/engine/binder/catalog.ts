import type { Span } from '../../core/errors.js';
import type { Lambda } from '../../parser/ast.js';
import type { Source } from '../plan/source.js';

/** The stored things that a query can name. A function hides a table of the same name. */
export interface Catalog {
  readonly tables: ReadonlyMap<string, Source>;
  readonly views: ReadonlyMap<string, Source>;
  readonly functions: ReadonlyMap<string, StoredLambda>;
  /** Hears of expressions that are valid, but may not do what their writer meant. */
  readonly onCaution?: ((reason: string, span: Span) => void) | undefined;
}

export interface StoredLambda {
  readonly lambda: Lambda;
}

export const EMPTY_CATALOG: Catalog = { tables: new Map(), views: new Map(), functions: new Map() };

/** It has only the named tables and views. Functions stay, and can read no others. */
export function narrowed({ tables, views, functions }: Catalog, names: readonly string[]): Catalog {
  const only = (sources: Catalog['tables']): Catalog['tables'] =>
    new Map([...sources].filter(([name]) => names.includes(name)));
  return { tables: only(tables), views: only(views), functions };
}
