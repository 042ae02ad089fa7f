import { nearestName } from '../core/errors.js';
import { type Dynamic, isArray, isBag } from '../values/value.js';
import type { ColumnWriter } from './column-writer.js';
import type { DecoderOptions, Misfit } from './decoder.js';
import { LISTED_NAMES, listed, looseName } from './names.js';
import { formatPath, type Path, type Step, startsWith } from './path.js';
import { asKey } from './settings.js';

/** The keys or indexes inside a value, each with its own. It is lazy, so that a look at a large record builds nothing. */
export type Outline = Iterable<readonly [Step, Outline]>;

export function* outlineOf(value: Dynamic): Outline {
  if (isBag(value) || isArray(value)) for (const [step, item] of value.entries()) yield [step, outlineOf(item)];
}

/** While a column has never been filled, each of the first records is looked at, and then one in so many. */
const FIRST_LOOKS = 100;
const LOOK_INTERVAL = 1000;
const NO_MORE_LOOKS = 2 ** 29;
/** Fields of one record that are kept for a report. */
const MAX_FIELDS = 64;

/** Notices fields and columns that miss each other: a record that fills no column, and a column that none fills. */
export class Coverage {
  /** Whether the record that was read last had a field for some column. Its reader sets this. */
  isRecordFilled = false;
  /** Whether `takeUnfilled` may have something to say. */
  hasSuspects = false;
  /** Columns that a record lacked, with the fields in their place that nothing read. */
  private readonly suspects = new Map<ColumnWriter, Path[]>();
  private readonly reported = new Set<ColumnWriter>();
  private recordsUntilLook = 0;
  private looks = 0;

  constructor(
    private readonly columns: readonly ColumnWriter[],
    private readonly options: DecoderOptions,
  ) {}

  /** For readers that take one column at a time: call it before a record's first. */
  startRecord(): void {
    this.isRecordFilled = this.columns.length === 0;
  }

  /** The record has a field for a column. */
  fill(column: ColumnWriter): void {
    column.wasFilled = true;
    if (column.isStored) this.isRecordFilled = true;
  }

  /** Call it after each record. Unless it is true, `look` at a record that is kept, and `explain` one that is not. */
  passes(): boolean {
    return --this.recordsUntilLook > 0 && this.isRecordFilled;
  }

  look(record: Outline): void {
    if (this.recordsUntilLook > 0) return;
    const unfilled = this.columns.filter((column) => !column.wasFilled && !this.reported.has(column));
    if (unfilled.length === 0) {
      this.recordsUntilLook = NO_MORE_LOOKS;
      return;
    }
    this.recordsUntilLook = ++this.looks < FIRST_LOOKS ? 0 : LOOK_INTERVAL;
    const { reached, ignored } = this.survey(record);
    for (const column of unfilled) {
      const { path } = column;
      // A field that lies where the column's path breaks off, or that has its name, may be the one that was meant.
      const found = reached.findLast((place) => startsWith(path, place)) ?? [];
      const rivals = ignored.filter((field) => startsWith(field, found) || endsAlike(field, path));
      if (rivals.length > 0) this.suspects.set(column, rivals);
    }
    this.hasSuspects = this.suspects.size > 0;
  }

  forgetSuspects(): void {
    this.suspects.clear();
    this.hasSuspects = false;
  }

  /** At the end of a message, whose later records may have filled a suspect. A column is reported once. */
  takeUnfilled(): Misfit | undefined {
    const unfilled = [...this.suspects].filter(([column]) => !column.wasFilled);
    this.forgetSuspects();
    if (unfilled.length === 0) return undefined;
    const columns = unfilled.map(([column]) => column);
    for (const column of columns) this.reported.add(column);
    const fields = listFields([...new Set(unfilled.flatMap(([, rivals]) => rivals.map(formatPath)))]);
    return {
      kind: 'neverFilled',
      column: columns[0].field.name,
      count: columns.length,
      reason: `Nothing has filled ${describe(columns)} so far, while no column takes ${fields}. Is a name misspelt?`,
    };
  }

  /** Why a record fills no column, and what to do about it. */
  explain(record: Outline): string {
    const { ignored, list } = this.survey(record);
    const { setting = asKey, records } = this.options;
    const fields = ignored.length > 0 ? `It has ${listFields(ignored.map(formatPath))}` : 'It has none with a value';
    const byPath = new Map(this.columns.map((column) => [formatPath(column.path), column]));
    const nearest = ignored.flatMap((field) => byPath.get(nearestName(formatPath(field), byPath.keys()) ?? '') ?? []);
    const wanted = describe([...new Set([...nearest, ...this.columns])]);
    const advice =
      list && records === undefined
        ? `If the rows are the list inside it, set ${setting('records', formatPath(list))}.`
        : 'Names must match exactly, in case too. An ingestion mapping can give other names.';
    return `No field of the record fills a column. ${fields}, and the table has ${wanted}. ${advice}`;
  }

  /** Follows the columns' paths into a record. `reached` has each place before those inside it. */
  private survey(record: Outline): { reached: Path[]; ignored: Path[]; list: Path | undefined } {
    const reached: Path[] = [];
    const ignored: Path[] = [];
    let list: Path | undefined;
    const visit = (outline: Outline, place: Path, paths: readonly Path[]): void => {
      const steps = new Set(paths.map((path) => path[place.length]));
      // The rest of a list is no rival to the element that a path picks, unless the list is the record itself.
      const picksElements = place.length > 0 && [...steps].some((step) => typeof step === 'number');
      for (const [step, inside] of outline) {
        if (steps.delete(step)) {
          const field = [...place, step];
          const longer = paths.filter((path) => path[place.length] === step && path.length > field.length);
          reached.push(field);
          if (longer.length > 0) visit(inside, field, longer);
        } else if (ignored.length < MAX_FIELDS && !(picksElements && typeof step === 'number')) {
          ignored.push([...place, step]);
          list ??= findListOfRecords(inside, [...place, step]);
        }
      }
    };
    visit(
      record,
      [],
      this.columns.map(({ path }) => path),
    );
    return { reached, ignored, list };
  }
}

/** How deep a list of records is looked for. `data.stations` is two steps. */
const LIST_DEPTH = 3;

export function findListOfRecords(outline: Outline, place: Path): Path | undefined {
  for (const [step, inside] of outline) {
    if (typeof step === 'number') {
      const [first] = inside;
      return typeof first?.[0] === 'string' ? place : undefined;
    }
    const list = place.length < LIST_DEPTH ? findListOfRecords(inside, [...place, step]) : undefined;
    if (list) return list;
  }
  return undefined;
}

/** Gives no count of the others, since a survey stops keeping fields at some point. */
function listFields(fields: readonly string[]): string {
  return `${listed(fields.slice(0, LISTED_NAMES))}${fields.length > LISTED_NAMES ? ' and more' : ''}`;
}

function endsAlike(first: Path, second: Path): boolean {
  return looseName(String(first.at(-1))) === looseName(String(second.at(-1)));
}

/** `the columns 'Device', 'Celsius' (from env.temp)` */
function describe(columns: readonly ColumnWriter[]): string {
  const spell = ({ field: { name }, path }: ColumnWriter): string =>
    path.length === 1 && path[0] === name ? `'${name}'` : `'${name}' (from ${formatPath(path)})`;
  return `the ${columns.length === 1 ? 'column' : 'columns'} ${listed(columns.map(spell), String)}`;
}
