/**
 * What a text typed into a search box matches, as a pattern that both JavaScript and KQL read. It matches anywhere, but
 * a number only whole, so that `unit-1` does not find `unit-10`. A `*` at either end lifts that.
 */
export function searchPattern(search: string): string {
  const before = /^\d/.test(search) ? '(?:^|\\D)' : '';
  const after = /\d$/.test(search) ? '(?:\\D|$)' : '';
  return before + search.replace(/^\*|\*$/g, '').replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') + after;
}

export type Matcher = (text: string) => boolean;

/** It ignores case. An empty search gives none, as it leaves nothing out. */
export function matcherOf(search: string | undefined): Matcher | undefined {
  if (!search) return undefined;
  const pattern = new RegExp(searchPattern(search), 'i');
  return (text) => pattern.test(text);
}
