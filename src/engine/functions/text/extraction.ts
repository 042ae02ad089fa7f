import type { Matcher } from 're2js';
import { invalid } from '../../../core/errors.js';
import { valueAtPath } from '../../../formats/path.js';
import { parseJson } from '../../../values/json.js';
import { type Dynamic, isArray } from '../../../values/value.js';
import { spend } from '../../plan/call-time.js';
import { call, type Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { checkLength } from '../collections/bounds.js';
import { type FunctionRecord, overloaded, special } from '../record.js';
import { argumentsAs, type Parameter } from '../signature.js';
import { type CallSite, constantOf, expectArgumentCount } from '../site.js';
import { parseJsonPath } from './json-path.js';
import { prepared } from './prepared.js';
import { type Regex, regexOf } from './regex.js';

/** Binds a function whose last, optional argument is the type of its result. */
function withResultType(params: readonly Parameter[], build: (args: Scalar[]) => Scalar): (site: CallSite) => Scalar {
  return (site) => {
    expectArgumentCount(site, params.length, params.length + 1);
    const result = build(argumentsAs({ ...site, args: site.args.slice(0, params.length) }, params));
    const type = site.args.at(params.length);
    if (!type) return cast(result, 'string');
    if (constantOf(site, type, 'the type')) throw invalid(`${site.name}() takes a type such as typeof(long) last.`);
    return cast(result, type.type);
  };
}

function extract(args: Scalar[]): Scalar {
  const regex = prepared(args[0], regexOf);
  // A matcher would search twice: once for the match, and again for its groups.
  const run = (pattern: string, group: number, text: string): string | null =>
    regex(pattern).re2().findSubmatch(text)?.[group] ?? null;
  return call('string', run, args);
}

function groupNumber(regex: Regex, group: Dynamic): number {
  const names = new Map(Object.entries(regex.namedGroups()));
  const number = typeof group === 'bigint' ? Number(group) : names.get(String(group));
  if (number !== undefined && number >= 1 && number <= regex.groupCount()) return number;
  throw invalid(`extract_all(): the regular expression has no group ${String(group)}.`);
}

const MAX_GROUPS = 16;

function groupNumbers(regex: Regex, groups?: Dynamic): number[] {
  const count = regex.groupCount();
  if (count < 1 || count > MAX_GROUPS) throw invalid(`extract_all() needs 1 to ${MAX_GROUPS} groups in parentheses.`);
  if (groups === undefined) return Array.from({ length: count }, (_, index) => index + 1);
  if (!isArray(groups) || groups.length < 1 || groups.length > MAX_GROUPS) {
    throw invalid(`extract_all() takes an array of 1 to ${MAX_GROUPS} numbers or names of groups.`);
  }
  return groups.map((group) => groupNumber(regex, group));
}

function allMatches(matcher: Matcher, groups: readonly number[]): Dynamic {
  const matches: Dynamic[] = [];
  while (matcher.find()) {
    spend();
    const texts = groups.map((group) => matcher.group(group) ?? '');
    checkLength(matches.push(groups.length === 1 ? texts[0] : texts));
  }
  return matches.length === 0 ? null : matches;
}

function extractAll(args: Scalar[], site: CallSite): Scalar {
  const chosen = args.length === 3 ? constantOf(site, args[1], 'the array of groups') : undefined;
  const search = prepared(args[0], (pattern: string) => {
    const regex = regexOf(pattern);
    const groups = groupNumbers(regex, chosen as Dynamic | undefined);
    return (text: string): Dynamic => allMatches(regex.matcher(text), groups);
  });
  return call('dynamic', (pattern: string, text: string) => search(pattern)(text), [args[0], args[args.length - 1]]);
}

function extractJson(args: Scalar[]): Scalar {
  const pathOf = prepared(args[0], (text: string) => {
    const path = parseJsonPath(text);
    if (!path) throw invalid(`'${text}' is not a JSONPath. Write one such as $.name[0].`);
    return path;
  });
  return call('dynamic', (path: string, json: string) => valueAtPath(parseJson(json) ?? null, pathOf(path)), args);
}

export const extractionFunctions: FunctionRecord[] = [
  special({
    name: 'extract',
    usage: 'regex, group, text [, type]',
    doc: 'What a group matches in the first match of a regular expression. Group 0 is the whole match.',
    differs: String.raw`In every regular expression, \b knows only ASCII letters, and the flags x, u and R are refused.`,
    examples: [
      [String.raw`extract(@"T=(\d+)", 1, "H=40 T=21", typeof(long))`, 21],
      ['extract("x+", 0, "abc")', ''],
    ],
    bind: withResultType(['string', 'integer', 'text'], extract),
  }),
  overloaded({
    name: 'extract_all',
    aliases: ['extractall'],
    usage: 'regex, [groups,] text',
    doc: 'An array with every match, or null. With several groups, each match is an array of them.',
    examples: [
      ['extract_all("([0-9]+)", "H=40 T=21")', ['40', '21']],
      ['extract_all("(?P<key>[A-Z])=([0-9]+)", dynamic([2, "key"]), "H=40")', [['40', 'H']]],
    ],
    overloads: [
      { params: ['string', 'text'], build: extractAll },
      { params: ['string', 'dynamic', 'text'], build: extractAll },
    ],
  }),
  special({
    name: 'extract_json',
    aliases: ['extractjson'],
    usage: 'path, json [, type]',
    doc: 'The value at a JSONPath in JSON text, as a string unless a type is given.',
    examples: [[`extract_json("$.phases[1].volts", '{"phases": [{}, {"volts": 230}]}', typeof(int))`, 230]],
    bind: withResultType(['string', 'text'], extractJson),
  }),
];
