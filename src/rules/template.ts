import { invalid, unknownName } from '../core/errors.js';
import { toText } from '../values/convert.js';
import { formatIsoDatetime } from '../values/datetime.js';
import { type Dynamic, Tagged } from '../values/value.js';
import type { Alert } from './alert.js';

/** `encode` is applied to each value, and not to the template's own text. */
export type Template = (alert: Alert, encode?: (text: string) => string) => string;

/** A template's own text, or a placeholder. */
export type TemplatePart = string | { readonly name: string };

/** A value as people read it in a message. Null is empty. */
export function displayText(value: Dynamic): string {
  if (typeof value !== 'object') return String(value);
  if (value instanceof Tagged && value.type === 'datetime') return formatIsoDatetime(value.value as bigint);
  return toText(value, 'dynamic');
}

const builtIn = new Map<string, (alert: Alert) => Dynamic>([
  ['rule', (alert) => alert.rule],
  ['object', (alert) => alert.object],
  ['value', (alert) => alert.value],
  ['time', (alert) => formatIsoDatetime(alert.time)],
  ['state', (alert) => alert.state],
  ['severity', (alert) => alert.severity ?? ''],
]);

/** In order: `{{text}}`, `@@`, `{name}`, and `@name` unless it is inside a word, as in an e-mail address. */
const MARKUP = /\{(\{[^{}]*\})\}|@(@)|\{([^{}"':]+)\}|(?<![\p{L}\p{N}_])@([\p{L}_][\p{L}\p{N}_]*)/gu;
/** As in `{Celsius:0.1f}`. */
const FORMATTED = /(?<!\{)\{([^{}"':]+):[^{}\s]+\}/g;
const REST_OF_DOMAIN = /^[\w-]*\.\p{L}/u;

/** The template that gives this text. */
export function asTemplate(text: string): string {
  return text.replace(/\{[^{}]*\}|@(?=@)|(?<![\p{L}\p{N}_])@/gu, (markup) => (markup === '@' ? '@@' : `{${markup}}`));
}

/** Throws for a placeholder that is neither built in nor a column. Without `columns`, any name may be one. */
export function templateParts(text: string, columns?: Iterable<string>): TemplatePart[] {
  const known = new Set([...builtIn.keys(), ...(columns ?? [])]);
  for (const [whole, name] of text.matchAll(FORMATTED)) {
    if (known.has(name)) throw invalid(`${whole} cannot have a format. Round in 'property', and write {value}.`);
  }
  const parts: TemplatePart[] = [];
  let end = 0;
  for (const match of text.matchAll(MARKUP)) {
    const [whole, braces, atSign, braced, prefixed] = match;
    parts.push(text.slice(end, match.index));
    end = match.index + whole.length;
    const name = (braced ?? prefixed ?? '').trim();
    const isText = name === '' || (prefixed !== undefined && REST_OF_DOMAIN.test(text.slice(end)));
    if (columns && !isText && !known.has(name)) throw unknownName('placeholder', name, known);
    parts.push(braces ?? atSign ?? (isText && !known.has(name) ? whole : { name }));
  }
  return [...parts, text.slice(end)];
}

export function builtInValue(name: string, alert: Alert): Dynamic {
  return builtIn.get(name)?.(alert) ?? null;
}

/** A column hides a built-in placeholder of the same name. Throws for a placeholder that is neither. */
export function compileTemplate(text: string, columns: Iterable<string>): Template {
  const names = new Set(columns);
  const parts = templateParts(text, names);
  return (alert, encode = String) => {
    let rendered = '';
    for (const part of parts) {
      if (typeof part === 'string') rendered += part;
      else {
        const value = names.has(part.name) ? (alert.row.get(part.name) ?? null) : builtInValue(part.name, alert);
        rendered += encode(displayText(value));
      }
    }
    return rendered;
  };
}
