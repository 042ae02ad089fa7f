import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { nearestName, unknownName } from '../core/errors.js';
import type { KeyPath } from '../rules/rule-error.js';

export type { KeyPath };

/** Something wrong in a settings file. */
export interface Mistake {
  readonly path: KeyPath;
  readonly message: string;
}

/** The schemas that a value may have, without wrappers and with unions taken apart. */
function alternatives(schema: z.core.$ZodType): z.core.$ZodType[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return alternatives(schema.unwrap());
  if (schema instanceof z.ZodPipe) return [...alternatives(schema.in), ...alternatives(schema.out)];
  return schema instanceof z.ZodUnion ? schema.options.flatMap(alternatives) : [schema];
}

function keysAt(schema: z.core.$ZodType, [step, ...rest]: KeyPath): string[] {
  return alternatives(schema).flatMap((option) => {
    if (option instanceof z.ZodObject) {
      if (step === undefined) return Object.keys(option.shape);
      return Object.hasOwn(option.shape, step) ? keysAt(option.shape[step], rest) : [];
    }
    if (step === undefined) return [];
    if (option instanceof z.ZodArray) return keysAt(option.element, rest);
    return option instanceof z.ZodRecord ? keysAt(option.valueType, rest) : [];
  });
}

const TYPE_NAMES = new Map([
  ['array', 'a list'],
  ['object', 'a set of keys'],
  ['record', 'a set of keys'],
  ['number', 'a number'],
  ['int', 'a whole number'],
  ['boolean', 'true or false'],
]);

/** Where a key belongs that stands one level too deep, or one too high. */
function rightPlace(schema: z.core.$ZodType, path: KeyPath, name: string): string | undefined {
  const holder = path.at(-1);
  if (typeof holder === 'string' && keysAt(schema, path.slice(0, -1)).includes(name)) return `beside '${holder}'`;
  const holders = keysAt(schema, path).filter((key) => keysAt(schema, [...path, key]).includes(name));
  return holders.length > 0 ? `under ${holders.map((key) => `'${key}'`).join(' or ')}` : undefined;
}

/** More edits than this, and the nearest name may well not be the one that was meant. */
const TYPO_EDITS = 2;

/** What YAML took for a key may be a piece of a value, and so of a secret. */
function unknownKey(schema: z.core.$ZodType, path: KeyPath, name: string, value: unknown): string {
  if (/[:=]/.test(name)) return "Put ': ', with its space, between a key and its value.";
  const place = rightPlace(schema, path, name);
  if (place) return `Unknown key '${name}' here. It belongs ${place}.`;
  const known = keysAt(schema, path);
  const nearest = nearestName(name, known);
  if (value === null && nearest === undefined) {
    return 'This key is unknown and has no value. Inside braces, put a value in quotes if it holds a comma.';
  }
  const { reason } = unknownName('key', name, known);
  const isTypo = nearest !== undefined && distance(name.toLowerCase(), nearest.toLowerCase()) <= TYPO_EDITS;
  return isTypo ? reason : `${reason} The keys here are: ${known.join(', ')}.`;
}

function expectation(expected: string, input: unknown): string {
  if (expected !== 'string') return TYPE_NAMES.get(expected) ?? expected;
  if (input === null) return 'text, and has no value. Put it in quotes if it starts with #';
  return typeof input === 'object'
    ? 'text. Put it in quotes if it starts with a brace or a bracket'
    : 'text. Put it in quotes';
}

/** Values are left out of the messages, since one may be a secret. */
function explain(schema: z.core.$ZodType, issue: z.core.$ZodIssue, prefix: KeyPath): Mistake[] {
  const path = [...prefix, ...(issue.path as KeyPath)];
  const key = path.findLast((step) => typeof step === 'string');
  const whole = key === undefined ? 'the file' : `'${key}'`;
  const subject = typeof path.at(-1) === 'number' ? `Each entry of ${whole}` : whole.replace(/^t/, 'T');
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((name) => ({
      path: [...path, name],
      message: unknownKey(schema, path, name, issue.input?.[name]),
    }));
  }
  if (issue.code !== 'custom' && issue.input === undefined)
    return [{ path, message: `The key ${subject} is missing.` }];
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    // The alternative that got past its own type is the one that was meant.
    const meant = issue.errors.filter(
      ([first]) => first.path.length > 0 || !['invalid_type', 'invalid_value'].includes(first.code),
    );
    const [nearest] = (meant.length > 0 ? meant : issue.errors).toSorted((left, right) => left.length - right.length);
    if (issue.message === 'Invalid input') return nearest.flatMap((inner) => explain(schema, inner, path));
  }
  if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const keys = issue.expected === 'object' ? keysAt(schema, path) : [];
    const list = keys.length > 0 ? `: ${keys.join(', ')}` : '';
    return [{ path, message: `${subject} must be ${expectation(issue.expected, issue.input)}${list}.` }];
  }
  if (issue.code === 'invalid_value') {
    const nearest = typeof issue.input === 'string' ? nearestName(issue.input, issue.values.map(String)) : undefined;
    const hint = nearest === undefined ? '' : ` Did you mean '${nearest}'?`;
    const choice = issue.values.length > 1 ? 'one of: ' : '';
    return [{ path, message: `${subject} must be ${choice}${issue.values.join(', ')}.${hint}` }];
  }
  if (
    issue.code === 'too_small' &&
    issue.message.startsWith('Too small') &&
    issue.minimum === 1 &&
    issue.origin !== 'number'
  ) {
    return [{ path, message: `${subject} cannot be empty.` }];
  }
  if (issue.code === 'too_small' && issue.origin === 'number' && issue.inclusive) {
    return [{ path, message: `${subject} must be at least ${issue.minimum}.` }];
  }
  return [{ path, message: issue.code === 'custom' ? issue.message : `${subject}: ${issue.message}` }];
}

/** The value as the schema gives it, or what is wrong with it in plain words. */
export function validate<T>(schema: z.ZodType<T>, data: unknown): { value: T } | { mistakes: Mistake[] } {
  // Most schemas are used once, so code that zod generated for them would only slow the start.
  const result = schema.safeParse(data, { reportInput: true, jitless: true });
  if (result.success) return { value: result.data };
  return { mistakes: result.error.issues.flatMap((issue) => explain(schema, issue, [])) };
}
