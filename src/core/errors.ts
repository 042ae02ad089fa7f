import { closest, distance } from 'fastest-levenshtein';

/** A text that users wrote: a query, a script, a stored function or a configuration file. */
export interface SourceText {
  readonly text: string;
  /** A file or function name, shown before the line number. */
  readonly name?: string;
}

/** A range of UTF-16 offsets in a source, end exclusive. */
export interface Span {
  readonly source: SourceText;
  readonly start: number;
  readonly end: number;
}

export type ErrorKind =
  /** The text does not parse. */
  | 'syntax'
  /** A name, a type, a setting or a value is wrong. */
  | 'invalid'
  /** Valid in Kusto, but not implemented here. */
  | 'unsupported'
  /** A stated limit was passed. */
  | 'limit'
  /** The work was valid but could not be finished. */
  | 'failed'
  /** The work cannot be taken now, and may be offered again. */
  | 'unavailable';

/** An error whose message is meant for users. Anything else that is thrown is a bug in Edgehouse. */
export class EdgehouseError extends Error {
  override readonly name = 'EdgehouseError';

  constructor(
    readonly kind: ErrorKind,
    /** The message without its location. */
    readonly reason: string,
    public span?: Span,
  ) {
    super(span ? `${reason}\n${excerpt(span)}` : reason);
  }

  /** Gives the error a location, unless it has one already. */
  at(span: Span): this {
    if (this.span) return this;
    this.span = span;
    this.message = `${this.reason}\n${excerpt(span)}`;
    return this;
  }
}

export function invalid(reason: string, span?: Span): EdgehouseError {
  return new EdgehouseError('invalid', reason, span);
}

/** `what` is a noun phrase: "The operator 'fork'". */
export function unsupported(what: string, span?: Span): EdgehouseError {
  return new EdgehouseError('unsupported', `${what} is not supported.`, span);
}

/** `what` is a noun phrase: "The number of result rows". */
export function overLimit(what: string, limit: number | string, span?: Span): EdgehouseError {
  const stated = typeof limit === 'number' ? limit.toLocaleString('en-US') : limit;
  return new EdgehouseError('limit', `${what} is over the limit of ${stated}.`, span);
}

/** "Unknown column 'Bkies'. Did you mean 'Bikes'?" */
export function unknownName(what: string, name: string, known: Iterable<string>, span?: Span): EdgehouseError {
  const nearest = nearestName(name, known);
  return invalid(`Unknown ${what} '${name}'.${nearest === undefined ? '' : ` Did you mean '${nearest}'?`}`, span);
}

export function nearestName(name: string, known: Iterable<string>): string | undefined {
  const byLowerCase = new Map([...known].map((candidate) => [candidate.toLowerCase(), candidate]));
  if (byLowerCase.size === 0) return undefined;
  const wanted = name.slice(0, 256).toLowerCase();
  const best = closest(wanted, [...byLowerCase.keys()]);
  const isNear = distance(wanted, best) <= Math.max(2, Math.max(wanted.length, best.length) * 0.6);
  return isNear ? byLowerCase.get(best) : undefined;
}

/** Runs `work`, and gives its users' errors a location if they have none. */
export function located<T>(span: Span, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof EdgehouseError ? error.at(span) : error;
  }
}

/** Gives what `work` gives, or the users' error that it throws. */
export function attempt<T>(work: () => T): T | EdgehouseError {
  try {
    return work();
  } catch (error) {
    if (error instanceof EdgehouseError) return error;
    throw error;
  }
}

/** Gives what `work` gives, or `otherwise` if it throws a users' error. */
export function orElse<T>(work: () => T, otherwise: T): T {
  const outcome = attempt(work);
  return outcome instanceof EdgehouseError ? otherwise : outcome;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The one-based line and column where a span starts. */
export function positionOf({ source, start }: Span): { line: number; column: number } {
  const before = source.text.slice(0, start);
  return { line: before.split('\n').length, column: start - before.lastIndexOf('\n') };
}

const EXCERPT_WIDTH = 120;

function excerpt(span: Span): string {
  const { line, column } = positionOf(span);
  const shownBefore = Math.min(column - 1, EXCERPT_WIDTH / 2);
  const from = span.start - shownBefore;
  const [shown] = span.source.text.slice(from, from + EXCERPT_WIDTH).split(/\r?\n/);
  const carets = '^'.repeat(Math.max(1, Math.min(span.end - span.start, shown.length - shownBefore)));
  const place = span.source.name ? `${span.source.name}:${line}:${column}` : `line ${line}, column ${column}`;
  return `  at ${place}\n  ${shown.replaceAll('\t', ' ')}\n  ${' '.repeat(shownBefore)}${carets}`;
}
