const NAME = String.raw`[\p{L}_][\p{L}\d_]*|\['[^'\\\n]+'\]|\["[^"\\\n]+"\]`;
/** Strings and comments, which define nothing; a name before `=` or a type; and one after a word that names. */
const DEFINITIONS = new RegExp(
  [
    String.raw`(?<![\p{L}\d_])(${NAME})(?=\s*(?:=(?![=~>])|:\s*[a-z(]))`,
    String.raw`\b(?:as|range)\s+(${NAME})`,
    String.raw`\/\/.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`,
  ].join('|'),
  'gu',
);

/** The names that a query gives to things, as it writes them. It need not be valid yet. */
export function namesDefinedIn(text: string): string[] {
  return [...new Set([...text.matchAll(DEFINITIONS)].flatMap(([, before, after]) => before ?? after ?? []))];
}
