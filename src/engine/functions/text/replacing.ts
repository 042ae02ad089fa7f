import type { Matcher } from 're2js';
import { invalid } from '../../../core/errors.js';
import { type Dynamic, isArray } from '../../../values/value.js';
import { spend } from '../../plan/call-time.js';
import { call, type Scalar } from '../../plan/scalar.js';
import { checkLength } from '../collections/bounds.js';
import { type FunctionRecord, type Overload, overloaded, scalar } from '../record.js';
import { mapCharacters } from './characters.js';
import { prepared } from './prepared.js';
import { regexOf } from './regex.js';
import { TextBuilder } from './sizes.js';

function replaceString(text: string, wanted: string, rewrite: string): string {
  if (wanted === '') return text;
  const result = new TextBuilder();
  let position = 0;
  for (let start = text.indexOf(wanted); start >= 0; start = text.indexOf(wanted, position)) {
    result.add(text.slice(position, start)).add(rewrite);
    position = start + wanted.length;
  }
  return result.add(text.slice(position)).build();
}

/** Each lookup claims its matches in the text that the lookups before it left. */
function replaceStrings(text: string, lookups: Dynamic, rewrites: Dynamic): string | null {
  if (!isArray(lookups) || !isArray(rewrites)) return null;
  const isClaimed = new Uint8Array(text.length);
  const claims: { start: number; end: number; rewrite: string }[] = [];
  for (const [index, lookup] of lookups.entries()) {
    if (typeof lookup !== 'string' || lookup === '') continue;
    spend(text.length);
    const rewrite = rewrites[index];
    for (let start = text.indexOf(lookup); start >= 0; ) {
      const end = start + lookup.length;
      const taken = isClaimed.subarray(start, end).lastIndexOf(1);
      if (taken < 0) {
        isClaimed.fill(1, start, end);
        checkLength(claims.push({ start, end, rewrite: typeof rewrite === 'string' ? rewrite : lookup }));
      }
      start = text.indexOf(lookup, taken < 0 ? end : start + taken + 1);
    }
  }
  const result = new TextBuilder();
  let position = 0;
  for (const { start, end, rewrite } of claims.sort((left, right) => left.start - right.start)) {
    result.add(text.slice(position, start)).add(rewrite);
    position = end;
  }
  return result.add(text.slice(position)).build();
}

/** Texts, and the numbers of the groups between them. */
function rewriteParts(rewrite: string): (string | number)[] {
  return rewrite.split(/\\([\d\\])/).map((part, index) => (index % 2 === 1 && part !== '\\' ? Number(part) : part));
}

function replaceMatches(text: string, matcher: Matcher, parts: readonly (string | number)[]): string {
  const missing = parts.find((part) => typeof part === 'number' && part > matcher.groupCount());
  if (missing) throw invalid(`The rewrite uses \\${missing}, and the regular expression has no such group.`);
  const result = new TextBuilder();
  let position = 0;
  for (let lastEnd = -1; matcher.find(); lastEnd = position) {
    // An empty match that touches the match before it does not count.
    if (matcher.end() === lastEnd) continue;
    result.add(text.slice(position, matcher.start()));
    for (const part of parts) result.add(typeof part === 'string' ? part : (matcher.group(part) ?? ''));
    position = matcher.end();
  }
  return result.add(text.slice(position)).build();
}

function replaceRegex(args: Scalar[]): Scalar {
  const regex = prepared(args[1], regexOf);
  const parts = prepared(args[2], rewriteParts);
  const run = (text: string, pattern: string, rewrite: string): string =>
    replaceMatches(text, regex(pattern).matcher(text), parts(rewrite));
  return call('string', run, args);
}

/** The last replacement serves the characters that have none of their own. */
function translate(searched: string, replacements: string, text: string): string {
  const targets = [...replacements];
  const table = new Map([...searched].map((character, index) => [character, targets[index] ?? targets.at(-1) ?? '']));
  return mapCharacters(text, (character) => table.get(character) ?? character);
}

function trimming(...ends: readonly ('start' | 'end')[]): Overload[] {
  const trimmer = (pattern: string): ((text: string) => string) => {
    // Checked alone, since the brackets around it could balance a stray one.
    regexOf(pattern);
    const regexes = ends.map((end) => regexOf(end === 'start' ? `^(?:${pattern})` : `(?:${pattern})$`));
    return (text) =>
      regexes.reduce((rest, regex) => {
        const matcher = regex.matcher(rest);
        return matcher.find() ? rest.slice(0, matcher.start()) + rest.slice(matcher.end()) : rest;
      }, text);
  };
  const build = (args: Scalar[]): Scalar => {
    const trim = prepared(args[0], trimmer);
    return call('string', (pattern: string, text: string) => trim(pattern)(text), args);
  };
  return [{ params: ['string', 'text'], build }];
}

export const replaceFunctions: FunctionRecord[] = [
  scalar({
    name: 'replace_string',
    usage: 'text, wanted, rewrite',
    doc: 'The text with each occurrence of another replaced.',
    examples: [['replace_string("21,5", ",", ".")', '21.5']],
    params: ['text', 'string', 'string'],
    returns: 'string',
    run: replaceString,
  }),
  scalar({
    name: 'replace_strings',
    usage: 'text, lookups, rewrites',
    doc: 'Replaces each text of one array by its partner in another. Where they overlap, the earlier lookup wins.',
    examples: [['replace_strings("on off", dynamic(["on", "off"]), dynamic(["off", "on"]))', 'off on']],
    params: ['text', 'dynamic', 'dynamic'],
    returns: 'string',
    run: replaceStrings,
  }),
  overloaded({
    name: 'replace_regex',
    usage: 'text, regex, rewrite',
    doc: 'Replaces each match of a regular expression. In the rewrite, `\\0` is the match and `\\1` its first group.',
    examples: [[String.raw`replace_regex("T=21", @"(\w)=(\d+)", @"\2 \1")`, '21 T']],
    overloads: [{ params: ['text', 'string', 'string'], build: replaceRegex }],
  }),
  overloaded({
    name: 'replace',
    usage: 'regex, rewrite, text',
    doc: 'The deprecated form of `replace_regex`, with the text last.',
    examples: [['replace("[0-9]", "#", "plug42")', 'plug##']],
    overloads: [
      { params: ['string', 'string', 'text'], build: ([regex, rewrite, text]) => replaceRegex([text, regex, rewrite]) },
    ],
  }),
  scalar({
    name: 'translate',
    usage: 'characters, replacements, text',
    doc: 'Replaces each of the characters by the one at the same place among the replacements.',
    examples: [['translate("æøå", "eoa", "blåbær")', 'blaber']],
    params: ['string', 'string', 'text'],
    returns: 'string',
    run: translate,
  }),
  overloaded({
    name: 'trim',
    usage: 'regex, text',
    doc: 'Removes a match of a regular expression from each end of a text.',
    examples: [['trim(" +", "  on  ")', 'on']],
    overloads: trimming('start', 'end'),
  }),
  overloaded({
    name: 'trim_start',
    usage: 'regex, text',
    doc: 'Removes a match of a regular expression from the start of a text.',
    examples: [['trim_start("0+", "00700")', '700']],
    overloads: trimming('start'),
  }),
  overloaded({
    name: 'trim_end',
    usage: 'regex, text',
    doc: 'Removes a match of a regular expression from the end of a text.',
    examples: [['trim_end("0+", "00700")', '007']],
    overloads: trimming('end'),
  }),
];
