// JSON to a packed value in one pass. This is the hottest loop for nested payloads, and as WebAssembly it takes little
// more than half the time that it does as JavaScript: it reads eight bytes at once, and checks no array's bounds. It
// needs no SIMD, which was measured and gained nothing, as keys and texts are short.
//
// The language is AssemblyScript. `npm run generate` compiles it into src/formats/json/pack-binary.ts, and
// src/formats/json/pack.ts runs it. The input lies at address 0 and ends in a zero byte, which stops every scan. Each
// `pack` function writes one value at `out`, where there is room already, and moves `out` past it. It gives the
// position after that value in the input, or `NOT_JSON`.

// biome-ignore-all lint/correctness/noPrecisionLoss: integers have 64 bits here.
// biome-ignore-all lint/suspicious/noGlobalIsNan: it takes only a float here.

/** How many arrays and bags may lie inside one another. */
declare const mostDepth: i32;
/** The address of a table with `2 ** HASH_BITS` words for each depth. */
declare const lastBags: i32;
/** Throws. */
declare function refuseDepth(): void;
/** Writes a number or a text that has no quick way here, and gives the address after it. */
declare function packByParsing(start: i32, end: i32, at: i32): i32;
/** The length of `nan`, `inf` or `Infinity` at a position, or zero. */
declare function notFiniteLength(start: i32): i32;
/** Gives the bag's new end. */
declare function dropRepeatedKeys(bag: i32): i32;

/** As in src/values/packed/layout.ts. */
enum Tag {
  LongestShortText = 0x7f,
  Null = 0x80,
  False = 0x81,
  True = 0x82,
  Int8 = 0x83,
  Int64 = 0x84,
  Float64 = 0x85,
  Int32 = 0x90,
  Text = 0xa0,
  Array = 0xe0,
  Bag = 0xf0,
}

enum Byte {
  Space = 0x20,
  Quote = 0x22,
  Plus = 0x2b,
  Comma = 0x2c,
  Minus = 0x2d,
  Point = 0x2e,
  Slash = 0x2f,
  Zero = 0x30,
  Colon = 0x3a,
  OpenArray = 0x5b,
  Backslash = 0x5c,
  CloseArray = 0x5d,
  OpenBag = 0x7b,
  CloseBag = 0x7d,
}

/** Four letters as a little-endian integer. */
enum Word {
  True = 0x65757274,
  Fals = 0x736c6166,
  Null = 0x6c6c756e,
}

const NOT_JSON = -1;
const HEADER = 4;
const HASH_BITS = 11;
/** So many digits always fit 32 bits, a long, and 64 bits without a sign. */
const INT_DIGITS = 9;
const LONG_DIGITS = 18;
const MOST_DIGITS = 19;

let out = 0;
let takesNotFinite = false;
/** Numbers the bags of all calls. */
let bagCount = 0;

/** Leaves the packed value's size in the word before `at`. */
export function pack(position: i32, at: i32, withNotFinite: bool): i32 {
  out = at;
  takesNotFinite = withNotFinite;
  const end = packValue(position, 0);
  store<i32>(at - 4, out - at);
  return end;
}

function packValue(position: i32, depth: i32): i32 {
  const byte = byteAt(position);
  if (byte === Byte.Quote) return inline.always(packText(position));
  if (byte === Byte.OpenBag) return packBag(position, depth);
  if (byte === Byte.OpenArray) return packArray(position, depth);
  if (isDigit(byte) || (byte === Byte.Minus && isDigit(byteAt(position + 1)))) return packNumber(position);
  return packWord(position);
}

function packArray(start: i32, depth: i32): i32 {
  const array = openContainer(depth);
  let position = skipSpace(start + 1);
  if (byteAt(position) !== Byte.CloseArray) {
    while (true) {
      position = packValue(position, depth + 1);
      if (position === NOT_JSON) return NOT_JSON;
      position = skipSpace(position);
      if (byteAt(position) !== Byte.Comma) break;
      position = skipSpace(position + 1);
    }
  }
  writeHeader(array, Tag.Array);
  return byteAt(position) === Byte.CloseArray ? position + 1 : NOT_JSON;
}

/**
 * `lastBags` tells, by depth and a key's hash, which bag had such a key last. If that is this bag, the key may be a
 * repeat, and the bag is checked when it closes. Otherwise it cannot be one.
 */
function packBag(start: i32, depth: i32): i32 {
  const bag = inline.always(openContainer(depth));
  const number = ++bagCount;
  let mayRepeat = false;
  let position = skipSpace(start + 1);
  if (byteAt(position) !== Byte.CloseBag) {
    while (true) {
      if (byteAt(position) !== Byte.Quote) return NOT_JSON;
      const key = out;
      position = inline.always(packText(position));
      if (position === NOT_JSON) return NOT_JSON;
      const slot = lastBags + 4 * ((depth << HASH_BITS) | hashOfKey(key));
      if (load<i32>(slot) === number) mayRepeat = true;
      store<i32>(slot, number);
      position = skipSpace(position);
      if (byteAt(position) !== Byte.Colon) return NOT_JSON;
      position = inline.always(packValue(skipSpace(position + 1), depth + 1));
      if (position === NOT_JSON) return NOT_JSON;
      position = skipSpace(position);
      if (byteAt(position) !== Byte.Comma) break;
      position = skipSpace(position + 1);
    }
  }
  if (byteAt(position) !== Byte.CloseBag) return NOT_JSON;
  writeHeader(bag, Tag.Bag);
  if (mayRepeat) out = dropRepeatedKeys(bag);
  return position + 1;
}

/** Of the text that was packed last. Its packed bytes are the same however it was spelt. */
function hashOfKey(key: i32): i32 {
  let hash: u64 = 0;
  let at = key + 1;
  for (; at + 8 <= out; at += 8) hash = (hash ^ load<u64>(at)) * 0x9e3779b97f4a7c15;
  const tail = load<u64>(at) & ((u64(1) << (8 * (out - at))) - 1);
  return i32(((hash ^ (hash >> 32) ^ tail) * 0x9e3779b97f4a7c15) >> (64 - HASH_BITS));
}

function openContainer(depth: i32): i32 {
  if (depth >= mostDepth) refuseDepth();
  out += HEADER;
  return out - HEADER;
}

function writeHeader(at: i32, tag: Tag): void {
  const length = out - at - HEADER;
  store<i32>(at, bswap<i32>((tag << 24) | length));
}

function packText(quote: i32): i32 {
  const plain = inline.always(copyPlain(quote + 1, out + 1));
  const end = quote + 1 + plain;
  if (byteAt(end) !== Byte.Quote || plain > Tag.LongestShortText) return finishText(quote, plain);
  store<u8>(out, plain);
  out += 1 + plain;
  return end + 1;
}

/** Copies up to the first quote, backslash, control character or byte that is not ASCII, and gives the count. */
function copyPlain(from: i32, to: i32): i32 {
  let count = 0;
  let specials: u64 = 0;
  for (; ; count += 8) {
    const word = load<u64>(from + count);
    store<u64>(to + count, word);
    // A subtraction sets a byte's top bit where the byte is below the amount. Flipping bit 1 puts the quote at 0x20.
    const below =
      ((word ^ 0x0202020202020202) - 0x2121212121212121) | ((word ^ 0x5c5c5c5c5c5c5c5c) - 0x0101010101010101);
    specials = (below | word) & 0x8080808080808080;
    if (specials !== 0) break;
  }
  return count + (i32(ctz(specials)) >> 3);
}

/** A text that is long, is not ASCII, or has escapes. Its first `plain` bytes are copied. */
function finishText(quote: i32, plain: i32): i32 {
  const text = out;
  let position = quote + 1 + plain;
  let to = text + 1 + plain;
  let isWellFormed = true;
  for (let byte = byteAt(position); byte !== Byte.Quote; byte = byteAt(position)) {
    if (byte < Byte.Space) return NOT_JSON;
    if (byte !== Byte.Backslash) {
      const size = utf8SizeAt(position);
      if (size === 0) isWellFormed = false;
      store<i32>(to, load<i32>(position));
      position += max(size, 1);
      to += size;
    } else if (byteAt(position + 1) === 0x75) {
      const unit = hexAt(position + 2);
      if (unit < 0) return NOT_JSON;
      // Surrogates may or may not come in pairs.
      if (unit >> 11 === 0x1b) isWellFormed = false;
      to = writeUtf8(to, unit);
      position += 6;
    } else {
      const letter = unescaped(byteAt(position + 1));
      if (letter === 0) return NOT_JSON;
      store<u8>(to++, letter);
      position += 2;
    }
    const count = inline.always(copyPlain(position, to));
    position += count;
    to += count;
  }
  const length = to - text - 1;
  if (!isWellFormed) out = packByParsing(quote, position + 1, text);
  else if (length <= Tag.LongestShortText) {
    store<u8>(text, length);
    out = to;
  } else {
    memory.copy(text + HEADER, text + 1, length);
    out = text + HEADER + length;
    writeHeader(text, Tag.Text);
  }
  return position + 1;
}

/** What a backslash makes of a letter other than `u`, or zero. */
function unescaped(letter: i32): i32 {
  if (letter === Byte.Quote || letter === Byte.Backslash || letter === Byte.Slash) return letter;
  if (letter === 0x6e) return 0x0a; // n
  if (letter === 0x72) return 0x0d; // r
  if (letter === 0x74) return 0x09; // t
  if (letter === 0x62) return 0x08; // b
  return letter === 0x66 ? 0x0c : 0; // f
}

/** The number that four hexadecimal digits spell, or -1. */
function hexAt(start: i32): i32 {
  let unit = 0;
  for (let position = start; position < start + 4; position++) {
    const byte = byteAt(position);
    const letter = (byte | 0x20) - 0x61;
    if (!isDigit(byte) && u32(letter) > 5) return -1;
    unit = unit * 16 + (isDigit(byte) ? byte - Byte.Zero : letter + 10);
  }
  return unit;
}

function writeUtf8(at: i32, unit: i32): i32 {
  const size = unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
  store<u8>(at, size === 1 ? unit : (0xff00 >> size) | (unit >> (6 * (size - 1))));
  for (let byte = 1; byte < size; byte++) store<u8>(at + byte, 0x80 | ((unit >> (6 * (size - 1 - byte))) & 0x3f));
  return at + size;
}

/** The bytes of the letter that a byte above 127 starts, or zero if they are not UTF-8. */
function utf8SizeAt(position: i32): i32 {
  const word = load<i32>(position);
  if ((word & 0xc0e0) === 0x80c0) return (word & 0x1e) !== 0 ? 2 : 0;
  // The first two bytes tell a spelling that is too long, a surrogate, and what lies past the last code point.
  const top = ((word & 0x0f) << 6) | ((word >> 8) & 0x3f);
  if ((word & 0xc0c0f0) === 0x8080e0) return top >= 0x20 && top >> 5 !== 0x1b ? 3 : 0;
  return (word & 0xc0c0c0f8) === 0x808080f0 && top >= 0x10 && top < 0x110 ? 4 : 0;
}

function packNumber(start: i32): i32 {
  const isNegative = byteAt(start) === Byte.Minus;
  const first = start + i32(isNegative);
  let position = first;
  /** Without the point. It means nothing if there are too many. */
  let digits: u64 = 0;
  let byte = byteAt(position);
  for (; isDigit(byte); byte = byteAt(++position)) digits = digits * 10 + (byte - Byte.Zero);
  let count = position - first;
  if (count > 1 && byteAt(first) === Byte.Zero) return NOT_JSON;
  let decimals = 0;
  if (byte === Byte.Point) {
    for (byte = byteAt(++position); isDigit(byte); byte = byteAt(++position)) digits = digits * 10 + (byte - Byte.Zero);
    decimals = position - first - count - 1;
    if (decimals === 0) return NOT_JSON;
    count += decimals;
  }
  const signed = isNegative ? -i64(digits) : i64(digits);
  if ((byte | 0x20) === 0x65) return finishExponent(start, position + 1);
  if (count > (decimals === 0 ? LONG_DIGITS : MOST_DIGITS) || (isNegative && digits === 0)) {
    out = packByParsing(start, position, out);
  } else if (count <= INT_DIGITS) {
    const isSmall = decimals === 0 && digits < 128;
    store<u8>(out, isSmall ? Tag.Int8 : Tag.Int32 + decimals);
    store<i32>(out + 1, i32(signed));
    out += isSmall ? 2 : 5;
  } else if (decimals === 0) {
    store<u8>(out, Tag.Int64);
    store<i64>(out + 1, signed);
    out += 9;
  } else {
    const real = nearestReal(digits, decimals);
    store<u8>(out, Tag.Float64);
    store<f64>(out + 1, isNegative ? -real : real);
    out = isNaN(real) ? packByParsing(start, position, out) : out + 9;
  }
  return position;
}

/** The double that is nearest to `digits` over ten to the power of `decimals`, or NaN where that is hard to tell. */
function nearestReal(digits: u64, decimals: i32): f64 {
  let fives: u64 = 1;
  for (let power = 0; power < decimals; power++) fives *= 5;
  const estimate = f64(digits) / f64(fives << decimals);
  // Both are exact, so the division rounds once.
  if (digits >> 53 === 0) return estimate;
  // The estimate is `mantissa / 2 ** (shift + decimals)`, and a unit or two off. So `error`, which counts `fives` for
  // each unit, is small, and it does not matter that its two terms overflow. `fives` is odd, so there is no tie.
  const bits = reinterpret<u64>(estimate);
  const fraction = bits & 0xfffffffffffff;
  const shift = 1075 - i32(bits >> 52) - decimals;
  // Units change their size at a power of two.
  if (u32(shift) > 63 || fraction < 4 || fraction > 0xffffffffffffb) return NaN;
  const error = i64((digits << shift) - (fraction | (u64(1) << 52)) * fives);
  const units: i64 = (2 * abs(error) + i64(fives)) / i64(2 * fives);
  return reinterpret<f64>(error < 0 ? bits - units : bits + units);
}

function finishExponent(start: i32, afterLetter: i32): i32 {
  let end = afterLetter + i32(byteAt(afterLetter) === Byte.Minus || byteAt(afterLetter) === Byte.Plus);
  if (!isDigit(byteAt(end))) return NOT_JSON;
  while (isDigit(byteAt(end))) end++;
  out = packByParsing(start, end, out);
  return end;
}

function packWord(start: i32): i32 {
  const word = load<i32>(start);
  const isFalse = word === Word.Fals && byteAt(start + 4) === 0x65;
  if (isFalse || word === Word.True || word === Word.Null) {
    store<u8>(out++, isFalse ? Tag.False : word === Word.True ? Tag.True : Tag.Null);
    return start + 4 + i32(isFalse);
  }
  const length = takesNotFinite ? notFiniteLength(start) : 0;
  if (length === 0) return NOT_JSON;
  out = packByParsing(start, start + length, out);
  return start + length;
}

/** The test before the loop spares most calls the check for interrupts that V8 puts in every loop. */
function skipSpace(start: i32): i32 {
  let position = start;
  if (byteAt(position) <= Byte.Space) while (isSpace(byteAt(position))) position++;
  return position;
}

function isSpace(byte: i32): bool {
  return byte === Byte.Space || byte === 0x0a || byte === 0x0d || byte === 0x09;
}

function isDigit(byte: i32): bool {
  return u32(byte - Byte.Zero) < 10;
}

function byteAt(position: i32): i32 {
  return load<u8>(position);
}
