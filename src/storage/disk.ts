import { closeSync, constants, openSync, readFileSync, readSync, statfsSync } from 'node:fs';
import { chmod, type FileHandle, mkdir, open, readdir, rename, rm, rmdir, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { lockFolder, lockIdOf, type Unlock } from './lock.js';

export interface DiskFile {
  /** Writes all of the bytes or throws, perhaps having written some. */
  write(bytes: Uint8Array, position: number): Promise<void>;
  truncate(length: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export interface ByteRange {
  readonly start: number;
  readonly byteLength: number;
  /** Memory that the bytes may be put at the start of. */
  readonly into?: Buffer;
}

export interface Space {
  readonly free: number;
  readonly total: number;
}

/** All that storage asks of a file system. A file's bytes last once it is synced, and its name once its folder is. */
export interface Disk {
  /** Makes a folder, with its parents, that lasts and that only its owner can enter. */
  makeFolder(path: string): Promise<void>;
  /** Gives nothing if another holder has the folder. */
  lock(folder: string): Promise<Unlock | undefined>;
  /** Changes when the folder is removed or replaced. */
  lockIdOf(folder: string): string | undefined;
  /** The size of each file, by name. */
  list(folder: string): Promise<Map<string, number>>;
  /** The names of the folders in a folder. */
  folders(folder: string): Promise<string[]>;
  /** It is synchronous because a query's scan is. A range that passes the file's end gives fewer bytes. */
  read(path: string, range?: ByteRange): Buffer;
  /** Makes the file if there is none, and keeps its bytes if there is. `syncsEachWrite` is a promise by the caller. */
  open(path: string, syncsEachWrite?: boolean): Promise<DiskFile>;
  rename(from: string, to: string): Promise<void>;
  /** A file that is already gone is no error. */
  remove(path: string): Promise<void>;
  removeFolderIfEmpty(path: string): Promise<void>;
  syncFolder(path: string): Promise<void>;
  space(folder: string): Space;
}

/** Changes a file, syncs it and closes it. */
export async function changeFile(disk: Disk, path: string, change: (file: DiskFile) => Promise<void>): Promise<void> {
  const file = await disk.open(path);
  try {
    await change(file);
    await file.sync();
  } finally {
    await file.close();
  }
}

export const nodeDisk: Disk = {
  async makeFolder(path) {
    const first = await mkdir(path, { recursive: true, mode: 0o700 });
    // A mounted volume may belong to another user. The files in it are private all the same.
    if (first === undefined) return chmod(path, 0o700).catch(() => {});
    for (let made = path; made.length >= first.length; made = dirname(made)) await this.syncFolder(dirname(made));
  },
  lock: lockFolder,
  lockIdOf,
  async list(folder) {
    const names = await readdir(folder);
    return new Map(
      await Promise.all(names.map(async (name) => [name, (await stat(`${folder}/${name}`)).size] as const)),
    );
  },
  async folders(folder) {
    const entries = await readdir(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
  },
  read: (path, range) => (range ? readRange(path, range) : readFileSync(path)),
  async open(path, syncsEachWrite) {
    // Writing and syncing in one call spares a wait for the busy main thread. Only Linux's flag flushes the drive too.
    const writesThrough = syncsEachWrite === true && process.platform === 'linux';
    const flags = constants.O_WRONLY | constants.O_CREAT | (writesThrough ? constants.O_DSYNC : 0);
    return fileOf(await open(path, flags, 0o600), writesThrough);
  },
  rename,
  remove: (path) => rm(path, { force: true }),
  async removeFolderIfEmpty(path) {
    if ((await readdir(path)).length === 0) await rmdir(path);
  },
  async syncFolder(path) {
    // Windows cannot sync a folder.
    if (process.platform === 'win32') return;
    const folder = await open(path, 'r');
    await folder.sync().finally(() => folder.close());
  },
  space(folder) {
    const { bavail, blocks, bsize } = statfsSync(folder);
    return { free: bavail * bsize, total: blocks * bsize };
  },
};

function readRange(path: string, { start, byteLength, into }: ByteRange): Buffer {
  const bytes = into ?? Buffer.allocUnsafe(byteLength);
  const file = openSync(path, 'r');
  try {
    let length = 0;
    for (let count = 1; count > 0 && length < byteLength; length += count)
      count = readSync(file, bytes, length, byteLength - length, start + length);
    return bytes.subarray(0, length);
  } finally {
    closeSync(file);
  }
}

function fileOf(handle: FileHandle, writesThrough: boolean): DiskFile {
  let needsSync = true;
  return {
    async write(bytes, position) {
      for (let done = 0; done < bytes.length; ) {
        done += (await handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
      }
    },
    truncate(length) {
      needsSync = true;
      return handle.truncate(length);
    },
    async sync() {
      if (needsSync) await handle.datasync();
      needsSync = !writesThrough;
    },
    close: () => handle.close(),
  };
}
