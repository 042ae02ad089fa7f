import { join } from 'node:path';
import { invalid } from '../core/errors.js';
import { folder, type ProjectFiles } from '../project/files.js';

export function defaultDataFolder(directory: string): string {
  return join(directory, '.edgehouse');
}

/** An empty folder can be served, but to check, test or export one is a slip. */
export function projectFolder(directory: string): ProjectFiles {
  const files = folder(directory);
  if (files.list().some((name) => /^edgehouse\.(?:ya?ml|json)|\.kql$/i.test(name))) return files;
  throw invalid(`${files.directory} has no edgehouse.yaml and no .kql file. Start a project with 'edgehouse init'.`);
}
