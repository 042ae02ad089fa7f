import { resolve } from 'node:path';
import { checkConnector, chosenBy, type TrialPart } from '../connector/connector.js';
import { systemClock } from '../core/clock.js';
import { type EdgehouseError, invalid, messageOf } from '../core/errors.js';
import { findMapping } from '../engine/commands/mappings.js';
import { coercer } from '../formats/coerce.js';
import { FaultSummary } from '../formats/files/faults.js';
import { diskInput } from '../formats/files/input.js';
import { FileRows } from '../formats/files/rows.js';
import { asKey } from '../formats/settings.js';
import type { RuleDefinition } from '../rules/definition.js';
import { writableTable } from '../runtime/inlet.js';
import type { SettingsFile } from '../settings/settings-file.js';
import { DatedPath, isDated } from './dated-path.js';
import { createOrigin, type ReferencesProject } from './origin.js';
import { untilCron } from './refresher.js';
import type { ReferenceConfig } from './settings.js';

type Trial = TrialPart<
  ReferencesProject & {
    readonly configFile: SettingsFile;
    readonly rules: readonly { readonly definition: RuleDefinition }[];
  }
> & { readonly errors: EdgehouseError[] };

/** Reads no file and asks no server, so that a gateway can start on its last good versions. */
export function checkReferences(trial: Trial): void {
  const tables = new Set<string>();
  for (const [index, config] of (trial.project.config.references ?? []).entries()) {
    const hasTable = trial.at(['references', index, 'table'], () => {
      if (tables.has(config.table)) throw invalid(`Another reference fills '${config.table}'.`);
      tables.add(config.table);
      checkTable(trial, config.table);
    });
    if (!hasTable) continue;
    const chosen = chosenBy(trial.project.connectors.origins, config);
    const create = (): unknown => createOrigin(trial.project, config, { clock: systemClock, log: () => {} });
    const about = { subject: `the reference '${config.table}'`, table: config.table };
    if (trial.at(['references', index, chosen.kind], create))
      checkConnector(trial, ['references', index], chosen, about);
    for (const [key, check] of Object.entries(checksOf(trial, config))) {
      const value = config[key as keyof ReferenceConfig];
      if (value !== undefined) trial.at(['references', index, key], () => check(String(value)));
    }
  }
}

/** A swap replaces rows, which nothing that only follows new rows could keep up with. */
function checkTable({ database, project, warnings }: Trial, name: string): void {
  const table = writableTable(database, name);
  const [view] = database.viewsOn(name);
  if (view) throw invalid(`The materialized view '${view.name}' cannot follow a reference table. Make it a function.`);
  const isWritten =
    project.config.sources?.some((source) => source.table === name) ||
    database.updatePolicies().some(({ target }) => target === table);
  if (isWritten)
    throw invalid(`A source or an update policy also writes to '${name}', and a refresh would drop those rows.`);
  const isWatched =
    project.rules.some(({ definition }) => definition.table === name) ||
    database.updatePolicies().some(({ source }) => source === table);
  if (isWatched)
    warnings.push(`A refresh of the reference table '${name}' sets off no update policy and no table rule.`);
}

function checksOf({ database }: Trial, config: ReferenceConfig): Record<string, (value: string) => unknown> {
  const table = database.table(config.table);
  const needsToken = (token: string) => (): void => {
    if (!config.file?.includes(token)) throw invalid(`This format is for a file with ${token} in its path.`);
  };
  return {
    dateFormat: needsToken('{date}'),
    timeFormat: needsToken('{time}'),
    cron: (cron) => untilCron(cron, database.host.moment().now),
    mapping: (name) => findMapping(database, table, name),
    timeZone: (timeZone) => coercer({ name: '', type: 'datetime' }, { timeZone }),
  };
}

/** For `edgehouse check`, after `checkReferences`: reads each plain file, and the newest version of each dated one. */
export async function checkReferenceFiles(trial: Trial): Promise<void> {
  const { project, errors, warnings } = trial;
  for (const [index, config] of (errors.length === 0 ? (project.config.references ?? []) : []).entries()) {
    try {
      if (config.file !== undefined) warnings.push(...(await faultsOf(trial, config, config.file)));
    } catch (error) {
      errors.push(project.configFile.errorAt(['references', index, 'file'], invalid(messageOf(error))));
    }
  }
}

async function faultsOf({ database, project }: Trial, config: ReferenceConfig, file: string): Promise<string[]> {
  const { directory } = project.files;
  const name = isDated(file) ? (await new DatedPath(directory, config).list()).at(-1)?.name : file;
  if (name === undefined) return [`No file matches ${file} yet. Edgehouse will wait for one before it takes events.`];
  const table = database.table(config.table);
  const mapping = config.mapping === undefined ? undefined : findMapping(database, table, config.mapping);
  const input = await diskInput(resolve(directory, name), name, config.format);
  const summary = new FaultSummary();
  const rows = await FileRows.open(input, table.schema, { ...config, mapping, setting: asKey });
  for await (const _ of rows.all(summary));
  return summary.lines();
}
