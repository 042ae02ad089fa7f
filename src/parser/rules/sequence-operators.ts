import { invalid } from '../../core/errors.js';
import type { ScalarType } from '../../core/types.js';
import type {
  ExpandedColumn,
  ForkOperator,
  MakeSeriesOperator,
  Operator,
  ScanDeclaration,
  ScanStep,
  SeriesAggregate,
  TypeOf,
} from '../ast.js';
import * as t from '../tokens.js';
import type { Rule } from './base.js';
import type { OperatorNode } from './column-operators.js';
import { RowOperatorRules } from './row-operators.js';

type AxisRange = Pick<MakeSeriesOperator, 'inRange' | 'from' | 'to' | 'step'>;

function singleType({ type, span }: TypeOf): ScalarType {
  if (!type) throw invalid('Give one type here, as in typeof(long).', span);
  return type;
}

/** The operators that work on arrays, series, sequences of rows and partitions. */
export abstract class SequenceOperatorRules extends RowOperatorRules {
  protected abstract readonly operator: Rule<Operator>;

  private readonly subquery = this.RULE('subquery', (): Operator[] => {
    const operators: Operator[] = [];
    this.CONSUME(t.OpenParen);
    this.AT_LEAST_ONE_SEP({ SEP: t.Bar, DEF: () => operators.push(this.SUBRULE(this.operator)) });
    this.CONSUME(t.CloseParen);
    return operators;
  });

  protected readonly mvExpandOperator = this.RULE('mvExpandOperator', (): OperatorNode => {
    this.oneOf('mv-expand', 'mvexpand');
    const options = this.leadingOptions('kind', 'bagexpansion', 'with_itemindex');
    const expansions = ['bag', 'array'] as const;
    return {
      kind: 'mv-expand',
      bagExpansion: options.choice('kind', expansions) ?? options.choice('bagexpansion', expansions) ?? 'bag',
      itemIndex: options.name('with_itemindex'),
      columns: this.list(this.expandedColumn),
      limit: this.optionallyAfter('limit', this.expression),
    };
  });

  protected readonly mvApplyOperator = this.RULE('mvApplyOperator', (): OperatorNode => {
    this.oneOf('mv-apply', 'mvapply');
    return {
      kind: 'mv-apply',
      itemIndex: this.leadingOptions('with_itemindex').name('with_itemindex'),
      columns: this.list(this.expandedColumn),
      limit: this.optionallyAfter('limit', this.expression),
      operators: this.after('on', this.subquery),
    };
  });

  private readonly expandedColumn = this.RULE('expandedColumn', (): ExpandedColumn => {
    const column = this.SUBRULE(this.namedExpression);
    const written = this.optionallyAfter('to', this.typeOf);
    return this.ACTION(() => ({ ...column, type: written && singleType(written) }));
  });

  protected readonly makeSeriesOperator = this.RULE('makeSeriesOperator', (): OperatorNode => {
    this.keyword('make-series');
    return {
      kind: 'make-series',
      nonEmpty: this.leadingOptions('kind').choice('kind', ['nonempty']) !== undefined,
      aggregates: this.list(this.seriesAggregate),
      axis: this.after('on', this.namedExpression),
      ...this.OR([{ ALT: () => this.SUBRULE(this.axisSteps) }, { ALT: () => this.SUBRULE(this.axisRange) }]),
      by: this.optionallyAfter('by', this.namedExpressions) ?? [],
    };
  });

  private readonly seriesAggregate = this.RULE(
    'seriesAggregate',
    (): SeriesAggregate => ({
      ...this.SUBRULE(this.namedExpression),
      default: this.optionallyAfter('default', this.assignedValue),
    }),
  );

  private readonly axisSteps = this.RULE(
    'axisSteps',
    (): AxisRange => ({
      inRange: false,
      from: this.optionallyAfter('from', this.expression),
      to: this.optionallyAfter('to', this.expression),
      step: this.after('step', this.expression),
    }),
  );

  private readonly axisRange = this.RULE('axisRange', (): AxisRange => {
    this.keyword('in');
    this.keyword('range');
    return this.inParentheses(() => {
      const from = this.SUBRULE(this.expression);
      this.CONSUME(t.Comma);
      const to = this.SUBRULE2(this.expression);
      this.CONSUME2(t.Comma);
      return { inRange: true, from, to, step: this.SUBRULE3(this.expression) };
    });
  });

  protected readonly scanOperator = this.RULE('scanOperator', (): OperatorNode => {
    this.keyword('scan');
    const matchId = this.options('with_match_id').name('with_match_id');
    const declarations = this.optionally('declare', () => this.inParentheses(() => this.list(this.declaration)));
    const steps: ScanStep[] = [];
    this.keyword('with');
    this.CONSUME(t.OpenParen);
    this.AT_LEAST_ONE(() => steps.push(this.SUBRULE(this.scanStep)));
    this.CONSUME(t.CloseParen);
    return { kind: 'scan', matchId, declarations: declarations ?? [], steps };
  });

  protected readonly declaration = this.RULE(
    'declaration',
    (): ScanDeclaration => ({
      ...this.SUBRULE(this.columnDeclaration),
      default: this.OPTION(() => this.SUBRULE(this.assignedValue)),
    }),
  );

  private readonly scanStep = this.RULE('scanStep', (): ScanStep => {
    const name = this.after('step', this.name);
    const optional = this.accept('optional');
    const output = this.options('output').choice('output', ['all', 'last', 'none']) ?? 'all';
    this.CONSUME(t.Colon);
    const condition = this.SUBRULE(this.expression);
    const assignments = this.OPTION(() => {
      this.CONSUME(t.Arrow);
      return this.list(this.assignment);
    });
    this.OPTION2(() => this.CONSUME(t.Semicolon));
    return { name, optional, output, condition, assignments: assignments ?? [] };
  });

  private readonly assignment = this.RULE('assignment', (): ScanStep['assignments'][number] => ({
    name: this.SUBRULE(this.name),
    expression: this.SUBRULE(this.assignedValue),
  }));

  protected readonly forkOperator = this.RULE('forkOperator', (): OperatorNode => {
    this.keyword('fork');
    const legs: ForkOperator['legs'][number][] = [];
    this.AT_LEAST_ONE(() => {
      legs.push({ name: this.OPTION(() => this.SUBRULE(this.assignedName)), operators: this.SUBRULE(this.subquery) });
    });
    return { kind: 'fork', legs };
  });

  protected readonly partitionOperator = this.RULE('partitionOperator', (): OperatorNode => {
    this.keyword('partition');
    this.options();
    const column = this.after('by', this.name);
    return this.OR<OperatorNode>([
      { ALT: () => ({ kind: 'partition', column, operators: this.SUBRULE(this.subquery) }) },
      {
        ALT: () => {
          this.CONSUME(t.OpenBrace);
          const query = this.SUBRULE(this.pipeline);
          this.CONSUME(t.CloseBrace);
          return { kind: 'partition-query', column, query };
        },
      },
    ]);
  });
}
