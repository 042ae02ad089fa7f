// A dashboard's queries use its time range, parameters and base queries by name. Each query gets a `declare
// query_parameters` and a `let` for just those that it needs, so that a viewer's choices travel beside the text.
import { invalid } from '../core/errors.js';
import type { Field } from '../core/types.js';
import type { Environment } from '../engine/binder/session.js';
import { bindStatements, Prepared, type PreparedQuery } from '../engine/query.js';
import { tokenize } from '../parser/lexer.js';
import { parseQuery } from '../parser/parse.js';
import { quoteName } from '../parser/quote.js';
import type { DashboardConfig, ParameterConfig } from '../settings/dashboard.js';

export const TIME_RANGE = ['_startTime', '_endTime'];

export interface ScopedQuery {
  /** The values that it needs. */
  readonly parameters: readonly Field[];
  /** Declares them. Empty if there are none. */
  readonly declaration: string;
  /** The base queries that it needs, and then the query. */
  readonly text: string;
}

/** The words of a query, but for those that it defines itself before it uses them. */
function namesIn(text: string): string[] {
  const [used, own] = [new Set<string>(), new Set<string>()];
  const words = tokenize({ text }).map(({ image }) => image);
  let beingDefined: string | undefined;
  for (const [index, written] of words.entries()) {
    const word = words[index - 1] === '[' ? written.replace(/^['"]|['"]$/g, '') : written;
    if (words[index - 1] === 'let') beingDefined ??= word;
    else if (word === ';' && beingDefined !== undefined) {
      own.add(beingDefined);
      beingDefined = undefined;
    } else if (!own.has(word) && words[index + 1] !== ':') used.add(word);
  }
  return [...used];
}

/** As a function, so that it can have statements of its own. */
function definitionOf(name: string, text: string): string {
  const last = tokenize({ text }).at(-1);
  const body = last?.image === ';' ? text.slice(0, last.startOffset) : text;
  return `let ${quoteName(name)} = () {\n${body.trim()}\n};\n`;
}

export function fieldOf({ name, type = 'string', multiple }: ParameterConfig): Field {
  return { name, type: multiple ? 'dynamic' : type };
}

export class DashboardScope {
  private readonly fields: readonly Field[];
  private readonly baseQueries: ReadonlyMap<string, string>;
  /** The base queries, and those that give parameters their choices. */
  private readonly queries: ReadonlyMap<string, string | undefined>;

  constructor({ parameters = [], baseQueries = {} }: Pick<DashboardConfig, 'parameters' | 'baseQueries'>) {
    this.fields = [...TIME_RANGE.map((name): Field => ({ name, type: 'datetime' })), ...parameters.map(fieldOf)];
    this.baseQueries = new Map(Object.entries(baseQueries));
    this.queries = new Map([...parameters.map(({ name, query }) => [name, query] as const), ...this.baseQueries]);
  }

  /** `owner` is the base query or parameter that the text belongs to. In it, that name means a table or a column. */
  resolve(text: string, owner?: string): ScopedQuery {
    const needed = new Set<string>();
    const visit = (query: string, path: readonly string[]): void => {
      for (const name of namesIn(query)) {
        if (name === path.at(-1) || needed.has(name)) continue;
        if (path.includes(name)) throw invalid(`These depend on one another: ${[...path, name].join(' → ')}.`);
        const inner = this.queries.get(name);
        if (inner !== undefined) visit(inner, [...path, name]);
        needed.add(name);
      }
    };
    visit(text, owner === undefined ? [] : [owner]);
    const parameters = this.fields.filter(({ name }) => needed.has(name));
    const list = parameters.map(({ name, type }) => `${quoteName(name)}:${type}`).join(', ');
    const definitions = [...needed].flatMap((name) => {
      const base = this.baseQueries.get(name);
      return base === undefined ? [] : definitionOf(name, base);
    });
    return {
      parameters,
      declaration: list && `declare query_parameters(${list});\n`,
      text: definitions.join('') + text,
    };
  }

  /** Binds a query as the console would, with these values or else empty ones. Errors count lines in `text` alone. */
  prepare(
    text: string,
    catalog: Environment['catalog'],
    values: ReadonlyMap<string, string>,
    owner?: string,
  ): PreparedQuery {
    const own = parseQuery({ text });
    const scoped = this.resolve(text, owner);
    const preamble = scoped.declaration + scoped.text.slice(0, -text.length);
    const statements = [...(preamble ? parseQuery({ text: preamble }) : []), ...own];
    const parameters = new Map(
      scoped.parameters.map(({ name, type }) => [name, values.get(name) ?? (type === 'string' ? '' : `${type}(null)`)]),
    );
    return new Prepared({ catalog, parameters }, (binder) => bindStatements(binder, statements));
  }
}

/** Values to check a dashboard's queries with: some must not be empty, as the step of a `make-series`. */
export function sampleValues({ parameters = [] }: Pick<DashboardConfig, 'parameters'>): Map<string, string> {
  const samples = new Map(TIME_RANGE.map((name, hour) => [name, `2025-01-01T0${hour}:00:00Z`]));
  for (const { name, multiple, default: chosen, values: [first] = [] } of parameters) {
    const value = chosen ?? (typeof first === 'object' ? first.value : first);
    if (value !== undefined && value !== '')
      samples.set(name, multiple ? JSON.stringify([value].flat()) : String(value));
  }
  return samples;
}
