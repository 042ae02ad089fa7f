import type { Engine } from '../../runtime/engine.js';

/** A console may hang on a wall for all to see. The log has the addresses. */
export function withoutUrls(text: string): string {
  return text.replace(/\b[a-z][a-z\d+]{1,20}:\/\/\S*[^\s.,:;]/gi, '(address)');
}

/** What is wrong now, by what it concerns. */
export function problemsOf({ problems }: Engine): Map<string, string> {
  return new Map(problems.list().map(({ name, cause }) => [name, withoutUrls(cause)]));
}
