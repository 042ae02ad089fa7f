// Edits to a settings file are spliced into its text, so that every other character stays as its author left it: printing
// the parsed document again would move comments and change quotes. An edit is a series of small splices, with a parse
// after each. The result is then read back, and refused unless it holds exactly the data that was meant.
import { isDeepStrictEqual } from 'node:util';
import {
  Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  parseDocument,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { attempt, invalid } from '../core/errors.js';
import type { KeyPath } from './mistakes.js';
import { SettingsFile } from './settings-file.js';

type Keys = Readonly<Record<string, unknown>>;
type Collection = YAMLMap | YAMLSeq;
type Span = readonly [start: number, end: number];

const STYLE = { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true, doubleQuotedMinMultiLineLength: Infinity };

function isKeys(value: unknown): value is Keys {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A `${NAME}` that someone typed must stay those characters, and never read the environment. */
export function literally<T>(value: T): T {
  return JSON.parse(JSON.stringify(value).replace(/\$\{[A-Za-z_]\w*\}/g, '$$$&'));
}

/** What a file holds at a path, with each `${NAME}` unread. */
export function dataIn(name: string, text: string, path: KeyPath = []): unknown {
  const data = new SettingsFile(name, text).document.toJS() ?? undefined;
  return path.reduce((outer, key) => (Object.hasOwn(outer ?? {}, key) ? outer[key] : undefined), data);
}

/** A list that is missing is empty. */
export function listIn(name: string, text: string, path: KeyPath): (Keys | undefined)[] {
  const list = dataIn(name, text, path);
  return Array.isArray(list) ? list : [];
}

/** The file with a value at a path, or with nothing there if it is undefined. A list's length is the place to add at. */
export function withSetting(name: string, original: string, path: KeyPath, value: unknown): string {
  const before = dataIn(name, original);
  const expected = withValue(before, path, value);
  const draft = new Draft(original, name.endsWith('.json'));
  const found = attempt(() => {
    draft.change(path, dataIn(name, original, path), value);
    return dataIn(name, draft.text);
  });
  if (isDeepStrictEqual(withoutEmpty(found), withoutEmpty(expected))) return draft.text;
  throw invalid(
    `This cannot be written to ${name} without changing something else, as through an anchor. Edit the file.`,
  );
}

function withValue(data: unknown, [step, ...rest]: KeyPath, value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === 'number') {
    const items = (data ?? []) as unknown[];
    const item = withValue(items[step], rest, value);
    return items.toSpliced(step, 1, ...(item === undefined ? [] : [item]));
  }
  const { [step]: old, ...others } = (data ?? {}) as Keys;
  const inner = withValue(Object.hasOwn(data ?? {}, step) ? old : undefined, rest, value);
  return inner === undefined ? others : { ...others, [step]: inner };
}

/** A section whose last entry has gone reads as absent. */
function withoutEmpty(data: unknown): unknown {
  const isEmpty = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  const kept = isKeys(data) ? Object.fromEntries(Object.entries(data).filter(([, value]) => !isEmpty(value))) : data;
  return isEmpty(kept) ? undefined : kept;
}

class Draft {
  private readonly lineBreak: string;
  private readonly isJson: boolean;

  constructor(
    public text: string,
    isNamedJson: boolean,
  ) {
    this.lineBreak = text.includes('\r\n') ? '\r\n' : '\n';
    this.isJson = isNamedJson || /^\s*\{\s*["}]/.test(text);
    if (text !== '' && !text.endsWith('\n')) this.text += this.lineBreak;
  }

  /** Goes down to the keys that differ, so that the comments among the others stay. */
  change(path: KeyPath, old: unknown, value: unknown): void {
    if (isDeepStrictEqual(old, value)) return;
    const node = this.nodeAt(path);
    if (value === undefined) this.remove(path);
    else if (!node) this.add(path, value);
    else if (isMap(node) && isKeys(old) && isKeys(value)) {
      // New keys come first, so that a map is never left empty.
      for (const key of Object.keys({ ...value, ...old })) this.change([...path, key], old[key], value[key]);
    } else this.replace(path, node, value);
  }

  private nodeAt(path: KeyPath): Node | undefined {
    const root: unknown = parseDocument(this.text).contents;
    const node = path.reduce((outer, step) => {
      const item = isCollection(outer) ? outer.items[placeOf(outer, step)] : undefined;
      return isPair(item) ? item.value : item;
    }, root);
    return isNode(node) ? node : undefined;
  }

  private splice([start, end]: Span, addition = ''): void {
    this.text = this.text.slice(0, start) + addition.replaceAll('\n', this.lineBreak) + this.text.slice(end);
  }

  private lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  private lineEnd(offset: number): number {
    return this.text.indexOf('\n', offset) + 1;
  }

  private columnOf(node: Node): number {
    return startOf(node) - this.lineStart(startOf(node));
  }

  /** From an item's key to the end of its value, without the comments and blank lines that the parser counts in. */
  private spanOf(item: unknown): Span {
    if (isPair(item)) return [startOf(item.key), this.spanOf(item.value ?? item.key)[1]];
    if (isCollection(item) && !item.flow) return [startOf(item), this.spanOf(item.items.at(-1))[1]];
    const [start = 0, end = 0] = (isNode(item) && item.range) || [];
    return [start, start + this.text.slice(start, end).trimEnd().length];
  }

  /** On one line, in a form that is right both inside and outside braces. */
  private inline(value: unknown): string {
    if (this.isJson) return JSON.stringify(value);
    return printed([value], 0).trim().slice(2, -2);
  }

  private replace(path: KeyPath, node: Node, value: unknown): void {
    const parent = this.nodeAt(path.slice(0, -1)) as Collection;
    const span = this.spanOf(node);
    const isOnOwnLines = typeof value === 'string' && value.includes('\n') && !parent.flow;
    if (isOnOwnLines && isScalar(node) && node.type === 'BLOCK_LITERAL' && /^\S[^\r]*$/.test(value)) {
      const text = `|${value.endsWith('\n') ? '' : '-'}\n${indented(value.replace(/\n$/, ''), this.columnOf(parent) + 2)}`;
      this.splice(span, text);
    } else {
      // A list may stand at its key's margin, where nothing else may.
      const isAtMargin = isMap(parent) && !parent.flow && this.columnOf(node) === this.columnOf(parent);
      this.splice(span, (isAtMargin ? '  ' : '') + this.inline(value));
    }
  }

  private add(path: KeyPath, value: unknown): void {
    const [outer, step] = [path.slice(0, -1), path[path.length - 1]];
    const parent = this.nodeAt(outer);
    const entry = typeof step === 'number' ? [value] : { [step]: value };
    // However deep it lies, the entry itself is a block, and so is what a list gains.
    const depth = Math.max(3 - outer.length, typeof step === 'number' ? 2 : 1);
    const block = (column: number): string => indented(printed(entry, depth), column);
    if (isCollection(parent)) {
      const last = parent.items.at(-1);
      const end = last ? this.spanOf(last)[1] : startOf(parent) + 1;
      if (parent.flow) this.splice([end, end], (last ? ', ' : '') + this.inline(entry).slice(1, -1).trim());
      else {
        const at = this.endOfBlock(end, this.columnOf(parent));
        const isApart = outer.length === 0 || (outer.length === 1 && typeof step === 'number');
        this.splice([at, at], (isApart ? '\n' : '') + block(this.columnOf(parent)));
      }
    } else if (outer.length === 0) {
      const { length } = this.text;
      this.splice([length, length], this.isJson ? `${this.inline(entry)}\n` : (this.text.trim() && '\n') + block(0));
    } else if (parent) {
      // A key with nothing after it.
      const at = this.lineEnd(startOf(parent));
      this.splice([at, at], block(2 * outer.length));
    } else this.add(outer, entry);
  }

  /** Where an item's lines end. Comments that are indented past its collection's column are its own. */
  private endOfBlock(offset: number, column: number): number {
    const comments = new RegExp(`(?:(?:[ \\t]*\\r?\\n)* {${column + 1},}#.*\\r?\\n)*`, 'y');
    comments.lastIndex = this.lineEnd(offset - 1);
    comments.test(this.text);
    return comments.lastIndex;
  }

  private remove(path: KeyPath): void {
    const parent = this.nodeAt(path.slice(0, -1));
    const place = isCollection(parent) ? placeOf(parent, path[path.length - 1]) : -1;
    // It came through an anchor, which the final check refuses.
    if (!isCollection(parent) || place < 0) return;
    if (parent.flow) this.removeFromFlow(parent, place);
    else this.removeFromBlock(parent, place);
  }

  private removeFromFlow({ items }: Collection, place: number): void {
    const [start, end] = this.spanOf(items[place]);
    const comma = /^\s*,[ \t]*/.exec(this.text.slice(end))?.[0];
    const rest = end + (comma?.length ?? 0);
    const [from, to] = [this.lineStart(start), this.lineEnd(rest)];
    const isAlone = /^\s*(?:#.*\s*)?$/.test(this.text.slice(from, start) + this.text.slice(rest, to));
    this.splice(isAlone ? [this.startOfComments(from), to] : [start, rest]);
    if (comma || place === 0) return;
    const [, previous] = this.spanOf(items[place - 1]);
    const [own = ''] = /^\s*,(?: (?=[ \]}]))?/.exec(this.text.slice(previous)) ?? [];
    this.splice([previous, previous + own.length]);
  }

  private removeFromBlock(parent: Collection, place: number): void {
    const column = this.columnOf(parent);
    const [start, end] = this.spanOf(parent.items[place]);
    const to = this.endOfBlock(end, column);
    let from = this.lineStart(start);
    if (!isMap(parent))
      while (from > 0 && !/^ *-/.test(this.text.slice(from, from + column + 1))) from = this.lineStart(from - 1);
    // The first key of a list's entry shares its line with the dash, which the next key takes over.
    if (isMap(parent) && this.text.slice(from, start).trim() !== '') {
      this.splice([start, to + this.text.slice(to).search(/\S|$/)]);
      return;
    }
    from = this.startOfComments(from, column);
    const isAfterGap = place === 0 || /\n\r?\n$/.test(this.text.slice(0, from));
    const gap = isAfterGap && place < parent.items.length - 1 ? /^(?:\r?\n)*/.exec(this.text.slice(to))?.[0] : '';
    const gapBefore =
      place > 0 && place === parent.items.length - 1 ? /(?<=\n)\r?\n$/.exec(this.text.slice(0, from))?.[0] : '';
    this.splice([from - (gapBefore?.length ?? 0), to + (gap?.length ?? 0)]);
  }

  /** The comments right above a line, at its column, are about it, but for settings that are commented out. */
  private startOfComments(line: number, column = this.text.slice(line).search(/\S/)): number {
    const remark = new RegExp(`^ {${column}}#(?! *(?:- |[a-z]\\w*:\\s))`);
    let start = line;
    while (start > 0 && remark.test(this.text.slice(this.lineStart(start - 1), start)))
      start = this.lineStart(start - 1);
    return start;
  }
}

function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

function placeOf(collection: Collection, step: string | number): number {
  if (!isMap(collection)) return Number(step) < collection.items.length ? Number(step) : -1;
  return collection.items.findIndex(({ key }) => isScalar(key) && key.source === step);
}

/** YAML whose collections are in blocks down to a depth, and in braces below it. */
function printed(value: unknown, blockDepth: number): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Collection: (_, node, ancestors) => void (node.flow = ancestors.filter(isCollection).length >= blockDepth),
    Scalar: (_, node) => void (/[\n\r]/.test(String(node.value)) && (node.type = 'QUOTE_DOUBLE')),
  });
  return document.toString(STYLE);
}

function indented(text: string, column: number): string {
  return text.replace(/[^\n]+/g, (line) => ' '.repeat(column) + line);
}
