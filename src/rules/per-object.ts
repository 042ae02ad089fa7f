import type { Attachments } from './saved.js';

type Numbers = Uint8Array | Int32Array | Float64Array | BigInt64Array;

interface NumbersConstructor<T extends Numbers> {
  new (length: number): T;
  new (buffer: ArrayBuffer): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** A fixed number of numbers for each object id, zero until they are set. A width of zero takes no room. */
export class PerObject<T extends Numbers = Numbers> {
  /** Replaced by `reserve`, `load` and `keep`. */
  values: T;
  private readonly stride: number;

  constructor(
    private readonly type: NumbersConstructor<T>,
    private readonly width = 1,
  ) {
    this.values = new type(0);
    this.stride = width * type.BYTES_PER_ELEMENT;
  }

  reserve(objects: number): void {
    if (objects * this.width <= this.values.length) return;
    const capacity = Math.max(objects, Math.ceil((1.5 * this.values.length) / this.width), 16);
    this.replace(capacity, this.bytes());
  }

  /** Gives its position among the attachments. */
  save(to: Attachments, objects: number): number {
    const bytes = this.bytes().subarray(0, objects * this.stride);
    return to.arrays.push(to.isShared ? bytes : bytes.slice()) - 1;
  }

  load({ arrays, isShared }: Attachments, position: number): void {
    const bytes = arrays[position];
    if (this.stride === 0) return;
    if (isShared && bytes.length === bytes.buffer.byteLength) this.values = new this.type(bytes.buffer as ArrayBuffer);
    else this.replace(bytes.length / this.stride, bytes);
  }

  /** Keeps these objects alone, and numbers them from zero. */
  keep(ids: Int32Array): void {
    const { stride } = this;
    const from = this.bytes();
    this.values = new this.type(ids.length * this.width);
    const to = this.bytes();
    for (let id = 0; id < ids.length; id++) {
      for (let byte = 0; byte < stride; byte++) to[id * stride + byte] = from[ids[id] * stride + byte];
    }
  }

  /** The other has the same width. */
  copy(id: number, from: PerObject<T>, fromId: number): void {
    const { values, width } = this;
    for (let place = 0; place < width; place++) values[id * width + place] = from.values[fromId * width + place];
  }

  clear(id: number): void {
    this.bytes().fill(0, id * this.stride, (id + 1) * this.stride);
  }

  private bytes(): Uint8Array {
    return new Uint8Array(this.values.buffer);
  }

  private replace(objects: number, contents: Uint8Array): void {
    this.values = new this.type(objects * this.width);
    this.bytes().set(contents);
  }
}

/** The position of each array among the attachments, by its name. */
export type SavedArrays = Readonly<Record<string, number>>;

/** Arrays that grow, shrink and are saved together. Their names are part of the stored format. */
export class ObjectArrays {
  private readonly byName = new Map<string, PerObject>();

  add<T extends Numbers>(name: string, type: NumbersConstructor<T>, width = 1): PerObject<T> {
    const array = new PerObject(type, width);
    this.byName.set(name, array);
    return array;
  }

  reserve(objects: number): void {
    for (const array of this.byName.values()) array.reserve(objects);
  }

  clear(id: number): void {
    for (const array of this.byName.values()) array.clear(id);
  }

  byteLength(): number {
    let bytes = 0;
    for (const { values } of this.byName.values()) bytes += values.byteLength;
    return bytes;
  }

  keep(ids: Int32Array): void {
    for (const array of this.byName.values()) array.keep(ids);
  }

  save(to: Attachments, objects: number): SavedArrays {
    return Object.fromEntries(Array.from(this.byName, ([name, array]) => [name, array.save(to, objects)]));
  }

  /** An array that was not saved is all zero. */
  load(saved: SavedArrays, from: Attachments, objects: number): void {
    for (const [name, array] of this.byName) if (name in saved) array.load(from, saved[name]);
    this.reserve(objects);
  }
}
