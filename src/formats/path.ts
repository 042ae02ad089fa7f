import { invalid, overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { type Dynamic, isArray, isBag } from '../values/value.js';

/** A key of a bag, or an index of an array. */
export type Step = string | number;

export type Path = readonly Step[];

const STEP = /\.([^.[\]*]+)|\.?\[\s*(?:(\d{1,9})|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]/y;

/** Reads Kusto's subset of JSONPath, which starts with `$`. */
export function parsePath(text: string): Path {
  const steps: Step[] = [];
  STEP.lastIndex = 1;
  while (STEP.lastIndex < text.length) {
    const match = STEP.exec(text);
    if (!match) throw invalid(`The path ${text} cannot be read. After $, write only .name, ['name'] and [0].`);
    const [, name, index, singleQuoted, doubleQuoted] = match;
    steps.push(index ? Number(index) : (name ?? (singleQuoted ?? doubleQuoted).replace(/\\(['"\\])/g, '$1')));
    if (steps.length > limits.valueDepth) throw overLimit('The number of steps in a path', limits.valueDepth);
  }
  return steps;
}

/** Reads the setting `records`, in which `$.` may be left out. */
export function parseRecordsPath(text: string): Path {
  return parsePath(/^\$(?:$|[.[])/.test(text) ? text : `$${text.startsWith('[') ? '' : '.'}${text}`);
}

/** As `parseRecordsPath` reads it: `data.stations[0]`. */
export function formatPath(path: Path): string {
  const spell = (step: Step, index: number): string => {
    if (typeof step === 'number') return `[${step}]`;
    if (/^\$?$|[.[\]*]/.test(step)) return `[${JSON.stringify(step)}]`;
    return index === 0 ? step : `.${step}`;
  };
  return path.map(spell).join('');
}

export function startsWith(path: Path, start: Path): boolean {
  return start.every((step, index) => step === path[index]);
}

/** Undefined where there is no such field, as against one that holds null. */
export function findAtPath(root: Dynamic, path: Path): Dynamic | undefined {
  let value: Dynamic | undefined = root;
  for (const step of path) {
    if (typeof step === 'number') value = isArray(value) ? value[step] : undefined;
    else value = isBag(value) ? value.get(step) : undefined;
  }
  return value;
}

export function valueAtPath(root: Dynamic, path: Path): Dynamic {
  return findAtPath(root, path) ?? null;
}

/** A copy without the key that a path ends at. An array keeps its elements, so that indexes stay true. */
export function withoutPath(value: Dynamic, [step, ...rest]: Path): Dynamic {
  if (isArray(value) && rest.length > 0) {
    return value.map((item, index) => (index === step ? withoutPath(item, rest) : item));
  }
  if (!isBag(value) || typeof step !== 'string' || !value.has(step)) return value;
  const copy = new Map(value);
  if (rest.length === 0) copy.delete(step);
  else copy.set(step, withoutPath(value.get(step) ?? null, rest));
  return copy;
}
