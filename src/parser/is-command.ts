// Apart from the parser, so that the console can ask without loading it.

/** Whether the first thing after any blanks and comments is a dot. */
export function isCommand(text: string): boolean {
  return /(?:^|[\r\n])[^\S\r\n]*(?!\/\/)(\S)/.exec(text)?.[1] === '.';
}
