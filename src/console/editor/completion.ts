import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { syntaxTree } from '@codemirror/language';
import { quoteName } from '../../parser/quote.js';
import { commandNames, operatorNames } from '../../parser/vocabulary.js';
import type { Entity, FunctionHelp } from '../../server/console/api.js';
import { words } from './language.js';

export interface Vocabulary {
  readonly entities: readonly Entity[];
  readonly functions: readonly FunctionHelp[];
}

const CHARTS = ['timechart', 'linechart', 'areachart', 'columnchart', 'barchart', 'piechart', 'scatterchart', 'table'];
const NOT_IN_EXPRESSIONS = new Set<string>([...operatorNames, ...commandNames]);

function plain(names: readonly string[], detail: string, boost = 0): Completion[] {
  return names.map((label) => ({ label, detail, boost }));
}

function optionsAfter(before: string, text: string, { entities, functions }: Vocabulary): Completion[] {
  if (/\|\s*$/.test(before)) return plain(operatorNames, 'operator');
  if (/\brender\s+$/.test(before)) return plain(CHARTS, 'chart');
  if (/(?:^|\n)\s*\.$/.test(before)) return plain(commandNames, 'command');
  const stored = entities.map(({ name, kind, doc }) => ({
    label: name,
    apply: quoteName(name),
    detail: kind,
    info: doc || undefined,
  }));
  if (/(?:^|;)\s*$/.test(before))
    return [...stored, ...plain(['let', 'print', 'range', 'datatable', 'union'], 'keyword', -1)];
  const columns = new Map(
    entities
      .filter(({ name }) => text.includes(name))
      .flatMap((entity) => entity.columns)
      .map(({ name, type }) => [name, { label: name, apply: quoteName(name), detail: type, boost: 10 }]),
  );
  return [
    ...columns.values(),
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

export function complete(context: CompletionContext, vocabulary: Vocabulary): CompletionResult | null {
  const { state, pos, explicit } = context;
  if (['string', 'comment', 'number'].includes(syntaxTree(state).resolveInner(pos, -1).name)) return null;
  const operator = context.matchBefore(/(?<=\|\s*)(?<=[ |])[a-z-]*/);
  const from = (operator ?? context.matchBefore(/[\p{L}\d_]+/u))?.from ?? (explicit ? pos : undefined);
  // A bare pipe is often followed by Enter, which must not then choose an operator.
  if (from === undefined || (from === pos && !explicit)) return null;
  return { from, options: optionsAfter(state.sliceDoc(0, from), state.sliceDoc(), vocabulary), validFor: /^\w+$/ };
}
