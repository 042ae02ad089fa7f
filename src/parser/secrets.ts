import { EdgehouseError } from '../core/errors.js';
import { endOf, tokenize } from './lexer.js';
import * as t from './tokens.js';

const MAYBE_HIDDEN = /\bh@?["'`~]/i;
const MASK = 'h"****"';

/** The text with each hidden string, such as `h"secret"`, masked. Text that cannot be read is cut at the first. */
export function withoutSecrets(text: string): string {
  const first = text.search(MAYBE_HIDDEN);
  if (first < 0) return text;
  try {
    const hidden = tokenize({ text }).filter(
      ({ tokenType, image }) => tokenType === t.StringLiteral && /^h/i.test(image),
    );
    const starts = [0, ...hidden.map(endOf)];
    return starts.map((start, index) => text.slice(start, hidden[index]?.startOffset)).join(MASK);
  } catch (error) {
    if (!(error instanceof EdgehouseError)) throw error;
    return text.slice(0, first) + MASK;
  }
}
