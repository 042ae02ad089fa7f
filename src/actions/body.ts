// An action can send a body of the user's own in place of the alert's JSON. A body's values come from devices, so each
// is written as the body's syntax requires: whatever it holds, it cannot add a member, a field or an element.
import * as z from 'zod';
import { giveUp, giveUpIfThrown } from '../connector/retry.js';
import { invalid } from '../core/errors.js';
import { type Alert, alertJson } from '../rules/alert.js';
import { displayText, type TemplatePart, templateParts } from '../rules/template.js';
import { toJsonText } from '../values/json.js';
import type { Sender } from './action.js';
import { type Filling, fill, fillingOf } from './templates.js';

export type Syntax = 'json' | 'xml' | 'form' | 'text';

/** Text, or a map or a list that is sent as JSON. */
export const bodySchema = z.union([
  z.string(),
  z.number(),
  z.boolean(),
  z.array(z.unknown()),
  z.record(z.string(), z.unknown()),
]);

type BodySetting = z.infer<typeof bodySchema>;

export interface Body {
  readonly text: string;
  readonly syntax: Syntax;
}

const STARTS_AS_JSON = /^[\s[]*\{\s*["']|^\s*\[\s*"/;
const STARTS_AS_XML = /^\s*<[?\p{L}][\s\S]*>\s*$/u;
const ONE_PLACEHOLDER = /^\{[^{}"':]+\}$/;

/** The trip through UTF-8 mends half a surrogate pair, which cannot be encoded. */
export function urlText(value: string): string {
  return encodeURIComponent(Buffer.from(value).toString());
}

/** XML has no way to write most control characters. */
function xmlText(value: string): string {
  return value.replace(/[<>&"']/g, (mark) => `&#${mark.charCodeAt(0)};`).replace(/(?![\t\n\r])\p{Cc}/gu, '\ufffd');
}

/** In a string, a value is text. Anywhere else it is a JSON value of its own type. */
function jsonOf(filling: Filling): string {
  let json = '';
  let isInString = false;
  for (const part of filling) {
    if (typeof part === 'string') {
      for (const [mark] of part.matchAll(/\\.|"/gs)) if (mark === '"') isInString = !isInString;
      json += part;
    } else if (isInString) json += JSON.stringify(displayText(part.value)).slice(1, -1);
    else json += toJsonText(part.value);
  }
  return json;
}

/** A string as the value fits only where any value does, and not after a backslash or beside a digit. */
function isJson(parts: readonly TemplatePart[]): boolean {
  const json = jsonOf(parts.map((part) => (typeof part === 'string' ? part : { value: 'x' })));
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}

function syntaxOf(template: string, parts: readonly TemplatePart[]): Syntax {
  const [first] = parts;
  const opensJson = typeof first === 'string' && /^\s*["[{]/.test(first);
  if (STARTS_AS_JSON.test(template) || (opensJson && isJson(parts))) return 'json';
  return STARTS_AS_XML.test(template) ? 'xml' : 'text';
}

/** A string that is just one placeholder loses its quotes, so that the value keeps its type. */
function jsonTemplateOf(setting: unknown): string {
  if (typeof setting === 'string' && ONE_PLACEHOLDER.test(setting)) return setting;
  if (typeof setting !== 'object' || setting === null) return JSON.stringify(setting);
  if (Array.isArray(setting)) return `[${setting.map(jsonTemplateOf).join(',')}]`;
  const members = Object.entries(setting);
  if (members.length === 1 && members[0][1] === null)
    throw invalid(`Put "{${members[0][0]}}" in quotes. Without them, YAML reads it as a map.`);
  return `{${members.map(([name, value]) => `${JSON.stringify(name)}:${jsonTemplateOf(value)}`).join(',')}}`;
}

class BodyTemplate {
  readonly text: string;
  readonly names: readonly string[];
  private readonly syntax: Syntax;

  constructor(
    readonly key: string,
    setting: BodySetting,
    syntax: Syntax | undefined,
  ) {
    const isText = typeof setting === 'string';
    if (typeof setting === 'object' && syntax && syntax !== 'json')
      throw invalid(`A map or a list is sent as JSON. For this content type, give '${key}' as text.`);
    this.text = isText ? setting : jsonTemplateOf(setting);
    const parts = templateParts(this.text);
    this.names = parts.flatMap((part) => (typeof part === 'string' ? [] : part.name));
    this.syntax = syntax ?? (isText ? syntaxOf(setting, parts) : 'json');
    if (this.syntax === 'json' && !isJson(parts))
      throw invalid(`'${key}' is not valid JSON. A placeholder may stand inside a string, or for a whole value.`);
  }

  fill(alert: Alert): Body {
    const { text, syntax } = this;
    if (syntax === 'json') return { syntax, text: giveUpIfThrown(() => jsonOf(fillingOf(text, alert))) };
    return { syntax, text: fill(text, alert, { xml: xmlText, form: urlText, text: String }[syntax]) };
  }
}

type Keyed = readonly [key: string, setting: BodySetting | undefined];

/** What an action sends for an alert and for a resolved notice. Without a template, that is the alert's JSON. */
export class Bodies {
  private readonly firing: BodyTemplate | undefined;
  private readonly resolved: BodyTemplate | undefined;

  /** Throws if a template is wrong. Without `syntax`, each one's is told from its text. */
  constructor(firing: Keyed, resolved: Keyed, syntax?: Syntax) {
    [this.firing, this.resolved] = [firing, resolved].map(([key, setting]) =>
      setting === undefined ? undefined : new BodyTemplate(key, setting, syntax),
    );
  }

  get templates(): NonNullable<Sender['templates']> {
    return [this.firing, this.resolved].flatMap((template) => (template ? [[[template.key], template.text]] : []));
  }

  /** False if the receiver could not tell this from the rule's alert, and so might obey a command that nobody gave. */
  readonly takes = (alert: Alert): boolean => {
    const { firing, resolved } = this;
    if (!firing || firing.names.includes('message')) return true;
    if (alert.isOutage) return false;
    return alert.state === 'firing' || resolved !== undefined || firing.names.includes('state');
  };

  of(alert: Alert): Body {
    // It was queued under other settings.
    if (!this.takes(alert)) throw giveUp('The action has no template for a resolved notice.');
    const template = (alert.state === 'resolved' && this.resolved) || this.firing;
    return template?.fill(alert) ?? { syntax: 'json', text: alertJson(alert) };
  }
}
