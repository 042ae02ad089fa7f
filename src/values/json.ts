import { overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { formatDatetime } from './datetime.js';
import type { Decimal } from './decimal.js';
import { checkedLong, formatDecimal, formatReal, parseReal } from './number.js';
import { formatTimespan } from './timespan.js';
import { TreeBudget } from './tree-budget.js';
import { type Bag, type Dynamic, isArray, isBag, type Tagged } from './value.js';

/** Undefined if the text is not JSON. An integer that fits 64 bits is a long, and any other number a real. */
export function parseJson(text: string): Dynamic | undefined {
  const parser = new JsonParser(text);
  const value = parser.value(0);
  return Number.isNaN(parser.peek()) ? value : undefined;
}

/** As `parseJson`, and a number may also be `nan`, `inf` or `Infinity`, as C and Python write them. */
export function parseDeviceJson(text: string): Dynamic | undefined {
  const parser = new JsonParser(text, true);
  const value = parser.value(0);
  return Number.isNaN(parser.peek()) ? value : undefined;
}

/** Where reading stops in a text that is not JSON. */
export function offsetOfJsonError(text: string): number {
  const parser = new JsonParser(text);
  parser.value(0);
  return parser.position;
}

/** Refuses an array or bag that has `depth` others around it, if that is too many. */
export function checkDepth(depth: number): void {
  if (depth >= limits.valueDepth) throw overLimit('The nesting depth of a value', limits.valueDepth);
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const NOT_FINITE = /[+-]?(?:nan|inf(?:inity)?)/iy;
const SHORT_INTEGER = /^(?:0|-?[1-9]\d{0,18})$/;

/** The long or real that a JSON number stands for. */
export function parseJsonNumber(text: string): bigint | number {
  return (SHORT_INTEGER.test(text) ? checkedLong(BigInt(text)) : null) ?? Number(text);
}

/** Each method gives undefined at a syntax error, since text that is not JSON is common and throwing is slow. */
class JsonParser {
  position = 0;
  private readonly budget = new TreeBudget();

  constructor(
    private readonly text: string,
    private readonly takesNotFinite = false,
  ) {}

  /** The next code unit that is not white space, or NaN at the end. */
  peek(): number {
    for (; this.position < this.text.length; this.position++) {
      const code = this.text.charCodeAt(this.position);
      if (code !== 0x20 && code !== 0x0a && code !== 0x0d && code !== 0x09) return code;
    }
    return Number.NaN;
  }

  value(depth: number): Dynamic | undefined {
    this.budget.addScalar(0);
    if (this.peek() === QUOTE) return this.string();
    switch (this.text[this.position]) {
      case '{':
        return this.bag(depth);
      case '[':
        return this.array(depth);
      case 't':
        return this.word('true', true);
      case 'f':
        return this.word('false', false);
      case 'n':
        return this.text[this.position + 1] === 'u' ? this.word('null', null) : this.notFinite();
      default:
        return this.number();
    }
  }

  private accept(character: string): boolean {
    if (this.peek() !== character.charCodeAt(0)) return false;
    this.position++;
    return true;
  }

  private word(word: string, value: Dynamic): Dynamic | undefined {
    if (!this.text.startsWith(word, this.position)) return undefined;
    this.position += word.length;
    return value;
  }

  private number(): Dynamic | undefined {
    const start = this.position;
    NUMBER.lastIndex = start;
    if (!NUMBER.test(this.text)) return this.notFinite();
    this.position = NUMBER.lastIndex;
    return parseJsonNumber(this.text.slice(start, this.position));
  }

  private notFinite(): number | undefined {
    NOT_FINITE.lastIndex = this.position;
    const word = this.takesNotFinite ? NOT_FINITE.exec(this.text)?.[0] : undefined;
    if (word === undefined) return undefined;
    this.position += word.length;
    return /nan/i.test(word) ? Number.NaN : (parseReal(word) ?? undefined);
  }

  private string(): string | undefined {
    const { text, position: start } = this;
    let hasEscape = false;
    for (let end = start + 1; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === QUOTE) {
        this.position = end + 1;
        return hasEscape ? unescaped(text.slice(start, end + 1)) : text.slice(start + 1, end);
      }
      if (code < 0x20) break;
      if (code === BACKSLASH) {
        hasEscape = true;
        end++;
      }
    }
    return undefined;
  }

  private array(depth: number): Dynamic[] | undefined {
    checkDepth(depth);
    this.budget.addContainer();
    this.position++;
    const items: Dynamic[] = [];
    if (this.accept(']')) return items;
    do {
      const item = this.value(depth + 1);
      if (item === undefined) return undefined;
      items.push(item);
    } while (this.accept(','));
    return this.accept(']') ? items : undefined;
  }

  private bag(depth: number): Bag | undefined {
    checkDepth(depth);
    this.budget.addContainer();
    this.position++;
    const bag = new Map<string, Dynamic>();
    if (this.accept('}')) return bag;
    do {
      const key = this.peek() === QUOTE ? this.string() : undefined;
      if (key === undefined || !this.accept(':')) return undefined;
      const value = this.value(depth + 1);
      if (value === undefined) return undefined;
      this.budget.addKey(0);
      bag.set(key, value);
    } while (this.accept(','));
    return this.accept('}') ? bag : undefined;
  }
}

function unescaped(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted) as string;
  } catch {
    return undefined;
  }
}

/** Compact JSON. A real keeps its `.0`, and what JSON cannot hold becomes a string. */
export function toJsonText(value: Dynamic, depth = 0): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'number') return Number.isFinite(value) ? formatReal(value) : `"${value}"`;
  if (value === null || typeof value !== 'object') return String(value);
  if (!isArray(value) && !isBag(value)) return `"${formatTagged(value)}"`;
  checkDepth(depth);
  let text = '';
  value.forEach((item, key) => {
    if (text !== '') text += ',';
    if (typeof key === 'string') text += memberStart(key);
    text += toJsonText(item, depth + 1);
    if (text.length > limits.stringLength) throw overLimit('The length of a value as text', limits.stringLength);
  });
  return isArray(value) ? `[${text}]` : `{${text}}`;
}

/** Keys repeat from value to value, and looking one up is far cheaper than quoting it. */
const memberStarts = new Map<string, string>();
const KEPT_KEYS = 1024;
const LONGEST_KEPT_KEY = 64;

function memberStart(key: string): string {
  let start = memberStarts.get(key);
  if (start !== undefined) return start;
  start = `${JSON.stringify(key)}:`;
  if (memberStarts.size >= KEPT_KEYS) memberStarts.clear();
  // A key may be a slice that holds on to a long text, so a copy is kept.
  if (key.length <= LONGEST_KEPT_KEY) memberStarts.set(JSON.parse(start.slice(0, -1)), start);
  return start;
}

export function formatTagged({ type, value }: Tagged): string {
  switch (type) {
    case 'datetime':
      return formatDatetime(value as bigint);
    case 'timespan':
      return formatTimespan(value as bigint);
    case 'decimal':
      return formatDecimal(value as Decimal);
    case 'guid':
      return value as string;
  }
}
