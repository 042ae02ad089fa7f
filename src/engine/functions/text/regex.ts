import type { RE2JS } from 're2js';
import { invalid, overLimit, unsupported } from '../../../core/errors.js';
import { lazyLibrary } from '../../../core/lazy-library.js';

export type Regex = RE2JS;

const re2 = lazyLibrary<typeof import('re2js')>('re2js');

const MAX_PATTERN_LENGTH = 65_536;
const CACHED_PATTERNS = 64;

const WORD = String.raw`\pL\pM\p{Nd}\p{Nl}\p{Pc}`;
const NOT_WORD = String.raw`\pC\pZ\pS\p{No}\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}`;

/** Kusto's classes cover Unicode, and RE2's only ASCII. These are the members, to go between brackets. */
const UNICODE_CLASSES = new Map([
  ['\\d', String.raw`\p{Nd}`],
  ['\\D', String.raw`\P{Nd}`],
  ['\\s', String.raw`\p{White_Space}`],
  ['\\S', String.raw`\P{White_Space}`],
  ['\\w', WORD],
  ['\\W', NOT_WORD],
]);

const TOKEN = /\\Q.*?(?:\\E|$)|\\u[\da-fA-F]{4}|\\u\{|\\b\{|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|\]|&&|--|~~/gs;

/** Rewrites what RE2 would read differently from Kusto, or refuses it. */
function inRe2Syntax(pattern: string): string {
  let isInClass = false;
  return pattern.replace(TOKEN, (token) => {
    const members = UNICODE_CLASSES.get(token);
    if (members) return isInClass ? members : `[${members}]`;
    if (token.startsWith('\\u')) return token === '\\u{' ? '\\x{' : `\\x{${token.slice(2)}}`;
    const refused = isInClass ? ['&&', '--', '~~'] : ['\\<', '\\>', '\\b{'];
    if (refused.includes(token)) throw unsupported(`'${token}' in the regular expression '${pattern}'`);
    if (token.startsWith('[') && !token.endsWith(':]')) isInClass = !(isInClass && token.endsWith(']'));
    else if (token === ']') isInClass = false;
    return token;
  });
}

function compile(pattern: string): Regex {
  if (pattern.length > MAX_PATTERN_LENGTH) throw overLimit('The length of a regular expression', MAX_PATTERN_LENGTH);
  const { RE2JS, RE2JSException } = re2();
  try {
    return RE2JS.compile(inRe2Syntax(pattern));
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw invalid(`'${pattern}' is not a regular expression in RE2's syntax (${error.message}).`);
  }
}

const cache = new Map<string, Regex>();

/** A regular expression that matches in linear time. */
export function regexOf(pattern: string): Regex {
  let regex = cache.get(pattern);
  if (!regex) {
    regex = compile(pattern);
    if (cache.size === CACHED_PATTERNS) cache.clear();
    cache.set(pattern, regex);
  }
  return regex;
}
