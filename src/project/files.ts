import {
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid, overLimit } from '../core/errors.js';

/** A project's folder. The demo's is inside the program, and others are on disk. */
export interface ProjectFiles {
  /** What relative paths start from. */
  readonly directory: string;
  /** The names of the files at its top, or in a folder of it. */
  list(folder?: string): string[];
  read(path: string): string;
  /** Replaces a file whole, or not at all. Without a `mode`, it keeps the one that it has. */
  write(path: string, text: string, mode?: number): void;
}

const MAX_FILE_BYTES = 16 * 1024 * 1024;

const CAUSES = new Map([
  ['ENOENT', 'it does not exist'],
  ['ENOTDIR', 'it is not a folder'],
  ['EISDIR', 'it is a folder'],
  ['EACCES', 'permission is denied'],
  ['EROFS', 'its disk is read-only'],
  ['ENOSPC', 'its disk is full'],
  ['ERR_ENCODING_INVALID_ENCODED_DATA', 'it is not UTF-8 text. Save it as UTF-8'],
]);

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const cause = CAUSES.get((error as NodeJS.ErrnoException).code ?? '');
    throw cause ? invalid(`Cannot read ${path}: ${cause}.`) : error;
  }
}

/** A lone CR becomes a line feed. The YAML parser would read on, and take a whole file for its first comment. */
export function readText(path: string): string {
  return reading(path, () => {
    if (statSync(path).size > MAX_FILE_BYTES) throw overLimit(`The size of ${path}`, '16 MB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r(?!\n)/g, '\n');
  });
}

/** A link stays a link, and a file that holds secrets stays as private as it was. */
function writeText(path: string, text: string, wantedMode?: number): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const draft = `${target}.new`;
  try {
    rmSync(draft, { force: true });
    const mode = wantedMode ?? statSync(target, { throwIfNoEntry: false })?.mode;
    writeFileSync(draft, text, { flag: 'wx', flush: true, mode });
    renameSync(draft, target);
  } catch (error) {
    const { code = 'the disk failed' } = error as NodeJS.ErrnoException;
    throw invalid(`Cannot write ${path}: ${CAUSES.get(code) ?? code}.`);
  }
}

export function folder(path: string): ProjectFiles {
  const directory = resolve(path);
  return {
    directory,
    list: (inner = '') => reading(join(path, inner), () => readdirSync(join(directory, inner))),
    read: (file) => readText(resolve(directory, file)),
    write: (file, text, mode) => writeText(resolve(directory, file), text, mode),
  };
}
