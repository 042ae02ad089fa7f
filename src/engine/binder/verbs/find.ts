import { invalid, located, unknownName } from '../../../core/errors.js';
import type { Expression, FindOperator, FoundColumn } from '../../../parser/ast.js';
import { cast } from '../../functions/cast.js';
import { bagOfColumns } from '../../functions/collections/packing.js';
import type { NamedScalar } from '../../functions/site.js';
import { Filter } from '../../operators/filter.js';
import { labelled } from '../../operators/label.js';
import { columnsOf, Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { literal } from '../../plan/scalar.js';
import type { Binder } from '../binder.js';
import { ColumnNames, rowOf } from '../row.js';
import { bindSearchedTables, bindSharedPredicate, columnTypesOf, isTerm } from './search.js';
import { united } from './union.js';

const PACKED = 'pack_';

/** The matching rows of each table that could have any, and the columns that the predicate names. */
function bindMatches(
  binder: Binder,
  tables: readonly Plan[],
  predicate: Expression,
): { legs: Plan[]; named: Set<string> } {
  const columnTypes = columnTypesOf(tables);
  const named = new Set<string>();
  let readsAll = false;
  const intercept = (part: Expression): undefined => {
    if (part.kind === 'name' && columnTypes.has(part.text)) named.add(part.text);
    readsAll ||= part.kind === 'binary' && part.left.kind === 'star';
  };
  const asCondition = (test: Expression): Expression =>
    isTerm(test)
      ? { kind: 'binary', operator: 'has', left: { kind: 'star', span: test.span }, right: test, span: test.span }
      : test;
  const legs = tables.map(
    (table) =>
      new Filter(
        table,
        bindSharedPredicate(binder, { ...rowOf(table), intercept }, predicate, columnTypes, asCondition),
      ),
  );
  const canMatch = ({ schema }: Plan): boolean =>
    readsAll || named.size === 0 || schema.some(({ name }) => named.has(name));
  return { legs: legs.filter(canMatch), named };
}

function withPacked(shown: readonly NamedScalar[], leg: Plan): NamedScalar[] {
  const others = columnsOf(leg).filter((column) => !shown.some(({ name }) => name === column.name));
  const name = new ColumnNames(shown.map((column) => column.name)).unique(PACKED);
  return [...shown, { name, scalar: bagOfColumns(others) }];
}

/** `project-smart`: the columns that the predicate names or that all the tables have, and a bag of any others. */
function smartColumns(legs: readonly Plan[], named: ReadonlySet<string>): NamedScalar[][] {
  const isShown = ({ name, scalar }: NamedScalar): boolean =>
    named.has(name) ||
    legs.every(({ schema }) => schema.some((field) => field.name === name && field.type === scalar.type));
  const shown = legs.map((leg) => columnsOf(leg).filter(isShown));
  const hasOthers = legs.some(({ schema }, index) => schema.length > shown[index].length);
  return hasOthers ? legs.map((leg, index) => withPacked(shown[index], leg)) : shown;
}

function listedColumns(tables: readonly Plan[], leg: Plan, projection: readonly FoundColumn[]): NamedScalar[] {
  const fields = tables.flatMap(({ schema }) => schema);
  const { byName } = rowOf(leg);
  const names = new ColumnNames();
  const shown = projection
    .filter((column) => column !== 'pack')
    .map(({ name: { text, span }, type: written }) => {
      const types = new Set(fields.filter(({ name }) => name === text).map(({ type }) => type));
      const [type] = written ? [written] : types;
      if (!type)
        throw unknownName(
          'column',
          text,
          fields.map(({ name }) => name),
          span,
        );
      if (!written && types.size > 1)
        throw invalid(`'${text}' has several types in these tables. Choose one, as in ${text}:${type}.`, span);
      const scalar = located(span, () => cast(byName.get(text) ?? literal(type, null), type));
      return { name: names.declare(text, span), scalar };
    });
  return projection.includes('pack') ? withPacked(shown, leg) : shown;
}

export function bindFind(binder: Binder, operator: FindOperator): Plan {
  const { predicate, projection, span, withSource = { text: 'source_', span } } = operator;
  const tables = bindSearchedTables(binder, operator);
  const { legs, named } = bindMatches(binder, tables, predicate);
  const columns = projection ? legs.map((leg) => listedColumns(tables, leg, projection)) : smartColumns(legs, named);
  const projected = legs.map((leg, index) => labelled(new Projection(leg, columns[index]), leg.label));
  const found = united(projected, 'outer', { column: withSource, unlabelled: 'union_arg' });
  // A column that only a later table has would otherwise come after the bag.
  const isPacked = ({ name }: NamedScalar): number => Number(name === PACKED);
  return new Projection(
    found,
    columnsOf(found).toSorted((left, right) => isPacked(left) - isPacked(right)),
  );
}
