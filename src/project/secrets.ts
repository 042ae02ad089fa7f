// Secrets that were typed into the console lie in a file of their own, which only the owner can read and Git ignores.
// The settings name them with `${NAME}`, as they would any other secret.
import * as z from 'zod';
import { readJson } from '../settings/json.js';
import type { ProjectFiles } from './files.js';

export const SECRETS_NAME = '.edgehouse-secrets.json';
const IGNORE_NAME = '.gitignore';
const OWNER_ONLY = 0o600;

export type Secrets = Record<string, string>;

export function readSecrets(files: ProjectFiles): Secrets {
  if (!files.list().includes(SECRETS_NAME)) return {};
  return readJson(files.read(SECRETS_NAME), z.record(z.string(), z.string()), SECRETS_NAME);
}

export function writeSecrets(files: ProjectFiles, secrets: Secrets): void {
  const ignored = files.list().includes(IGNORE_NAME) ? files.read(IGNORE_NAME) : '';
  // The star takes in a draft that a power cut left behind.
  if (!ignored.includes(SECRETS_NAME))
    files.write(IGNORE_NAME, `${ignored.replace(/[^\n]$/, '$&\n')}${SECRETS_NAME}*\n`);
  files.write(SECRETS_NAME, `${JSON.stringify(secrets, undefined, 2)}\n`, OWNER_ONLY);
}
