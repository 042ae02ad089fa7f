import { limits } from '../../core/limits.js';
import { parseDeviceJson, parseJson } from '../../values/json.js';
import type { Arena } from '../../values/packed/arena.js';
import { pack } from '../../values/packed/pack.js';
import { input, textBetween } from '../bytes/input.js';
import { NOT_JSON, Packer } from './packer.js';
import { skipSpace, skipValue, syntaxError } from './scan.js';

/** JSON in the input to packed values, with no object for any value in it. */

/** A longer input gets a packer of its own, whose memory goes back to the system when such inputs stop coming. */
const USUAL_BYTES = 512 * 1024;

let usual: Packer | undefined;
let large: WeakRef<Packer> | undefined;
let isAvailable = true;

/** Undefined under `--jitless`, or a limit on address space. The plain parser then gives the same values, slowly. */
function packerForInput(): Packer | undefined {
  if (input.length <= USUAL_BYTES) return (usual ??= newPacker(USUAL_BYTES));
  const known = large?.deref();
  if (known) return known;
  const packer = newPacker(limits.messageBytes);
  large = packer && new WeakRef(packer);
  return packer;
}

function newPacker(capacity: number): Packer | undefined {
  try {
    return isAvailable ? new Packer(capacity) : undefined;
  } catch {
    isAvailable = false;
    return undefined;
  }
}

/** Appends the value at a position of a device's message, and gives the position after it. Throws if there is none. */
export function packJson(start: number, arena: Arena): number {
  const packer = packerForInput();
  const packedEnd = packer?.pack(start, arena, true) ?? NOT_JSON;
  if (packedEnd !== NOT_JSON) return packedEnd;
  // The scanner knows where a fault is.
  const end = skipValue(start);
  const value = packer ? undefined : parseDeviceJson(textBetween(start, end));
  if (value === undefined) throw syntaxError(end);
  pack(arena, value);
  return end;
}

/** Appends the whole input, and gives where it starts in the arena. Undefined unless it is one value of JSON. */
export function packWholeJson(arena: Arena, takesNotFinite: boolean): number | undefined {
  const packer = packerForInput();
  if (!packer) {
    const value = (takesNotFinite ? parseDeviceJson : parseJson)(textBetween(0, input.length));
    return value === undefined ? undefined : pack(arena, value);
  }
  const start = arena.length;
  const end = packer.pack(skipSpace(0), arena, takesNotFinite);
  if (end !== NOT_JSON && skipSpace(end) === input.length) return start;
  arena.length = start;
  return undefined;
}
