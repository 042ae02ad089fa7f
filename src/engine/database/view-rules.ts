import { invalid, type Span } from '../../core/errors.js';
import type { Body, Expression, JoinFlavor, Lambda, Operator, SummarizeOperator } from '../../parser/ast.js';
import type { Catalog } from '../binder/catalog.js';

/** A piece of syntax with the names that are in force there. */
interface Closure<T = Expression | Lambda> {
  readonly value: T;
  readonly names: Names;
}

type Names = ReadonlyMap<string, Closure>;

/** The operators whose output for a row depends on no other row. */
const ROWWISE = new Set<Operator['kind']>([
  'where',
  'extend',
  'project',
  'project-away',
  'project-keep',
  'project-rename',
  'project-reorder',
  'parse',
  'parse-where',
  'parse-kv',
  'mv-expand',
  'mv-apply',
  'search',
]);

const ROWWISE_ON_LEFT: readonly JoinFlavor[] = ['inner', 'leftouter', 'leftsemi', 'leftanti'];
const ROWWISE_ON_RIGHT: readonly JoinFlavor[] = ['inner', 'innerunique', 'rightouter', 'rightsemi', 'rightanti'];

/**
 * Refuses a query whose answer would depend on how its source's rows are split into batches.
 * The query must have been bound, which rules out functions that call themselves.
 */
export class ViewRules {
  constructor(
    private readonly catalog: Catalog,
    private readonly sourceName: string,
  ) {}

  /** Gives the last operator. */
  check(body: Body): SummarizeOperator {
    const { value, names } = this.resolved(resultOf(body, new Map()));
    if (value.kind !== 'pipe' || value.operator.kind !== 'summarize') {
      const { span } = value.kind === 'pipe' ? value.operator : value;
      throw invalid('The query of a materialized view must end with summarize. Do the rest when you read it.', span);
    }
    if (!this.carriesSource({ value: value.input, names })) {
      throw invalid(`The query of a materialized view on '${this.sourceName}' must read it.`, value.input.span);
    }
    return value.operator;
  }

  /** Follows `let` names and calls to the expression that they stand for. */
  private resolved(closure: Closure<Expression>): Closure<Expression> {
    const { value, names } = closure;
    const call = value.kind === 'pipe' && value.operator.kind === 'invoke' ? value.operator.call : value;
    if (call.kind !== 'name' && call.kind !== 'call') return closure;
    const name = call.kind === 'name' ? call.text : call.name.text;
    const lambda = this.catalog.functions.get(name)?.lambda;
    const target = names.get(name) ?? (lambda && { value: lambda, names: new Map() });
    if (!target) return closure;
    if (target.value.kind !== 'lambda') return this.resolved({ value: target.value, names: target.names });
    const { parameters, body } = target.value;
    const inner = new Map(target.names);
    let place = 0;
    if (value.kind === 'pipe') inner.set(parameters[place++].name.text, { value: value.input, names });
    for (const argument of call.kind === 'call' ? call.arguments : []) {
      inner.set((argument.names[0] ?? parameters[place].name).text, { value: argument.expression, names });
      place++;
    }
    return this.resolved(resultOf(body, inner));
  }

  private carriesSource(closure: Closure<Expression>): boolean {
    const { value, names } = this.resolved(closure);
    const carries = (expression: Expression): boolean => this.carriesSource({ value: expression, names });
    switch (value.kind) {
      case 'name':
        return value.text === this.sourceName;
      case 'member':
        return value.name.text === this.sourceName;
      case 'call': {
        const argument = value.arguments[0].expression;
        return argument.kind === 'literal' ? argument.value === this.sourceName : carries(argument);
      }
      case 'union':
        return this.allOrNone(value.tables.map(carries), value.span);
      case 'pipe':
        return this.passesThrough(carries(value.input), value.operator, carries);
      default:
        return false;
    }
  }

  private passesThrough(isOnLeft: boolean, operator: Operator, carries: (table: Expression) => boolean): boolean {
    const { kind, span } = operator;
    if (kind === 'union') return this.allOrNone([isOnLeft, ...operator.tables.map(carries)], span);
    if (kind === 'join' || kind === 'lookup') {
      const isOnRight = carries(operator.right);
      if (isOnLeft && isOnRight) throw invalid('A materialized view cannot join its source to itself.', span);
      const flavors = isOnLeft ? ROWWISE_ON_LEFT : ROWWISE_ON_RIGHT;
      if ((isOnLeft || isOnRight) && !flavors.includes(operator.flavor)) {
        const problem = `In a materialized view, a join of kind ${operator.flavor} would depend on how rows arrive.`;
        throw invalid(`${problem} Use one of: ${flavors.join(', ')}.`, span);
      }
      return isOnLeft || isOnRight;
    }
    if (kind === 'evaluate' && /^geo_\w+_lookup$/.test(operator.call.name.text)) {
      if (!carries(operator.call.arguments[0].expression)) return isOnLeft;
      throw invalid('A materialized view cannot look rows up in its source.', span);
    }
    if (!isOnLeft || ROWWISE.has(kind) || (kind === 'evaluate' && operator.call.name.text === 'bag_unpack'))
      return isOnLeft;
    if (kind === 'summarize') throw invalid('A materialized view can have only one summarize.', span);
    throw invalid(`The operator '${kind}' cannot be used in a materialized view.`, span);
  }

  private allOrNone(legs: readonly boolean[], span: Span): boolean {
    if (legs.every((leg) => leg === legs[0])) return legs[0];
    throw invalid(`In a materialized view, each part of a union must read '${this.sourceName}'.`, span);
  }
}

function resultOf({ statements, result }: Body, outer: Names): Closure<Expression> {
  let names = outer;
  for (const statement of statements) {
    if (statement.kind === 'let') names = new Map(names).set(statement.name.text, { value: statement.value, names });
  }
  return { value: result, names };
}
