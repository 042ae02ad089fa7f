import * as z from 'zod';
import { EdgehouseError, invalid, type Span } from '../core/errors.js';
import { connectors } from '../net/registry.js';
import { parseScriptFile } from '../parser/parse.js';
import { type RuleDefinition, ruleSchema } from '../rules/definition.js';
import type { KeyPath } from '../settings/mistakes.js';
import { allOf, SettingsFile } from '../settings/settings-file.js';
import type { ProjectFiles } from './files.js';
import { type Config, configSchema } from './schema.js';
import { flattened, type ScriptCommand } from './script.js';
import { readSecrets } from './secrets.js';

export const CONFIG_NAMES = ['edgehouse.yaml', 'edgehouse.yml', 'edgehouse.json'];

/** What `replay`, `test` and `export` connect to nothing with, and so need no environment for. */
const ONLINE_SECTIONS: readonly unknown[] = ['listen', 'tokens', 'sources', 'actions', 'forward'];
const ORIGIN_KEYS: readonly unknown[] = [...Object.keys(connectors.origins), 'headers'];

/** Offline, a reference's origin is needed only once it is opened. */
function canWait([section, , key]: KeyPath): boolean {
  return ONLINE_SECTIONS.includes(section) || (section === 'references' && ORIGIN_KEYS.includes(key));
}

export interface ProjectRule {
  readonly definition: RuleDefinition;
  readonly file: SettingsFile;
  readonly path: KeyPath;
}

/** A folder that has been read and parsed. Its names have not been checked against a database yet. */
export interface Project {
  readonly files: ProjectFiles;
  readonly configFile: SettingsFile;
  readonly config: Config;
  /** Those that its settings can name. */
  readonly connectors: typeof connectors;
  /** Those of all its scripts, in order. */
  readonly commands: readonly ScriptCommand[];
  /** For each script that has queries between its commands, where they are. */
  readonly passedOver: readonly (readonly Span[])[];
  /** Those of the configuration, and then those of the rule files. */
  readonly rules: readonly ProjectRule[];
  /** Also those of actions that were left out of `config`. */
  readonly actionNames: readonly string[];
  /** By table, the variable that a reference lacks, and without which its origin cannot be opened. */
  readonly unsetOrigins: ReadonlyMap<string, EdgehouseError | undefined>;
}

export interface LoadOptions {
  /** Nothing will listen or be sent. In the settings for that, a `${NAME}` that is not set stays as it is written. */
  readonly isOffline?: boolean;
  readonly environment?: NodeJS.ProcessEnv;
  /** Takes the mistakes in settings. What has one is left out of the project, so that the rest can be checked. */
  readonly mistakes?: EdgehouseError[];
}

/** Throws every error that it finds, as one. */
export function loadProject(files: ProjectFiles, options: LoadOptions = {}): Project {
  const { isOffline = false } = options;
  const environment = { ...(!isOffline && readSecrets(files)), ...(options.environment ?? process.env) };
  const names = files.list().sort();
  const configFile = openConfig(files, names);
  const actionNames = configFile.keysAt('actions');
  const errors: EdgehouseError[] = [];
  const read = <T>(file: SettingsFile, schema: z.ZodType<T>, empty: unknown): T => {
    const unset = file.substitute(environment);
    const needed = unset.filter(({ path }) => !isOffline || !canWait(path));
    errors.push(...needed.map(({ error }) => error));
    const placeholders = new Set(unset.map(({ path }) => JSON.stringify(path)));
    return file.readValid(schema, empty, (path, error) => {
      if (!placeholders.has(JSON.stringify(path))) errors.push(error);
    });
  };
  const config = read(configFile, configSchema, {});

  let isReadable = true;
  const fromFiles = <T>(key: string, paths: readonly string[], parse: (name: string, text: string) => T[]): T[] =>
    paths.flatMap((path, index) => {
      try {
        const text = configFile.attempt([key, index], () => files.read(path));
        return parse(path, text);
      } catch (error) {
        if (!(error instanceof EdgehouseError)) throw error;
        errors.push(error);
        isReadable = false;
        return [];
      }
    });
  const scripts = config.database ?? scriptsAmong(names);
  const parsed = fromFiles('database', scripts, (name, text) => [parseScriptFile({ name, text })]);
  const commands = parsed.flatMap((script) => flattened(script.commands));
  const passedOver = parsed.map((script) => script.queries).filter((queries) => queries.length > 0);
  const rules = [
    ...(config.rules ?? []).map((definition, index) => ({ definition, file: configFile, path: ['rules', index] })),
    ...fromFiles('ruleFiles', config.ruleFiles ?? [], (name, text) => {
      const file = new SettingsFile(name, text);
      return read(file, z.array(ruleSchema), []).map((definition, index) => ({ definition, file, path: [index] }));
    }),
  ];
  // Without one of its scripts, every name in it would be reported as unknown.
  if (options.mistakes && isReadable) options.mistakes.push(...errors);
  else if (errors.length > 0) throw allOf(errors);
  const unsetOrigins = new Map(
    config.references?.map(({ table }, index) => [table, configFile.unsetUnder(['references', index])]),
  );
  return { files, configFile, config, connectors, commands, passedOver, rules, actionNames, unsetOrigins };
}

/** Those that a project runs if it lists none. */
export function scriptsAmong(names: readonly string[]): string[] {
  return names.filter((name) => /^[^.].*\.kql$/i.test(name)).sort();
}

function openConfig(files: ProjectFiles, names: readonly string[]): SettingsFile {
  const [name, rival] = CONFIG_NAMES.filter((candidate) => names.includes(candidate));
  if (rival) throw invalid(`The project has both ${name} and ${rival}. Keep one.`);
  if (name) return new SettingsFile(name, files.read(name));
  const misnamed = names.find((other) => /^edgehouse\.(?:ya?ml|json)(?:\.txt)?$/i.test(other));
  if (misnamed) throw invalid(`Rename ${misnamed} to one of: ${CONFIG_NAMES.join(', ')}.`);
  return new SettingsFile(CONFIG_NAMES[0], '');
}
