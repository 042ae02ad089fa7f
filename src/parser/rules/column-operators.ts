import type { Literal, Name, Operator, ParsePart, Property, Renaming, ReorderedColumns } from '../ast.js';
import { Options } from '../options.js';
import * as t from '../tokens.js';
import type { Unplaced } from './base.js';
import { ExpressionRules } from './expressions.js';
import { stringLiteral } from './literals.js';

export type OperatorNode = Unplaced<Operator>;

/** Options and hints, and the operators that choose, compute and describe columns. */
export abstract class ColumnOperatorRules extends ExpressionRules {
  private seesHint(): boolean {
    return this.sees('hint') && this.sees(t.Dot, 2) && this.sees(t.Equals, 4);
  }

  private readonly hint = this.RULE('hint', (): void => {
    this.keyword('hint');
    this.CONSUME(t.Dot);
    this.SUBRULE(this.operatorOption);
  });

  private readonly operatorOption = this.RULE('operatorOption', (): Property => {
    const name = this.SUBRULE(this.word);
    this.CONSUME(t.Equals);
    return { name, value: this.SUBRULE(this.literalOrName) };
  });

  /** Where `x = e` may follow, `only` says which names are options. */
  private readonly operatorOptions = this.RULE('operatorOptions', (only?: readonly string[]): Property[] => {
    const given: Property[] = [];
    this.MANY({
      GATE: () => this.seesHint() || (this.sees(t.Equals, 2) && (only?.includes(this.LA(1).image) ?? true)),
      DEF: () =>
        this.OR([
          { GATE: () => this.seesHint(), ALT: () => this.SUBRULE(this.hint) },
          { ALT: () => given.push(this.SUBRULE(this.operatorOption)) },
        ]),
    });
    return given;
  });

  /** Reads hints and options, and takes any other `name =` for a misspelt option. */
  protected options(...known: string[]): Options {
    const given = this.SUBRULE(this.operatorOptions);
    return new Options(this.RECORDING_PHASE ? [] : given, known);
  }

  /** Reads hints and options, and leaves any other `name =` to the operator. */
  protected leadingOptions(...known: string[]): Options {
    const given = this.SUBRULE(this.operatorOptions, { ARGS: [known] });
    return new Options(this.RECORDING_PHASE ? [] : given, known);
  }

  protected readonly projectOperator = this.RULE('projectOperator', (): OperatorNode => {
    const kind = this.oneOf('project', 'extend');
    return { kind, columns: this.SUBRULE(this.namedExpressions) };
  });

  protected readonly serializeOperator = this.RULE('serializeOperator', (): OperatorNode => {
    this.keyword('serialize');
    this.leadingOptions();
    return { kind: 'serialize', columns: this.OPTION(() => this.SUBRULE(this.namedExpressions)) ?? [] };
  });

  protected readonly selectOperator = this.RULE('selectOperator', (): OperatorNode => {
    const kind = this.oneOf('project-away', 'project-keep');
    return { kind, columns: this.list(this.namePattern) };
  });

  protected readonly projectByNamesOperator = this.RULE('projectByNamesOperator', (): OperatorNode => {
    this.keyword('project-by-names');
    return { kind: 'project-by-names', names: this.list(this.expression) };
  });

  protected readonly renameOperator = this.RULE('renameOperator', (): OperatorNode => {
    this.keyword('project-rename');
    return { kind: 'project-rename', columns: this.list(this.renaming) };
  });

  protected readonly renaming = this.RULE(
    'renaming',
    (): Renaming => ({
      to: this.SUBRULE(this.assignedName),
      from: this.SUBRULE(this.name),
    }),
  );

  protected readonly reorderOperator = this.RULE('reorderOperator', (): OperatorNode => {
    this.keyword('project-reorder');
    return { kind: 'project-reorder', columns: this.list(this.reorderedColumns) };
  });

  private readonly reorderedColumns = this.RULE(
    'reorderedColumns',
    (): ReorderedColumns => ({
      pattern: this.SUBRULE(this.namePattern),
      order: this.OPTION(() => this.oneOf('asc', 'desc', 'granny-asc', 'granny-desc')),
    }),
  );

  protected readonly parseOperator = this.RULE('parseOperator', (): OperatorNode => {
    const kind = this.oneOf('parse', 'parse-where');
    const options = this.options('kind', 'flags');
    const mode = options.choice('kind', ['simple', 'regex', 'relaxed']) ?? 'simple';
    const input = this.SUBRULE(this.expression);
    this.keyword('with');
    const pattern: ParsePart[] = [];
    this.AT_LEAST_ONE(() => pattern.push(this.SUBRULE(this.parsePart)));
    return { kind, mode, flags: options.name('flags')?.text ?? '', input, pattern };
  });

  private readonly parsePart = this.RULE('parsePart', (): ParsePart => {
    const start = this.here();
    return this.OR<ParsePart>([
      { ALT: () => this.star() },
      { ALT: () => ({ kind: 'text', ...this.SUBRULE(this.text) }) },
      {
        ALT: () => {
          const name = this.SUBRULE(this.name);
          const type = this.OPTION(() => {
            this.CONSUME(t.Colon);
            return this.SUBRULE(this.scalarType);
          });
          return { kind: 'capture', name, type: type ?? 'string', span: this.spanFrom(start) };
        },
      },
    ]);
  });

  protected readonly parseKvOperator = this.RULE(
    'parseKvOperator',
    (): OperatorNode => ({
      kind: 'parse-kv',
      input: this.after('parse-kv', this.expression),
      columns: this.after('as', this.columnDeclarations),
      properties: this.optionalProperties(),
    }),
  );

  protected readonly getSchemaOperator = this.RULE('getSchemaOperator', (): OperatorNode => {
    this.keyword('getschema');
    return { kind: 'getschema', asCsl: this.options('kind').choice('kind', ['csl']) !== undefined };
  });

  protected readonly renderOperator = this.RULE('renderOperator', (): OperatorNode => {
    const visualization = this.after('render', this.word);
    const properties: Property[] = [];
    this.MANY({ GATE: () => this.sees(t.Equals, 2), DEF: () => properties.push(this.SUBRULE(this.renderProperty)) });
    const listed = this.optionally('with', () => this.inParentheses(() => this.looseList(this.renderProperty)));
    return { kind: 'render', visualization, properties: properties.concat(listed ?? []) };
  });

  private readonly renderProperty = this.RULE('renderProperty', (): Property => {
    const { name, value } = this.SUBRULE(this.operatorOption);
    const more: Name[] = [];
    this.MANY({
      GATE: () => this.pastName(2) > 0 && !this.seesNameThen(t.Equals, 2),
      DEF: () => {
        this.CONSUME(t.Comma);
        more.push(this.SUBRULE(this.name));
      },
    });
    return this.ACTION(() => ({ name, value: more.length === 0 ? value : this.joinNames(value, more) }));
  });

  private joinNames(first: Literal, more: readonly Name[]): Literal {
    const text = [first.value, ...more.map((name) => name.text)].join(',');
    return stringLiteral({ text, span: this.spanFrom(first.span.start) });
  }
}
