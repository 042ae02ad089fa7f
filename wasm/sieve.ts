// Tests a batch's values against a range, sixteen rows at a time with SIMD, and keeps a bit for each row that has
// passed every test so far. Even with the copy into this memory, that takes half the time that JavaScript does.
//
// The language is AssemblyScript. `npm run generate` compiles it into src/columns/sieve-binary.ts, and
// src/columns/sieve.ts runs it. The values lie at address 0. What lies beyond the last row is tested too, which does no
// harm, as those rows' bits are clear.

/** The address of the bits, the lowest first, as in a validity bitmap. */
declare const bits: i32;

/** The lower halves of two vectors of 64-bit outcomes. */
function halves(first: v128, second: v128): v128 {
  return i32x4.shuffle(first, second, 0, 2, 4, 6);
}

/** Sixteen outcomes of 32 bits each, as a bit each. */
function asBits(first: v128, second: v128, third: v128, fourth: v128): i32 {
  return i8x16.bitmask(i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(first, second), i16x8.narrow_i32x4_s(third, fourth)));
}

/** Leaves only these bits set among those of the sixteen rows from `row`. */
function keep(row: i32, passes: i32): void {
  const at = bits + (row >> 3);
  store<u16>(at, load<u16>(at) & passes);
}

function fourInts(at: i32, low: v128, high: v128): v128 {
  const values = v128.load(at);
  return v128.and(i32x4.ge_s(values, low), i32x4.le_s(values, high));
}

function fourLongs(at: i32, low: v128, high: v128): v128 {
  const first = v128.load(at);
  const second = v128.load(at, 16);
  return halves(
    v128.and(i64x2.ge_s(first, low), i64x2.le_s(first, high)),
    v128.and(i64x2.ge_s(second, low), i64x2.le_s(second, high)),
  );
}

function fourReals(at: i32, low: v128, high: v128): v128 {
  const first = v128.load(at);
  const second = v128.load(at, 16);
  return halves(
    v128.and(f64x2.ge(first, low), f64x2.le(first, high)),
    v128.and(f64x2.ge(second, low), f64x2.le(second, high)),
  );
}

/** The range starts at `least`, and takes in `span` more values. */
export function keepBytes(length: i32, least: i32, span: i32): void {
  const low = i8x16.splat(i8(least));
  const width = i8x16.splat(i8(span));
  for (let row = 0; row < length; row += 16)
    inline.always(keep(row, i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(row), low), width))));
}

/** The same, where each byte is followed by a zero. */
export function keepSpacedBytes(length: i32, least: i32, span: i32): void {
  const low = i8x16.splat(i8(least));
  const width = i8x16.splat(i8(span));
  for (let row = 0; row < length; row += 16) {
    const values = i8x16.narrow_i16x8_u(v128.load(row << 1), v128.load(row << 1, 16));
    inline.always(keep(row, i8x16.bitmask(i8x16.le_u(i8x16.sub(values, low), width))));
  }
}

export function keepInts(length: i32, least: i32, most: i32): void {
  const low = i32x4.splat(least);
  const high = i32x4.splat(most);
  for (let row = 0, at = 0; row < length; row += 16, at += 64) {
    const first = inline.always(fourInts(at, low, high));
    const second = inline.always(fourInts(at + 16, low, high));
    const third = inline.always(fourInts(at + 32, low, high));
    const fourth = inline.always(fourInts(at + 48, low, high));
    inline.always(keep(row, asBits(first, second, third, fourth)));
  }
}

export function keepLongs(length: i32, least: i64, most: i64): void {
  const low = i64x2.splat(least);
  const high = i64x2.splat(most);
  for (let row = 0, at = 0; row < length; row += 16, at += 128) {
    const first = inline.always(fourLongs(at, low, high));
    const second = inline.always(fourLongs(at + 32, low, high));
    const third = inline.always(fourLongs(at + 64, low, high));
    const fourth = inline.always(fourLongs(at + 96, low, high));
    inline.always(keep(row, asBits(first, second, third, fourth)));
  }
}

export function keepReals(length: i32, least: f64, most: f64): void {
  const low = f64x2.splat(least);
  const high = f64x2.splat(most);
  for (let row = 0, at = 0; row < length; row += 16, at += 128) {
    const first = inline.always(fourReals(at, low, high));
    const second = inline.always(fourReals(at + 32, low, high));
    const third = inline.always(fourReals(at + 64, low, high));
    const fourth = inline.always(fourReals(at + 96, low, high));
    inline.always(keep(row, asBits(first, second, third, fourth)));
  }
}

/** For a validity bitmap in place of the values. */
export function keepValid(length: i32): void {
  for (let row = 0; row < length; row += 16) keep(row, load<u16>(row >> 3));
}

export function count(length: i32): i32 {
  let sum: u64 = 0;
  for (let row = 0; row < length; row += 64) sum += popcnt(load<u64>(bits + (row >> 3)));
  return i32(sum);
}

/** Writes the numbers of the rows that are left, in place of the values. */
export function list(length: i32): void {
  for (let row = 0, at = 0; row < length; row += 64) {
    let word = load<u64>(bits + (row >> 3));
    const end = at + (i32(popcnt(word)) << 2);
    // Six at a time, and perhaps too many, since the processor guesses the end of a shorter loop better.
    for (; at < end; at += 24) {
      store<i32>(at, row + i32(ctz(word)));
      store<i32>(at, row + i32(ctz((word &= word - 1))), 4);
      store<i32>(at, row + i32(ctz((word &= word - 1))), 8);
      store<i32>(at, row + i32(ctz((word &= word - 1))), 12);
      store<i32>(at, row + i32(ctz((word &= word - 1))), 16);
      store<i32>(at, row + i32(ctz((word &= word - 1))), 20);
      word &= word - 1;
    }
    at = end;
  }
}
