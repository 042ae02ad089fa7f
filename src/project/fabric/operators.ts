// An Eventstream's operators as KQL. They run on a table whose columns are all dynamic, as the types that an
// Eventstream records are guesses from a sample: a field that held only whole numbers then may hold a fraction now.
import * as z from 'zod';
import { invalid, unsupported } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import { quoteName, quoteString } from '../../parser/quote.js';
import { checked } from '../../settings/json.js';

export interface Stage {
  readonly kql: string;
  /** The columns that it reads. */
  readonly reads: readonly string[];
  /** All the columns that it gives, if it does not pass its input's on. */
  readonly gives?: readonly string[];
}

const TYPES = new Map<string, ScalarType>([
  ['bigint', 'long'],
  ['float', 'real'],
  ['bit', 'bool'],
  ['datetime', 'datetime'],
  ['nvarchar(max)', 'string'],
]);

export function typeOf(streamType: string | null | undefined): ScalarType {
  return TYPES.get(streamType?.toLowerCase() ?? '') ?? 'dynamic';
}

export function widened(type: ScalarType): ScalarType {
  return type === 'long' ? 'real' : type;
}

function converted(kql: string, type: ScalarType): string {
  return type === 'dynamic' ? kql : `to${type}(${kql})`;
}

export function pathText(column: string, path: readonly (string | number)[]): string {
  const step = (key: string | number): string =>
    typeof key === 'number' ? `[${key}]` : quoteName(key) === key ? `.${key}` : `[${quoteString(key)}]`;
  return quoteName(column) + path.map(step).join('');
}

const segmentSchema = z.union([
  z.string(),
  z.object({ field: z.string() }).transform(({ field }) => field),
  z.object({ index: z.int() }).transform(({ index }) => index),
]);
const columnSchema = z.object({
  columnName: z.string(),
  columnPath: z.string().nullish(),
  columnPathSegments: z.array(segmentSchema).nullish(),
});
const literalSchema = z.object({ dataType: z.string(), value: z.coerce.string() });
const operandSchema = z.union([columnSchema, literalSchema]);

type Operand = z.infer<typeof operandSchema>;

function operandText(operand: Operand): string {
  if ('columnName' in operand) {
    const { columnName, columnPathSegments, columnPath } = operand;
    return pathText(columnName, columnPathSegments ?? columnPath?.split('.').filter(Boolean) ?? []);
  }
  const [type, { value }] = [typeOf(operand.dataType), operand];
  if ((type === 'long' || type === 'real') && /^-?\d+(?:\.\d+)?$/.test(value)) return value;
  return type === 'string' ? quoteString(value) : converted(quoteString(value), type);
}

function typedText(operand: Operand, type: ScalarType): string {
  return 'columnName' in operand ? converted(operandText(operand), type) : operandText(operand);
}

function columnsIn(operands: readonly (Operand | null | undefined)[]): string[] {
  return operands.flatMap((operand) => (operand && 'columnName' in operand ? operand.columnName : []));
}

/** By the operator's name in lower case, without its final `s` or `to`. Both spellings are in Microsoft's samples. */
const COMPARISONS = new Map([
  ['equal', '=='],
  ['notequal', '!='],
  ['greaterthan', '>'],
  ['lessthan', '<'],
  ['greaterthanorequal', '>='],
  ['lessthanorequal', '<='],
  ['contain', 'contains'],
  ['doesnotcontain', '!contains'],
  ['startswith', 'startswith'],
  ['doesnotstartwith', '!startswith'],
  ['endswith', 'endswith'],
  ['doesnotendwith', '!endswith'],
]);
const TESTS = new Map([
  ['isnull', 'isnull'],
  ['isnotnull', 'isnotnull'],
  ['isnullorempty', 'isempty'],
  ['isnotnullorempty', 'isnotempty'],
]);

const filterSchema = z.object({
  conditions: z
    .array(z.object({ column: columnSchema, operatorType: z.string(), value: operandSchema.nullish() }))
    .min(1),
});

function filter(properties: unknown): Stage {
  const { conditions } = checked(properties, filterSchema, 'Its filter');
  const tests = conditions.map(({ column, operatorType, value }) => {
    const key = operatorType.toLowerCase().replace(/(?:s|to)$/, '');
    const [test, sign, field] = [TESTS.get(key), COMPARISONS.get(key), operandText(column)];
    if (test) return `${test}(${field})`;
    if (!sign || !value) throw unsupported(`The filter '${operatorType}'`);
    if ('columnName' in value) throw unsupported('A filter that compares two fields');
    const type = widened(typeOf(value.dataType));
    const comparison = `${converted(field, type)} ${sign} ${operandText(value)}`;
    // An Eventstream's comparison with a missing field is never true.
    return sign.startsWith('!') ? `isnotnull(${field}) and ${comparison}` : comparison;
  });
  return { kql: `where ${tests.join(' and ')}`, reads: columnsIn(conditions.map(({ column }) => column)) };
}

/** Those of Stream Analytics' functions that KQL has with the same meaning, and the types of their arguments. */
const FUNCTIONS = new Map<string, readonly [name: string, ...types: ScalarType[]]>([
  ['upper', ['toupper', 'string']],
  ['lower', ['tolower', 'string']],
  ['replace', ['replace_string', 'string', 'string', 'string']],
  ['abs', ['abs', 'real']],
  ['ceiling', ['ceiling', 'real']],
  ['exp', ['exp', 'real']],
  ['sqrt', ['sqrt', 'real']],
  ['sign', ['sign', 'real']],
  ['power', ['pow', 'real', 'real']],
  ['round', ['round', 'real', 'long']],
  ['year', ['getyear', 'datetime']],
  ['month', ['getmonth', 'datetime']],
  ['day', ['dayofmonth', 'datetime']],
]);

const fieldsSchema = z.object({
  columns: z.array(
    z.object({
      type: z.string(),
      alias: z.string(),
      properties: z.object({
        column: columnSchema.nullish(),
        targetDataType: z.string().nullish(),
        functionName: z.string().nullish(),
        arguments: z.array(operandSchema).nullish(),
      }),
    }),
  ),
});

function callText(functionName: string, operands: readonly Operand[]): string {
  const [name, ...types] = FUNCTIONS.get(functionName.toLowerCase()) ?? [];
  if (!name || types.length !== operands.length) throw unsupported(`The Eventstream function '${functionName}'`);
  return `${name}(${operands.map((operand, index) => typedText(operand, types[index])).join(', ')})`;
}

function manageFields(properties: unknown): Stage {
  const { columns } = checked(properties, fieldsSchema, 'Its list of fields');
  const items = columns.map(({ type, alias, properties }) => {
    const { column, targetDataType, functionName, arguments: operands } = properties;
    if (!column && type !== 'FunctionCall') throw unsupported(`The field change '${type}'`);
    const kql =
      column && !functionName
        ? converted(operandText(column), typeOf(targetDataType))
        : callText(functionName ?? '', operands ?? []);
    return kql === quoteName(alias) ? kql : `${quoteName(alias)} = ${kql}`;
  });
  return {
    kql: `project\n        ${items.join(',\n        ')}`,
    reads: columnsIn(columns.flatMap(({ properties }) => [properties.column, ...(properties.arguments ?? [])])),
    gives: columns.map(({ alias }) => alias),
  };
}

function expand(properties: unknown): Stage {
  const schema = z.object({ column: columnSchema, ignoreMissingOrEmpty: z.boolean().nullish() });
  const { column, ignoreMissingOrEmpty } = checked(properties, schema, 'Its expansion');
  const name = quoteName(column.columnName);
  if (operandText(column) !== name) throw unsupported('Expanding a nested field');
  const first = ignoreMissingOrEmpty
    ? `where array_length(${name}) > 0`
    : `extend ${name} = iff(array_length(${name}) > 0, ${name}, dynamic([null]))`;
  return { kql: `${first}\n    | mv-expand ${name}`, reads: [column.columnName] };
}

const OPERATORS = new Map([
  ['Filter', filter],
  ['ManageFields', manageFields],
  ['Expand', expand],
]);

export function stageOf(type: string, name: string, properties: unknown): Stage {
  const translate = OPERATORS.get(type);
  if (translate) return translate(properties);
  throw invalid(
    `It is fed by '${name}', and the operator '${type}' is not imported. Write it as an update policy or a view.`,
  );
}
