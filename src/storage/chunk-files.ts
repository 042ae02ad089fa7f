import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { changeFile } from './disk.js';
import { type DataFolder, numberedName } from './folder.js';

/** A file that was renamed to end in this is given up, and its rows with it. */
export const LOST = '.lost';

const FILE_NAME = /^(\d{10})\.(?:parquet|arrow)(\.lost)?$/;
/** Well within what any file system takes. */
const LONGEST_FOLDER_NAME = 120;
const RESERVED_ON_WINDOWS = /^(?:con|prn|aux|nul|com\d|lpt\d)$/i;

interface Entry {
  path: string;
  /** That of `path`, which every checkpoint asks of all files. */
  folder: string;
  /** Where it is going, while it is being moved. */
  nextPath?: string;
  readonly size: number;
}

/** A table's name as a folder's. Any byte but a letter, a digit, `_` or `-` is escaped as in a URL. */
export function folderNameOf(table: string): string {
  const escaped = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '%$&');
  const name = table.replace(RESERVED_ON_WINDOWS.test(table) ? /.$/ : /[^\w-]/gu, escaped) || '%';
  if (name.length <= LONGEST_FOLDER_NAME) return name;
  return `${name.slice(0, LONGEST_FOLDER_NAME - 9)}~${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
}

/**
 * Where the chunks' files lie. A file is known by its number alone, and a start looks for it in every table's folder.
 * So the folders are only for people and other tools, and a crash while a renamed table's files are moved does no harm.
 * Call one method that changes them at a time.
 */
export class ChunkFiles {
  byteLength = 0;
  private readonly entries = new Map<number, Entry>();
  private readonly givenUp = new Map<number, string>();
  private readonly folders = new Set<string>();
  private readonly unsyncedFolders = new Set<string>();
  private nextNumber = 1;
  /** The names of the files with lower numbers are synced. */
  private firstUnsynced = 1;

  private constructor(private readonly data: DataFolder) {}

  static async open(data: DataFolder): Promise<ChunkFiles> {
    const { disk, path, tables, format1Chunks } = data;
    const files = new ChunkFiles(data);
    const folders = (await disk.folders(tables)).map((name) => join(tables, name));
    if ((await disk.folders(path)).includes(basename(format1Chunks))) folders.push(format1Chunks);
    await disk.syncFolder(tables);
    for (const folder of folders) {
      // A process that was killed may have removed a file only in the cache, and its number is about to be used again.
      await disk.syncFolder(folder);
      files.folders.add(folder);
      for (const [name, size] of await disk.list(folder)) files.found(join(folder, name), size);
    }
    files.firstUnsynced = files.nextNumber;
    return files;
  }

  get numbers(): number[] {
    return [...this.entries.keys()];
  }

  get hasArrow(): boolean {
    return [...this.entries.values()].some(({ path }) => path.endsWith('.arrow'));
  }

  sizeOf(number: number): number | undefined {
    return this.entries.get(number)?.size;
  }

  lasts(number: number): boolean {
    return number < this.firstUnsynced;
  }

  pathOf(number: number): string | undefined {
    return this.entries.get(number)?.path;
  }

  /** The path that a file had before it was given up. */
  lostPathOf(number: number): string | undefined {
    return this.givenUp.get(number);
  }

  /** Where a file belongs. */
  homeOf(table: string, number: number, isArrow = false): string {
    const { tables, format1Chunks } = this.data;
    if (isArrow) return join(format1Chunks, numberedName(number, '.arrow'));
    return join(tables, folderNameOf(table), numberedName(number, '.parquet'));
  }

  read(number: number, start: number, byteLength: number, into?: Buffer): Buffer {
    const { disk } = this.data;
    const entry = this.entries.get(number);
    if (!entry) throw Object.assign(new Error('it was removed'), { code: 'ENOENT' });
    try {
      return disk.read(entry.path, { start, byteLength, into });
    } catch (error) {
      if (entry.nextPath === undefined) throw error;
      return disk.read(entry.nextPath, { start, byteLength, into });
    }
  }

  /** Writes a file, and tells its number in the turn in which it joins `numbers`. Its name lasts only after `sync`. */
  async add(table: string, bytes: Uint8Array, onAdded: (number: number) => void): Promise<void> {
    const { disk } = this.data;
    const number = this.nextNumber++;
    const path = this.homeOf(table, number);
    await this.enter(dirname(path));
    try {
      await changeFile(disk, path, (file) => file.write(bytes, 0));
    } catch (error) {
      await disk.remove(path);
      throw error;
    }
    this.list(number, path, bytes.length);
    onAdded(number);
  }

  /** Those of a table's files that are in another folder than its own. */
  strayedFrom(table: string, numbers: readonly number[]): number[] {
    const home = join(this.data.tables, folderNameOf(table));
    return numbers.filter((number) => this.entries.get(number)?.folder !== home);
  }

  async bringHome(table: string, number: number): Promise<void> {
    const entry = this.entries.get(number);
    const home = this.homeOf(table, number);
    if (!entry || entry.path === home) return;
    await this.enter(dirname(home));
    entry.nextPath = home;
    await this.data.disk.rename(entry.path, home);
    entry.path = home;
    entry.folder = dirname(home);
  }

  async remove(number: number): Promise<void> {
    const entry = this.entries.get(number);
    if (!entry) return;
    this.data.checkHeld();
    await this.data.disk.remove(entry.path);
    if (this.entries.delete(number)) this.byteLength -= entry.size;
  }

  async sync(): Promise<void> {
    for (const folder of this.unsyncedFolders) {
      await this.data.disk.syncFolder(folder);
      this.unsyncedFolders.delete(folder);
    }
    this.firstUnsynced = this.nextNumber;
  }

  async removeEmptyFolders(): Promise<void> {
    const used = new Set([...this.entries.values()].map(({ folder }) => folder));
    for (const folder of [...this.folders].filter((each) => !used.has(each))) {
      this.data.checkHeld();
      await this.data.disk.syncFolder(folder);
      this.folders.delete(folder);
      this.unsyncedFolders.delete(folder);
      await this.data.disk.removeFolderIfEmpty(folder);
    }
  }

  private found(path: string, size: number): void {
    const [, digits, isLost] = FILE_NAME.exec(basename(path)) ?? [];
    if (digits === undefined) return;
    const number = Number(digits);
    this.nextNumber = Math.max(this.nextNumber, number + 1);
    if (isLost) this.givenUp.set(number, path.slice(0, -LOST.length));
    else this.list(number, path, size);
  }

  private list(number: number, path: string, size: number): void {
    this.byteLength += size - (this.entries.get(number)?.size ?? 0);
    this.entries.set(number, { path, folder: dirname(path), size });
  }

  /** Readies a folder for a new name. */
  private async enter(folder: string): Promise<void> {
    this.data.checkHeld();
    if (!this.folders.has(folder)) await this.data.disk.makeFolder(folder);
    this.folders.add(folder);
    this.unsyncedFolders.add(folder);
  }
}
