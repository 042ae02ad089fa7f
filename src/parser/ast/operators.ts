import type { ScalarType } from '../../core/types.js';
import type {
  Call,
  ColumnDeclaration,
  Expression,
  Name,
  NamedExpression,
  NamePattern,
  Node,
  Property,
} from './expressions.js';

/** What follows a `|`. Hints are accepted and dropped, and synonyms (`filter`, `order`, `limit`) are resolved. */
export type Operator =
  | WhereOperator
  | ProjectOperator
  | ProjectAwayOperator
  | ProjectKeepOperator
  | ProjectRenameOperator
  | ProjectReorderOperator
  | ExtendOperator
  | ParseOperator
  | ParseKvOperator
  | JoinOperator
  | LookupOperator
  | SummarizeOperator
  | SortOperator
  | TopOperator
  | TakeOperator
  | CountOperator
  | DistinctOperator
  | UnionOperator
  | SearchOperator
  | FindOperator
  | ForkOperator
  | ProjectByNamesOperator
  | MvExpandOperator
  | MvApplyOperator
  | MakeSeriesOperator
  | SerializeOperator
  | ScanOperator
  | PartitionOperator
  | PartitionQueryOperator
  | TopNestedOperator
  | TopHittersOperator
  | AsOperator
  | InvokeOperator
  | GetSchemaOperator
  | SampleOperator
  | SampleDistinctOperator
  | RenderOperator
  | EvaluateOperator
  | ConsumeOperator;

export interface WhereOperator extends Node<'where'> {
  readonly predicate: Expression;
}

export interface ProjectOperator extends Node<'project'> {
  readonly columns: readonly NamedExpression[];
}

export interface ProjectAwayOperator extends Node<'project-away'> {
  readonly columns: readonly NamePattern[];
}

export interface ProjectKeepOperator extends Node<'project-keep'> {
  readonly columns: readonly NamePattern[];
}

export interface Renaming {
  readonly from: Name;
  readonly to: Name;
}

export interface ProjectRenameOperator extends Node<'project-rename'> {
  readonly columns: readonly Renaming[];
}

export interface ReorderedColumns {
  readonly pattern: NamePattern;
  readonly order?: 'asc' | 'desc' | 'granny-asc' | 'granny-desc';
}

export interface ProjectReorderOperator extends Node<'project-reorder'> {
  readonly columns: readonly ReorderedColumns[];
}

export interface ExtendOperator extends Node<'extend'> {
  readonly columns: readonly NamedExpression[];
}

export type ParsePart =
  | Node<'star'>
  | (Node<'text'> & { readonly text: string })
  /** The type is `string` when none is written. */
  | (Node<'capture'> & ColumnDeclaration);

export interface ParseOperator extends Node<'parse' | 'parse-where'> {
  readonly mode: 'simple' | 'regex' | 'relaxed';
  /** Regex flags, or empty. */
  readonly flags: string;
  readonly input: Expression;
  readonly pattern: readonly ParsePart[];
}

export interface ParseKvOperator extends Node<'parse-kv'> {
  readonly input: Expression;
  readonly columns: readonly ColumnDeclaration[];
  /** `quote` may come more than once. */
  readonly properties: readonly Property[];
}

/** `anti`, `leftantisemi` and `rightantisemi` are resolved to these. */
export type JoinFlavor =
  | 'innerunique'
  | 'inner'
  | 'leftouter'
  | 'rightouter'
  | 'fullouter'
  | 'leftsemi'
  | 'rightsemi'
  | 'leftanti'
  | 'rightanti';

export interface JoinOperator extends Node<'join'> {
  readonly flavor: JoinFlavor;
  readonly right: Expression;
  /** As written between commas: a name, `$left.a == $right.b`, or several of them joined by `and`. */
  readonly conditions: readonly Expression[];
}

export interface LookupOperator extends Node<'lookup'> {
  readonly flavor: 'leftouter' | 'inner';
  readonly right: Expression;
  readonly conditions: readonly Expression[];
}

export interface SummarizeOperator extends Node<'summarize'> {
  readonly aggregates: readonly NamedExpression[];
  readonly by: readonly NamedExpression[];
}

/** Kusto's defaults are filled in: descending, with nulls first only when ascending. */
export interface SortKey {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface SortOperator extends Node<'sort'> {
  readonly keys: readonly SortKey[];
}

export interface TopOperator extends Node<'top'> {
  readonly count: Expression;
  readonly keys: readonly SortKey[];
}

export interface TakeOperator extends Node<'take'> {
  readonly count: Expression;
}

export interface CountOperator extends Node<'count'> {
  /** From `count as Name`. */
  readonly name?: Name;
}

export interface DistinctOperator extends Node<'distinct'> {
  /** `distinct *` has one column, whose expression is a star. */
  readonly columns: readonly NamedExpression[];
}

/** Also an expression, when it starts a pipeline. */
export interface UnionOperator extends Node<'union'> {
  readonly flavor: 'inner' | 'outer';
  readonly withSource?: Name;
  readonly isFuzzy: boolean;
  /** Tabular expressions, stars and wildcards. */
  readonly tables: readonly Expression[];
}

/** Also an expression, when it starts a pipeline. */
export interface SearchOperator extends Node<'search'> {
  readonly caseSensitive: boolean;
  /** From `in (...)`, or empty. */
  readonly tables: readonly Expression[];
  readonly predicate: Expression;
}

/** An expression. After a `|` it is only read, to be refused. */
export interface FindOperator extends Node<'find'> {
  readonly withSource?: Name;
  /** From `in (...)`, or empty. */
  readonly tables: readonly Expression[];
  readonly predicate: Expression;
  /** Absent for `project-smart`, which is the default. */
  readonly projection?: readonly FoundColumn[];
}

/** A column, or `pack_all()` for those that are not listed. */
export type FoundColumn = { readonly name: Name; readonly type?: ScalarType } | 'pack';

export interface ForkOperator extends Node<'fork'> {
  readonly legs: readonly { readonly name?: Name; readonly operators: readonly Operator[] }[];
}

export interface ProjectByNamesOperator extends Node<'project-by-names'> {
  readonly names: readonly Expression[];
}

export interface ExpandedColumn extends NamedExpression {
  /** From `to typeof(type)`. */
  readonly type?: ScalarType;
}

export interface MvExpandOperator extends Node<'mv-expand'> {
  readonly bagExpansion: 'bag' | 'array';
  readonly itemIndex?: Name;
  readonly columns: readonly ExpandedColumn[];
  readonly limit?: Expression;
}

export interface MvApplyOperator extends Node<'mv-apply'> {
  readonly itemIndex?: Name;
  readonly columns: readonly ExpandedColumn[];
  readonly limit?: Expression;
  readonly operators: readonly Operator[];
}

export interface SeriesAggregate extends NamedExpression {
  readonly default?: Expression;
}

export interface MakeSeriesOperator extends Node<'make-series'> {
  /** From `kind=nonempty`. */
  readonly nonEmpty: boolean;
  readonly aggregates: readonly SeriesAggregate[];
  readonly axis: NamedExpression;
  /** Written `in range(from, to, step)`, whose end is inclusive and whose bins are aligned as `bin` aligns them. */
  readonly inRange: boolean;
  readonly from?: Expression;
  readonly to?: Expression;
  readonly step: Expression;
  readonly by: readonly NamedExpression[];
}

export interface SerializeOperator extends Node<'serialize'> {
  readonly columns: readonly NamedExpression[];
}

export interface ScanDeclaration extends ColumnDeclaration {
  readonly default?: Expression;
}

export interface ScanStep {
  readonly name: Name;
  readonly optional: boolean;
  readonly output: 'all' | 'last' | 'none';
  readonly condition: Expression;
  readonly assignments: readonly { readonly name: Name; readonly expression: Expression }[];
}

export interface ScanOperator extends Node<'scan'> {
  readonly matchId?: Name;
  readonly declarations: readonly ScanDeclaration[];
  readonly steps: readonly ScanStep[];
}

export interface PartitionOperator extends Node<'partition'> {
  readonly column: Name;
  readonly operators: readonly Operator[];
}

/** `partition by c { query }`: the query has its own source, and reads the key as `toscalar(c)`. */
export interface PartitionQueryOperator extends Node<'partition-query'> {
  readonly column: Name;
  readonly query: Expression;
}

export interface TopNestedLevel {
  readonly count?: Expression;
  readonly key: NamedExpression;
  /** From `with others = value`. */
  readonly others?: Expression;
  readonly aggregate: NamedExpression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface TopNestedOperator extends Node<'top-nested'> {
  readonly levels: readonly TopNestedLevel[];
}

export interface TopHittersOperator extends Node<'top-hitters'> {
  readonly count: Expression;
  readonly key: Expression;
  readonly weight?: Expression;
}

export interface AsOperator extends Node<'as'> {
  readonly name: Name;
}

export interface InvokeOperator extends Node<'invoke'> {
  readonly call: Call;
}

export interface GetSchemaOperator extends Node<'getschema'> {
  /** From `kind=csl`. */
  readonly asCsl: boolean;
}

export interface SampleOperator extends Node<'sample'> {
  readonly count: Expression;
}

export interface SampleDistinctOperator extends Node<'sample-distinct'> {
  readonly count: Expression;
  readonly column: Expression;
}

export interface RenderOperator extends Node<'render'> {
  readonly visualization: Name;
  /** A list of columns, as in `ycolumns=a, b`, is one string with commas. */
  readonly properties: readonly Property[];
}

/** Also an expression, when it starts a pipeline. */
export interface EvaluateOperator extends Node<'evaluate'> {
  readonly call: Call;
  /** From `: (*, a: long)` after the call. */
  readonly schema?: TableSchema;
}

export interface TableSchema {
  readonly columns: readonly ColumnDeclaration[];
  /** Whether a `*` stands for other columns. */
  readonly isOpen: boolean;
}

export type ConsumeOperator = Node<'consume'>;
