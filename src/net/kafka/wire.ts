// The types of Kafka's protocol, from which apis.ts composes each request and answer. Numbers are big-endian.

/** Its message is the rest of a sentence: "its checksum is wrong". */
export class BadDataError extends Error {}

/** Reads bytes in order, and throws at their end. */
export class Reader {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  get remaining(): number {
    return this.bytes.length - this.at;
  }

  /** Gives where the bytes start. */
  skip(count: number): number {
    if (!(count >= 0 && count <= this.remaining)) throw new BadDataError('its data ends too soon');
    this.at += count;
    return this.at - count;
  }

  take(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  /** Seven bits a byte. It is exact up to 2^53. */
  unsignedVarint(): number {
    for (let value = 0, weight = 1; weight < 2 ** 70; weight *= 128) {
      const byte = this.bytes[this.skip(1)];
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
    throw new BadDataError('a number in it has no end');
  }

  /** With its sign in the lowest bit. */
  varint(): number {
    const value = this.unsignedVarint();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }
}

export interface Type<Value> {
  write(value: Value, version: number): Buffer;
  read(from: Reader, version: number): Value;
}

export type ValueOf<Of> = Of extends Type<infer Value> ? Value : never;

function integer(size: number): Type<number> {
  return {
    write(value) {
      const buffer = Buffer.allocUnsafe(size);
      buffer.writeIntBE(value, 0, size);
      return buffer;
    },
    read: (from) => from.bytes.readIntBE(from.skip(size), size),
  };
}

export const [int8, int16, int32] = [1, 2, 4].map(integer);

export const int64: Type<bigint> = {
  write(value) {
    const buffer = Buffer.allocUnsafe(8);
    buffer.writeBigInt64BE(value);
    return buffer;
  },
  read: (from) => from.bytes.readBigInt64BE(from.skip(8)),
};

/** A null, whose length is -1, reads as empty. The same goes for a text and an array. */
export const bytes: Type<Buffer> = {
  write: (value, version) => Buffer.concat([int32.write(value.length, version), value]),
  read: (from, version) => from.take(Math.max(0, int32.read(from, version))),
};

export const string: Type<string> = {
  write: (value, version) => Buffer.concat([int16.write(Buffer.byteLength(value), version), Buffer.from(value)]),
  read: (from, version) => from.take(Math.max(0, int16.read(from, version))).toString(),
};

export function array<Item>(item: Type<Item>): Type<readonly Item[]> {
  return {
    write: (items, version) =>
      Buffer.concat([int32.write(items.length, version), ...items.map((each) => item.write(each, version))]),
    read(from, version) {
      const items: Item[] = [];
      for (let left = int32.read(from, version); left > 0; left--) items.push(item.read(from, version));
      return items;
    },
  };
}

/** A field that always has one value in our requests, and that callers leave out. */
export function fixed<Value>(type: Type<Value>, value: Value): Type<undefined> {
  return {
    write: (_, version) => type.write(value, version),
    read: (from, version) => void type.read(from, version),
  };
}

/** A field that earlier versions lack. */
export function since<Value>(first: number, type: Type<Value>, absent?: Value): Type<Value> {
  return {
    write: (value, version) => (version < first ? Buffer.alloc(0) : type.write(value, version)),
    read: (from, version) => (version < first ? (absent as Value) : type.read(from, version)),
  };
}

type Struct<Fields> = {
  readonly [Name in keyof Fields as ValueOf<Fields[Name]> extends undefined ? never : Name]: ValueOf<Fields[Name]>;
};

export function struct<Fields extends Record<string, Type<unknown>>>(fields: Fields): Type<Struct<Fields>> {
  const entries = Object.entries(fields);
  return {
    write: (value, version) =>
      Buffer.concat(entries.map(([name, type]) => type.write((value as Record<string, unknown>)[name], version))),
    read: (from, version) =>
      Object.fromEntries(entries.map(([name, type]) => [name, type.read(from, version)])) as Struct<Fields>,
  };
}
