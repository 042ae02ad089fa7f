/**
 * Splits a CSV message. A message is decoded in one turn of the event loop, and csv-parse, which reads files, takes
 * two seconds for a million records. A seeded test holds the two equal.
 */
import { invalid, overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';

const [LINE_FEED, CARRIAGE_RETURN, SPACE, QUOTE, COMMA, NO_BREAK_SPACE] = [0x0a, 0x0d, 0x20, 0x22, 0x2c, 0xa0];
const END = -1;

function endsField(unit: number): boolean {
  return unit === COMMA || unit === LINE_FEED || unit === CARRIAGE_RETURN || unit === END;
}

function isSpace(unit: number): boolean {
  if (unit > SPACE && unit < NO_BREAK_SPACE) return false;
  return !endsField(unit) && String.fromCharCode(unit).trim() === '';
}

/** Reads records in turn. Empty lines are skipped, and a quote inside a field that does not start with one is kept. */
export class CsvRecords {
  /** Those of the record that was read last. The array is reused. */
  readonly fields: string[] = [];
  private start = 0;
  private at = 0;
  private width: number | undefined = undefined;

  constructor(
    private readonly text: string,
    /** Whether spaces around a field are dropped. */
    private readonly trims: boolean,
  ) {}

  /** The record that was read last, as it was written. */
  get source(): string {
    return this.text.slice(this.start, this.at);
  }

  /** False at the end. */
  next(): boolean {
    for (; ; this.at++) {
      this.start = this.at;
      const unit = this.skipSpaces();
      if (unit === END) return false;
      if (unit !== LINE_FEED && unit !== CARRIAGE_RETURN) break;
    }
    const { fields } = this;
    let count = 0;
    for (; ; this.at++) {
      if (count === limits.columns) throw overLimit('The number of fields in a CSV record', limits.columns);
      fields[count++] = this.skipSpaces() === QUOTE ? this.quotedField() : this.plainField();
      if (this.unit() !== COMMA) break;
    }
    this.width ??= count;
    if (count !== this.width) throw this.fault(`has ${count} fields, and the first record has ${this.width}`);
    return true;
  }

  private unit(): number {
    return this.at < this.text.length ? this.text.charCodeAt(this.at) : END;
  }

  /** Gives the unit that it stops at. */
  private skipSpaces(): number {
    if (this.trims) while (isSpace(this.unit())) this.at++;
    return this.unit();
  }

  private plainField(): string {
    const { text, at: start } = this;
    while (!endsField(this.unit())) this.at++;
    let end = this.at;
    if (this.trims) while (end > start && isSpace(text.charCodeAt(end - 1))) end--;
    return text.slice(start, end);
  }

  private quotedField(): string {
    const { text } = this;
    const start = this.at + 1;
    let end = text.indexOf('"', start);
    let hasQuotes = false;
    for (; end >= 0 && text.charCodeAt(end + 1) === QUOTE; end = text.indexOf('"', end + 2)) hasQuotes = true;
    if (end < 0) throw this.fault('opens a quote that is never closed');
    const content = hasQuotes ? withSingleQuotes(text.slice(start, end)) : text.slice(start, end);
    this.at = end + 1;
    if (endsField(this.skipSpaces())) return content;
    if (this.trims) throw this.fault('has text after a closing quote');
    return `"${content}"${this.plainField()}`;
  }

  private fault(problem: string): Error {
    const { text, start } = this;
    let line = 1;
    for (let at = 0; at < start; at++) {
      if (text[at] === '\n' || (text[at] === '\r' && text[at + 1] !== '\n')) line++;
    }
    return invalid(`The message is not valid CSV. The record on line ${line} ${problem}.`);
  }
}

/** On bytes, since replacing in a string takes memory for each match. */
function withSingleQuotes(content: string): string {
  const bytes = Buffer.from(content);
  let length = 0;
  for (let at = 0; at < bytes.length; at += bytes[at] === QUOTE ? 2 : 1) bytes[length++] = bytes[at];
  return bytes.toString(undefined, 0, length);
}
