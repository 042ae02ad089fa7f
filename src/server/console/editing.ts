import { EdgehouseError, type SourceText, type Span } from '../../core/errors.js';
import type { Database } from '../../engine/database/database.js';
import type { Table } from '../../engine/database/table.js';
import type { View } from '../../engine/database/view.js';
import { functions } from '../../engine/functions/registry.js';
import { prepareQuery } from '../../engine/query.js';
import { isCommand } from '../../parser/is-command.js';
import { parseScript } from '../../parser/parse.js';
import type { Entity, Findings, FunctionHelp, Mistake } from './api.js';

export function entitiesOf({ tables, views, functions: stored }: Database): Entity[] {
  const described = ({ name, schema, settings }: Table | View, kind: Entity['kind']): Entity => ({
    name,
    kind,
    folder: settings.folder,
    doc: settings.docString,
    columns: schema,
  });
  return [
    ...Array.from(tables.values(), (table) => ({ ...described(table, 'table'), isBuiltIn: !!table.capacity })),
    ...Array.from(views.values(), (view) => ({
      ...described(view, 'view'),
      hasWindows: view.rows?.binSize !== undefined,
    })),
    ...Array.from(
      stored.values(),
      ({ name, folder, docString }): Entity => ({ name, kind: 'function', folder, doc: docString, columns: [] }),
    ),
  ];
}

export function functionHelp(): FunctionHelp[] {
  return [...new Set(functions.values())].map(({ name, usage, doc }) => ({ name, usage, doc }));
}

/** Runs nothing. A command is only parsed, since it may name what an earlier one would create. */
export function findingsIn(source: SourceText, { tables, views, functions: stored }: Database): Findings {
  const cautions = new Map<number, Mistake>();
  const onCaution = (message: string, { source: place, start, end }: Span): void => {
    if (place === source) cautions.set(start, { message, start, end });
  };
  try {
    if (isCommand(source.text)) {
      parseScript(source);
      return {};
    }
    const { fixed } = prepareQuery(source, { catalog: { tables, views, functions: stored, onCaution } });
    return { cautions: cautions.size > 0 ? [...cautions.values()] : undefined, columns: fixed?.at(-1)?.plan.schema };
  } catch (error) {
    if (!(error instanceof EdgehouseError)) throw error;
    const { span, reason, message } = error;
    // The mistake may be in the body of a stored function.
    if (span?.source !== source) return { mistake: { message, start: 0, end: source.text.length } };
    return { mistake: { message: reason, start: span.start, end: span.end } };
  }
}
