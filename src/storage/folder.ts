import { join } from 'node:path';
import { EdgehouseError } from '../core/errors.js';
import type { Disk } from './disk.js';
import type { Unlock } from './lock.js';

export function numberedName(number: number, extension: string): string {
  return `${String(number).padStart(10, '0')}${extension}`;
}

/** Files of one kind, told apart by a number that only rises. */
export class NumberedFiles {
  constructor(
    private readonly disk: Disk,
    readonly folder: string,
    private readonly extension: string,
  ) {}

  pathOf(number: number): string {
    return join(this.folder, numberedName(number, this.extension));
  }

  /** The size of each, in order of number. With a suffix, those of the files that were renamed to end in it. */
  async sizes(suffix = ''): Promise<Map<number, number>> {
    const files = [...(await this.disk.list(this.folder))]
      .filter(([name]) => /^\d{10}/.test(name) && name.slice(10) === this.extension + suffix)
      .map(([name, size]): [number, number] => [Number(name.slice(0, 10)), size]);
    return new Map(files.sort(([left], [right]) => left - right));
  }
}

/** A file of a data folder, for a backup. */
export interface FileCopy {
  readonly path: string;
  readonly size: number;
  /** It reads about this much for each step, and throws if the file is damaged. */
  read(pieceBytes: number): Iterable<Buffer>;
}

/** Where each thing lies in a data folder. docs/data-folder.md describes it. */
export class DataFolder {
  readonly checkpoint: string;
  readonly syncMark: string;
  readonly segments: NumberedFiles;
  readonly blocks: NumberedFiles;
  /** It is there while the folder is a backup that has not been written to its end. */
  readonly unfinishedBackup: string;
  /** It has a folder of chunks for each table. */
  readonly tables: string;
  readonly format1Chunks: string;
  private lockId: string | undefined;

  constructor(
    readonly disk: Disk,
    readonly path: string,
  ) {
    this.checkpoint = join(path, 'checkpoint');
    this.syncMark = join(path, 'synced');
    this.segments = new NumberedFiles(disk, join(path, 'log'), '.log');
    this.blocks = new NumberedFiles(disk, join(path, 'state'), '.blocks');
    this.unfinishedBackup = join(path, 'unfinished-backup');
    this.tables = join(path, 'tables');
    this.format1Chunks = join(path, 'chunks');
  }

  /** Throws if another process has the folder. */
  async lock(): Promise<Unlock> {
    const { disk, path } = this;
    const unlock = await disk.lock(path);
    if (!unlock) {
      throw new EdgehouseError(
        'unavailable',
        `The data folder ${path} is in use: another Edgehouse has locked it. Stop that one, or use another folder.`,
      );
    }
    this.lockId = disk.lockIdOf(path);
    return unlock;
  }

  /** Writes to a removed file succeed and are lost, and the folder's name may by now be another process's. */
  checkHeld(): void {
    if (this.disk.lockIdOf(this.path) !== this.lockId)
      throw new Error('the folder or its lock was removed or moved while in use. Put it back, or restart Edgehouse');
  }
}

/** `problem` follows the file's name, and `otherwise` says how to go on without a backup. */
export function damaged(path: string, problem: string, otherwise: string): EdgehouseError {
  return new EdgehouseError(
    'failed',
    `The data file ${path} ${problem}. Nothing was deleted. Restore the data folder from a backup or, ${otherwise}.`,
  );
}

export function cutShort({ path }: DataFolder): EdgehouseError {
  const reason = `The data folder ${path} is a backup that was cut short, and lacks data. Remove it, and use a whole one.`;
  return new EdgehouseError('failed', reason);
}

/** For the checkpoint and its blocks. */
export function damagedState(path: string, problem: string): EdgehouseError {
  return damaged(
    path,
    problem,
    'to start empty, move the data folder away. Each folder in its `tables` is Parquet, which `edgehouse query --table NAME=FOLDER` reads',
  );
}
