import type { EdgehouseError, Span } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import type { ColumnDeclaration, Literal, Name, Node, Property } from './expressions.js';
import type { Operator, Renaming } from './operators.js';
import type { Body, Lambda, Statement } from './statements.js';

/** A management command. Its span runs from its dot to its last token. `async` is accepted and dropped. */
export type Command =
  | DefineTablesCommand
  | DropCommand
  | RenameCommand
  | ClearCommand
  | AlterColumnCommand
  | RenameColumnsCommand
  | DropColumnsCommand
  | DescribeCommand
  | ColumnDocstringsCommand
  | DefineFunctionCommand
  | IngestQueryCommand
  | IngestInlineCommand
  | DeleteRecordsCommand
  | DefineMappingCommand
  | DropMappingCommand
  | DefineViewCommand
  | EnableViewCommand
  | AlterViewSettingCommand
  | PolicyCommand
  | ShowCommand
  | ExecuteScriptCommand
  | RefusedCommand;

export type EntityType = 'table' | 'function' | 'materialized-view';

export type DefineAction = 'create' | 'alter' | 'create-or-alter';

/** The value of a string literal, with the literal's place. */
export interface Text {
  readonly text: string;
  readonly span: Span;
}

export interface TableDefinition {
  readonly name: Name;
  /** Empty when `basedOn` is set. */
  readonly columns: readonly ColumnDeclaration[];
  /** From `.create table T based-on Other`. */
  readonly basedOn?: Name;
}

export interface DefineTablesCommand extends Node<'define-tables'> {
  readonly action: 'create' | 'create-merge' | 'alter' | 'alter-merge';
  /** Written `tables`, which has another result shape. */
  readonly plural: boolean;
  readonly tables: readonly TableDefinition[];
  readonly properties: readonly Property[];
}

export interface DropCommand extends Node<'drop'> {
  readonly entity: EntityType;
  readonly plural: boolean;
  readonly names: readonly Name[];
  readonly ifExists: boolean;
}

export interface RenameCommand extends Node<'rename'> {
  readonly entity: 'table' | 'materialized-view';
  readonly renamings: readonly (Renaming & { readonly ifExists: boolean })[];
}

/** `.clear table T data`. */
export interface ClearCommand extends Node<'clear'> {
  readonly entity: 'table' | 'materialized-view';
  readonly name: Name;
}

export interface ColumnReference {
  readonly table: Name;
  readonly column: Name;
}

/** `.alter column T.c type=string`. */
export interface AlterColumnCommand extends Node<'alter-column'>, ColumnReference {
  readonly type: ScalarType;
}

/** `.rename column T.a to b` and `.rename columns b = T.a, ...`. */
export interface RenameColumnsCommand extends Node<'rename-columns'> {
  readonly renamings: readonly (ColumnReference & { readonly to: Name })[];
}

/** `.drop column T.a` and `.drop table T columns (a, b)`. */
export interface DropColumnsCommand extends Node<'drop-columns'> {
  readonly table: Name;
  readonly columns: readonly Name[];
  readonly ifExists: boolean;
}

/** `.alter table T docstring "..."` and `.alter function F folder "..."`. */
export interface DescribeCommand extends Node<'describe'> {
  readonly entity: EntityType;
  readonly name: Name;
  readonly property: 'docstring' | 'folder';
  readonly text: string;
}

export interface ColumnDocstringsCommand extends Node<'column-docstrings'> {
  readonly action: 'alter' | 'alter-merge';
  readonly entity: 'table' | 'materialized-view';
  readonly name: Name;
  readonly docstrings: readonly { readonly column: Name; readonly text: string }[];
}

export interface DefineFunctionCommand extends Node<'define-function'> {
  readonly action: DefineAction;
  readonly ifNotExists: boolean;
  readonly properties: readonly Property[];
  readonly name: Name;
  /** The spans of its parameters and of its body give their text. */
  readonly lambda: Lambda;
}

export interface IngestQueryCommand extends Node<'ingest-query'> {
  readonly action: 'set' | 'append' | 'set-or-append' | 'set-or-replace';
  readonly table: Name;
  readonly properties: readonly Property[];
  /** What follows `<|`. Its span has no braces. */
  readonly query: Body | ShowCommand;
}

export interface IngestInlineCommand extends Node<'ingest-inline'> {
  readonly table: Name;
  readonly properties: readonly Property[];
  /** Raw records, without the blank lines around them. Rows written as `[a,b]` are one a line. */
  readonly data: string;
}

export interface DeleteRecordsCommand extends Node<'delete-records'> {
  readonly entity: 'table' | 'materialized-view';
  readonly name: Name;
  readonly properties: readonly Property[];
  readonly query: Body;
}

export interface MappingOwner {
  readonly type: 'table' | 'database';
  readonly name: Name;
}

export interface DefineMappingCommand extends Node<'define-mapping'> {
  readonly action: DefineAction | 'alter-merge';
  readonly owner: MappingOwner;
  /** In lower case: `json`, `csv`, `avro`... */
  readonly format: Name;
  readonly name: Name;
  readonly json: Text;
  readonly properties: readonly Property[];
}

export interface DropMappingCommand extends Node<'drop-mapping'> {
  readonly owner: MappingOwner;
  readonly format: Name;
  readonly name: Name;
}

export interface DefineViewCommand extends Node<'define-view'> {
  readonly action: DefineAction;
  readonly ifNotExists: boolean;
  /** A list, as in `dimensionTables=["A", "B"]`, is a dynamic array of strings. */
  readonly properties: readonly Property[];
  readonly name: Name;
  readonly sourceType: 'table' | 'materialized-view';
  readonly source: Name;
  readonly body: Body;
}

export interface EnableViewCommand extends Node<'enable-view'> {
  readonly name: Name;
  readonly enabled: boolean;
}

/** `.alter materialized-view V lookback 6h` and `... autoUpdateSchema true`. */
export interface AlterViewSettingCommand extends Node<'alter-view-setting'> {
  readonly name: Name;
  readonly setting: 'lookback' | 'autoUpdateSchema';
  readonly value: Literal;
}

export interface PolicyEntity {
  readonly type: 'table' | 'materialized-view' | 'database' | 'column' | 'cluster';
  /** Several for `tables (A, B)`. None for `*`, the cluster or an unnamed database. The table, for a column. */
  readonly names: readonly Name[];
  readonly column?: Name;
}

export interface PolicyCommand extends Node<'policy'> {
  readonly action: 'alter' | 'alter-merge' | 'delete';
  readonly entity: PolicyEntity;
  /** In lower case, and not checked. */
  readonly policy: Name;
  readonly json?: Text;
  /** From `enable` or `true`, and `disable` or `false`. */
  readonly enabled?: boolean;
  /** `softdelete = 7d recoverability = disabled`, `hot = 30d`, and any trailing `with (...)`. */
  readonly settings: readonly Property[];
}

export interface ShowCommand extends Node<'show'> {
  readonly subject: ShowSubject;
  readonly operators: readonly Operator[];
}

export type SchemaFormat = 'table' | 'csl' | 'json' | 'script';

/** An empty list of names means all. */
export type ShowSubject =
  | { readonly kind: 'version' | 'databases' | 'database' | 'ingestion-failures' | 'external-tables' | 'graph-models' }
  | { readonly kind: 'entities'; readonly properties: readonly Property[] }
  | { readonly kind: 'tables' | 'materialized-views'; readonly names: readonly Name[]; readonly details: boolean }
  | { readonly kind: 'queries'; readonly onlyRunning: boolean }
  | { readonly kind: 'queryplan'; readonly statements: readonly Statement[] }
  | { readonly kind: 'functions'; readonly names: readonly Name[] }
  /** `.show table T` has the format `table`, `cslschema` has `csl`, and `schema as json` has `json`. */
  | { readonly kind: 'schema'; readonly entity: EntityType; readonly name: Name; readonly format: SchemaFormat }
  /** `schema as csl script` has the format `script`. */
  | { readonly kind: 'database-schema'; readonly format: SchemaFormat }
  | { readonly kind: 'mappings'; readonly owner?: MappingOwner; readonly format?: Name; readonly name?: Name }
  | { readonly kind: 'policy'; readonly entity: PolicyEntity; readonly policy: Name };

export interface ExecuteScriptCommand extends Node<'execute-script'> {
  readonly properties: readonly Property[];
  /** Every command to the end of the text. */
  readonly commands: readonly Command[];
}

/** A command that is not supported, in a script with `ContinueOnErrors`. Running it gives the error. */
export interface RefusedCommand extends Node<'refused'> {
  readonly error: EdgehouseError;
}
