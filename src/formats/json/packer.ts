import { limits } from '../../core/limits.js';
import { compileWasm, exportsOf, wasmMemoryOf } from '../../core/webassembly.js';
import { checkDepth, parseDeviceJson, parseJsonNumber } from '../../values/json.js';
import { Arena } from '../../values/packed/arena.js';
import { Size } from '../../values/packed/layout.js';
import { dropRepeatedKeys } from '../../values/packed/members.js';
import { pack } from '../../values/packed/pack.js';
import type { Dynamic } from '../../values/value.js';
import { bytes, input, isDigit, textBetween } from '../bytes/input.js';
import { packerBinary } from './pack-binary.js';
import { Byte, notFiniteAt, stringBetween } from './scan.js';

type PackExport = (position: number, at: number, takesNotFinite: number) => number;

export const NOT_JSON = -1;

/** No JSON packs to more than this many times its bytes. `1e9` does, and so does a byte that becomes U+FFFD. */
const MOST_GROWTH = 3;
/** Brackets that are never closed grow more: each is one byte, and takes a whole header. */
const UNCLOSED_BYTES = limits.valueDepth * Size.Header;
/** The table `lastBags`: a word for each depth and each hash of 11 bits. */
const LAST_BAGS_BYTES = (4 * limits.valueDepth) << 11;
/** Bytes go in and out in whole blocks. */
const BLOCK = 64;
const MOST_KEPT_BLOCKS = 64;

let compiled: object | undefined;

/** Views of a buffer's first blocks. Making a view for each copy would take longer than the copy. */
class Prefixes {
  private readonly views: Uint8Array[];

  constructor(private readonly bytes: Uint8Array) {
    this.views = Array.from({ length: MOST_KEPT_BLOCKS }, (_, block) => bytes.subarray(0, (block + 1) * BLOCK));
  }

  /** A view of the first `length` bytes and of 1 to `BLOCK` more. */
  beyond(length: number): Uint8Array {
    return length < MOST_KEPT_BLOCKS * BLOCK ? this.views[(length / BLOCK) | 0] : this.bytes.subarray(0, length + 1);
  }
}

/**
 * Runs wasm/pack-json.ts. Its memory holds a copy of the input, and then the value that is being packed. It never
 * grows, as that would detach a buffer, after which V8 checks every typed array in the process for it at each use.
 */
export class Packer {
  private readonly memory: Arena;
  private readonly packAt: PackExport;
  private readonly outputStart: number;
  private readonly output: Prefixes;
  private readonly input = new Prefixes(bytes);
  private loadedSerial = -1;

  /** For inputs of up to `capacity` bytes. Throws where there is no WebAssembly, or no address space for it. */
  constructor(capacity: number) {
    this.outputStart = capacity + 2 * BLOCK;
    const lastBags = this.outputStart + MOST_GROWTH * capacity + UNCLOSED_BYTES + 2 * BLOCK;
    const wasmMemory = wasmMemoryOf(lastBags + LAST_BAGS_BYTES);
    const memory = (this.memory = Arena.over(new Uint8Array(wasmMemory.buffer)));
    this.output = new Prefixes(memory.bytes.subarray(this.outputStart));
    const host = {
      mostDepth: limits.valueDepth,
      lastBags,
      refuseDepth: () => checkDepth(limits.valueDepth),
      packByParsing(start: number, end: number, at: number): number {
        memory.length = at;
        pack(memory, scalarBetween(start, end));
        return memory.length;
      },
      notFiniteLength: (start: number) => notFiniteAt(start)?.length ?? 0,
      dropRepeatedKeys: (bag: number) => dropRepeatedKeys(memory, bag),
    };
    compiled ??= compileWasm(packerBinary);
    this.packAt = exportsOf<{ pack: PackExport }>(compiled, wasmMemory, host).pack;
  }

  /** Appends the value at a position of the input, and gives the position after it, or `NOT_JSON`. */
  pack(position: number, arena: Arena, takesNotFinite: boolean): number {
    const { memory, outputStart } = this;
    if (this.loadedSerial !== input.serial) memory.bytes.set(this.input.beyond(input.length));
    this.loadedSerial = input.serial;
    const end = this.packAt(position, outputStart, takesNotFinite ? 1 : 0);
    if (end === NOT_JSON) return NOT_JSON;
    const size = memory.view.getInt32(outputStart - 4, true);
    arena.reserve(size + BLOCK);
    arena.bytes.set(this.output.beyond(size), arena.length);
    arena.length += size;
    return end;
  }
}

function scalarBetween(start: number, end: number): Dynamic {
  if (bytes[start] === Byte.Quote) return stringBetween(start + 1, end - 1);
  const text = textBetween(start, end);
  return isDigit(bytes[end - 1]) ? parseJsonNumber(text) : (parseDeviceJson(text) ?? null);
}
