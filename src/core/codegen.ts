/** JavaScript source that only `js` can make, so that users' text never becomes code. */
export class Code {
  private constructor(readonly text: string) {}

  static fromTemplate(parts: TemplateStringsArray, holes: readonly Hole[]): Code {
    return new Code(parts.reduce((text, part, index) => text + textOf(holes[index - 1]) + part));
  }
}

/** An array of code is joined by line breaks. A string is not a hole: it enters by `Slots`. */
type Hole = Code | number | readonly Code[];

function textOf(hole: Hole): string {
  if (typeof hole === 'number') return String(hole);
  return hole instanceof Code ? hole.text : hole.map((line) => line.text).join('\n');
}

export function js(parts: TemplateStringsArray, ...holes: Hole[]): Code {
  return Code.fromTemplate(parts, holes);
}

export function joinCode(items: readonly Code[], separator: Code): Code {
  return items.length === 0 ? js`` : items.reduce((joined, item) => js`${joined}${separator}${item}`);
}

/** A longer body gains little by unrolling, and takes longer to compile. */
const UNROLLED_LENGTH = 3000;
const MOST_UNROLLED_ROWS = 16;

/** How a loop takes its rows, several to a turn. */
export interface Unrolling {
  readonly codeLength?: number;
  /** Lines that start each turn, and lines that end it. */
  readonly before?: readonly Code[];
  readonly after?: readonly Code[];
}

/**
 * Runs the body for each `row` below `length`. The body skips a row by `break next`.
 * V8 loads and checks every typed array again in each turn of a loop, so several rows a turn can halve the time.
 */
export function forEachRow(length: Code, body: Code, start: Code = js`0`, unrolling: Unrolling = {}): Code {
  const { codeLength = UNROLLED_LENGTH, before = [], after = [] } = unrolling;
  const rows = Math.min(MOST_UNROLLED_ROWS, Math.floor(codeLength / body.text.length));
  const copies = Array.from(
    { length: rows },
    (_, offset) => js`next: { const row = (first + ${offset}) | 0; ${body} }`,
  );
  return js`{
    const end = ${length};
    let first = ${start};
    ${rows > 1 ? js`for (; first < end - ${rows - 1}; first += ${rows}) { ${before} ${copies} ${after} }` : js``}
    for (; first < end; first++) { ${before} next: { const row = first; ${body} } ${after} }
  }`;
}

/** A function that is one `forEachRow` up to its parameter `length`. Each `variant` is optimised on its own. */
export function compileRowLoop<T>(parameters: Code, body: Code, variant = ''): T {
  const slots = new Slots();
  slots.specialize([variant]);
  return slots.compile(js`(${parameters}) => ${forEachRow(js`length`, body)}`);
}

/**
 * The same, giving whether the body left `signs` non-negative. A call in a loop makes V8 load every array again for
 * each row, so a first pass does the usual rows without one, and tells whether a second pass is needed.
 */
export function compileRowTest<T>(parameters: Code, body: Code): T {
  return new Slots().compile(
    js`(${parameters}) => { let signs = 0; ${forEachRow(js`length`, body)} return signs >= 0; }`,
  );
}

type Factory = (slots: unknown[]) => unknown;

const FACTORY_CACHE_SIZE = 1000;
/** A repeated query finds its loops already optimised. */
const factories = new Map<string, Factory>();
const functionIds = new WeakMap<object, number>();
let nextFunctionId = 0;
let compiledCount = 0;

/** The values that generated code refers to. */
export class Slots {
  private readonly values: unknown[] = [];
  /** What sets this code apart from other code with the same source. */
  private readonly variant: (number | string)[] = [];

  /** The name under which generated code reads a value. */
  add(value: unknown): Code {
    // V8 inlines a call only while it has one target, so code is shared only where its callees are the same.
    if (typeof value === 'function') {
      if (!functionIds.has(value)) functionIds.set(value, nextFunctionId++);
      this.variant.push(functionIds.get(value) ?? 0);
    }
    return js`k${this.values.push(value) - 1}`;
  }

  /** Keeps apart loops that read the same but meet different kinds of array, so that each stays monomorphic. */
  specialize(kinds: readonly string[]): void {
    this.variant.push(...kinds);
  }

  /** Evaluates an expression, usually an arrow function, with the slots in scope. */
  compile<T>(expression: Code): T {
    const declarations = this.values.map((_, index) => js`const k${index} = slots[${index}];`);
    const source = js`'use strict';\n${declarations}\nreturn ${expression};`.text;
    const key = `${this.variant}\n${source}`;
    // V8 would give variants with one source one record of the types that they meet. The number keeps them apart.
    const factory = factories.get(key) ?? (new Function('slots', `${source} // ${compiledCount++}`) as Factory);
    factories.delete(key);
    factories.set(key, factory);
    if (factories.size > FACTORY_CACHE_SIZE) factories.delete(factories.keys().next().value ?? key);
    return factory(this.values) as T;
  }
}
