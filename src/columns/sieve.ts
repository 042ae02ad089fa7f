import { limits } from '../core/limits.js';
import { compileWasm, exportsOf, wasmMemoryOf } from '../core/webassembly.js';
import type { SmallColumn } from './batch.js';
import { type Column, type Layout, type Values, viewOf } from './column.js';
import { sieveBinary } from './sieve-binary.js';

type Keep = (length: number, low: number | bigint, high: number | bigint) => void;

interface Loops {
  readonly keepBytes: Keep;
  readonly keepSpacedBytes: Keep;
  readonly keepInts: Keep;
  readonly keepLongs: Keep;
  readonly keepReals: Keep;
  keepValid(length: number): void;
  count(length: number): number;
  list(length: number): void;
}

/** A shorter batch gains less than the calls cost. A gateway that has only such batches never starts the module. */
const FEWEST_ROWS = 2048;
const VALUE_BYTES = 8 * limits.longBatchRows;
const BIT_BYTES = limits.longBatchRows / 8;

interface Machine {
  readonly loops: Loops;
  readonly bytes: Uint8Array;
  readonly views: Readonly<Record<Layout, Values>>;
}

/** Null where WebAssembly or its SIMD is missing. */
let machine: Machine | null | undefined;

function startMachine(): Machine | null {
  try {
    const memory = wasmMemoryOf(VALUE_BYTES + BIT_BYTES);
    const loops = exportsOf<Loops>(compileWasm(sieveBinary), memory, { bits: VALUE_BYTES });
    const [bytes, words] = [new Uint8Array(memory.buffer), new Int32Array(memory.buffer)];
    const [int64, float64] = [viewOf('int64', words), viewOf('float64', words)];
    return { loops, bytes, views: { byte: bytes, int32: words, coded: words, int64, float64 } };
  } catch {
    return null;
  }
}

/** Finds the rows of a batch whose values lie in ranges, by wasm/sieve.ts. One instance serves batch after batch. */
export class Sieve {
  private length = 0;
  /** A set bit for each row that is left. It lies outside the shared memory, as getting a column may run another sieve. */
  private readonly bits = new Uint8Array(BIT_BYTES);

  /** Whether a sieve can take a batch of this length. No other method may be called unless it can. */
  static suits(length: number): boolean {
    if (length < FEWEST_ROWS || length > limits.longBatchRows) return false;
    if (machine === undefined) machine = startMachine();
    return machine !== null;
  }

  start(length: number): void {
    this.length = length;
    this.bits.fill(0xff).fill(0, length >> 3);
    if (length % 8 > 0) this.bits[length >> 3] = (1 << (length % 8)) - 1;
  }

  /** Drops the rows that are null or outside a range, whose ends belong to it. Gives the number that are left. */
  keep(
    { layout, values, validity }: Pick<Column, 'layout' | 'values' | 'validity'>,
    low: number | bigint,
    high: number | bigint,
  ): number {
    const { loops, views } = machine as Machine;
    (views[layout] as Uint8Array).set((values as Uint8Array).subarray(0, this.length));
    const loop = layout === 'int64' ? loops.keepLongs : layout === 'float64' ? loops.keepReals : loops.keepInts;
    return this.apply(loop, low, high, validity);
  }

  /** As `keep`, for a column that is kept in bytes. It takes a third of the time. */
  keepSmall({ layout, bytes, validity }: SmallColumn, low: number | bigint, high: number | bigint): number {
    const { loops, views } = machine as Machine;
    const [least, most] = [Math.max(Number(low), 0), Math.min(Number(high), 255)];
    if (least > most) return 0;
    const isSpaced = layout === 'int64';
    (views.byte as Uint8Array).set(bytes.subarray(0, isSpaced ? 2 * this.length : this.length));
    return this.apply(isSpaced ? loops.keepSpacedBytes : loops.keepBytes, least, most - least, validity);
  }

  /** Writes the numbers of the `count` rows that are left. */
  list(rows: Int32Array, count: number): void {
    const { loops, bytes, views } = machine as Machine;
    bytes.set(this.bits, VALUE_BYTES);
    loops.list(this.length);
    rows.set((views.int32 as Int32Array).subarray(0, count));
  }

  private apply(loop: Keep, first: number | bigint, second: number | bigint, validity: Uint8Array | null): number {
    const { loops, bytes } = machine as Machine;
    const { length, bits } = this;
    bytes.set(bits, VALUE_BYTES);
    loop(length, first, second);
    if (validity) {
      bytes.set(validity.subarray(0, Math.ceil(length / 8)));
      loops.keepValid(length);
    }
    bits.set(bytes.subarray(VALUE_BYTES, VALUE_BYTES + BIT_BYTES));
    return loops.count(length);
  }
}
