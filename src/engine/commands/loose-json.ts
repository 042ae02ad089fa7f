import { invalid, unknownName } from '../../core/errors.js';
import type { Text } from '../../parser/ast.js';
import { offsetOfJsonError, parseJson } from '../../values/json.js';
import type { Bag, Dynamic } from '../../values/value.js';

const STRING = /"((?:[^"\\]|\\.)*)"?|'((?:[^'\\]|\\.)*)'?/;
const COMMENT = /\/\/[^\r\n]*|\/\*.*?(?:\*\/|$)/;
const STRING_OR_COMMENT = new RegExp(`${STRING.source}|${COMMENT.source}`, 'gs');
const STRING_KEY_OR_LAST_COMMA = /"(?:[^"\\]|\\.)*"|\b([A-Za-z]\w*)(?=\s*:)|,(?=\s*[\]}])/gs;

function strictString(content: string): string {
  const escaped = content.replace(/\\.|["\n\r\t]/gs, (part) => {
    if (part === "\\'") return "'";
    return part.length === 2 ? part : JSON.stringify(part).slice(1, -1);
  });
  return `"${escaped}"`;
}

/**
 * Kusto's policies may have comments, single quotes, line breaks inside strings, bare keys and trailing commas.
 * JSON5 is not that: it refuses the line breaks, rounds longs, and reads a regex's `\d` as `d`.
 */
export function parseLooseJson({ text, span }: Text): Dynamic {
  const strict = text
    .replace(STRING_OR_COMMENT, (part, double?: string, single?: string) =>
      part.startsWith('/') ? ' ' : strictString(double ?? single ?? ''),
    )
    .replace(STRING_KEY_OR_LAST_COMMA, (part, key?: string) => (key ? `"${key}"` : part === ',' ? '' : part));
  const value = parseJson(strict);
  if (value !== undefined) return value;
  const read = strict.slice(0, offsetOfJsonError(strict)).trim().replace(/\s+/g, ' ');
  throw invalid(`This is not valid JSON.${read && ` It goes wrong after: ${read.slice(-40)}`}`, span);
}

/** Keys match in any case. */
export function memberOf(bag: Bag, key: string): Dynamic {
  return [...bag].find(([name]) => name.toLowerCase() === key.toLowerCase())?.[1] ?? null;
}

export function checkKeys(bag: Bag, known: readonly string[]): void {
  for (const key of bag.keys()) {
    if (!known.some((name) => name.toLowerCase() === key.toLowerCase())) throw unknownName('policy key', key, known);
  }
}
