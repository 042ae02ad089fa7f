import { overLimit } from '../core/errors.js';
import { limits } from '../core/limits.js';
import { endOf, Size, Tag } from './packed/layout.js';
import { isArray, isBag, RowBag, type Value } from './value.js';

/** What V8 takes for each part of a tree, with the pointer to it. */
const SCALAR_BYTES = 24;
const CONTAINER_BYTES = 192;
const KEY_BYTES = 64;

/** Counts the heap that a value takes as it is built of objects, which is many times its bytes, and refuses too much. */
export class TreeBudget {
  private bytes = 0;

  addScalar(length: number): void {
    this.add(SCALAR_BYTES + length);
  }

  addContainer(): void {
    this.add(CONTAINER_BYTES);
  }

  addKey(length: number): void {
    this.add(KEY_BYTES + length);
  }

  private add(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > limits.treeBytes) {
      throw overLimit('The memory of a dynamic value that is read whole', `${limits.treeBytes / 2 ** 20} MB`);
    }
  }
}

/** An estimate of the heap that a value takes. */
export function heapBytesOf(value: Value): number {
  if (typeof value === 'string') return SCALAR_BYTES + 8 + value.length;
  if (value === null || typeof value !== 'object') return SCALAR_BYTES;
  let bytes = isBag(value) ? CONTAINER_BYTES : CONTAINER_BYTES / 2;
  if (value instanceof RowBag) for (const item of value.items) bytes += heapBytesOf(item);
  else if (isArray(value)) for (const item of value) bytes += heapBytesOf(item);
  else if (isBag(value)) for (const [key, item] of value) bytes += KEY_BYTES + key.length + heapBytesOf(item);
  return bytes;
}

/** The same for a packed value, without making its objects. A key counts as a text. */
export function heapBytesAt(view: DataView, start: number): number {
  let bytes = 0;
  for (let at = start, end = endOf(view, start); at < end; ) {
    const isContainer = view.getUint8(at) >= Tag.Array;
    const next = isContainer ? at + Size.Header : endOf(view, at);
    bytes += isContainer ? CONTAINER_BYTES : SCALAR_BYTES + next - at;
    at = next;
  }
  return bytes;
}
