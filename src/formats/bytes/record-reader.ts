// The reader of a record is generated code, which finds each key by branching on its bytes. A sender lays its records
// out in one way or a few, so the first records are studied, and the reader is then generated again. After each value it
// now tries the bytes that led to the next value in those records, and looks a key up only where none of them match.
import { type Code, js, Slots } from '../../core/codegen.js';
import type { ColumnWriter } from '../column-writer.js';
import type { Coverage } from '../coverage.js';
import { looseName } from '../names.js';
import type { Step } from '../path.js';
import type { RowWriter } from '../row-writer.js';
import { badText } from '../utf8.js';
import { bytes, input, view } from './input.js';
import { Place } from './place.js';
import { type Container, equalsBytes, type Syntax } from './syntax.js';

/** Writes every column of a row from the record at a position, and gives the position after it. */
export type RecordReader = (position: number, row: number) => number;

type Member = readonly [step: Step, place: Place];

/** Members whose presence one small integer records. */
const MEMBERS_PER_MASK = 30;
/**
 * V8 is slow to optimise a long function, and leaves a very long one to its interpreter. So past these, columns are read,
 * and keys are told apart, by functions of their own.
 */
const MOST_INLINED_COLUMNS = 16;
const MOST_INLINED_KEYS = 24;
/** Of those that are tried after a value. A wide object gets only one. */
const MOST_GAPS = 3;

const STUDIED_RECORDS = 32;

/** The reader tells `coverage` which columns had a field. */
export function createRecordReader(rows: RowWriter, syntax: Syntax, hasLooseKeys = false): RecordReader {
  const root = new Place();
  for (const column of rows.columns) root.add(column, 0);
  const first = compile(root, rows, syntax, hasLooseKeys);
  let fitted = root.children.size === 0 ? first : undefined;
  let studied = 0;
  return (position, row) => {
    if (fitted !== undefined) return fitted(position, row);
    const end = first(position, row);
    if (end > input.length) return end;
    // A key that no column takes as it is spelt may still be taken loosely.
    root.study(position, syntax, !hasLooseKeys);
    badText.isPending = false;
    if (++studied === STUDIED_RECORDS) fitted = compile(root, rows, syntax, hasLooseKeys);
    return end;
  };
}

function compile(root: Place, { columns, coverage }: RowWriter, syntax: Syntax, hasLooseKeys: boolean): RecordReader {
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
  private inlinedColumns = 0;

  constructor(
    private readonly syntax: Syntax,
    private readonly slots: Slots,
    private readonly coverage: Coverage,
    private readonly hasLooseKeys: boolean,
  ) {}

  /** A value is read once for each column that takes it whole, and once for all that take parts of it. */
  place(place: Place): Code {
    const { columns } = place;
    const children = place.orderedChildren();
    const keys = children.filter(([step]) => typeof step === 'string');
    const indexes = children.filter(([step]) => typeof step === 'number');
    if (columns.length === 1 && children.length === 0) return this.onlyColumn(columns[0]);
    const reads = columns.map((column) => this.column(column));
    if (keys.length > 0) reads.push(this.container('object', keys));
    if (indexes.length > 0) reads.push(this.container('array', indexes));
    if (reads.length === 0) return this.skip();
    return js`${reads.slice(1).map((read) => js`${read};`)} position = ${reads[0]};`;
  }

  private onlyColumn(column: ColumnWriter): Code {
    const shortcut = column.isReshaped ? undefined : this.syntax.shortcuts[column.field.type];
    const read = js`position = ${this.column(column)} | 0;`;
    if (!shortcut) return read;
    const code = js`read: { { ${shortcut(this.slots.add(column), this.slots)} } ${read} }`;
    if (this.inlinedColumns++ < MOST_INLINED_COLUMNS) return code;
    return js`position = ${this.define(js`(position, row) => { ${code} return position; }`)}(position, row) | 0;`;
  }

  /** Gives the function's name. */
  private define(arrow: Code): Code {
    const name = js`read${this.functions.length}`;
    this.functions.push(js`const ${name} = ${arrow};`);
    return name;
  }

  private column(column: ColumnWriter): Code {
    const { readers, readAny } = this.syntax;
    const read = column.isReshaped ? readAny : (readers[column.field.type] ?? readAny);
    return js`${this.slots.add(read)}(position, ${this.slots.add(column)}, row)`;
  }

  private skip(): Code {
    return js`position = ${this.slots.add(this.syntax.skip)}(position) | 0;`;
  }

  /** A repeated key reads its value again, and so the last one wins, as in `JSON.parse`. */
  private container(container: Container, members: readonly Member[]): Code {
    const taken = members.map(([, place]) => place).filter((place) => place.allColumns().length > 0);
    const groups = Array.from({ length: Math.ceil(taken.length / MEMBERS_PER_MASK) }, (_, group) =>
      taken.slice(group * MEMBERS_PER_MASK, (group + 1) * MEMBERS_PER_MASK),
    );
    const names = members.map(([step]) => String(step));
    const cases = members.map(([step, place], member) => {
      const label = typeof step === 'number' ? step : member;
      const index = taken.indexOf(place);
      if (index < 0) return js`case ${label}: ${this.skip()} ${this.onward(place, member, names)}`;
      const [mask, bit] = [js`seen${Math.floor(index / MEMBERS_PER_MASK)}`, 1 << (index % MEMBERS_PER_MASK)];
      const yielding = this.hasLooseKeys ? js`if (isLoose && ${mask} & ${bit}) { ${this.skip()} break; }` : js``;
      return js`case ${label}: ${yielding} ${this.place(place)} ${mask} |= ${bit}; ${this.onward(place, member, names)}`;
    });
    const visit = js`${container === 'object' ? this.key(names) : js`member++;`}
      values: for (;;) {
        switch (member | 0) { ${cases} default: ${this.skip()} }
        break;
      }`;
    const name = this.define(js`(position, row) => {
      position |= 0;
      row |= 0;
      let member = -1;
      let isLoose = false;
      ${groups.map((_, group) => js`let seen${group} = 0;`)}
      if (${this.syntax.opens(container, this.slots)}) { ${this.syntax.forEach(container, visit, this.slots)} }
      else ${this.skip()}
      ${groups.map((places, group) => this.account(places, js`seen${group}`))}
      return position;
    }`);
    return js`${name}(position, row)`;
  }

  /** Ends a member's `case`. It goes on to the member after a usual gap, by falling through if that is the next case. */
  private onward(place: Place, member: number, names: readonly string[]): Code {
    const gaps = place.usualGaps().slice(0, names.length <= MOST_INLINED_COLUMNS ? MOST_GAPS : 1);
    const jumps = gaps.map((gap) => {
      const next = names.indexOf(gap.to);
      const jump = next === member + 1 ? js`break onward;` : js`member = ${next}; continue values;`;
      return js`if (${this.syntax.passesGap(gap.bytes)}) { isLoose = false; ${jump} }`;
    });
    return js`onward: { ${jumps} break; }`;
  }

  /** Writes nulls for the places that a container lacked, and notes those that it had. Each has a bit in `seen`. */
  private account(places: readonly Place[], seen: Code): Code {
    const { slots } = this;
    const absences = places.map((place, bit) => {
      const nulls = place.allColumns().map((column) => js`${slots.add(column)}.vector.setNull(row);`);
      return js`if ((seen & ${1 << bit}) === 0) { ${nulls} }`;
    });
    const stored = places.reduce(
      (mask, { columns }, bit) => (columns.some(({ isStored }) => isStored) ? mask | (1 << bit) : mask),
      0,
    );
    const filled = new FilledPlaces(places);
    return js`if (${seen} !== ${2 ** places.length - 1}) ${this.define(js`(seen, row) => { ${absences} }`)}(${seen}, row);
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
      ${this.matchKey(spellings)}
      if (member < 0) {
        const start = position;
        const key = ${slots.add(syntax.readOddKey)}(position);
        position = ${slots.add(input)}.end | 0;
        if (key !== undefined) member = (${slots.add(members)}.get(key) ?? -1) | 0;
        ${this.hasLooseKeys ? loosely() : js``}
        ${slots.add(badText)}.isPending = false;
      }
      ${syntax.afterKey(slots)}`;
  }

  /** Branches on the bytes in which keys differ, then checks the one that is left. Any order costs the same. */
  private matchKey(spellings: readonly Spelling[]): Code {
    const [first] = spellings;
    const offset = first.bytes.findIndex((byte, at) => spellings.some((other) => other.bytes[at] !== byte));
    if (offset < 0) {
      return js`if (${equalsBytes(first.bytes)}) { member = ${first.member}; position = (position + ${first.bytes.length}) | 0; }`;
    }
    const groups = new Map<number, Spelling[]>();
    for (const spelling of spellings) {
      groups.set(spelling.bytes[offset], [...(groups.get(spelling.bytes[offset]) ?? []), spelling]);
    }
    const isCrowded = spellings.length > MOST_INLINED_KEYS;
    const cases = [...groups].map(([byte, group]) => {
      const match = this.matchKey(group);
      return js`case ${byte}: ${isCrowded ? this.calling(match) : match} break;`;
    });
    return js`switch (bytes[position + ${offset}]) { ${cases} }`;
  }

  /** The same match, in a function of its own. */
  private calling(match: Code): Code {
    const end = js`${this.slots.add(input)}.end`;
    const name = this.define(js`(position) => { let member = -1; ${match} ${end} = position; return member; }`);
    return js`member = ${name}(position); position = ${end};`;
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
