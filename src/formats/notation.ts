import { EdgehouseError } from '../core/errors.js';
import { isNumeric, type ScalarType } from '../core/types.js';
import { asKey, type DateOrder, type DecimalMark, type SettingWriter, type ValueSettings } from './settings.js';

/** A value has two readings, and nothing so far says which is meant. */
export class Ambiguity extends EdgehouseError {
  constructor(reason: string) {
    super('invalid', reason);
  }
}

/** One of two ways of writing, which a setting gives. It remembers nothing, as one topic can carry many devices. */
export class Convention<Way extends string> {
  constructor(
    protected readonly setting: Way | undefined,
    /** Says that a text has two readings, and how to choose. */
    protected readonly describe: (text: string) => string,
  ) {}

  /** Whether a text that can be read in the usual way needs no closer look. */
  isOnly(usual: Way): boolean {
    return (this.setting ?? usual) === usual;
  }

  /** Gives undefined if the text has no reading. `usual` is taken unless something shows otherwise. */
  choose(text: string, readings: ReadonlyMap<Way, string>, usual?: Way): string | undefined {
    if (this.setting) return readings.get(this.setting);
    const [first, second = first] = readings.values();
    if (first === second) {
      this.sawOneReading(readings);
      return first;
    }
    const way = this.pick(text, usual);
    if (!way) throw new Ambiguity(this.describe(text));
    return readings.get(way);
  }

  /** Refuses a text that may be written in a third way, unless the setting vouches for it. */
  doubt(text: string): void {
    if (!this.setting) throw new Ambiguity(this.describe(text));
  }

  protected sawOneReading(_readings: ReadonlyMap<Way, string>): void {}

  protected pick(_text: string, usual: Way | undefined): Way | undefined {
    return usual;
  }
}

const NUMBER_FORMS: readonly (readonly [DecimalMark, RegExp])[] = [
  ['.', /^([+-]?)([1-9]\d{0,2}(?:[,'’\s]\d{3})+|\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i],
  [',', /^([+-]?)([1-9]\d{0,2}(?:[.'’\s]\d{3})+|\d*)(?:,(\d*))?(e[+-]?\d+)?$/i],
];
const LONGEST_NUMBER = 100;

/** A number in plain notation, for each decimal mark under which the text is one. */
export function numberReadings(written: string): Map<DecimalMark, string> {
  const readings = new Map<DecimalMark, string>();
  if (written.length > LONGEST_NUMBER) return readings;
  const text = written.replace(/[０-９．，－]/g, (wide) => wide.normalize('NFKC')).replace(/^−/, '-');
  for (const [mark, form] of NUMBER_FORMS) {
    const [, sign, whole = '', fraction, exponent = ''] = form.exec(text) ?? [];
    if (whole || fraction)
      readings.set(mark, `${sign}${whole.replace(/\D/g, '')}${fraction ? `.${fraction}` : ''}${exponent}`);
  }
  return readings;
}

const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)(.*)$/;

/** A date with its month first, for each order in which the text is one. Undefined unless its year comes last. */
export function dateReadings(text: string): Map<DateOrder, string> | undefined {
  const match = YEAR_LAST.exec(text);
  if (!match) return undefined;
  const [, first, , second, year, time] = match;
  const readings = new Map<DateOrder, string>();
  if (Number(second) <= 12) readings.set('dmy', `${Number(second)}/${Number(first)}/${year}${time}`);
  if (Number(first) <= 12) readings.set('mdy', `${Number(first)}/${Number(second)}/${year}${time}`);
  return readings;
}

const BOOL_WORDS = new Map([
  ...['yes', 'y', 't', 'on'].map((word) => [word, 'true'] as const),
  ...['no', 'n', 'f', 'off'].map((word) => [word, 'false'] as const),
]);

/** A modem's clock writes 4 July 2026 as 26/07/04. */
const MAYBE_YEAR_FIRST = /^\d\d[-/]\d\d[-/](?:[0-2]\d|3[01])(?!\d)/;
const PLAIN_NUMBER = /^-?\d+(?:\.\d+)?$/;

/** Turns the ways in which people and devices write numbers, dates and booleans into Kusto's. */
export class Notation {
  constructor(
    private readonly marks: Convention<DecimalMark>,
    private readonly orders: Convention<DateOrder>,
    /** Whether 1.234 has a decimal point unless something shows otherwise. */
    private readonly usesPoints = true,
  ) {}

  static of({ decimalMark, dateOrder }: ValueSettings, setting = asKey): Notation {
    return new Notation(
      new Convention(decimalMark, Notation.numberAdvice(setting)),
      new Convention(dateOrder, Notation.dateAdvice(setting)),
    );
  }

  static numberAdvice(setting: SettingWriter): (text: string) => string {
    return (text) => {
      const [point, comma] = numberReadings(text).values();
      const settings = `${setting('decimalMark', '.')} for ${point}, or ${setting('decimalMark', ',')} for ${comma}`;
      return `The number ${text} can be read in two ways. Set ${settings}.`;
    };
  }

  static dateAdvice(setting: SettingWriter): (text: string) => string {
    const settings = `${setting('dateOrder', 'dmy')} if the day comes first, or ${setting('dateOrder', 'mdy')} if the month does`;
    return (text) => `The date ${text} can be read in two ways. Set ${settings}.`;
  }

  /** Whether a text is a number that means just what it says. */
  isPlainNumber(text: string): boolean {
    return PLAIN_NUMBER.test(text) && (this.marks.isOnly('.') || !text.includes('.'));
  }

  /** A text as Kusto would write it for a column. Undefined if it goes against a setting. */
  plain(text: string, type: ScalarType): string | undefined {
    if (type === 'bool') return BOOL_WORDS.get(text.trim().toLowerCase()) ?? text;
    if (type === 'datetime') return this.date(text.trim());
    return isNumeric(type) && !this.isPlainNumber(text) ? this.number(text.trim()) : text;
  }

  private number(text: string): string | undefined {
    const readings = numberReadings(text);
    if (readings.size === 0) return text;
    return this.marks.choose(text, readings, this.usesPoints && !text.includes(',') ? '.' : undefined);
  }

  private date(text: string): string | undefined {
    const readings = dateReadings(text);
    if (!readings || readings.size === 0) return text;
    // Nobody who writes dates with dots puts the month first.
    if (/^\d+\./.test(text)) return this.orders.choose(text, readings, 'dmy');
    if (!readings.has('mdy') && MAYBE_YEAR_FIRST.test(text)) this.orders.doubt(text);
    return this.orders.choose(text, readings);
  }
}
