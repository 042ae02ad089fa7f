import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { syntaxTree } from '@codemirror/language';
import type { Schema } from '../../core/types.js';
import { quoteName } from '../../parser/quote.js';
import { commandNames, operatorNames } from '../../parser/vocabulary.js';
import type { Entity, FunctionHelp } from '../../server/console/api.js';
import { blockAt } from './blocks.js';
import { findingsIn } from './findings.js';
import { words } from './language.js';
import { namesDefinedIn } from './names.js';

export interface Vocabulary {
  readonly entities: readonly Entity[];
  readonly functions: readonly FunctionHelp[];
}

const CHARTS = [
  'timechart',
  'anomalychart',
  'linechart',
  'areachart',
  'columnchart',
  'barchart',
  'piechart',
  'scatterchart',
  'table',
];
const NOT_IN_EXPRESSIONS = new Set<string>([...operatorNames, ...commandNames]);

function plain(names: readonly string[], detail: string, boost = 0): Completion[] {
  return names.map((label) => ({ label, detail, boost }));
}

/** The columns that reach the operator being written. Only the server knows those such as `avg_Celsius`. */
async function columnsReaching(before: string): Promise<Schema> {
  const pipe = before.lastIndexOf('|');
  return (pipe > 0 && (await findingsIn(before.slice(0, pipe))).columns) || [];
}

function columnOptions(columns: Schema, boost: number): Completion[] {
  return columns.map(({ name, type }) => ({ label: name, apply: quoteName(name), detail: type, boost }));
}

/** `text` is the block, and `before` its part before the word being written. */
async function optionsAfter(before: string, text: string, { entities, functions }: Vocabulary): Promise<Completion[]> {
  if (/\|\s*$/.test(before)) return plain(operatorNames, 'operator');
  if (/\brender\s+$/.test(before)) return plain(CHARTS, 'chart');
  if (/(?:^|\n)\s*\.$/.test(before)) return plain(commandNames, 'command');
  const stored = entities.map(({ name, kind, doc }) => ({
    label: name,
    apply: quoteName(name),
    detail: kind,
    info: doc || undefined,
  }));
  const own = plain(namesDefinedIn(before), 'in this query', 15);
  if (/(?:^|;)(?:\s|\/\/.*\n)*$/.test(before))
    return [...own, ...stored, ...plain(['let', 'print', 'range', 'datatable', 'union'], 'keyword', -1)];
  const mentioned = entities.filter(({ name }) => text.includes(name)).flatMap(({ columns }) => columns);
  const names = [...columnOptions(mentioned, 10), ...own, ...columnOptions(await columnsReaching(before), 20)];
  return [
    ...new Map(names.map((option) => [option.apply ?? option.label, option])).values(),
    ...stored,
    ...functions.map(({ name, usage, doc }) => ({
      label: name,
      apply: `${name}(`,
      detail: `(${usage})`,
      info: doc,
      boost: -1,
    })),
    ...plain(
      [...words].filter((word) => !NOT_IN_EXPRESSIONS.has(word)),
      'keyword',
      -2,
    ),
  ];
}

export async function complete(context: CompletionContext, vocabulary: Vocabulary): Promise<CompletionResult | null> {
  const { state, pos, explicit } = context;
  if (['string', 'comment', 'number'].includes(syntaxTree(state).resolveInner(pos, -1).name)) return null;
  const operator = context.matchBefore(/(?<=\|\s*)(?<=[ |])[a-z-]*/);
  const from = (operator ?? context.matchBefore(/[\p{L}\d_]+/u))?.from ?? (explicit ? pos : undefined);
  // A bare pipe is often followed by Enter, which must not then choose an operator.
  if (from === undefined || (from === pos && !explicit)) return null;
  const block = blockAt(state.sliceDoc(), pos) ?? { from, to: pos };
  const options = await optionsAfter(
    state.sliceDoc(block.from, from),
    state.sliceDoc(block.from, block.to),
    vocabulary,
  );
  return { from, options, validFor: /^\w+$/ };
}
