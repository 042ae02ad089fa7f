import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { invalid, messageOf } from '../core/errors.js';
import { CONFIG_NAMES } from '../project/load.js';
import { JSON_SCHEMA_NAME, jsonSchemaText } from '../project/schema.js';

/** A link that leads nowhere counts. */
function isThere(directory: string, name: string): boolean {
  try {
    return Boolean(lstatSync(join(directory, name)));
  } catch {
    return false;
  }
}

/** Throws if the folder has one of these files, or is a project already. */
export function refuseTaken(directory: string, names: readonly string[]): void {
  const taken = [...new Set([...CONFIG_NAMES, ...names])].filter((name) => isThere(directory, name));
  if (taken.length > 0) throw invalid(`${directory} has ${taken.join(', ')} already. Nothing was written.`);
}

/** Adds what every project has, and prints each path. It overwrites nothing. */
export function writeNewProject(directory: string, own: ReadonlyMap<string, string>): void {
  const files = new Map([...own, [JSON_SCHEMA_NAME, jsonSchemaText()]]);
  refuseTaken(directory, [...files.keys()]);
  if (!isThere(directory, '.gitignore')) files.set('.gitignore', '.edgehouse/\n');
  for (const [name, text] of files) {
    const path = join(directory, name);
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
    } catch (error) {
      throw invalid(`Cannot write ${path}: ${messageOf(error)}.`);
    }
    process.stdout.write(`${path}\n`);
  }
}
