import { join } from 'node:path';
import { folder } from '../../project/files.js';

const example = folder(join(import.meta.dirname, '..', '..', '..', 'examples', 'bikes'));

/** The text of the demo's project, by file name. The build puts it here: see scripts/build-console.ts. */
export const files: Readonly<Record<string, string>> = Object.fromEntries(
  example
    .list()
    .filter((name) => !name.startsWith('.') && name.includes('.'))
    .map((name) => [name, example.read(name)]),
);
