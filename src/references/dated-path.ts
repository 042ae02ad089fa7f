import { readdir } from 'node:fs/promises';
import { parse, resolve } from 'node:path';
import { invalid, overLimit } from '../core/errors.js';
import type { Ticks } from '../core/types.js';
import { unreadable } from '../formats/files/input.js';
import { isValidDate } from '../values/calendar.js';
import { fromCivil } from '../values/datetime.js';
import type { ReferenceConfig } from './settings.js';

/** Files and folders that match, in one listing. */
export const MAX_VERSIONS = 200_000;

const PART = /YYYY|MM|DD|HH|mm|ss/g;
/** Marks a part of a date inside a path, which cannot hold this character. */
const MARK = '\0';

export interface DatedFile {
  /** As the project would write it. */
  readonly name: string;
  readonly time: Ticks;
}

interface Found {
  readonly name: string;
  readonly parts: Readonly<Partial<Record<string, number>>>;
}

export function isDated(file: string): boolean {
  return /\{(?:date|time)\}/.test(file);
}

/** A path with `{date}` and `{time}` in it. */
export class DatedPath {
  private readonly root: string;
  /** Text and the names of parts, in turn. */
  private readonly segments: readonly (readonly string[])[];

  /** Throws if the path or a format makes no sense. */
  constructor(
    private readonly directory: string,
    { file = '', dateFormat = 'YYYY/MM/DD', timeFormat = 'HH' }: ReferenceConfig,
  ) {
    if (!file.includes('{date}')) throw invalid('A path with {time} needs {date} too.');
    // .NET, and so Data Factory, writes the year and the day in lower case.
    const date = marked(
      dateFormat.replace('yyyy', 'YYYY').replace('dd', 'DD'),
      ['DD MM YYYY'],
      'dateFormat must have YYYY, MM and DD, as in YYYY-MM-DD.',
    );
    const time = marked(
      timeFormat,
      ['HH', 'HH mm', 'HH mm ss'],
      'timeFormat must have HH, and may have mm and ss, as in HH-mm.',
    );
    this.root = parse(file).root;
    const path = file
      .slice(this.root.length)
      .replaceAll('{date}', () => date)
      .replaceAll('{time}', () => time);
    this.segments = path.split(/[\\/]+/).map((segment) => segment.split(MARK));
  }

  /** Oldest first. */
  async list(): Promise<DatedFile[]> {
    let found: Found[] = [{ name: this.root, parts: {} }];
    for (const [depth, segment] of this.segments.entries()) {
      const isLast = depth === this.segments.length - 1;
      const deeper: Found[] = [];
      for (const parent of found) {
        const entries = segment.length === 1 && !isLast ? segment : await this.entriesOf(parent.name);
        for (const entry of matching(entries, segment, parent, isLast ? '' : '/')) deeper.push(entry);
        if (deeper.length > MAX_VERSIONS) throw overLimit('The number of dated versions', MAX_VERSIONS);
      }
      found = deeper;
    }
    return found.flatMap(dated).sort((first, second) => Number(first.time - second.time));
  }

  private entriesOf(folder: string): Promise<string[]> {
    return readdir(resolve(this.directory, folder)).catch((error: NodeJS.ErrnoException) =>
      error.code === 'ENOENT' || error.code === 'ENOTDIR' ? [] : Promise.reject(unreadable(folder, error)),
    );
  }
}

function marked(format: string, allowed: readonly string[], mistake: string): string {
  if (!allowed.includes((format.match(PART) ?? []).sort().join(' '))) throw invalid(mistake);
  return format.replace(PART, `${MARK}$&${MARK}`);
}

function matching(entries: readonly string[], segment: readonly string[], parent: Found, ending: string): Found[] {
  const pattern = segment.map((text, index) => (index % 2 ? `(\\d{${text.length}})` : text.replace(/\W/g, '\\$&')));
  const form = new RegExp(`^${pattern.join('')}$`);
  return entries.flatMap((entry) => {
    const numbers = form.exec(entry)?.slice(1);
    if (!numbers) return [];
    const parts = Object.fromEntries(numbers.map((digits, index) => [segment[2 * index + 1], Number(digits)]));
    return [{ name: parent.name + entry + ending, parts: { ...parent.parts, ...parts } }];
  });
}

function dated({ name, parts }: Found): DatedFile[] {
  const { YYYY: year = 0, MM: month = 0, DD: day = 0, HH: hour = 0, mm: minute = 0, ss: second = 0 } = parts;
  const isValid = isValidDate(year, month, day) && hour < 24 && minute < 60 && second < 60;
  return isValid ? [{ name, time: fromCivil(year, month, day, hour, minute, second) }] : [];
}
