import { valueAt } from '../../columns/column.js';
import { overLimit } from '../../core/errors.js';
import { limits } from '../../core/limits.js';
import type { ScalarType, Schema } from '../../core/types.js';
import { toText } from '../../values/convert.js';
import { toDynamic } from '../../values/dynamic.js';
import { formatTagged } from '../../values/json.js';
import { type Bag, type Dynamic, Tagged } from '../../values/value.js';
import { decompressLz4Block } from '../compression/lz4.js';
import { decompressZstd } from '../compression/zstd.js';
import { badText } from '../utf8.js';
import { type Decompressors, ZLIB_DECOMPRESSORS } from './codecs.js';
import { Cursor } from './cursor.js';
import { type Footer, parseFooter } from './footer.js';
import { Codec, Converted, Logical, MAGIC, Repetition } from './format.js';
import { isAnnotated, type Meaning } from './meanings.js';
import { pagesOf } from './pages.js';
import { ParquetReader, type ReadRange } from './reader.js';
import { type FileSchema, type SchemaNode, schemaOf } from './schema.js';
import { decompressSnappy } from './snappy.js';
import { Scanner } from './thrift.js';

type Read = () => Dynamic;

const DECOMPRESSORS: Decompressors = {
  ...ZLIB_DECOMPRESSORS,
  [Codec.Snappy]: decompressSnappy,
  [Codec.Lz4]: decompressLz4Block,
  [Codec.Zstd]: decompressZstd,
};

/** A few bytes can stand for millions of nulls, and each is an object's field here. */
const MAX_ROW_VALUES = limits.arrayLength;

/** For each row that has any, the fields whose text was not UTF-8. A row is read well before it is stored. */
export const badTextFields = new WeakMap<Bag, Set<string>>();

/**
 * The rows of any writer's file, as bags. Lists, maps and structs are dynamics. Damage is thrown as a plain `Error`.
 * `loadZstd` must have finished.
 */
export class ParquetRecords {
  readonly schema: Schema;
  /** The items of lists that were read so far. */
  itemCount = 0;
  private itemsBeforeRow = 0;
  private readonly footer: Footer;
  private readonly tree: FileSchema;
  private readonly read: ReadRange;

  /** With `hasTimeZone`, times that name no zone are given as text, for that setting to place. */
  constructor(
    bytes: Buffer,
    private readonly hasTimeZone = false,
  ) {
    if (!bytes.toString('latin1', 0, MAGIC.length).startsWith('PAR'))
      throw new Error(`it does not start with ${MAGIC}`);
    this.footer = parseFooter(bytes);
    this.tree = schemaOf(this.footer);
    this.read = (start, byteLength) => new Scanner(bytes, start).block(byteLength);
    this.schema = this.tree.fields.map((field, index) => ({
      name: field.name,
      type: this.footer.note?.types[index] ?? typeOf(field),
    }));
  }

  *rows(): Generator<Bag> {
    const { fields, leaves } = this.tree;
    for (const [group, { length, columns }] of this.footer.groups.entries()) {
      if (length === 0) continue;
      if (columns.length !== leaves.length) throw new Error('its footer is damaged');
      const cursors: Cursor[] = [];
      const cursorOf = (column: number): Cursor => {
        const place = columns[column];
        const { levels, meaning } = leaves[column];
        cursors[column] ??= new Cursor(
          pagesOf(this.read(place.start, place.byteLength), place, levels, DECOMPRESSORS),
          meaning as Meaning,
          levels.definition,
        );
        return cursors[column];
      };
      const readers = fields.map((field, index) => this.exactReader(index, group) ?? this.readerOf(field, cursorOf));
      for (let row = 0; row < length; row++) {
        this.itemsBeforeRow = this.itemCount;
        yield rowOf(fields, readers);
      }
      if (cursors.some((cursor) => !cursor.isDone)) throw new Error('a column has more rows than the others');
    }
  }

  /** For a column of our own, whose annex and KQL type only `ParquetReader` knows. One in nanoseconds needs neither. */
  private exactReader(index: number, group: number): Read | undefined {
    if (!this.footer.note) return undefined;
    const decoder = new ParquetReader(this.footer, this.read).column(index, group);
    const { vector } = decoder;
    if (vector.type === 'datetime' && this.tree.fields[index].element[6] !== Converted.TimestampMicros)
      return undefined;
    let row = 0;
    return () => {
      decoder.readRows(row + 1);
      return toDynamic(valueAt(vector, row++), vector.type);
    };
  }

  /** Reads a field whose parent is there. `readContent` reads it, or one item of it, where it is there too. */
  private readerOf(
    node: SchemaNode,
    cursorOf: (column: number) => Cursor,
    readContent = this.contentReader(node, cursorOf),
  ): Read {
    if (node.repetition === Repetition.Required) return readContent;
    const cursors = node.columns.map(cursorOf);
    const [first] = cursors;
    const { definition, repetition } = node.levels;
    const isRepeated = node.repetition === Repetition.Repeated;
    return () => {
      if (first.definition < definition) {
        for (const cursor of cursors) cursor.take();
        return isRepeated ? [] : null;
      }
      if (!isRepeated) return readContent();
      const items: Dynamic[] = [];
      do {
        this.itemCount += cursors.length;
        if (this.itemCount - this.itemsBeforeRow > MAX_ROW_VALUES)
          throw overLimit('The number of values in the lists of one row', MAX_ROW_VALUES);
        items.push(readContent());
      } while (first.repetition === repetition);
      return items;
    };
  }

  private contentReader(node: SchemaNode, cursorOf: (column: number) => Cursor): Read {
    const { element, children, meaning } = node;
    if (meaning) {
      const cursor = cursorOf(node.columns[0]);
      return meaning.isLocal && this.hasTimeZone ? () => asLocalText(cursor.take()) : () => cursor.take();
    }
    const readersOf = (nodes: readonly SchemaNode[]): Read[] => nodes.map((each) => this.readerOf(each, cursorOf));
    const [inner] = children;
    const wrapsList = children.length === 1 && inner.repetition === Repetition.Repeated;
    if (wrapsList && isAnnotated(element, Logical.List, Converted.List)) {
      // In older files the repeated group is itself the item.
      const wrapsItem = inner.children.length === 1 && inner.name !== 'array' && inner.name !== `${node.name}_tuple`;
      return this.readerOf(inner, cursorOf, wrapsItem ? readersOf(inner.children)[0] : undefined);
    }
    const isMap = isAnnotated(element, Logical.Map, Converted.Map, Converted.MapEntry);
    if (!wrapsList || !isMap || inner.children.length !== 2) return bagReader(children, readersOf(children));
    const [readKey, readValue] = readersOf(inner.children);
    const readEntries = this.readerOf(inner, cursorOf, () => [toText(readKey(), 'dynamic'), readValue()]);
    return () => new Map(readEntries() as [string, Dynamic][]);
  }
}

function typeOf({ meaning, repetition }: SchemaNode): ScalarType {
  return meaning && repetition !== Repetition.Repeated ? meaning.type : 'dynamic';
}

function rowOf(fields: readonly SchemaNode[], readers: readonly Read[]): Bag {
  const row = new Map<string, Dynamic>();
  badText.isPending = false;
  for (let index = 0; index < fields.length; index++) {
    const { name } = fields[index];
    row.set(name, readers[index]());
    if (badText.isPending) badTextFields.set(row, (badTextFields.get(row) ?? new Set<string>()).add(name));
    badText.isPending = false;
  }
  return row;
}

function bagReader(fields: readonly SchemaNode[], readers: readonly Read[]): () => Bag {
  return () => {
    const bag = new Map<string, Dynamic>();
    for (let index = 0; index < fields.length; index++) bag.set(fields[index].name, readers[index]());
    return bag;
  };
}

function asLocalText(value: Dynamic): Dynamic {
  return value instanceof Tagged ? formatTagged(value).replace(/Z$/, '') : value;
}
