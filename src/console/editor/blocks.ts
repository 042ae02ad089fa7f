/** Offsets in the editor's text. */
export interface Range {
  readonly from: number;
  readonly to: number;
}

/** Strings and comments, which hide what is in them, then brackets, and runs of blank lines. */
const TOKENS = /```[\s\S]*?```|\/\/.*|@"[^"\n]*"|@'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[()[\]{}]|\n\s*\n/g;

/** The first character from an offset on that is neither blank nor in a comment. */
function nextCharacter(text: string, offset: number): string {
  const skipped = /(?:\s+|\/\/.*)*/y;
  skipped.lastIndex = offset;
  skipped.test(text);
  return text.charAt(skipped.lastIndex);
}

/**
 * The blank lines that part blocks. Those within brackets or before a `|` do not: half of a command can be a command
 * too, and `.set-or-replace` without its last filter would replace a table with the wrong rows.
 */
function gapsIn(text: string): Range[] {
  const gaps: Range[] = [];
  /** For each open bracket, the number of gaps before it. */
  let open: number[] = [];
  for (const { 0: token, index } of text.matchAll(TOKENS)) {
    const to = index + token.length;
    if ('([{'.includes(token)) open.push(gaps.length);
    else if (')]}'.includes(token)) gaps.length = open.pop() ?? gaps.length;
    else if (token.startsWith('\n')) {
      const next = nextCharacter(text, to);
      if (next !== '|') gaps.push({ from: index, to });
      // No bracket holds a command, so one that is still open is a mistake or inline data.
      if (next === '.') open = [];
    }
  }
  return gaps;
}

/** The block that the cursor is in. On a blank line there is none, but for the line right below the last block. */
export function blockAt(text: string, cursor: number): Range | undefined {
  const gaps = gapsIn(text);
  const ends = [...gaps.map(({ from }) => from), text.length];
  const blocks = ends
    .map((to, index) => ({ from: gaps[index - 1]?.to ?? 0, to }))
    .filter(({ from, to }) => text.slice(from, to).trim() !== '');
  const reach = (block: Range): number => (block === blocks.at(-1) ? block.to + 1 : block.to);
  return blocks.find((block) => block.from <= cursor && cursor <= reach(block));
}
