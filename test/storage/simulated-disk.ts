import { basename, dirname } from 'node:path';

function failure(code) {
  return Object.assign(new Error(`${code}: simulated`), { code });
}

function resized(bytes, length) {
  const copy = Buffer.alloc(length);
  bytes.copy(copy);
  return copy;
}

function written(bytes, data, position) {
  const copy = resized(bytes, Math.max(bytes.length, position + data.length));
  copy.set(data, position);
  return copy;
}

const SECTOR = 32;

/** A file after a power cut: of any length between the synced and the written one, with each sector old, new or zero. */
function torn({ synced, bytes }, random) {
  const fate = random();
  if (synced === bytes || fate < 0.25) return synced;
  if (fate < 0.4) return bytes;
  const left = resized(synced, synced.length + Math.ceil(random() * (bytes.length - synced.length)));
  const kept = fate < 0.7 ? 1 : 0.7;
  for (let at = 0; at < Math.min(left.length, bytes.length); at += SECTOR) {
    if (random() < kept) bytes.copy(left, at, at, Math.min(at + SECTOR, bytes.length));
  }
  return left;
}

/** A disk in memory that promises no more than POSIX does. A file's buffers are replaced and never changed. */
export class SimulatedDisk {
  capacity = 2 ** 40;
  /** When set, it reports free space that is not there, as when another program takes it between two looks. */
  hidesShortage = false;
  /** Called after each change, at a moment when the power could fail. */
  onChange = () => {};
  /** Awaited before each sync of a file. It may throw. */
  beforeSync = (_path) => {};
  files = new Map();
  syncedFiles = new Map();
  /** Changes to names that no sync of their folder has followed. Each lasts, or does not, on its own. */
  unsyncedNames = [];
  /** Removed or not, these take space. */
  openFiles = new Set();
  isLocked = false;
  readBytes = 0;

  static holding(contents) {
    const disk = new SimulatedDisk();
    for (const [path, bytes] of contents) disk.put(path, bytes);
    return disk;
  }

  put(path, bytes) {
    const file = { bytes, synced: bytes };
    this.files.set(path, file);
    this.syncedFiles.set(path, file);
  }

  contents() {
    return new Map([...this.files].map(([path, { bytes }]) => [path, bytes]));
  }

  /** Another disk, as this one would be if the power failed now. By default, all that was not synced is lost. */
  afterPowerCut(random = () => 0) {
    const files = new Map(this.syncedFiles);
    for (const { change } of this.unsyncedNames) if (random() > 0.5) change(files);
    return SimulatedDisk.holding([...files].map(([path, file]) => [path, torn(file, random)]));
  }

  /** Another disk, as this one would be if only the process died: what was not synced is there, and still at risk. */
  afterKill() {
    const copies = new Map();
    const copyOf = (file) => copies.get(file) ?? copies.set(file, { ...file }).get(file);
    const copied = (files) => new Map([...files].map(([path, file]) => [path, copyOf(file)]));
    const disk = Object.assign(new SimulatedDisk(), {
      files: copied(this.files),
      syncedFiles: copied(this.syncedFiles),
    });
    disk.unsyncedNames = this.unsyncedNames.map(({ path, from, file }) => nameChange(path, file && copyOf(file), from));
    return disk;
  }

  get used() {
    return [...new Set([...this.files.values(), ...this.openFiles])].reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  async makeFolder() {}

  async lock() {
    if (this.isLocked) return undefined;
    this.isLocked = true;
    return async () => {
      this.isLocked = false;
    };
  }

  lockIdOf() {
    return 'simulated';
  }

  async list(folder) {
    const inside = [...this.files].filter(([path]) => dirname(path) === folder);
    return new Map(inside.map(([path, { bytes }]) => [basename(path), bytes.length]));
  }

  async folders(folder) {
    const inside = [...this.files.keys(), ...this.syncedFiles.keys()].map(dirname);
    return [...new Set(inside)].filter((path) => dirname(path) === folder).map((path) => basename(path));
  }

  async removeFolderIfEmpty() {}

  read(path, { start, byteLength, into } = { start: 0, byteLength: Number.POSITIVE_INFINITY }) {
    if (!this.files.has(path)) throw failure('ENOENT');
    const bytes = Buffer.from(this.files.get(path).bytes.subarray(start, start + byteLength));
    this.readBytes += bytes.length;
    return into ? into.subarray(0, bytes.copy(into)) : bytes;
  }

  async open(path) {
    if (!this.files.has(path)) await this.changeName(path, { bytes: Buffer.alloc(0), synced: Buffer.alloc(0) });
    const file = this.files.get(path);
    this.openFiles.add(file);
    return {
      write: async (data, position) => {
        const room = Math.max(0, this.capacity - this.used) + file.bytes.length - position;
        file.bytes = written(file.bytes, data.subarray(0, room), position);
        await this.changed();
        if (data.length > room) throw failure('ENOSPC');
      },
      truncate: (length) => {
        file.bytes = resized(file.bytes, length);
        return this.changed();
      },
      sync: async () => {
        await this.beforeSync(path);
        file.synced = file.bytes;
        await this.changed();
      },
      close: async () => void this.openFiles.delete(file),
    };
  }

  rename(from, to) {
    return this.changeName(to, this.files.get(from), from);
  }

  remove(path) {
    return this.changeName(path, undefined);
  }

  syncFolder(folder) {
    const isInside = ({ path }) => dirname(path) === folder;
    for (const { change } of this.unsyncedNames.filter(isInside)) change(this.syncedFiles);
    this.unsyncedNames = this.unsyncedNames.filter((name) => !isInside(name));
    return this.changed();
  }

  space() {
    return this.hidesShortage
      ? { free: 2 ** 40, total: 2 ** 40 }
      : { free: Math.max(0, this.capacity - this.used), total: this.capacity };
  }

  changeName(path, file, from) {
    const name = nameChange(path, file, from);
    name.change(this.files);
    this.unsyncedNames.push(name);
    return this.changed();
  }

  /** Like a real disk, it answers in a later turn of the event loop. */
  changed() {
    this.onChange();
    return new Promise((resolve) => setImmediate(resolve));
  }
}

function nameChange(path, file, from) {
  const change = (files) => {
    files.delete(from);
    if (file) files.set(path, file);
    else files.delete(path);
  };
  return { path, file, from, change };
}
