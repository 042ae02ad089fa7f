import type { IToken, TokenType } from 'chevrotain';
import { EdgehouseError, overLimit, type SourceText, type Span } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { matchInlineData } from './inline-data.js';
import { literalTypeNames } from './literals.js';
import * as t from './tokens.js';
import { keywords } from './vocabulary.js';

const TRIVIA = /[\s\ufeff]+|\/\/[^\r\n]*/y;

const STRING_FORMS = [
  /```[\s\S]*?```|~~~[\s\S]*?~~~/,
  /@"[^"\r\n]*(?:""[^"\r\n]*)*"|@'[^'\r\n]*(?:''[^'\r\n]*)*'/,
  /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"|'[^'\\\r\n]*(?:\\.[^'\\\r\n]*)*'/,
];

const hyphenated = keywords.filter((word) => word.includes('-')).sort((a, b) => b.length - a.length);

/** The first that matches wins. A match that is in `tokenBySpelling` takes the type that it has there. */
export const tokenPatterns: readonly (readonly [TokenType, RegExp])[] = [
  [t.StringLiteral, new RegExp(`[hH]?(?:${STRING_FORMS.map((form) => form.source).join('|')})`)],
  [t.TimespanLiteral, /(?!0x|[\d.]+e[+-]\d)\d+(?:\.\d+)?[a-z]+\b/],
  [t.RealLiteral, /\d+(?:(?:\.\d*)?[eE][+-]?\d+\b|\.\d+\b|\.(?![.\w]))/],
  [t.LongLiteral, /0[xX][\da-fA-F]+\b|\d+\b/],
  [t.TypedLiteral, new RegExp(`(?:${literalTypeNames.join('|')})[ \\t]*\\([^()]*\\)`)],
  [t.Unknown, new RegExp(`(?:${hyphenated.join('|')})\\b|!?in~|![a-z_]+|[=!<>]=|[=!]~|<[>|]|=>|\\.\\.`)],
  [t.Identifier, /\$?\w+|[-+*/%<>=|,:;.()[\]{}]/],
];

const stickyPatterns = tokenPatterns.map(([type, pattern]) => ({ type, pattern: new RegExp(pattern, 'y') }));

function tokenOf(tokenType: TokenType, image: string, startOffset: number): IToken {
  return { image, startOffset, tokenTypeIdx: tokenType.tokenTypeIdx ?? 0, tokenType };
}

/** The patterns tell shapes apart, and a lookup then gives each of the many keywords its type. */
function matchToken({ text }: SourceText, offset: number): IToken | undefined {
  for (const { type, pattern } of stickyPatterns) {
    pattern.lastIndex = offset;
    if (!pattern.test(text)) continue;
    const image = text.slice(offset, pattern.lastIndex);
    return tokenOf(t.tokenBySpelling.get(image) ?? type, image, offset);
  }
  return undefined;
}

function matchData({ text }: SourceText, offset: number, before: IToken[]): IToken | undefined {
  if (text[offset] !== '[' && !text.startsWith('<|', offset)) return undefined;
  // A bracket in these places opens the table's name or a property's list.
  if (text[offset] === '[' && ['table', '='].includes(before[before.length - 1].image)) return undefined;
  const { end, data } = matchInlineData(text, offset);
  return { ...tokenOf(t.InlineData, text.slice(offset, end), offset), payload: data };
}

function matchInline({ text }: SourceText, offset: number, before: IToken[]): IToken | undefined {
  const followsIngest = before.at(-1)?.image === 'ingest' && before.at(-2)?.image === '.';
  const isInline = followsIngest && /^inline\s/.test(text.slice(offset, offset + 7));
  return isInline ? tokenOf(t.Inline, 'inline', offset) : undefined;
}

function retype(token: IToken, type: TokenType): void {
  token.tokenType = type;
  token.tokenTypeIdx = type.tokenTypeIdx ?? 0;
}

function unreadable(source: SourceText, start: number): EdgehouseError {
  const [character] = source.text.slice(start, start + 2);
  return new EdgehouseError('syntax', explainCharacter(character), { source, start, end: start + character.length });
}

function explainCharacter(character: string): string {
  if ('"\'@'.includes(character)) return 'This string is not closed on its line.';
  if ('`~'.includes(character)) return 'A multi-line string opens and closes with three backticks.';
  if ('“”‘’'.includes(character)) return `Unexpected curly quote ${character}. Use a straight one: " or '.`;
  if (character === '!') return "Unexpected '!'. To negate a condition, write not(...).";
  if (character === '&') return "Unexpected '&'. To combine conditions, write 'and'.";
  if (/\p{L}/u.test(character)) return `A name that contains '${character}' must be quoted, as in ['name'].`;
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  return `Unexpected character ${/\p{C}/u.test(character) ? `U+${code}` : `'${character}'`}.`;
}

/** Chevrotain's own lexer is not used: its tables would cost every start 10 ms and a megabyte. */
export function tokenize(source: SourceText): IToken[] {
  const { text } = source;
  if (text.length > limits.queryLength) {
    throw overLimit('The number of characters in a query or script', limits.queryLength, { source, start: 0, end: 0 });
  }
  const tokens: IToken[] = [];
  let awaitsData = false;
  for (let offset = 0; offset < text.length; ) {
    TRIVIA.lastIndex = offset;
    if (TRIVIA.test(text)) {
      offset = TRIVIA.lastIndex;
      continue;
    }
    const ofIngest: IToken | undefined = (awaitsData ? matchData : matchInline)(source, offset, tokens);
    if (ofIngest) awaitsData = ofIngest.tokenType === t.Inline;
    const token = ofIngest ?? matchToken(source, offset);
    if (!token) throw unreadable(source, offset);
    tokens.push(token);
    offset = endOf(token);
  }
  return tokens;
}

export function endOf(token: IToken): number {
  return token.startOffset + token.image.length;
}

export function spanOf(source: SourceText, token: IToken): Span {
  return { source, start: token.startOffset, end: endOf(token) };
}

/** Outside brackets, a dot starts a command when it is first on its line or follows `<|` or `;`. */
export function markCommands(source: SourceText, tokens: readonly IToken[]): void {
  let depth = 0;
  let previous: IToken | undefined;
  for (const token of tokens) {
    const type = token.tokenType;
    if (type === t.OpenParen || type === t.OpenBracket || type === t.OpenBrace) depth++;
    else if (type === t.CloseParen || type === t.CloseBracket || type === t.CloseBrace) depth--;
    else if (type === t.Dot && depth <= 0 && mayPrecedeCommand(source, previous, token)) retype(token, t.CommandDot);
    previous = token;
  }
}

function mayPrecedeCommand(source: SourceText, previous: IToken | undefined, dot: IToken): boolean {
  if (!previous || previous.tokenType === t.Feed || previous.tokenType === t.Semicolon) return true;
  return /[\r\n]/.test(source.text.slice(endOf(previous), dot.startOffset));
}
