import { readdir } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { EdgehouseError, invalid, messageOf } from '../core/errors.js';
import { BACKUP_PATH, BACKUP_TYPE, receiveBackup } from '../storage/backup.js';
import { nodeDisk } from '../storage/disk.js';
import { DataFolder } from '../storage/folder.js';
import { Client, type ServerOptions } from './client.js';
import { Progress } from './progress.js';

/** Where there is no terminal for a bar, a line tells this often how far it has come. */
const LINE_MILLISECONDS = 5000;

export async function backupCommand(destination: string, options: ServerOptions): Promise<void> {
  if (destination === '') throw invalid('Name a new folder for the backup.');
  const target = new DataFolder(nodeDisk, resolve(destination));
  await checkUnused(target);
  const stream = await new Client(options).stream(BACKUP_PATH, BACKUP_TYPE);
  const progress = new Progress();
  let lastLine = performance.now();
  const show = (bytes: number, total: number): void => {
    progress.show(bytes, total);
    if (process.stderr.isTTY || performance.now() - lastLine < LINE_MILLISECONDS) return;
    lastLine = performance.now();
    process.stderr.write(`${sizeText(bytes)} of ${sizeText(total)}\n`);
  };
  let bytes: number;
  try {
    bytes = await receiveBackup(target, stream, show);
  } catch (error) {
    const left =
      (await namesIn(target.path)).length > 0 ? ` Remove ${target.path}, which Edgehouse will not open.` : '';
    throw new EdgehouseError('failed', `The backup failed: ${messageOf(error).replace(/\.$/, '')}.${left}`);
  } finally {
    progress.clear();
  }
  process.stdout.write(`Backed up ${sizeText(bytes)} to ${target.path}.\n`);
}

async function checkUnused({ path, unfinishedBackup }: DataFolder): Promise<void> {
  const names = await namesIn(path);
  if (names.includes(basename(unfinishedBackup)))
    throw invalid(
      `${path} is a backup that was cut short, or is still being written. Remove it, or name another folder.`,
    );
  if (names.length > 0) throw invalid(`${path} is not empty. Name a new folder for the backup.`);
}

/** The root of a new file system has `lost+found`, and is as good as empty. */
async function namesIn(folder: string): Promise<string[]> {
  try {
    return (await readdir(folder)).filter((name) => name !== 'lost+found');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw invalid(`The backup cannot go to ${folder}: ${messageOf(error)}.`);
  }
}

function sizeText(bytes: number): string {
  return bytes < 1e5 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
