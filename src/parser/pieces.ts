// For code that edits KQL as text, and so must keep the way that it was written.

import type { IToken } from 'chevrotain';
import { endOf, spanOf, tokenize } from './lexer.js';
import { readString } from './literals.js';

/** For each token, whether it is outside all brackets. A bracket counts as outside itself. */
function areOutside(tokens: readonly IToken[]): boolean[] {
  let depth = 0;
  return tokens.map(({ image }) => {
    if (/^[([{]$/.test(image)) return depth++ === 0;
    return (/^[)\]}]$/.test(image) ? --depth : depth) === 0;
  });
}

/** The parts between the separators that are outside brackets, without the comments and blanks at their ends. */
export function piecesOf(text: string, separator: string): string[] {
  const tokens = tokenize({ text });
  const outside = areOutside(tokens);
  const groups: IToken[][] = [[]];
  for (const [index, token] of tokens.entries()) {
    if (outside[index] && token.image === separator) groups.push([]);
    else groups[groups.length - 1].push(token);
  }
  return groups.flatMap((group) =>
    group.length > 0 ? text.slice(group[0].startOffset, endOf(group[group.length - 1])) : [],
  );
}

/** Without the parentheses around the whole of it, if it has any. */
export function unwrapped(text: string): string {
  const tokens = tokenize({ text });
  const isWrapped =
    tokens.length > 2 && tokens[0].image === '(' && areOutside(tokens).indexOf(true, 1) === tokens.length - 1;
  return isWrapped ? unwrapped(text.slice(tokens[1].startOffset, endOf(tokens[tokens.length - 2]))) : text;
}

/** A query without its final `render` and semicolon, so that another operator can follow on a new line. */
export function withoutRender(text: string): string {
  const tokens = tokenize({ text });
  const outside = areOutside(tokens);
  const last = tokens.findLastIndex(({ image }) => image !== ';');
  const bar = tokens.findLastIndex(({ image }, index) => index < last && outside[index] && /^[|;]$/.test(image));
  const end = tokens[bar]?.image === '|' && tokens[bar + 1].image === 'render' ? bar : last + 1;
  return text.slice(0, tokens[end]?.startOffset).trimEnd();
}

/** Puts other text in place of names, but not of those that are a function's or a member's. */
export function withNamesReplaced(text: string, replacementOf: (name: string) => string | undefined): string {
  const tokens = tokenize({ text });
  const parts = tokens.map(({ image, startOffset }, index) => {
    const isPlain = tokens[index - 1]?.image !== '.' && tokens[index + 1]?.image !== '(';
    const before = text.slice(index === 0 ? 0 : endOf(tokens[index - 1]), startOffset);
    return before + ((isPlain ? replacementOf(image) : undefined) ?? image);
  });
  return parts.join('');
}

/** Whether one of the names stands in the text, bare or in brackets and quotes. */
export function mentions(text: string, names: readonly string[]): boolean {
  const source = { text };
  const tokens = tokenize(source);
  return tokens.some((token, index) => {
    const isQuotedName = tokens[index - 1]?.image === '[' && /^@?['"]/.test(token.image);
    return names.includes(isQuotedName ? readString(token.image, spanOf(source, token)) : token.image);
  });
}
