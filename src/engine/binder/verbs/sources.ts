import { BatchBuilder } from '../../../columns/builder.js';
import { invalid, located } from '../../../core/errors.js';
import { isNumeric, type ScalarType, type Schema } from '../../../core/types.js';
import type { ColumnDeclaration, DatatableSource, Expression, PrintSource, RangeSource } from '../../../parser/ast.js';
import { converter } from '../../../values/convert.js';
import { toDynamic } from '../../../values/dynamic.js';
import type { Value } from '../../../values/value.js';
import { compileValue } from '../../codegen/kernels.js';
import { cast, fitsDeclared, widerNumeric } from '../../functions/cast.js';
import { literalRows, ONE_EMPTY_ROW, range } from '../../operators/literal-rows.js';
import { Projection } from '../../operators/project.js';
import type { Plan } from '../../plan/plan.js';
import { bindAssignments, named } from '../assignments.js';
import type { Binder } from '../binder.js';
import { ColumnNames } from '../row.js';

export function bindPrint(binder: Binder, { columns }: PrintSource): Plan {
  const { plan, assignments } = bindAssignments(binder, ONE_EMPTY_ROW, columns);
  const numbered = assignments.map((item, index) => (item.isMember ? item : { ...item, inferred: `print_${index}` }));
  return new Projection(plan, named(numbered));
}

function rangeType([from, to, step]: readonly ScalarType[]): ScalarType {
  if ([from, to, step].every(isNumeric)) return [from, to, step].reduce(widerNumeric, 'long');
  if (from === to && (from === 'datetime' || from === 'timespan') && step === 'timespan') return from;
  throw invalid(`A range cannot go from a ${from} to a ${to} in steps of a ${step}.`);
}

export function bindRange(binder: Binder, { column, from, to, step }: RangeSource): Plan {
  const bounds = [from, to, step].map((bound) => binder.scalar(bound));
  const type = rangeType(bounds.map((bound) => bound.type));
  const values = bounds.map((bound) => compileValue(isNumeric(type) ? cast(bound, type) : bound));
  return range({ name: column.text, type }, (run) => values.map((valueOfBound) => valueOfBound(run)));
}

export function declaredSchema(columns: readonly ColumnDeclaration[]): Schema {
  const names = new ColumnNames();
  return columns.map(({ name, type }) => ({ name: names.declare(name.text, name.span), type }));
}

function cellValue(binder: Binder, expression: Expression, type: ScalarType): Value {
  // Literals skip the binder: a table may have very many.
  const cell = expression.kind === 'literal' ? expression : binder.scalar(expression);
  const value = cell.kind === 'literal' ? cell.value : binder.constant(cell);
  if (cell.type === type) return value;
  if (type === 'dynamic') return toDynamic(value, cell.type);
  const converted = converter(cell.type, type)?.(value) ?? null;
  if (fitsDeclared(cell.type, type) || (cell.type === 'string' && (converted !== null || value === '')))
    return converted;
  throw invalid(`The column is a ${type}, and this value is a ${cell.type}.`);
}

export function bindDatatable(binder: Binder, { columns, values }: DatatableSource): Plan {
  const schema = declaredSchema(columns);
  if (values.length > 0 && (schema.length === 0 || values.length % schema.length !== 0)) {
    throw invalid(`The table has ${schema.length} columns, which its ${values.length} values do not fill evenly.`);
  }
  const rows = new BatchBuilder(schema);
  for (let start = 0; start < values.length; start += schema.length) {
    const cells = values.slice(start, start + schema.length);
    rows.appendValues(
      cells.map((cell, index) => located(cell.span, () => cellValue(binder, cell, schema[index].type))),
    );
  }
  return literalRows(schema, rows);
}
