/**
 * Scripts from Kusto's tools often have queries between their commands, each after a blank line. A command may hold
 * blank lines too, so it ends at the last one up to which it parses. What follows, up to the next command, is queries.
 */

import type { IToken } from 'chevrotain';
import { orElse, type SourceText, type Span } from '../core/errors.js';
import type { Command, Statement } from './ast.js';
import { matchInlineData } from './inline-data.js';
import { endOf, markCommands, tokenize } from './lexer.js';
import type { KqlParser } from './rules/parser.js';
import * as t from './tokens.js';
import { commandNames } from './vocabulary.js';

const BLANK_LINE = /\n[^\S\n]*\n/;
/** The blank lines of one command that are tried as its end. Each try parses the command anew. */
const MAX_TRIES = 50;

export interface MixedScript {
  readonly commands: Command[];
  /** Each run of queries between two commands. */
  readonly queries: Span[];
}

class Splitter {
  readonly queries: Span[] = [];

  constructor(
    private readonly parser: KqlParser,
    private readonly source: SourceText,
  ) {}

  /** Takes the tokens from one command's dot to the next's, or those before the first. Gives the command's own. */
  withoutQueries(tokens: IToken[]): IToken[] {
    const data = tokens.findIndex(({ tokenType, image }) => tokenType === t.InlineData && image.startsWith('<|'));
    if (data >= 0)
      return tokens.with(
        data,
        this.rowsOnly(tokens[data], tokens[tokens.findIndex(({ image }) => image === 'table') + 1]),
      );
    const starts = [...tokens.keys()].filter((index) => this.startsBlock(tokens, index));
    if (starts.length === 0 || this.isWhole(tokens)) return tokens;
    const end = starts.slice(0, MAX_TRIES).findLast((index) => this.isWhole(tokens.slice(0, index)));
    if (end === undefined || !this.areQueries(tokens, end, starts)) return tokens;
    this.queries.push({ source: this.source, start: tokens[end].startOffset, end: endOf(tokens[tokens.length - 1]) });
    return tokens.slice(0, end);
  }

  private startsBlock(tokens: readonly IToken[], index: number): boolean {
    const { image, startOffset } = tokens[index];
    return (
      /^[\w([]/.test(image) &&
      (index === 0 || BLANK_LINE.test(this.source.text.slice(endOf(tokens[index - 1]), startOffset)))
    );
  }

  /** A command's query that ends in `;` would take the next query for its result. */
  private isWhole(tokens: IToken[]): boolean {
    const commands = orElse(() => this.parser.read(this.source, this.parser.script, 'script', tokens), undefined);
    const [command] = commands ?? [];
    const body = command && 'query' in command && 'statements' in command.query ? command.query.statements : [];
    return commands !== undefined && !body.some(({ kind }) => kind === 'expression');
  }

  /** A command that lacks its dot, or that an open bracket hides, must stay an error. */
  private areQueries(tokens: readonly IToken[], first: number, starts: readonly number[]): boolean {
    const count = (pattern: RegExp): number => tokens.slice(first).filter(({ image }) => pattern.test(image)).length;
    const lacksDot = (index: number): boolean =>
      index >= first && tokens[index].image !== 'set' && commandNames.some((name) => name === tokens[index].image);
    return count(/^[([{]$/) === count(/^[)\]}]$/) && !starts.some(lacksDot);
  }

  /** The rows of `.ingest inline` end at a block that is a pipeline, or the table's name alone. */
  private rowsOnly(data: IToken, table: IToken): IToken {
    const isQuery = ([first, ...rest]: Statement[]): boolean =>
      first.kind !== 'expression'
        ? rest.length > 0
        : first.expression.kind === 'pipe' ||
          (first.expression.kind === 'name' && first.expression.text === table.image);
    const [rows, ...blocks] = data.image.split(/(?<=\n[^\S\n]*\n)(?=[^\S\n]*\S)/, MAX_TRIES);
    let length = rows.length;
    for (const text of blocks) {
      const statements = orElse(() => this.parser.read({ text }, this.parser.query, 'query'), undefined);
      if (statements && isQuery(statements)) {
        this.queries.push({ source: this.source, start: data.startOffset + length, end: endOf(data) });
        const kept = matchInlineData(data.image.slice(0, length), 0);
        return { ...data, image: data.image.slice(0, kept.end), payload: kept.data };
      }
      length += text.length;
    }
    return data;
  }
}

export function readMixedScript(parser: KqlParser, source: SourceText): MixedScript {
  const tokens = tokenize(source);
  markCommands(source, tokens);
  const starts = [...tokens.keys()].filter((index) => index === 0 || tokens[index].tokenType === t.CommandDot);
  const splitter = new Splitter(parser, source);
  const kept = starts.flatMap((start, index) => splitter.withoutQueries(tokens.slice(start, starts[index + 1])));
  return { commands: parser.read(source, parser.script, 'script', kept), queries: splitter.queries };
}
