/**
 * Packed values: how columns hold texts and dynamics, from the decoder to the disk.
 *
 * A packed value is a run of bytes that starts with a tag. The tag tells its type and where it ends, so a reader steps
 * over a whole bag as quickly as over a number. It refers to nothing outside itself: a member of a bag is a packed value
 * where it lies, and copying a value is copying its bytes. Numbers are already parsed, texts are valid UTF-8 without
 * escapes, and no bag has a key twice. Equal texts have equal bytes. A value takes about as much room as its JSON.
 *
 * The price is that finding a member means stepping over those before it. `members.ts` indexes large containers.
 */

/** These numbers are part of the stored format. Numbers after a tag are little-endian. */
export enum Tag {
  /** Up to this, the tag is the length of a text that follows. */
  LongestShortText = 0x7f,
  Null = 0x80,
  False = 0x81,
  True = 0x82,
  /** A long in one byte. */
  Int8 = 0x83,
  Int64 = 0x84,
  Float64 = 0x85,
  Datetime = 0x86,
  Timespan = 0x87,
  /** A long in four bytes. `Int32 + n` is a real: those four bytes divided by ten to the power of n. */
  Int32 = 0x90,
  // The rest are the top four bits of a big-endian word, whose other bits are the length of the body that follows.
  Text = 0xa0,
  /** UTF-16, for a text with half of a surrogate pair, which UTF-8 cannot hold. */
  IllFormedText = 0xb0,
  Guid = 0xc0,
  Decimal = 0xd0,
  /** The body is the items. */
  Array = 0xe0,
  /** The body is a text and a value for each member. */
  Bag = 0xf0,
}

export enum Size {
  Header = 4,
  LongestBody = 0x0fffffff,
  /** The most decimals that a tag can stand for. */
  Decimals = 15,
}

/** Every arena starts with these two values. */
export enum Place {
  Null = 0,
  EmptyText = 1,
}

/** Each is exact, so that dividing an exact integer by one rounds once, as `JSON.parse` does. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** The position after the value that starts at `at`. */
export function endOf(view: DataView, at: number): number {
  const tag = view.getUint8(at);
  if (tag <= Tag.LongestShortText) return at + 1 + tag;
  if (tag >= Tag.Text) return at + Size.Header + (view.getInt32(at) & Size.LongestBody);
  if (tag >= Tag.Int32) return at + 5;
  if (tag >= Tag.Int64) return at + 9;
  return tag === Tag.Int8 ? at + 2 : at + 1;
}

/** The position after a value's tag and length. */
export function bodyOf(view: DataView, at: number): number {
  return view.getUint8(at) < Tag.Text ? at + 1 : at + Size.Header;
}

/** The tag without a length or decimals. A text of any length gives `Text`. */
export function kindOf(view: DataView, at: number): Tag {
  const tag = view.getUint8(at);
  if (tag <= Tag.LongestShortText) return Tag.Text;
  return tag < Tag.Int32 ? tag : tag & 0xf0;
}

export function isText(view: DataView, at: number): boolean {
  const tag = view.getUint8(at);
  return tag <= Tag.LongestShortText || (tag >= Tag.Text && tag < Tag.Guid);
}

/** Writes the header of a value whose body ends at `end`. */
export function writeHeader(view: DataView, at: number, kind: Tag, end: number): void {
  view.setInt32(at, (kind << 24) | (end - at - Size.Header));
}

/** A long or a real. */
export function isNumber(view: DataView, at: number): boolean {
  const tag = view.getUint8(at);
  return (tag & 0xf0) === Tag.Int32 || (tag >= Tag.Int8 && tag <= Tag.Float64);
}

/** The nearest double to a number. Hot loops use this, as V8 puts a result that may be undefined on the heap. */
export function realAt(view: DataView, at: number): number {
  const tag = view.getUint8(at);
  if (tag >= Tag.Int32) return view.getInt32(at + 1, true) / POWERS_OF_TEN[tag & Size.Decimals];
  if (tag === Tag.Int8) return view.getInt8(at + 1);
  if (tag === Tag.Float64) return view.getFloat64(at + 1, true);
  return view.getInt32(at + 5, true) * 2 ** 32 + view.getUint32(at + 1, true);
}

/** The same, or undefined for any other value. */
export function numberAt(view: DataView, at: number): number | undefined {
  return isNumber(view, at) ? realAt(view, at) : undefined;
}

/** Writes a long that fits 32 bits, and gives the position after it. */
export function writeInt(view: DataView, at: number, value: number): number {
  const isSmall = value >= -128 && value <= 127;
  view.setUint8(at, isSmall ? Tag.Int8 : Tag.Int32);
  view.setInt32(at + 1, value, true);
  return isSmall ? at + 2 : at + 5;
}

export function writeFloat(view: DataView, at: number, value: number): number {
  view.setUint8(at, Tag.Float64);
  view.setFloat64(at + 1, value, true);
  return at + 9;
}
