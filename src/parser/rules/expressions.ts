import { type Span, unsupported } from '../../core/errors.js';
import type {
  Between,
  BinaryOperator,
  Call,
  DatatableSource,
  Expression,
  ListOperator,
  ListTest,
  Member,
  Name,
  NamedExpression,
  TypeOf,
} from '../ast.js';
import { readLiteral } from '../literals.js';
import { OperatorChain, operatorSynonyms } from '../precedence.js';
import * as t from '../tokens.js';
import type { Rule } from './base.js';
import { LiteralRules } from './literals.js';

/** These look like literals: `datetime()` and `datetime(now)` mean `now()`, and `datetime(7:30)` that time today. */
const CURRENT_TIME = /^date(?:time)?\s*\(\s*(?:now|(\d\d?:[\d:.]+))?\s*\)$/;
const CONVERSION = /^to(?:string|int|long|real|double|decimal|bool|datetime|timespan|guid|dynamic)$/;

function callOf(name: Name, span: Span, ...args: Expression[]): Call {
  const named = args.map((expression) => ({ names: [], expression, span: expression.span }));
  return { kind: 'call', name, arguments: named, span };
}

export function isDatabase(expression: Expression): boolean {
  return expression.kind === 'call' && expression.name.text === 'database';
}

type Test = Omit<ListTest, 'operand' | 'span'> | Omit<Between, 'operand' | 'span'>;

/** Scalar expressions. */
export abstract class ExpressionRules extends LiteralRules {
  abstract readonly pipeline: Rule<Expression>;

  protected readonly expression = this.RULE('expression', (): Expression => {
    const chain = new OperatorChain(this.SUBRULE(this.operand));
    this.MANY({
      // `in range(...)` belongs to make-series.
      GATE: () => (this.sees(t.Colon) ? this.inSearch : !(this.sees('in') && this.sees('range', 2))),
      DEF: () =>
        this.OR([
          {
            ALT: () => {
              const operator = this.SUBRULE(this.infixOperator);
              const operand = this.SUBRULE2(this.operand);
              this.ACTION(() => chain.add(operator, operand));
            },
          },
          { ALT: () => this.applyTest(chain, this.SUBRULE(this.listTest)) },
          { ALT: () => this.applyTest(chain, this.SUBRULE(this.rangeTest)) },
        ]),
    });
    return chain.finish();
  });

  private applyTest(chain: OperatorChain, test: Test): void {
    this.ACTION(() => chain.test((operand) => ({ ...test, operand, span: this.spanFrom(operand.span.start) })));
  }

  private readonly infixOperator = this.RULE(
    'infixOperator',
    (): BinaryOperator =>
      this.OR<BinaryOperator>([
        {
          ALT: () => {
            const { image } = this.CONSUME(t.InfixOperator);
            return operatorSynonyms.get(image) ?? (image as BinaryOperator);
          },
        },
        this.branch('matches', () => {
          this.keyword('regex');
          return 'matches regex';
        }),
        {
          ALT: () => {
            this.CONSUME(t.Colon);
            return 'has';
          },
        },
      ]),
  );

  private readonly listTest = this.RULE('listTest', (): Test => {
    const operator = this.CONSUME(t.ListOperator).image as ListOperator;
    this.descend();
    const items = this.inParentheses(() => this.list(this.pipeline));
    this.ascend();
    return { kind: 'list-test', operator, items };
  });

  private readonly rangeTest = this.RULE('rangeTest', (): Test => {
    const negated = this.CONSUME(t.RangeOperator).image === '!between';
    this.descend();
    this.CONSUME(t.OpenParen);
    const low = this.SUBRULE(this.expression);
    this.CONSUME(t.DotDot);
    const high = this.SUBRULE2(this.expression);
    this.CONSUME(t.CloseParen);
    this.ascend();
    return { kind: 'between', negated, low, high };
  });

  protected readonly operand = this.RULE('operand', (): Expression => {
    const start = this.here();
    this.descend();
    let result = this.OR<Expression>([
      { GATE: () => CURRENT_TIME.test(this.LA(1).image), ALT: () => this.currentTime() },
      { GATE: () => this.seesLiteral(), ALT: () => this.SUBRULE(this.literal) },
      { GATE: () => this.sees(t.OpenParen, 2), ALT: () => this.SUBRULE(this.typeOf) },
      { GATE: () => this.sees(t.OpenParen, 2), ALT: () => this.SUBRULE(this.datatable) },
      { GATE: () => this.seesNameThen(t.OpenParen), ALT: () => this.SUBRULE(this.call) },
      { ALT: () => ({ kind: 'name', ...this.SUBRULE(this.name) }) },
      { ALT: () => ({ ...this.inParentheses(() => this.SUBRULE(this.pipeline)), span: this.spanFrom(start) }) },
      { ALT: () => this.star() },
      {
        ALT: () => {
          const operator = this.CONSUME(t.Sign).image === '-' ? '-' : '+';
          return { kind: 'unary', operator, operand: this.SUBRULE(this.operand), span: this.spanFrom(start) };
        },
      },
    ]);
    this.MANY(() => {
      result = this.SUBRULE(this.pathStep, { ARGS: [result, start] });
    });
    this.ascend();
    return result;
  });

  private currentTime(): Expression {
    const { text, span } = this.nameOf(this.CONSUME(t.TypedLiteral));
    const now = callOf({ text: 'now', span }, span);
    const time = CURRENT_TIME.exec(text)?.[1];
    if (time === undefined) return now;
    const today = callOf({ text: 'startofday', span }, span, now);
    return { kind: 'binary', operator: '+', left: today, right: readLiteral('timespan', time, span), span };
  }

  private readonly pathStep = this.RULE('pathStep', (object: Expression, start: number): Expression => {
    const member = (name: Name): Expression => ({ kind: 'member', object, name, span: this.spanFrom(start) });
    const element = (index: Expression): Expression => ({ kind: 'index', object, index, span: this.spanFrom(start) });
    return this.OR([
      { ALT: () => element(this.SUBRULE(this.subscript)) },
      {
        ALT: () => {
          this.CONSUME(t.Dot);
          this.ACTION(() => this.refuseWildcardAfter(object));
          const step = this.OR2<Expression>([
            {
              GATE: () => isDatabase(object) && this.seesNameThen(t.OpenParen),
              ALT: () => ({ ...this.SUBRULE(this.call), isStored: true, span: this.spanFrom(start) }),
            },
            { GATE: () => this.seesMemberName(), ALT: () => member(this.SUBRULE(this.name)) },
            { ALT: () => element(this.SUBRULE2(this.subscript)) },
          ]);
          const converted = this.OPTION({
            GATE: () => step.kind === 'member' && CONVERSION.test(step.name.text) && this.sees(t.CloseParen, 2),
            DEF: () => {
              this.inParentheses(() => undefined);
              return this.ACTION(() => callOf((step as Member).name, this.spanFrom(start), object));
            },
          });
          if (this.sees(t.OpenParen)) throw unsupported('A call of a function by a qualified name', step.span);
          return converted ?? step;
        },
      },
    ]);
  });

  private refuseWildcardAfter(object: Expression): void {
    if (isDatabase(object) && (this.sees(t.Asterisk) || this.seesNameThen(t.Asterisk)))
      throw unsupported('The wildcard after database()', object.span);
  }

  private seesMemberName(): boolean {
    return !this.sees(t.OpenBracket) || (this.sees(t.StringLiteral, 2) && this.sees(t.CloseBracket, 3));
  }

  private readonly subscript = this.RULE('subscript', (): Expression => {
    this.CONSUME(t.OpenBracket);
    const index = this.SUBRULE(this.expression);
    this.CONSUME(t.CloseBracket);
    return index;
  });

  protected readonly typeOf = this.RULE('typeOf', (): TypeOf => {
    const start = this.here();
    this.keyword('typeof');
    const content = this.inParentheses(() =>
      this.OR<Pick<TypeOf, 'type' | 'columns'>>([
        { GATE: () => this.sees(t.CloseParen, 2), ALT: () => ({ type: this.SUBRULE(this.scalarType), columns: [] }) },
        { ALT: () => ({ columns: this.list(this.columnOrStar) }) },
      ]),
    );
    return { kind: 'typeof', ...content, span: this.spanFrom(start) };
  });

  private readonly datatable = this.RULE('datatable', (): DatatableSource => {
    const start = this.here();
    const columns = this.after('datatable', this.columnDeclarations);
    this.CONSUME(t.OpenBracket);
    const values = this.looseList(this.expression);
    this.CONSUME(t.CloseBracket);
    return { kind: 'datatable', columns, values, span: this.spanFrom(start) };
  });

  protected readonly call = this.RULE('call', (): Call => {
    const start = this.here();
    const name = this.SUBRULE(this.name);
    const callArguments: NamedExpression[] = [];
    this.CONSUME(t.OpenParen);
    this.MANY_SEP({ SEP: t.Comma, DEF: () => callArguments.push(this.SUBRULE(this.argument)) });
    this.CONSUME(t.CloseParen);
    return { kind: 'call', name, arguments: callArguments, span: this.spanFrom(start) };
  });

  private readonly argument = this.RULE('argument', (): NamedExpression => {
    const start = this.here();
    const name = this.OPTION({ GATE: () => this.seesNameThen(t.Equals), DEF: () => this.SUBRULE(this.assignedName) });
    return { names: name ? [name] : [], expression: this.SUBRULE(this.pipeline), span: this.spanFrom(start) };
  });

  protected readonly assignedName = this.RULE('assignedName', (): Name => {
    const name = this.SUBRULE(this.name);
    this.CONSUME(t.Equals);
    return name;
  });

  protected readonly assignedValue = this.RULE('assignedValue', (): Expression => {
    this.CONSUME(t.Equals);
    return this.SUBRULE(this.expression);
  });

  protected readonly namedExpression = this.RULE('namedExpression', (): NamedExpression => {
    const start = this.here();
    const names = this.OPTION({
      GATE: () => this.seesNameThen(t.Equals) || this.seesAssignedNameList(),
      DEF: () => {
        const written = this.OR([{ ALT: () => [this.SUBRULE(this.name)] }, { ALT: () => this.SUBRULE(this.nameList) }]);
        this.CONSUME(t.Equals);
        return written;
      },
    });
    return { names: names ?? [], expression: this.SUBRULE(this.expression), span: this.spanFrom(start) };
  });

  private seesAssignedNameList(): boolean {
    if (!this.sees(t.OpenParen)) return false;
    let next = this.pastName(2);
    while (next > 0 && this.sees(t.Comma, next)) next = this.pastName(next + 1);
    return next > 0 && this.sees(t.CloseParen, next) && this.sees(t.Equals, next + 1);
  }

  protected readonly namedExpressions = this.RULE('namedExpressions', (): NamedExpression[] =>
    this.list(this.namedExpression),
  );
}
