import { EmbeddedActionsParser, EOF, type IToken, type ParserMethod, type TokenType, tokenMatcher } from 'chevrotain';
import { EdgehouseError, overLimit, type SourceText, type Span } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { Name } from '../ast.js';
import { checkHeight, MAX_TREE_HEIGHT } from '../height.js';
import { endOf, markCommands, spanOf, tokenize } from '../lexer.js';
import { LazyLookahead } from '../lookahead.js';
import { explain, Mismatch, throwMismatch } from '../syntax-errors.js';
import * as t from '../tokens.js';
import { type Keyword, keywords } from '../vocabulary.js';

export type Rule<Result> = ParserMethod<[], Result>;

/** A node whose span the calling rule adds. */
export type Unplaced<Node> = Node extends unknown ? Omit<Node, 'span'> : never;

/** Chevrotain tells the uses of a method in one rule apart by number. Rules use 0 to 8, and helpers the rest. */
const occurrences = new Map(keywords.map((word, index) => [word, 10 + index]));

const NO_SOURCE: SourceText = { text: '' };
const HYPHENATED_WORD = /\w+(?:-[A-Za-z]\w*)*/y;

/**
 * What all rules share. They are spread over a chain of classes, a topic each, that ends in `KqlParser`.
 *
 * One token decides each choice, and a gate looks further where that is not enough. Chevrotain first runs every rule
 * on placeholders to learn the grammar, so code that looks inside a result belongs in an `ACTION`.
 */
export abstract class BaseRules extends EmbeddedActionsParser {
  protected source = NO_SOURCE;
  protected mode: 'query' | 'script' = 'query';
  /** A colon is an operator only in the predicate of `search`. */
  protected inSearch = false;
  private depth = 0;

  constructor(options: { readonly validate: boolean }) {
    super(t.tokenTypes, {
      maxLookahead: 1,
      lookaheadStrategy: new LazyLookahead({ maxLookahead: 1 }),
      skipValidations: !options.validate,
      errorMessageProvider: throwMismatch,
    });
  }

  /** Parses the whole of `source`, or some of its tokens, by one of this parser's rules. */
  read<Tree extends object>(
    source: SourceText,
    rule: Rule<Tree>,
    mode: 'query' | 'script',
    tokens = tokenize(source),
  ): Tree {
    if (mode === 'script') markCommands(source, tokens);
    this.input = tokens;
    this.source = source;
    this.mode = mode;
    this.inSearch = false;
    this.depth = 0;
    try {
      const tree = rule.call(this);
      if (!this.sees(EOF)) throw new Mismatch(mode === 'script' && this.startsLine() ? [t.CommandDot] : []);
      if (tokens.length > MAX_TREE_HEIGHT) checkHeight(tree);
      return tree;
    } catch (error) {
      // The stack may give out just short of the depth limit, as it depends on the caller and on the form of nesting.
      if (error instanceof RangeError) {
        throw new EdgehouseError('limit', 'The query is nested too deeply.', spanOf(source, this.LA(0)));
      }
      throw this.explained(error);
    } finally {
      this.input = [];
      this.source = NO_SOURCE;
    }
  }

  private explained(error: unknown): unknown {
    if (!(error instanceof Mismatch)) return error;
    // Chevrotain pads its input with ends while a rule runs.
    const tokens = this.input.filter(({ tokenType }) => tokenType !== EOF);
    return explain(error, this.source, tokens, this.LA(1));
  }

  /** Gives the error in place of the result if something is not supported. The parser stays where it met that. */
  protected orRefusal<Result>(read: () => Result): Result | EdgehouseError {
    const { depth, inSearch } = this;
    try {
      return read();
    } catch (thrown) {
      const error = this.explained(thrown);
      if (!(error instanceof EdgehouseError && error.kind === 'unsupported')) throw error;
      Object.assign(this, { depth, inSearch });
      return error;
    }
  }

  private startsLine(): boolean {
    return this.LA(0).tokenType === EOF || this.source.text.slice(endOf(this.LA(0)), this.here()).includes('\n');
  }

  /** Whether the token `ahead` places on is of a type, or is a keyword. */
  protected sees(wanted: TokenType | Keyword, ahead = 1): boolean {
    return tokenMatcher(this.LA(ahead), typeof wanted === 'string' ? t.keywordTokens[wanted] : wanted);
  }

  /** The place just after the name that starts `ahead` places on, or 0 if none does. */
  protected pastName(ahead = 1): number {
    if (this.sees(t.Identifier, ahead)) return ahead + 1;
    return this.sees(t.OpenBracket, ahead) && this.sees(t.CloseBracket, ahead + 2) ? ahead + 3 : 0;
  }

  protected seesNameThen(wanted: TokenType | Keyword, ahead = 1): boolean {
    const next = this.pastName(ahead);
    return next > 0 && this.sees(wanted, next);
  }

  /** Whether nothing separates the token `ahead` places on from the one before it. */
  protected touches(ahead = 1): boolean {
    return this.LA(ahead).startOffset === endOf(this.LA(ahead - 1));
  }

  /** The next word with any hyphens, even when they make it several tokens. */
  protected wordAhead(): Name | undefined {
    if (this.sees(EOF)) return undefined;
    const start = this.here();
    HYPHENATED_WORD.lastIndex = start;
    const text = HYPHENATED_WORD.exec(this.source.text)?.[0];
    return text === undefined ? undefined : { text, span: { source: this.source, start, end: start + text.length } };
  }

  protected here(): number {
    return this.LA(1).startOffset;
  }

  /** From `start` to the end of the last token read. */
  protected spanFrom(start: number): Span {
    return { source: this.source, start, end: endOf(this.LA(0)) };
  }

  protected nameOf(token: IToken): Name {
    return { text: token.image, span: spanOf(this.source, token) };
  }

  /** Every cycle of rules passes through `descend` and `ascend`, which keeps the stack bounded. */
  protected descend(): void {
    if (this.depth++ <= limits.queryDepth) return;
    throw overLimit('The depth of nesting', limits.queryDepth, spanOf(this.source, this.LA(0)));
  }

  protected ascend(): void {
    this.depth--;
  }

  protected keyword(word: Keyword, occurrence = 0): void {
    this.consume(occurrence, t.keywordTokens[word]);
  }

  /** An optional keyword. */
  protected accept(word: Keyword): boolean {
    return this.optionally(word, () => true) ?? false;
  }

  /** An optional clause that starts with a keyword. */
  protected optionally<Result>(word: Keyword, rest: () => Result): Result | undefined {
    return this.option(occurrenceOf(word), () => {
      this.keyword(word, occurrenceOf(word));
      return rest();
    });
  }

  /** A keyword and the rule that follows it. */
  protected after<Result>(word: Keyword, rule: Rule<Result>): Result {
    this.keyword(word, occurrenceOf(word));
    return this.subrule(occurrenceOf(word), rule);
  }

  protected optionallyAfter<Result>(word: Keyword, rule: Rule<Result>): Result | undefined {
    return this.optionally(word, () => this.subrule(occurrenceOf(word), rule));
  }

  protected oneOf<const Word extends Keyword>(...words: Word[]): Word {
    const alternatives = words.map((word) => this.branch(word, () => word));
    return this.or(occurrenceOf(words[0]), alternatives);
  }

  /** An alternative that starts with a keyword. It wins over a later one that would read the keyword as a name. */
  protected branch<Result>(word: Keyword, rest: () => Result): { ALT: () => Result; IGNORE_AMBIGUITIES: boolean } {
    const ALT = (): Result => {
      this.keyword(word, occurrenceOf(word));
      return rest();
    };
    return { ALT, IGNORE_AMBIGUITIES: true };
  }

  /** One or more, separated by commas. A rule may hold one such list. */
  protected list<Item>(rule: Rule<Item>): Item[] {
    const items: Item[] = [];
    this.AT_LEAST_ONE_SEP9({ SEP: t.Comma, DEF: () => items.push(this.SUBRULE9(rule)) });
    return items;
  }

  /** None or more, separated by commas, with perhaps one more comma at the end. */
  protected looseList<Item>(rule: Rule<Item>): Item[] {
    const items: Item[] = [];
    let isOpen = true;
    this.MANY9({
      GATE: () => isOpen,
      DEF: () => {
        items.push(this.SUBRULE9(rule));
        isOpen = this.OPTION9(() => this.CONSUME9(t.Comma)) !== undefined;
      },
    });
    return items;
  }

  protected inParentheses<Result>(inside: () => Result): Result {
    this.CONSUME9(t.OpenParen);
    const result = inside();
    this.CONSUME9(t.CloseParen);
    return result;
  }
}

function occurrenceOf(word: Keyword): number {
  return occurrences.get(word) ?? 0;
}
