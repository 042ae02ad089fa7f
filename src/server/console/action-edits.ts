import * as z from 'zod';
import { expiryKey } from '../../actions/action.js';
import { invalid, unknownName } from '../../core/errors.js';
import { readSecrets, type Secrets, writeSecrets } from '../../project/secrets.js';
import { dataIn, literally, withSetting } from '../../settings/edit.js';
import { text } from '../../settings/text.js';
import { HttpError } from '../http/errors.js';
import type { ConsoleHost } from './host.js';
import { replaceFile, requireUnchanged, settingsText } from './project-edits.js';

const optional = text.optional();
const login = { username: optional, password: optional };

/** Fewer keys than the file takes. None of them names a file, so a token gives no way to read one. */
export const actionSchema = z
  .strictObject({
    webhook: z.strictObject({
      url: text,
      secret: optional,
      headers: z.record(text, text).optional(),
      body: optional,
      resolvedBody: optional,
      expiry: expiryKey,
    }),
    mqtt: z.strictObject({
      topic: text,
      payload: optional,
      resolvedPayload: optional,
      expiry: expiryKey,
      url: optional,
      ...login,
    }),
    email: z.strictObject({
      host: text,
      port: z.int().min(1).max(65_535).optional(),
      security: optional,
      from: text,
      to: z.union([text, z.array(text)]),
      ...login,
    }),
  })
  .partial()
  .refine((action) => Object.keys(action).length === 1, 'An action has exactly one of: webhook, mqtt, email.');

type NewAction = z.infer<typeof actionSchema>;

/** An address can hold a key or a password. */
const SECRET_KEYS = ['url', 'secret', 'password', 'headers'];

export function addAction(host: ConsoleHost, name: string, action: NewAction): Promise<string> {
  if (!/^[\p{L}\d][\p{L}\d _.-]{0,99}$/u.test(name))
    throw invalid("An action's name is up to 100 letters, digits, spaces, dots, hyphens and underscores.");
  if (host.project.actionNames.includes(name)) throw invalid(`Another action is named '${name}'.`);
  return writeAction(host, name, action);
}

/** Nothing of the old one stays, or its password could be sent to a new host. Without `action`, it is removed. */
export function replaceAction(host: ConsoleHost, name: string, action?: NewAction): Promise<string> {
  const { actionNames, rules } = host.project;
  if (!actionNames.includes(name)) throw new HttpError(404, unknownName('action', name, actionNames).message);
  const user = rules.find(({ definition }) => definition.actions?.includes(name));
  if (user && !action) throw invalid(`The rule '${user.definition.name}' sends to '${name}'. Change that first.`);
  return writeAction(host, name, action);
}

async function writeAction(host: ConsoleHost, name: string, action: NewAction | undefined): Promise<string> {
  const { files, configFile: file } = host.project;
  const path = ['actions', name];
  const original = settingsText(files, file.name);
  const old = dataIn(file.name, original, path);
  requireUnchanged(`The action '${name}'`, file, dataIn(file.name, file.text, path), old);
  const stored = readSecrets(files);
  const added: Secrets = {};
  const keep = (key: string, secret: string): string => {
    const stem = `ACTION_${name}_${key}`.toUpperCase().replace(/\W+/g, '_');
    let variable = stem;
    for (let count = 2; variable in { ...process.env, ...stored, ...added }; count++) variable = `${stem}_${count}`;
    added[variable] = secret;
    return `\${${variable}}`;
  };
  const edited = withSetting(file.name, original, path, action && withoutSecrets(action, keep));
  const candidates = [
    ...Object.keys(added),
    ...Object.keys(stored).filter((each) => reads(JSON.stringify(old ?? ''), each)),
  ];
  // The secrets come first, so that a power cut leaves no file that names a missing one.
  if (Object.keys(added).length > 0) writeSecrets(files, { ...stored, ...added });
  try {
    await replaceFile(host, file.name, original, edited);
  } finally {
    const settings = settingsText(files, file.name);
    const unused = candidates.filter((variable) => !reads(settings, variable));
    if (unused.length > 0)
      writeSecrets(
        files,
        Object.fromEntries(Object.entries(readSecrets(files)).filter(([key]) => !unused.includes(key))),
      );
  }
  return file.name;
}

function reads(settings: string, variable: string): boolean {
  return settings.includes(`\${${variable}}`);
}

/** `keep` takes each secret, and gives what stands for it. */
function withoutSecrets(settings: object, keep: (key: string, secret: string) => string, isSecret = false): object {
  const entries = Object.entries(settings).map(([key, value]) => {
    const holdsSecret = isSecret || SECRET_KEYS.includes(key);
    if (typeof value === 'object' && !Array.isArray(value)) return [key, withoutSecrets(value, keep, holdsSecret)];
    return [key, holdsSecret ? keep(key, value) : literally(value)];
  });
  return Object.fromEntries(entries);
}
