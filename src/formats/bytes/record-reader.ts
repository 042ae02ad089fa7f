import { type Code, joinCode, js, Slots } from '../../core/codegen.js';
import type { ScalarType } from '../../core/types.js';
import type { ColumnWriter } from '../column-writer.js';
import type { Coverage } from '../coverage.js';
import { looseName } from '../names.js';
import type { Step } from '../path.js';
import type { RowWriter } from '../row-writer.js';
import { badText } from '../utf8.js';
import { bytes, input, view } from './input.js';

/** Stores the value at a position of the input, and gives the position after it. */
export type ValueReader = (position: number, writer: ColumnWriter, row: number) => number;

/** Code that may store the value at `position`, move past it, and `break read`. Otherwise the type's reader is called. */
export type Shortcut = (writer: Code, slots: Slots) => Code;

export type RecordReader = (position: number, row: number) => number;

export type Container = 'object' | 'array';

/** What differs between JSON and MessagePack. Its code reads `bytes` and moves `position`. */
export interface Syntax {
  readonly shortcuts: Partial<Record<ScalarType, Shortcut>>;
  /** For the usual spellings of a type's values. They leave the others to `readAny`. */
  readonly readers: Partial<Record<ScalarType, ValueReader>>;
  readonly readAny: ValueReader;
  readonly skip: (position: number) => number;
  /** Passes a key and sets `input.end`. Gives its text only if it is not in the usual spelling, which is rare. */
  readonly readOddKey: (position: number) => string | undefined;
  /** The text of a key that is known to be valid. */
  keyAt(position: number): string;
  containerAt(position: number): Container | undefined;
  /** The keys or indexes of a value that is known to be valid, each with the position of its own value. */
  members(position: number): Iterable<readonly [Step, number]>;
  writeArray(items: readonly Uint8Array[]): Uint8Array;
  writeObject(key: string, value: Uint8Array): Uint8Array;
  /** The usual spelling of a key. No spelling begins with another. */
  spell(key: string): Uint8Array;
  /** Whether the value at `position` is a container of this kind. */
  opens(container: Container, slots: Slots): Code;
  /** Runs `member` at each key or element, and ends after the container. */
  forEach(container: Container, member: Code, slots: Slots): Code;
  /** After a value: a test of whether the next member has this key. If so, it has moved to that member's value. */
  passesKey(key: string): Code;
  /** Moves from the end of a key to its value. */
  afterKey(slots: Slots): Code;
}

/** A place in a record, with the columns that take its value and the places inside it that others take. */
class Place {
  readonly columns: ColumnWriter[] = [];
  readonly children = new Map<Step, Place>();

  add(column: ColumnWriter, depth: number): void {
    if (depth === column.path.length) {
      this.columns.push(column);
      return;
    }
    const child = this.children.get(column.path[depth]) ?? new Place();
    this.children.set(column.path[depth], child);
    child.add(column, depth + 1);
  }

  allColumns(): ColumnWriter[] {
    return [...this.columns, ...[...this.children.values()].flatMap((child) => child.allColumns())];
  }
}

type Member = readonly [step: Step, place: Place];

/** Members whose presence one small integer records. */
const MEMBERS_PER_MASK = 30;
/** V8 does not optimise a very long function, so only so many columns and keys get their quickest code. */
const MOST_SHORTCUTS = 40;

/** Generates the code that reads one record straight into the columns. It writes every one of them, and tells `coverage` which had a field. */
export function compileRecordReader(
  { columns, coverage }: RowWriter,
  syntax: Syntax,
  hasLooseKeys = false,
): RecordReader {
  const root = new Place();
  for (const column of columns) root.add(column, 0);
  const slots = new Slots();
  const compiler = new Compiler(syntax, slots, coverage, hasLooseKeys);
  for (const column of root.columns) column.wasFilled = true;
  const isAlwaysFilled = columns.length === 0 || root.columns.length > 0;
  const body = compiler.place(root);
  return slots.compile(js`(() => {
    const bytes = ${slots.add(bytes)};
    const view = ${slots.add(view)};
    ${compiler.functions}
    return (position, row) => {
      ${slots.add(coverage)}.isRecordFilled = ${isAlwaysFilled ? js`true` : js`false`};
      ${body}
      return position;
    };
  })()`);
}

class Compiler {
  readonly functions: Code[] = [];
  private shortcuts = 0;

  constructor(
    private readonly syntax: Syntax,
    private readonly slots: Slots,
    private readonly coverage: Coverage,
    private readonly hasLooseKeys: boolean,
  ) {}

  /** A value is read once for each column that takes it whole, and once for all that take parts of it. */
  place({ columns, children }: Place): Code {
    const keys = [...children].filter(([step]) => typeof step === 'string');
    const indexes = [...children].filter(([step]) => typeof step === 'number');
    if (columns.length === 1 && children.size === 0) return this.onlyColumn(columns[0]);
    const reads = columns.map((column) => this.column(column));
    if (keys.length > 0) reads.push(this.container('object', keys));
    if (indexes.length > 0) reads.push(this.container('array', indexes));
    if (reads.length === 0) return this.skip();
    return js`${reads.slice(1).map((read) => js`${read};`)} position = ${reads[0]};`;
  }

  private onlyColumn(column: ColumnWriter): Code {
    const shortcut = column.isReshaped ? undefined : this.syntax.shortcuts[column.field.type];
    const read = js`position = ${this.column(column)} | 0;`;
    if (!shortcut || this.shortcuts++ >= MOST_SHORTCUTS) return read;
    return js`read: { { ${shortcut(this.slots.add(column), this.slots)} } ${read} }`;
  }

  private column(column: ColumnWriter): Code {
    const { readers, readAny } = this.syntax;
    const read = column.isReshaped ? readAny : (readers[column.field.type] ?? readAny);
    return js`${this.slots.add(read)}(position, ${this.slots.add(column)}, row)`;
  }

  private skip(): Code {
    return js`position = ${this.slots.add(this.syntax.skip)}(position);`;
  }

  /** A repeated key reads its value again, and so the last one wins, as in `JSON.parse`. */
  private container(container: Container, members: readonly Member[]): Code {
    const groups = Array.from({ length: Math.ceil(members.length / MEMBERS_PER_MASK) }, (_, group) =>
      members.slice(group * MEMBERS_PER_MASK, (group + 1) * MEMBERS_PER_MASK).map(([, place]) => place),
    );
    const cases = members.map(([step, place], member) => {
      const label = typeof step === 'number' ? step : member;
      const [mask, bit] = [js`seen${Math.floor(member / MEMBERS_PER_MASK)}`, 1 << (member % MEMBERS_PER_MASK)];
      const yielding = this.hasLooseKeys ? js`if (isLoose && ${mask} & ${bit}) { ${this.skip()} break; }` : js``;
      // Fields tend to come in the order of the columns. The next one then falls through, and needs no look-up.
      const nextKey = member < MOST_SHORTCUTS ? members.at(member + 1)?.[0] : undefined;
      const end =
        typeof nextKey === 'string'
          ? js`if (!(${this.syntax.passesKey(nextKey)})) break; isLoose = false;`
          : js`break;`;
      return js`case ${label}: ${yielding} ${this.place(place)} ${mask} |= ${bit}; ${end}`;
    });
    const next = container === 'object' ? this.key(members.map(([step]) => String(step))) : js`member++;`;
    const visit = js`${next} switch (member) { ${cases} default: ${this.skip()} }`;
    const name = js`read${this.functions.length}`;
    this.functions.push(js`const ${name} = (position, row) => {
      let member = -1;
      let isLoose = false;
      ${groups.map((_, group) => js`let seen${group} = 0;`)}
      if (${this.syntax.opens(container, this.slots)}) { ${this.syntax.forEach(container, visit, this.slots)} }
      else ${this.skip()}
      ${groups.map((places, group) => this.account(places, js`seen${group}`))}
      return position;
    };`);
    return js`${name}(position, row)`;
  }

  /** Writes nulls for the places that a container lacked, and notes those that it had. Each has a bit in `seen`. */
  private account(places: readonly Place[], seen: Code): Code {
    const { slots } = this;
    const absences = places.map((place, bit) => {
      const nulls = place.allColumns().map((column) => js`${slots.add(column)}.vector.setNull(row);`);
      return js`if ((${seen} & ${1 << bit}) === 0) { ${nulls} }`;
    });
    const stored = places.reduce(
      (mask, { columns }, bit) => (columns.some(({ isStored }) => isStored) ? mask | (1 << bit) : mask),
      0,
    );
    const filled = new FilledPlaces(places);
    return js`if (${seen} !== ${2 ** places.length - 1}) { ${absences} }
      if (${seen} & ${stored}) ${slots.add(this.coverage)}.isRecordFilled = true;
      if (${seen} & ~${slots.add(filled)}.known) ${slots.add(filled)}.add(${seen});`;
  }

  /** Sets `member` to the number of the key at `position`, or to -1, and moves to its value. */
  private key(names: readonly string[]): Code {
    const { slots, syntax } = this;
    const spellings = names.map((name, member) => ({ member, bytes: Buffer.from(syntax.spell(name)) }));
    const members = new Map(names.map((name, member) => [name, member]));
    const loosely = (): Code =>
      js`if (member < 0) { member = ${slots.add(looseMatcher(names, syntax))}(start); isLoose = true; }`;
    return js`member = -1;
      ${this.hasLooseKeys ? js`isLoose = false;` : js``}
      ${matchKey(spellings)}
      if (member < 0) {
        const start = position;
        const key = ${slots.add(syntax.readOddKey)}(position);
        position = ${slots.add(input)}.end;
        if (key !== undefined) member = ${slots.add(members)}.get(key) ?? -1;
        ${this.hasLooseKeys ? loosely() : js``}
        ${slots.add(badText)}.isPending = false;
      }
      ${syntax.afterKey(slots)}`;
  }
}

/** Marks columns as filled the first time that their field is seen, so that later records pay one test for all. */
class FilledPlaces {
  known = 0;

  constructor(private readonly places: readonly Place[]) {}

  add(seen: number): void {
    this.known |= seen;
    for (const { columns } of this.places.filter((_, bit) => seen & (1 << bit))) {
      for (const column of columns) column.wasFilled = true;
    }
  }
}

/** Keys whose loose name has been worked out. A file has few, unless its keys are data. */
const REMEMBERED_KEYS = 1000;

/** Gives the number of the one name that the key at a position is like, or -1. */
function looseMatcher(names: readonly string[], syntax: Syntax): (position: number) => number {
  const byLooseName = new Map([['', -1]]);
  for (const [member, name] of names.map(looseName).entries())
    byLooseName.set(name, byLooseName.has(name) ? -1 : member);
  const byKey = new Map<string, number>();
  return (position) => {
    const key = syntax.keyAt(position);
    const member = byKey.get(key) ?? byLooseName.get(looseName(key)) ?? -1;
    if (byKey.size < REMEMBERED_KEYS) byKey.set(key, member);
    return member;
  };
}

interface Spelling {
  readonly member: number;
  readonly bytes: Buffer;
}

/** Branches on the bytes in which keys differ, then checks the one that is left. Any order costs the same. */
function matchKey(spellings: readonly Spelling[]): Code {
  const [first] = spellings;
  const offset = first.bytes.findIndex((byte, at) => spellings.some((other) => other.bytes[at] !== byte));
  if (offset < 0) {
    return js`if (${equalsBytes(first.bytes)}) { member = ${first.member}; position += ${first.bytes.length}; }`;
  }
  const groups = new Map<number, Spelling[]>();
  for (const spelling of spellings) {
    groups.set(spelling.bytes[offset], [...(groups.get(spelling.bytes[offset]) ?? []), spelling]);
  }
  const cases = [...groups].map(([byte, group]) => js`case ${byte}: ${matchKey(group)} break;`);
  return js`switch (bytes[position + ${offset}]) { ${cases} }`;
}

export function equalsBytes(expected: Buffer): Code {
  if (expected.length < 4) {
    return joinCode(
      [...expected].map((byte, at) => js`bytes[position + ${at}] === ${byte}`),
      js` && `,
    );
  }
  // The last word overlaps the one before it.
  const offsets = Array.from({ length: Math.ceil(expected.length / 4) }, (_, word) =>
    Math.min(word * 4, expected.length - 4),
  );
  return joinCode(
    offsets.map((at) => js`view.getInt32((position + ${at}) | 0, true) === ${expected.readInt32LE(at)}`),
    js` && `,
  );
}
