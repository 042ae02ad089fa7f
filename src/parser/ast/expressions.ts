import type { Span } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import type { Value } from '../../values/value.js';
import type { EvaluateOperator, FindOperator, Operator, SearchOperator, UnionOperator } from './operators.js';

export interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly span: Span;
}

/** An identifier, without the brackets and quotes of `['a name']`. */
export interface Name {
  readonly text: string;
  readonly span: Span;
}

/** `name: type`. Aliases such as `double` and `date` are already resolved. */
export interface ColumnDeclaration {
  readonly name: Name;
  readonly type: ScalarType;
}

/** `name = value`, in `with (...)` lists and before an operator's arguments. A bare word is a string literal. */
export interface Property {
  readonly name: Name;
  readonly value: Literal;
}

/** Scalar or tabular: only the binder can tell. Parentheses leave no node, but widen the span. */
export type Expression =
  | Literal
  | NameExpression
  | Star
  | Wildcard
  | TypeOf
  | Unary
  | Binary
  | ListTest
  | Between
  | Member
  | Index
  | Call
  | Pipe
  | Source;

/** An expression that starts a pipeline. */
export type Source =
  PrintSource | RangeSource | DatatableSource | UnionOperator | SearchOperator | FindOperator | EvaluateOperator;

/** Fully evaluated: `-5`, `int(null)`, `datetime(2024-01-01)`, `dynamic({"a": 1})`, `"adjacent" "strings"`. */
export interface Literal extends Node<'literal'> {
  readonly type: ScalarType;
  readonly value: Value;
}

/** A column, table, variable or function. `$left` and `$right` are names too. */
export interface NameExpression extends Node<'name'> {
  readonly text: string;
}

/** A lone `*`, as in `arg_max(t, *)`, `distinct *` and `* has "term"`. */
export type Star = Node<'star'>;

/** A name pattern with at least one `*` and one other character: `a*`, `*_id`. */
export interface Wildcard extends Node<'wildcard'> {
  readonly pattern: string;
}

export type NamePattern = NameExpression | Star | Wildcard;

/** `typeof(long)` has a `type`. `typeof(*, a: long)` has `columns` instead. */
export interface TypeOf extends Node<'typeof'> {
  readonly type?: ScalarType;
  readonly columns: readonly (ColumnDeclaration | Star)[];
}

export interface Unary extends Node<'unary'> {
  readonly operator: '-' | '+';
  readonly operand: Expression;
}

export type ArithmeticOperator = '+' | '-' | '*' | '/' | '%';

/** `<>` is read as `!=`. */
export type ComparisonOperator = '==' | '!=' | '<' | '<=' | '>' | '>=';

type TextTest = 'has' | 'hasprefix' | 'hassuffix' | 'contains' | 'startswith' | 'endswith';

/** Old spellings such as `notcontains` and `containscs` are read as these. */
export type StringOperator = `${'' | '!'}${TextTest}${'' | '_cs'}` | '=~' | '!~' | 'matches regex';

export type BinaryOperator = ArithmeticOperator | ComparisonOperator | StringOperator | 'and' | 'or';

/**
 * Runs of `and` and of `or` are balanced trees, so their depth grows with the logarithm of their length.
 * In a `search` predicate, `Column:"term"` is read as `has`.
 */
export interface Binary extends Node<'binary'> {
  readonly operator: BinaryOperator;
  readonly left: Expression;
  readonly right: Expression;
}

export type ListOperator = 'in' | '!in' | 'in~' | '!in~' | 'has_any' | 'has_all';

/** An item may be a scalar, an array or a table. */
export interface ListTest extends Node<'list-test'> {
  readonly operator: ListOperator;
  readonly operand: Expression;
  readonly items: readonly Expression[];
}

export interface Between extends Node<'between'> {
  readonly negated: boolean;
  readonly operand: Expression;
  readonly low: Expression;
  readonly high: Expression;
}

/** `object.name` or `object.['name']`. */
export interface Member extends Node<'member'> {
  readonly object: Expression;
  readonly name: Name;
}

/** `object[index]`. */
export interface Index extends Node<'index'> {
  readonly object: Expression;
  readonly index: Expression;
}

export interface Call extends Node<'call'> {
  readonly name: Name;
  /** An argument has one name when it is written `x = 1`, and otherwise none. */
  readonly arguments: readonly NamedExpression[];
  /** It follows `database(…).`, and so means a stored function even where a `let` has its name. */
  readonly isStored?: boolean;
}

/** `e` has no names, `x = e` has one, and `(a, b) = e` has several. */
export interface NamedExpression {
  readonly names: readonly Name[];
  readonly expression: Expression;
  readonly span: Span;
}

export interface Pipe extends Node<'pipe'> {
  readonly input: Expression;
  readonly operator: Operator;
}

export interface PrintSource extends Node<'print'> {
  readonly columns: readonly NamedExpression[];
}

export interface RangeSource extends Node<'range'> {
  readonly column: Name;
  readonly from: Expression;
  readonly to: Expression;
  readonly step: Expression;
}

export interface DatatableSource extends Node<'datatable'> {
  readonly columns: readonly ColumnDeclaration[];
  /** Row after row. Their count and types are not checked yet. */
  readonly values: readonly Expression[];
}
