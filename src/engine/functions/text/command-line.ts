import { invalid, overLimit } from '../../../core/errors.js';
import { limits } from '../../../core/limits.js';
import { scalar } from '../record.js';

/** The program's name has no escapes, so that it can end in a backslash. */
const PROGRAM = /^(?:"([^"]*)"?|([^ \t]*))/;
const PART = /(\\*)("*)([ \t]*)([^\\" \t]*)/g;

/** By the rules of Windows' `CommandLineToArgvW`. */
function splitCommandLine(line: string): string[] {
  const [first = '', quoted, plain] = PROGRAM.exec(line) ?? [];
  const words = line === '' ? [] : [quoted ?? plain];
  let word: string | undefined;
  let isQuoted = false;
  for (const [, slashes, quotes, blanks, text] of line.slice(first.length).matchAll(PART)) {
    if (quotes) {
      // Backslashes are halved before a quote, and an odd one escapes it. Of the rest, every third quote is text.
      const escaped = slashes.length % 2;
      const count: number = quotes.length - escaped + Number(isQuoted);
      word = (word ?? '') + slashes.slice(0, slashes.length >> 1) + '"'.repeat(escaped + Math.floor(count / 3));
      isQuoted = count % 3 === 1;
    } else if (slashes) word = (word ?? '') + slashes;
    if (isQuoted) word += blanks;
    else if (blanks && word !== undefined) {
      if (words.push(word) >= limits.arrayLength) throw overLimit('The length of an array', limits.arrayLength);
      word = undefined;
    }
    if (text) word = (word ?? '') + text;
  }
  return word === undefined ? words : [...words, word];
}

export const commandLineFunction = scalar({
  name: 'parse_command_line',
  usage: 'text, "windows"',
  doc: 'The program and arguments of a Windows command line.',
  examples: [
    [`parse_command_line('copy "my file" b', "windows")`, ['copy', 'my file', 'b']],
    [String.raw`parse_command_line(@'"C:\a b\" a\\\b d"e f"g', "windows")`, ['C:\\a b\\', 'a\\\\\\b', 'de fg']],
    [String.raw`parse_command_line(@'x a\\\"b a\\\\"b c" "" ', "windows")`, ['x', 'a\\"b', 'a\\\\b c', '']],
  ],
  params: ['text', 'string'],
  returns: 'dynamic',
  run(line, parser) {
    if (parser !== 'windows') throw invalid('The only parser that parse_command_line() has is "windows".');
    return splitCommandLine(line);
  },
});
