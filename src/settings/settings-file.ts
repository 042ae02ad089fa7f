// Settings are YAML or JSON, checked by zod schemas that each feature keeps beside its own code. This folder reads the
// file, puts the environment into it, and turns a schema's complaints into plain words with a line number.
import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type * as z from 'zod';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import { type KeyPath, validate } from './mistakes.js';
import { explainSyntax, pastingMistake } from './yaml-errors.js';

/** Several errors, shown one after another. */
export function allOf(errors: readonly EdgehouseError[]): EdgehouseError {
  return errors.length === 1 ? errors[0] : invalid(errors.map((error) => error.message).join('\n'));
}

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g;
const READS_ENVIRONMENT = /(?<!\$)\$\{[A-Za-z_]\w*\}/;

/** A YAML or JSON file whose errors name their line. They never quote it, since it may hold a secret. */
export class SettingsFile {
  readonly document: Document;
  private readonly lines = new LineCounter();
  /** By node, since paths shift when a faulty entry is left out. */
  private readonly unsetByNode = new Map<unknown, EdgehouseError>();
  private contents: { readonly written: unknown; readonly used: unknown } | undefined;

  constructor(
    readonly name: string,
    readonly text: string,
  ) {
    this.document = parseDocument(text, {
      lineCounter: this.lines,
      prettyErrors: false,
      merge: true,
      intAsBigInt: true,
    });
    const pasted = pastingMistake(text);
    if (pasted) throw invalid(`${this.placeAt(pasted.offset)}: ${pasted.message}`);
    // A tag is only a warning to the parser, but would turn `password: !x` into an empty text.
    const [error] = [...this.document.errors, ...this.document.warnings];
    if (error) throw invalid(`${this.placeAt(error.pos[0])}: ${explainSyntax(error)}`);
    visit(this.document, {
      Scalar(key, node) {
        if (key === 'key' && typeof node.value !== 'symbol') node.value = node.source;
        if (typeof node.value !== 'bigint') return;
        // A number that a double would round, or whose zeros would be lost, stays as it was written.
        const isPlain = Number.isSafeInteger(Number(node.value)) && !/^0\d/.test(node.source ?? '');
        node.value = isPlain ? Number(node.value) : node.source;
      },
      Collection: (key, node) => {
        if (key === 'key')
          throw invalid(`${this.placeAt(node.range?.[0])}: Put a value in quotes if it starts with a brace.`);
      },
      Alias: (_, node) => {
        if (node.resolve(this.document)) return;
        throw invalid(`${this.placeAt(node.range?.[0])}: Put a value in quotes if it starts with *.`);
      },
      // A key with nothing after it, as when all its entries are commented out.
      Pair: (_, { value }, ancestors) =>
        ancestors.length === 2 && isScalar(value) && value.value === null ? visit.REMOVE : undefined,
    });
  }

  /** Puts the environment into each `${NAME}`, as text and never as YAML. Gives those that are not set, and stay. */
  substitute(environment: NodeJS.ProcessEnv): { path: KeyPath; error: EdgehouseError }[] {
    const unset: { path: KeyPath; error: EdgehouseError }[] = [];
    visit(this.document, {
      Scalar: (key, node, ancestors) => {
        if (key === 'key' || typeof node.value !== 'string') return;
        node.value = node.value.replace(VARIABLE, (written, isEscaped: string, name: string) => {
          if (isEscaped) return written.slice(1);
          if (Object.hasOwn(environment, name)) return environment[name] ?? '';
          const error = invalid(`${this.placeAt(node.range?.[0])}: The environment variable ${name} is not set.`);
          unset.push({ path: pathAlong([...ancestors, node]), error });
          this.unsetByNode.set(node, error);
          return written;
        });
      },
    });
    return unset;
  }

  /** The error of a variable at or below a key that `substitute` found not to be set. */
  unsetUnder(path: KeyPath): EdgehouseError | undefined {
    const top = this.document.getIn(path, true);
    let error: EdgehouseError | undefined;
    if (isNode(top)) visit(top, { Scalar: (_, node) => void (error ??= this.unsetByNode.get(node)) });
    return error;
  }

  /** A setting before and after the environment was put into it. Call it once the file has been read. */
  settingAt(path: KeyPath): { written: unknown; used: unknown } {
    const whole = (this.contents ??= { written: this.unsubstituted(), used: this.data() });
    const part = (data: unknown): unknown =>
      path.reduce((outer, key) => (outer as Record<string, unknown> | undefined)?.[String(key)], data);
    return { written: part(whole.written), used: part(whole.used) };
  }

  /** Those of the map under a key at the top. */
  keysAt(key: string): string[] {
    const node = this.document.get(key);
    return isMap(node) ? node.items.map((pair) => String(pair.key)) : [];
  }

  /** Throws every mistake at once. `empty` stands for a file with nothing in it. */
  read<T>(schema: z.ZodType<T>, empty: unknown = {}): T {
    const result = validate(schema, this.data() ?? empty);
    if ('value' in result) return result.value;
    throw allOf(result.mistakes.map(({ path, message }) => this.errorAt(path, invalid(message))));
  }

  /** Reports each mistake, and leaves out the entry or key that has it. The schema must take `empty`. */
  readValid<T>(schema: z.ZodType<T>, empty: unknown, report: (path: KeyPath, error: EdgehouseError) => void): T {
    const result = validate(schema, this.data() ?? empty);
    if ('value' in result) return result.value;
    for (const { path, message } of result.mistakes) report(path, this.errorAt(path, invalid(message)));
    const entries = result.mistakes.map(({ path }) => this.entryAround(path));
    const faulty = new Set(entries.map((path) => this.document.getIn(path, true)));
    // What an alias or a merge brought in has no place of its own to be removed from.
    if (faulty.has(undefined) || faulty.has(this.document.contents)) return schema.parse(empty);
    const isFaulty = (node: unknown): boolean => faulty.has(isPair(node) ? node.value : node);
    visit(this.document, {
      Collection(_, node) {
        node.items = node.items.filter((item) => !isFaulty(item));
      },
    });
    return schema.safeParse(this.dataOrNothing()).data ?? schema.parse(empty);
  }

  /** The error, with the file and line of a key in front. */
  errorAt(path: KeyPath, error: unknown): EdgehouseError {
    const kind = error instanceof EdgehouseError ? error.kind : 'invalid';
    return new EdgehouseError(kind, `${this.placeAt(this.offsetOf(path))}: ${messageOf(error)}`);
  }

  /** Runs `work`, and blames a key for its errors. */
  attempt<T>(path: KeyPath, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw this.errorAt(path, error);
    }
  }

  private unsubstituted(): unknown {
    const copy = this.document.clone();
    visit(copy, {
      Scalar(_, node) {
        if (READS_ENVIRONMENT.test(node.source ?? '')) node.value = node.source;
      },
    });
    return copy.toJS();
  }

  private data(): unknown {
    return this.attempt([], () => this.document.toJS());
  }

  /** Nothing where an anchor has gone with its entry. */
  private dataOrNothing(): unknown {
    try {
      return this.data();
    } catch {
      return undefined;
    }
  }

  /** The rule, source or other thing that a key belongs to. */
  private entryAround(path: KeyPath): KeyPath {
    const isInEntry = typeof path[0] === 'string' && this.document.hasIn(path.slice(0, 2));
    return path.slice(0, isInEntry ? 2 : 1);
  }

  /** Where the key is or, if it is missing, the nearest thing around it. */
  private offsetOf(path: KeyPath): number | undefined {
    let node: unknown = this.document.contents;
    let offset: number | undefined;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marker = pair ? pair.key : node;
      if (isNode(marker)) offset = marker.range?.[0];
    }
    return offset;
  }

  private placeAt(offset = 0): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.name}:${line}:${col}`;
  }
}

/** The keys and indexes that lead down a line of nodes. */
function pathAlong(nodes: readonly unknown[]): KeyPath {
  return nodes.flatMap((node, depth): KeyPath => {
    if (isPair(node)) return [String(node.key)];
    return isSeq(node) ? [node.items.indexOf(nodes[depth + 1])] : [];
  });
}
