import { searchPattern } from '../../../core/search.js';
import { quoteString } from '../../../parser/quote.js';

export interface Letter
  extends Readonly<Record<'Time' | 'Source' | 'Table' | 'Topic' | 'Reason' | 'Encoding', string>> {
  readonly Id: number;
  readonly Stored: boolean;
  /** The start of the payload. If the reason names a byte, it reaches past that byte. */
  readonly Start: string;
  /** Of the whole payload, in characters. */
  readonly Length: number;
}

/** Characters that are shown before a fault, and after it. */
const [LEAD, TRAIL] = [120, 280];
/** A payload can be 16 MB, so a list fetches no more of each than this. */
const LISTED_LENGTH = 16_384;

/** Ends a query of `DeadLetters`, and gives it the columns of a `Letter`. */
export function asLetters(longest = LISTED_LENGTH): string {
  const end = `coalesce(tolong(extract(@"at byte (\\d+)", 1, Reason)), 0) + ${TRAIL}`;
  return `| extend Length = strlen(Payload), Start = substring(Payload, 0, min_of(${end}, ${longest}))\n| project-away Payload`;
}

export type LetterFilters = Partial<Record<'search' | 'source' | 'stored' | 'from' | 'to' | 'before', string>>;

/** Letters can fill a disk. The inner `top` finds the newest without reading the rest, or holding their payloads. */
export function lettersQuery({ search, source, stored, from, to, before }: LetterFilters, count: number): string {
  const pattern = quoteString(`(?i)${searchPattern(search ?? '')}`);
  const tests = [
    before && `Id < tolong(${quoteString(before)})`,
    source && `Source == ${quoteString(source)}`,
    stored && `Stored == ${stored === 'true'}`,
    from && `Time >= todatetime(${quoteString(from)})`,
    to && `Time <= todatetime(${quoteString(to)})`,
    search &&
      ['Source', 'Topic', 'Reason', 'Payload'].map((column) => `${column} matches regex ${pattern}`).join(' or '),
  ];
  return `let Letters = ${['DeadLetters', ...tests.filter(Boolean)].join('\n| where ')};
Letters
| where Id >= toscalar(Letters | project Id | top ${count} by Id | summarize min(Id))
| top ${count} by Id`;
}

export interface Excerpt {
  readonly before: string;
  /** The character at the byte that the reason names. It is absent if that is not known, and empty at the end. */
  readonly fault?: string;
  readonly after: string;
}

export function excerptOf({ Start, Length, Reason, Encoding }: Letter): Excerpt {
  const isCut = [...Start].length < Length;
  const bytes = new TextEncoder().encode(Start);
  const place = Number(/at byte (\d+)/.exec(Reason)?.[1]) - 1;
  const shortened = (text: string): string => text.slice(0, TRAIL) + (isCut || text.length > TRAIL ? '…' : '');
  if (Encoding !== 'utf8' || !(place < bytes.length + Number(!isCut))) return { before: '', after: shortened(Start) };
  const { length } = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes.subarray(0, place));
  const [fault = ''] = Start.slice(length, length + 2);
  const before = length > LEAD ? `…${Start.slice(length - LEAD, length)}` : Start.slice(0, length);
  return { before, fault, after: shortened(Start.slice(length + fault.length)) };
}
