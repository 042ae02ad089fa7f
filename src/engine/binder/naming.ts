import type { Call, Expression } from '../../parser/ast.js';
import { functions } from '../functions/registry.js';
import { INGESTION_TIME } from '../plan/plan.js';
import type { Row } from './row.js';

/** The few scalar functions whose results are named as those of aggregates are. */
const PREFIXES = new Map([
  ['strlen', 'strlen'],
  ['string_size', 'string_size'],
  ['gettype', 'type'],
  ['treepath', 'tree'],
  ['repeat', 'repeat'],
  ['dcount_hll', 'dcount_hll'],
  ['percentile_tdigest', 'percentile_tdigest'],
  ['percentiles_array_tdigest', 'percentile_tdigest'],
]);

/** The scalar forms of the aggregates that merge sketches. */
const MERGED_NAMES = new Map([
  ['hll_merge', 'hll_merged_result'],
  ['tdigest_merge', 'tdigests_merge_result'],
  ['merge_tdigest', 'tdigests_merge_result'],
]);

/** The name that Kusto gives the column of an unnamed expression, where it has one. */
export function inferredName(expression: Expression, row: Row): string | undefined {
  const own = row.nameOf?.(expression);
  if (own !== undefined) return own;
  switch (expression.kind) {
    case 'name':
      return expression.text;
    case 'member':
      return joined(expression.object, expression.name.text, row);
    case 'index': {
      const { index } = expression;
      if (index.kind !== 'literal') return undefined;
      const step = index.type === 'string' ? String(index.value) : String(index.value).replace('-', '_');
      return joined(expression.object, step, row);
    }
    case 'call':
      return nameOfCall(expression, row);
    default:
      return undefined;
  }
}

function nameOfCall({ name: { text }, arguments: args }: Call, row: Row): string | undefined {
  if (text === 'ingestion_time') return INGESTION_TIME.name;
  const first = args.at(0)?.expression;
  if (!first) return undefined;
  if (text === 'column_ifexists' || text === 'columnifexists') {
    if (first.kind !== 'literal' || args.length < 2) return undefined;
    return row.byName.has(String(first.value)) ? String(first.value) : inferredName(args[1].expression, row);
  }
  if (MERGED_NAMES.has(text) && args.length > 1) return MERGED_NAMES.get(text);
  if (PREFIXES.has(text)) return `${PREFIXES.get(text)}_${inferredName(first, row) ?? ''}`;
  const record = functions.get(text);
  return record?.kind === 'scalar' && record.keepsName ? inferredName(first, row) : undefined;
}

function joined(object: Expression, member: string, row: Row): string {
  const prefix = inferredName(object, row);
  return prefix === undefined ? member : `${prefix}_${member}`;
}
