import { EdgehouseError, type Span, unknownName, unsupported } from '../../core/errors.js';
import type { Body, Expression, Lambda, Operator, Parameter, ScalarParameter, Source, Statement } from '../ast.js';
import * as t from '../tokens.js';
import { operatorNames, unsupportedOperators, unsupportedSources, unsupportedStatements } from '../vocabulary.js';
import type { Unplaced } from './base.js';
import type { OperatorNode } from './column-operators.js';
import { SequenceOperatorRules } from './sequence-operators.js';

const argumentStarts = [t.Identifier, t.Scalar, t.StringLiteral, t.OpenParen, t.OpenBracket, t.Asterisk, t.Sign];

/** Pipelines, statements and functions. */
export abstract class QueryRules extends SequenceOperatorRules {
  readonly query = this.RULE('query', (): Statement[] => this.SUBRULE(this.statements));

  private readonly statements = this.RULE('statements', (): Statement[] => {
    const statements = [this.SUBRULE(this.statement)];
    this.MANY(() => {
      this.CONSUME(t.Semicolon);
      this.OPTION(() => statements.push(this.SUBRULE2(this.statement)));
    });
    return statements;
  });

  private readonly statement = this.RULE('statement', (): Statement => {
    const start = this.here();
    const opening = `${this.LA(1).image} ${this.LA(2).image}`;
    if (unsupportedStatements.includes(opening))
      throw unsupported(`The statement '${opening}'`, this.wordAhead()?.span);
    const nameFollows = (): boolean => this.pastName(2) > 0 && !this.sees(t.InfixOperator, 2);
    const statement = this.OR<Unplaced<Statement>>([
      { GATE: () => this.pastName(2) > 0, ALT: () => this.SUBRULE(this.letStatement) },
      { GATE: nameFollows, ALT: () => this.SUBRULE(this.setStatement) },
      { GATE: nameFollows, ALT: () => this.SUBRULE(this.declareStatement) },
      { ALT: () => ({ kind: 'expression', expression: this.SUBRULE(this.pipeline) }) },
    ]);
    return { ...statement, span: this.spanFrom(start) };
  });

  private readonly letStatement = this.RULE('letStatement', (): Unplaced<Statement> => {
    const name = this.after('let', this.assignedName);
    const value = this.OR<Expression | Lambda>([
      { GATE: () => this.seesLambda(), ALT: () => this.SUBRULE(this.lambda) },
      { ALT: () => this.SUBRULE(this.pipeline) },
    ]);
    return { kind: 'let', name, value };
  });

  private readonly setStatement = this.RULE('setStatement', (): Unplaced<Statement> => {
    const name = this.after('set', this.name);
    const value = this.OPTION(() => {
      this.CONSUME(t.Equals);
      return this.SUBRULE(this.literalOrName);
    });
    return { kind: 'set', name, value };
  });

  private readonly declareStatement = this.RULE('declareStatement', (): Unplaced<Statement> => {
    this.keyword('declare');
    this.keyword('query_parameters');
    return { kind: 'query-parameters', parameters: this.inParentheses(() => this.list(this.scalarParameter)) };
  });

  private seesLambda(): boolean {
    if (this.sees('view')) return this.sees(t.OpenParen, 2);
    return this.sees(t.CloseParen, 2) || this.seesNameThen(t.Colon, 2);
  }

  private readonly lambda = this.RULE('lambda', (): Lambda => {
    const start = this.here();
    const isView = this.accept('view');
    const parameters = this.SUBRULE(this.parameters);
    return { kind: 'lambda', isView, parameters, body: this.SUBRULE(this.bracedBody), span: this.spanFrom(start) };
  });

  protected readonly parameters = this.RULE('parameters', (): Parameter[] =>
    this.inParentheses(() => this.looseList(this.parameter)),
  );

  private readonly parameter = this.RULE(
    'parameter',
    (): Parameter =>
      this.OR<Parameter>([
        { GATE: () => this.sees(t.OpenParen, this.pastName() + 1), ALT: () => this.SUBRULE(this.tabularParameter) },
        { ALT: () => this.SUBRULE(this.scalarParameter) },
      ]),
  );

  private readonly scalarParameter = this.RULE('scalarParameter', (): ScalarParameter => {
    const start = this.here();
    return { kind: 'scalar', ...this.SUBRULE(this.declaration), span: this.spanFrom(start) };
  });

  private readonly tabularParameter = this.RULE('tabularParameter', (): Parameter => {
    const start = this.here();
    const name = this.SUBRULE(this.name);
    this.CONSUME(t.Colon);
    return { kind: 'tabular', name, ...this.SUBRULE(this.tableSchema), span: this.spanFrom(start) };
  });

  protected readonly bracedBody = this.RULE('bracedBody', (): Body => {
    const start = this.CONSUME(t.OpenBrace).startOffset;
    this.descend();
    const body = this.SUBRULE(this.body);
    this.ascend();
    this.CONSUME(t.CloseBrace);
    return { ...body, span: this.spanFrom(start) };
  });

  protected readonly body = this.RULE('body', (): Body => {
    const statements = this.SUBRULE(this.statements);
    return this.ACTION(() => bodyOf(statements));
  });

  readonly pipeline = this.RULE('pipeline', (): Expression => {
    const start = this.here();
    this.refuseUnsupportedSource();
    let result = this.OR<Expression>([
      { GATE: () => this.seesSource(), ALT: () => this.SUBRULE(this.tableSource) },
      { ALT: () => this.SUBRULE(this.expression) },
    ]);
    this.MANY(() => {
      this.CONSUME(t.Bar);
      result = { kind: 'pipe', input: result, operator: this.SUBRULE(this.operator), span: this.spanFrom(start) };
    });
    return result;
  });

  /** Whether the next word is followed by arguments, and so is no column's name. */
  private seesArguments(): boolean {
    const isWordOperator = this.sees(t.Identifier, 2) && this.sees(t.InfixOperator, 2);
    return !isWordOperator && argumentStarts.some((type) => this.sees(type, 2));
  }

  private seesSource(): boolean {
    return this.sees('range') ? this.seesNameThen('from', 2) : this.seesArguments();
  }

  private refuseUnsupportedSource(): void {
    const word = this.wordAhead();
    if (word && unsupportedSources.includes(word.text) && (word.text.includes('-') || this.seesArguments())) {
      throw unsupported(`The operator '${word.text}'`, word.span);
    }
  }

  private readonly tableSource = this.RULE('tableSource', (): Source => {
    const start = this.here();
    this.descend();
    const source = this.OR<Unplaced<Source>>([
      this.branch('print', () => ({ kind: 'print', columns: this.SUBRULE(this.namedExpressions) })),
      { ALT: () => this.SUBRULE(this.rangeSource) },
      { ALT: () => this.SUBRULE(this.unionOperator) },
      { ALT: () => this.SUBRULE(this.searchOperator) },
      { ALT: () => this.SUBRULE(this.findOperator) },
      { ALT: () => this.SUBRULE(this.evaluateOperator) },
    ]);
    this.ascend();
    return { ...source, span: this.spanFrom(start) };
  });

  private readonly rangeSource = this.RULE(
    'rangeSource',
    (): Unplaced<Source> => ({
      kind: 'range',
      column: this.after('range', this.name),
      from: this.after('from', this.expression),
      to: this.after('to', this.expression),
      step: this.after('step', this.expression),
    }),
  );

  private readonly operatorAlternatives = [
    this.whereOperator,
    this.projectOperator,
    this.selectOperator,
    this.renameOperator,
    this.reorderOperator,
    this.serializeOperator,
    this.parseOperator,
    this.parseKvOperator,
    this.joinOperator,
    this.lookupOperator,
    this.unionOperator,
    this.searchOperator,
    this.findOperator,
    this.forkOperator,
    this.projectByNamesOperator,
    this.summarizeOperator,
    this.distinctOperator,
    this.countOperator,
    this.sortOperator,
    this.topOperator,
    this.topNestedOperator,
    this.topHittersOperator,
    this.takeOperator,
    this.sampleDistinctOperator,
    this.mvExpandOperator,
    this.mvApplyOperator,
    this.makeSeriesOperator,
    this.scanOperator,
    this.partitionOperator,
    this.asOperator,
    this.invokeOperator,
    this.evaluateOperator,
    this.getSchemaOperator,
    this.renderOperator,
    this.consumeOperator,
  ].map((rule) => ({ ALT: (): OperatorNode => this.SUBRULE<[], OperatorNode>(rule) }));

  protected readonly operator = this.RULE('operator', (): Operator => {
    const start = this.here();
    this.checkWordAhead('operator', operatorNames, unsupportedOperators, '');
    this.descend();
    const operator = this.OR(this.operatorAlternatives);
    this.ascend();
    return { ...operator, span: this.spanFrom(start) };
  });

  /** Refuses an operator or a command that is misspelt or not supported. */
  protected checkWordAhead(what: string, known: readonly string[], refused: readonly string[], prefix: string): void {
    const word = this.wordAhead();
    if (!word || known.includes(word.text)) return;
    const written = prefix + word.text.slice(0, 64);
    if (refused.includes(word.text)) throw unsupported(`The ${what} '${written}'`, word.span);
    const candidates = known.map((name) => prefix + name);
    throw unknownName(what, written, candidates, word.span);
  }
}

function bodyOf(statements: readonly Statement[]): Body {
  const last = statements[statements.length - 1];
  if (last.kind !== 'expression') {
    throw new EdgehouseError('syntax', 'An expression that gives the result must follow this statement.', last.span);
  }
  const span: Span = { ...last.span, start: statements[0].span.start };
  return { statements: statements.slice(0, -1), result: last.expression, span };
}
