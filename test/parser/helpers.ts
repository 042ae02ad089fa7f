import { EdgehouseError } from '../../src/core/errors.js';
import { isCommand } from '../../src/parser/is-command.js';
import { parseExpression, parseQuery, parseScript } from '../../src/parser/parse.js';

export const expression = (text: string) => parseExpression({ text });
export const script = (text: string) => parseScript({ text });
export const request = (text: string) => (isCommand(text) ? script(text) : parseQuery({ text }));

/** A tree without its spans, with each name and literal reduced to its text or value. */
export function plain(tree: unknown): unknown {
  if (Array.isArray(tree)) return tree.map(plain);
  if (typeof tree !== 'object' || tree === null) return tree;
  const { span: _span, ...rest } = tree as Record<string, unknown>;
  if (rest.kind === 'literal') return rest.value;
  if (rest.kind === 'name' || ('text' in rest && Object.keys(rest).length === 1)) return rest.text;
  return Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, plain(value)]));
}

export function failure(text: string, parse: (text: string) => unknown = request): EdgehouseError {
  try {
    parse(text);
  } catch (error) {
    if (error instanceof EdgehouseError) return error;
    throw error;
  }
  throw new Error(`No error for: ${text}`);
}
