import type { ErrorCode, YAMLError } from 'yaml';

const QUOTE_IT = "Put a value in quotes if it holds ': ' or a brace, or starts with a sign such as @, ! or |.";

/** The parser's own words for these quote the file, which may hold a secret. */
const OWN_WORDS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'In double quotes a backslash starts an escape. Use single quotes.',
  BAD_DIRECTIVE: `This line cannot start with %. ${QUOTE_IT}`,
  TAG_RESOLVE_FAILED: `This value cannot be read. ${QUOTE_IT}`,
  UNEXPECTED_TOKEN: `This was not expected here. Check the indentation. ${QUOTE_IT}`,
  MULTIPLE_DOCS: 'The file holds a second document. Remove the line of three dashes.',
  TAB_AS_INDENT: 'This line is indented with a tab. Indent with spaces.',
  DUPLICATE_KEY: 'This key stands twice. Keep one.',
};

const MAY_NEED_QUOTES: readonly ErrorCode[] = ['BLOCK_AS_IMPLICIT_KEY', 'BAD_SCALAR_START', 'MISSING_CHAR'];

export function explainSyntax({ code, message }: YAMLError): string {
  return OWN_WORDS[code] ?? `${message}.${MAY_NEED_QUOTES.includes(code) ? ` ${QUOTE_IT}` : ''}`;
}

const PASTED = [
  [/^[ -]*(?:\w+:)?[\u00a0\u3000]/m, 'This line has a no-break or wide space, as from a web page. Type a plain space.'],
  [/^```/, 'Remove the line of backticks, here and at the end.'],
] as const;

/** What copying leaves in a file, and the parser would misread or blame on something else. */
export function pastingMistake(text: string): { offset: number; message: string } | undefined {
  const [mistake] = PASTED.flatMap(([pattern, message]) => {
    const offset = text.search(pattern);
    return offset < 0 ? [] : { offset, message };
  });
  return mistake;
}
