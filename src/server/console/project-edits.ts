// The console changes a project by editing its files and reloading, so that the files stay the one truth. An edit reads
// and writes a file in one turn, and touches only its own entry, so whatever else was changed on the disk stays.
import { isDeepStrictEqual } from 'node:util';
import { attempt, invalid, messageOf } from '../../core/errors.js';
import { applyRules } from '../../project/apply.js';
import type { ProjectFiles } from '../../project/files.js';
import type { SettingsFile } from '../../settings/settings-file.js';
import { HttpError } from '../http/errors.js';
import type { ConsoleHost } from './host.js';
import { withoutExcerpts, withoutUrls } from './problems.js';

/** A project needs no settings file, so one that is missing is empty. */
export function settingsText(files: ProjectFiles, name: string): string {
  return name.includes('/') || files.list().includes(name) ? files.read(name) : '';
}

/** Throws unless an entry is on the disk as it was when the project was loaded. Both have each `${NAME}` unread. */
export function requireUnchanged(what: string, file: SettingsFile, loaded: unknown, onDisk: unknown): void {
  if (isDeepStrictEqual(loaded, onDisk)) return;
  throw new HttpError(
    409,
    `${what} was changed in ${file.name} since the project was loaded. Reload the project first.`,
  );
}

/** Writes a file and reloads the project. If that is refused, the file is put back. Two calls must not overlap. */
export async function replaceFile(host: ConsoleHost, name: string, original: string, edited: string): Promise<void> {
  const { files } = host.project;
  files.write(name, edited);
  try {
    await host.tryReload();
  } catch (error) {
    const reason = withoutExcerpts(withoutUrls(messageOf(error)));
    if (attempt(() => files.read(name)) !== edited)
      throw invalid(`The project would not load. ${name} was edited meanwhile, so this change stays in it.\n${reason}`);
    files.write(name, original);
    // A reload that failed on a listener has already put the new rules to work.
    attempt(() => applyRules(host.engine, host.project));
    throw invalid(`Nothing was changed, because the project would not load.\n${reason}`);
  }
}
