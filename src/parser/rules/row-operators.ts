import { unsupported } from '../../core/errors.js';
import type {
  EvaluateOperator,
  Expression,
  FindOperator,
  FoundColumn,
  JoinFlavor,
  SearchOperator,
  SortKey,
  TopNestedLevel,
  UnionOperator,
} from '../ast.js';
import * as t from '../tokens.js';
import type { Unplaced } from './base.js';
import { ColumnOperatorRules, type OperatorNode } from './column-operators.js';

const sides = ['left', 'right'] as const;

const joinFlavors = new Map<string, JoinFlavor>([
  ...(['innerunique', 'inner', 'fullouter'] as const).map((flavor) => [flavor, flavor] as const),
  ...sides.flatMap((side) => [
    [`${side}outer`, `${side}outer`] as const,
    [`${side}semi`, `${side}semi`] as const,
    [`${side}anti`, `${side}anti`] as const,
    [`${side}antisemi`, `${side}anti`] as const,
  ]),
  ['anti', 'leftanti'],
]);

/** The operators that filter, combine, group and order rows. */
export abstract class RowOperatorRules extends ColumnOperatorRules {
  protected readonly whereOperator = this.RULE('whereOperator', (): OperatorNode => {
    this.oneOf('where', 'filter');
    this.leadingOptions();
    return { kind: 'where', predicate: this.SUBRULE(this.expression) };
  });

  protected readonly searchOperator = this.RULE('searchOperator', (): Unplaced<SearchOperator> => {
    this.keyword('search');
    const sensitivity = this.leadingOptions('kind').choice('kind', ['default', 'case_insensitive', 'case_sensitive']);
    const tables = this.optionally('in', () => this.inParentheses(() => this.list(this.tableReference))) ?? [];
    const wasInSearch = this.inSearch;
    this.inSearch = true;
    const predicate = this.SUBRULE(this.expression);
    this.inSearch = wasInSearch;
    return { kind: 'search', caseSensitive: sensitivity === 'case_sensitive', tables, predicate };
  });

  protected readonly findOperator = this.RULE('findOperator', (): Unplaced<FindOperator> => {
    this.keyword('find');
    const withSource = this.leadingOptions('withsource').name('withsource');
    const tables = this.optionally('in', () => this.inParentheses(() => this.list(this.tableReference))) ?? [];
    this.accept('where');
    const predicate = this.SUBRULE(this.expression);
    this.accept('project-smart');
    return {
      kind: 'find',
      withSource,
      tables,
      predicate,
      projection: this.optionallyAfter('project', this.foundColumns),
    };
  });

  private readonly foundColumns = this.RULE('foundColumns', (): FoundColumn[] => this.list(this.foundColumn));

  private readonly foundColumn = this.RULE(
    'foundColumn',
    (): FoundColumn =>
      this.OR<FoundColumn>([
        {
          GATE: () => this.sees(t.OpenParen, 2),
          ALT: () => {
            this.oneOf('pack_all', 'pack');
            this.inParentheses(() => this.OPTION(() => this.star()));
            return 'pack';
          },
        },
        {
          ALT: () => ({
            name: this.SUBRULE(this.name),
            type: this.OPTION2(() => {
              this.CONSUME(t.Colon);
              return this.SUBRULE(this.scalarType);
            }),
          }),
        },
      ]),
  );

  protected readonly unionOperator = this.RULE('unionOperator', (): Unplaced<UnionOperator> => {
    this.keyword('union');
    const options = this.options('kind', 'withsource', 'with_source', 'isfuzzy');
    return {
      kind: 'union',
      flavor: options.choice('kind', ['inner', 'outer']) ?? 'outer',
      withSource: options.name('withsource', 'with_source'),
      isFuzzy: options.choice('isfuzzy', ['true', 'false']) === 'true',
      tables: this.list(this.tableReference),
    };
  });

  private readonly tableReference = this.RULE(
    'tableReference',
    (): Expression =>
      this.OR([
        { GATE: () => this.seesWildcard(), ALT: () => this.SUBRULE(this.namePattern) },
        { ALT: () => this.SUBRULE(this.operand) },
      ]),
  );

  private seesWildcard(): boolean {
    const isQuotedPattern = this.sees(t.OpenBracket) && this.LA(2).image.includes('*');
    return this.sees(t.Asterisk) || this.seesNameThen(t.Asterisk) || isQuotedPattern;
  }

  protected readonly joinOperator = this.RULE('joinOperator', (): OperatorNode => {
    this.keyword('join');
    const written = this.options('kind').choice('kind', [...joinFlavors.keys()]);
    const flavor = joinFlavors.get(written ?? '') ?? 'innerunique';
    return { kind: 'join', flavor, right: this.SUBRULE(this.operand), conditions: this.SUBRULE(this.joinConditions) };
  });

  protected readonly lookupOperator = this.RULE('lookupOperator', (): OperatorNode => {
    this.keyword('lookup');
    const flavor = this.options('kind').choice('kind', ['leftouter', 'inner']) ?? 'leftouter';
    return { kind: 'lookup', flavor, right: this.SUBRULE(this.operand), conditions: this.SUBRULE(this.joinConditions) };
  });

  private readonly joinConditions = this.RULE('joinConditions', (): Expression[] => {
    if (this.sees('where')) throw unsupported("A join with 'where' in place of 'on'", this.wordAhead()?.span);
    this.keyword('on');
    return this.list(this.expression);
  });

  protected readonly summarizeOperator = this.RULE('summarizeOperator', (): OperatorNode => {
    this.keyword('summarize');
    this.leadingOptions();
    const aggregates = this.OPTION({ GATE: () => !this.sees('by'), DEF: () => this.SUBRULE(this.namedExpressions) });
    return {
      kind: 'summarize',
      aggregates: aggregates ?? [],
      by: this.optionallyAfter('by', this.namedExpressions) ?? [],
    };
  });

  protected readonly distinctOperator = this.RULE('distinctOperator', (): OperatorNode => {
    this.keyword('distinct');
    this.leadingOptions();
    return { kind: 'distinct', columns: this.SUBRULE(this.namedExpressions) };
  });

  protected readonly countOperator = this.RULE('countOperator', (): OperatorNode => {
    this.keyword('count');
    return { kind: 'count', name: this.optionallyAfter('as', this.name) };
  });

  protected readonly sortOperator = this.RULE('sortOperator', (): OperatorNode => {
    this.oneOf('sort', 'order');
    this.options();
    this.keyword('by');
    return { kind: 'sort', keys: this.list(this.sortKey) };
  });

  private readonly sortKey = this.RULE(
    'sortKey',
    (): SortKey => ({
      expression: this.SUBRULE(this.expression),
      ...this.SUBRULE(this.ordering),
    }),
  );

  private readonly ordering = this.RULE('ordering', (): Omit<SortKey, 'expression'> => {
    const descending = this.OPTION(() => this.oneOf('asc', 'desc')) !== 'asc';
    const nulls = this.optionally('nulls', () => this.oneOf('first', 'last'));
    return { descending, nullsFirst: nulls ? nulls === 'first' : !descending };
  });

  protected readonly topOperator = this.RULE('topOperator', (): OperatorNode => {
    this.keyword('top');
    this.options();
    const count = this.SUBRULE(this.expression);
    this.keyword('by');
    return { kind: 'top', count, keys: this.list(this.sortKey) };
  });

  protected readonly takeOperator = this.RULE('takeOperator', (): OperatorNode => {
    const word = this.oneOf('take', 'limit', 'sample');
    this.options();
    return { kind: word === 'sample' ? word : 'take', count: this.SUBRULE(this.expression) };
  });

  protected readonly sampleDistinctOperator = this.RULE(
    'sampleDistinctOperator',
    (): OperatorNode => ({
      kind: 'sample-distinct',
      count: this.after('sample-distinct', this.expression),
      column: this.after('of', this.expression),
    }),
  );

  protected readonly topHittersOperator = this.RULE(
    'topHittersOperator',
    (): OperatorNode => ({
      kind: 'top-hitters',
      count: this.after('top-hitters', this.expression),
      key: this.after('of', this.expression),
      weight: this.optionallyAfter('by', this.expression),
    }),
  );

  protected readonly topNestedOperator = this.RULE(
    'topNestedOperator',
    (): OperatorNode => ({
      kind: 'top-nested',
      levels: this.list(this.topNestedLevel),
    }),
  );

  private readonly topNestedLevel = this.RULE('topNestedLevel', (): TopNestedLevel => {
    this.keyword('top-nested');
    return {
      count: this.OPTION({ GATE: () => !this.sees('of'), DEF: () => this.SUBRULE(this.expression) }),
      key: this.after('of', this.namedExpression),
      others: this.optionally('with', () => this.after('others', this.assignedValue)),
      aggregate: this.after('by', this.namedExpression),
      ...this.SUBRULE(this.ordering),
    };
  });

  protected readonly asOperator = this.RULE('asOperator', (): OperatorNode => {
    this.keyword('as');
    this.options();
    return { kind: 'as', name: this.SUBRULE(this.name) };
  });

  protected readonly invokeOperator = this.RULE(
    'invokeOperator',
    (): OperatorNode => ({
      kind: 'invoke',
      call: this.after('invoke', this.call),
    }),
  );

  protected readonly evaluateOperator = this.RULE('evaluateOperator', (): Unplaced<EvaluateOperator> => {
    this.keyword('evaluate');
    this.options();
    const call = this.SUBRULE(this.call);
    const schema = this.OPTION(() => {
      this.CONSUME(t.Colon);
      return this.SUBRULE(this.tableSchema);
    });
    return { kind: 'evaluate', call, schema };
  });

  protected readonly consumeOperator = this.RULE('consumeOperator', (): OperatorNode => {
    this.keyword('consume');
    this.options('decodeblocks');
    return { kind: 'consume' };
  });
}
