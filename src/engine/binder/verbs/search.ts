import { invalid } from '../../../core/errors.js';
import type { ScalarType } from '../../../core/types.js';
import type { Binary, Expression, SearchOperator } from '../../../parser/ast.js';
import { not } from '../../functions/core/comparison.js';
import { Filter } from '../../operators/filter.js';
import type { Plan } from '../../plan/plan.js';
import { and, literal, or, type Scalar } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { type Row, rowOf } from '../row.js';
import { bindLegs, united } from './union.js';

const ORIGIN = '$table';

/** `subject has term`, where a `*` in the term stands for any text. */
function termTest(subject: Expression, term: Expression & { kind: 'literal' }, caseSensitive: boolean): Binary {
  const text = term.value as string;
  const [isOpenStart, isOpenEnd] = [text.startsWith('*'), text.endsWith('*')];
  const parts = text.split('*').filter((part) => part !== '');
  const test = (operator: Binary['operator'], value: string): Binary => ({
    kind: 'binary',
    operator,
    left: subject,
    right: { ...term, value },
    span: term.span,
  });
  if (parts.length > 1) {
    const body = parts.map((part) => part.replace(/[\\^$.|?+()[\]{}]/g, '\\$&')).join('.*');
    return test(
      'matches regex',
      `${caseSensitive ? '' : '(?i)'}${isOpenStart ? '' : '\\b'}${body}${isOpenEnd ? '' : '\\b'}`,
    );
  }
  const [closed, open] = isOpenStart ? (['hassuffix', 'contains'] as const) : (['has', 'hasprefix'] as const);
  return test(`${isOpenEnd ? open : closed}${caseSensitive ? '_cs' : ''}`, parts[0] ?? '');
}

export function isTerm(expression: Expression): expression is Expression & { kind: 'literal' } {
  return expression.kind === 'literal' && expression.type === 'string';
}

/** One test of a search, as `where` would have it. */
function asWhere(test: Expression, caseSensitive: boolean): Expression {
  if (isTerm(test)) return termTest({ kind: 'star', span: test.span }, test, caseSensitive);
  if (test.kind !== 'binary') return test;
  if (test.operator === 'has' && isTerm(test.right)) return termTest(test.left, test.right, caseSensitive);
  const hasSensitiveForm = /^!?(has|hasprefix|hassuffix|contains|startswith|endswith)$/.test(test.operator);
  return caseSensitive && hasSensitiveForm ? { ...test, operator: `${test.operator}_cs` as Binary['operator'] } : test;
}

/** A predicate that is put to several tables. A test of a column that only the others have is false. */
export function bindSharedPredicate(
  binder: Binder,
  row: Row,
  predicate: Expression,
  columnTypes: ReadonlyMap<string, ScalarType>,
  asCondition: (test: Expression) => Expression,
): Scalar {
  const bind = (test: Expression): Scalar => {
    if (test.kind === 'star') return literal('bool', true);
    if (test.kind === 'binary' && (test.operator === 'and' || test.operator === 'or')) {
      return (test.operator === 'and' ? and : or)(bind(test.left), bind(test.right));
    }
    let lacksColumn = false;
    const intercept = (part: Expression): Scalar | undefined => {
      if (part.kind === 'call' && part.name.text === 'not' && part.arguments.length === 1) {
        return not(bind(part.arguments[0].expression));
      }
      const own = row.intercept?.(part);
      if (own) return own;
      const type = part.kind === 'name' && !row.byName.has(part.text) ? columnTypes.get(part.text) : undefined;
      lacksColumn ||= type !== undefined;
      return type && literal(type, null);
    };
    const condition = binder.condition(asCondition(test), { ...row, intercept });
    return lacksColumn ? literal('bool', false) : condition;
  };
  return bind(predicate);
}

export function columnTypesOf(tables: readonly Plan[]): Map<string, ScalarType> {
  return new Map(tables.flatMap(({ schema }) => schema.map(({ name, type }) => [name, type] as const)));
}

/** The tables after `in`, or else all. */
export function bindSearchedTables(binder: Binder, { tables, span }: Pick<SearchOperator, 'tables' | 'span'>): Plan[] {
  const listed = tables.length > 0 ? tables : [{ kind: 'star', span } as const];
  const legs = listed.flatMap((table) => bindLegs(binder, table));
  if (legs.length === 0) throw invalid('There is no table to search.');
  return legs;
}

export function bindSearch(binder: Binder, input: Plan | undefined, operator: SearchOperator): Plan {
  const { tables, predicate, caseSensitive, span } = operator;
  if (input && tables.length > 0) throw invalid("search takes an input or a list after 'in', not both.");
  const legs = input ? [input] : bindSearchedTables(binder, operator);
  const columnTypes = columnTypesOf(legs);
  const asCondition = (test: Expression): Expression => asWhere(test, caseSensitive);
  const found = legs.map(
    (leg) => new Filter(leg, bindSharedPredicate(binder, rowOf(leg), predicate, columnTypes, asCondition)),
  );
  // The result of one search can be searched again.
  if (input && columnTypes.has(ORIGIN)) return found[0];
  return united(found, 'outer', { column: { text: ORIGIN, span }, unlabelled: 'search_arg' });
}
