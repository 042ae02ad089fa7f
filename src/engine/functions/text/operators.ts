import type { StringOperator } from '../../../parser/ast.js';
import { toText } from '../../../values/convert.js';
import { type Dynamic, isArray } from '../../../values/value.js';
import { type Callee, call, type Scalar } from '../../plan/scalar.js';
import { cast } from '../cast.js';
import { not } from '../core/comparison.js';
import { isTermCharacter, lowerCase } from './characters.js';
import { type Edge, packedSearch } from './packed-search.js';
import { prepared } from './prepared.js';
import { regexOf } from './regex.js';

type Test = (text: string, pattern: string) => boolean;

/** An end of the pattern that is not a letter or digit is a boundary in itself. */
function termTest(boundsStart: boolean, boundsEnd: boolean): Test {
  return (text, pattern) => {
    const checksStart = boundsStart && isTermCharacter(pattern, 0);
    const checksEnd = boundsEnd && isTermCharacter(pattern, pattern.length - 1);
    for (let start = text.indexOf(pattern); start >= 0; start = text.indexOf(pattern, start)) {
      const tried = start;
      // No match can start, or end, before the term that is in the way does.
      if (checksStart) while (isTermCharacter(text, start - 1)) start++;
      if (checksEnd) while (isTermCharacter(text, start + pattern.length)) start++;
      if (start === tried) return true;
    }
    return false;
  };
}

const has = termTest(true, true);

const tests = {
  has,
  hasprefix: termTest(true, false),
  hassuffix: termTest(false, true),
  contains: (text, pattern) => text.includes(pattern),
  startswith: (text, pattern) => text.startsWith(pattern),
  endswith: (text, pattern) => text.endsWith(pattern),
  '~': (text, pattern) => text === pattern,
} satisfies Record<string, Test>;

const edges: Record<keyof typeof tests, readonly [left: Edge, right: Edge]> = {
  has: ['end of term', 'end of term'],
  hasprefix: ['end of term', 'anything'],
  hassuffix: ['anything', 'end of term'],
  contains: ['anything', 'anything'],
  startswith: ['end of text', 'anything'],
  endswith: ['anything', 'end of text'],
  '~': ['end of text', 'end of text'],
};

function calleeFor(operator: StringOperator, pattern: Scalar): Callee {
  if (operator === 'matches regex') {
    const regex = prepared(pattern, regexOf);
    return { run: (text: string, source: string) => regex(source).test(text) };
  }
  const name = operator.replace(/^[!=]|_cs$/g, '') as keyof typeof tests;
  const test = tests[name];
  const ignoresCase = !operator.endsWith('_cs');
  const lowered = prepared(pattern, lowerCase);
  const run: Test = ignoresCase ? (text, source) => test(lowerCase(text), lowered(source)) : test;
  if (pattern.kind !== 'literal' || typeof pattern.value !== 'string') return { run };
  const source = pattern.value;
  const search = packedSearch(ignoresCase ? lowered(source) : source, edges[name], ignoresCase);
  return {
    run,
    runPacked:
      search && ((dictionary, code) => search(dictionary, code) ?? run(dictionary.get(code) as string, source)),
  };
}

export function textTest(operator: StringOperator, text: Scalar, pattern: Scalar): Scalar {
  const args = [cast(text, 'string'), cast(pattern, 'string')];
  const result = call('bool', calleeFor(operator, args[1]), args);
  return operator.startsWith('!') ? not(result) : result;
}

/** The values in an array and in the arrays inside it. Anything else is its own only member. */
export function flattened(value: Dynamic): Dynamic[] {
  return isArray(value) ? value.flatMap(flattened) : [value];
}

function termOf(value: Dynamic): string | null {
  return value === null ? null : lowerCase(toText(value, 'dynamic'));
}

function isTermOf(text: string): (term: string | null) => boolean {
  const lowered = lowerCase(text);
  return (term) => term !== null && has(lowered, term);
}

/** `terms` is a dynamic array, which may hold arrays. It is the same object on every row where it is constant. */
export function hasTerms(operator: 'has_any' | 'has_all', text: Scalar, terms: Scalar): Scalar {
  const termsOf = prepared(terms, (list: Dynamic) => flattened(list).map(termOf));
  const method = operator === 'has_any' ? 'some' : 'every';
  const run = (source: string, list: Dynamic): boolean => termsOf(list)[method](isTermOf(source));
  return call('bool', run, [cast(text, 'string'), terms]);
}

/** The place in an array of the first term that a text has, or -1. */
export function indexOfTerm(text: Scalar, terms: Scalar): Scalar {
  const termsOf = prepared(terms, (list: Dynamic) => (isArray(list) ? list.map(termOf) : []));
  const run = (source: string, list: Dynamic): bigint => BigInt(termsOf(list).findIndex(isTermOf(source)));
  return call('long', run, [text, terms]);
}
