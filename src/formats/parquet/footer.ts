import { scalarTypes } from '../../core/types.js';
import { type Codec, CREATED_BY, MAGIC, NOTE_KEY, type Note, TRAILER_BYTES } from './format.js';
import { countIn, Scanner, type Struct, structIn, structsIn, textIn } from './thrift.js';

/** Where one column of one row group lies. */
export interface ColumnPlace {
  readonly start: number;
  readonly byteLength: number;
  readonly codec: Codec;
  /** Nulls and empty lists count too. */
  readonly valueCount: number;
}

export interface RowGroup {
  readonly length: number;
  readonly columns: readonly ColumnPlace[];
}

export interface Footer {
  /** The tree of the schema, depth first from its root. */
  readonly elements: readonly Struct[];
  readonly groups: readonly RowGroup[];
  readonly metadata: ReadonlyMap<string, string>;
  /** Only in a file that we wrote. */
  readonly note: Note | undefined;
}

/** The size of the footer with its trailer, from bytes that end where the file does. */
export function footerBytesOf(end: Buffer): number {
  const magic = end.toString('latin1', Math.max(0, end.length - MAGIC.length));
  if (magic === 'PARE') throw new Error('it is encrypted');
  if (magic !== MAGIC || end.length < TRAILER_BYTES) throw new Error('it has no footer, so it may have been cut short');
  return end.readUInt32LE(end.length - TRAILER_BYTES) + TRAILER_BYTES;
}

export function parseFooter(end: Buffer): Footer {
  const start = end.length - footerBytesOf(end);
  if (start < 0) throw new Error('its footer is damaged');
  const file = new Scanner(end.subarray(start, end.length - TRAILER_BYTES)).struct();
  const groups = structsIn(file, 4).map((group) => ({
    length: countIn(group, 3),
    columns: structsIn(group, 1).map((column) => placeOf(structIn(column, 3))),
  }));
  if (groups.reduce((rows, { length }) => rows + length, 0) !== countIn(file, 3))
    throw new Error('its footer miscounts its rows');
  const metadata = new Map(structsIn(file, 5).map((pair) => [textIn(pair, 1), textIn(pair, 2)]));
  // A tool that writes our file again may copy the note, which is then untrue.
  const note = textIn(file, 6) === CREATED_BY ? noteOf(metadata.get(NOTE_KEY)) : undefined;
  return { elements: structsIn(file, 2), groups, metadata, note };
}

function placeOf(column: Struct | undefined): ColumnPlace {
  const data = countIn(column, 9);
  // Some writers give 0 for a dictionary that is not there.
  const dictionary = column?.[11] ? countIn(column, 11) : data;
  return {
    start: Math.min(data || dictionary, dictionary),
    byteLength: countIn(column, 7),
    codec: countIn(column, 4),
    valueCount: countIn(column, 5),
  };
}

function noteOf(text = ''): Note {
  const note = JSON.parse(text) as Note;
  if (!note.types.every((type) => scalarTypes.includes(type))) throw new Error('its footer is damaged');
  return note;
}
