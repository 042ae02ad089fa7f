import { checkConnector, chosenBy } from '../connector/connector.js';
import { invalid, unknownName } from '../core/errors.js';
import type { Database } from '../engine/database/database.js';
import { loadFormat } from '../formats/registry.js';
import { checkSparkplug } from '../net/mqtt/sparkplug.js';
import type { RuleDefinition } from '../rules/definition.js';
import { RuleEngine } from '../rules/rule-engine.js';
import { RuleError } from '../rules/rule-error.js';
import { ALERTS } from '../runtime/alerts-table.js';
import type { Engine } from '../runtime/engine.js';
import { Inlet, writableTable } from '../runtime/inlet.js';
import { allOf } from '../settings/settings-file.js';
import { inletOptionsOf } from '../sources/settings.js';
import type { SourceConnector } from '../sources/source.js';
import { checkScripts } from './check-scripts.js';
import type { Project } from './load.js';
import { Trial } from './trial.js';

/** A check of settings that a layer above this one knows about. */
export type ProjectCheck = (trial: Trial) => void | Promise<void>;

/** Changes nothing. Throws every error that the project has, as one. */
export async function tryProject(
  engine: Engine,
  project: Project,
  further: readonly ProjectCheck[] = [],
): Promise<Trial> {
  const trial = new Trial(project, engine);
  await checkScripts(engine, trial);
  for (const check of [checkSources, checkRules, ...further]) await check(trial);
  if (trial.errors.length > 0) throw allOf(trial.errors);
  return trial;
}

/** For a project that will not be applied: gives all its warnings, unless it throws as `tryProject` does. */
export async function checkProject(
  engine: Engine,
  project: Project,
  further?: readonly ProjectCheck[],
): Promise<string[]> {
  const { commandWarnings, warnings } = await tryProject(engine, project, further);
  return [...commandWarnings, ...warnings];
}

async function checkSources(trial: Trial): Promise<void> {
  const { database, project } = trial;
  const names = new Set<string>();
  for (const [index, source] of (project.config.sources ?? []).entries()) {
    const chosen = chosenBy<SourceConnector>(project.connectors.sources, source);
    const options = inletOptionsOf(source, chosen.connector);
    checkConnector(trial, ['sources', index], chosen, { subject: `the source '${source.name}'`, table: source.table });
    await loadFormat(options.format);
    if (!trial.at(['sources', index, 'table'], () => checkTakesRows(database, source.table))) continue;
    const check = (): unknown => {
      if (names.has(source.name)) throw invalid(`Another source is named '${source.name}'.`);
      names.add(source.name);
      trial.warnings.push(...checkSparkplug(source));
      return new Inlet(database, options);
    };
    const reads = ['mapping', 'timeZone'].map((key) => ['sources', index, key]);
    trial.at(['sources', index], check, project.configFile, reads);
  }
}

function checkTakesRows(database: Database, name: string): void {
  const table = writableTable(database, name);
  if (database.keepsRows(table) || database.targetsOf(table).length > 0) return;
  throw invalid(
    `'${name}' has softdelete = 0s and no update policy reads it, so it would refuse every row. Give it a period such as 1m.`,
  );
}

/** Alerts on alerts could go on for ever. */
export function checkRuleTable({ name, table }: RuleDefinition): void {
  if (table === ALERTS)
    throw new RuleError(name, ['table'], invalid(`A rule cannot watch ${ALERTS}. Use a query rule.`));
}

function checkRules(trial: Trial): void {
  const { database, project } = trial;
  const rules = new RuleEngine({ catalog: database, origin: '', onError: () => {} });
  const actions = project.actionNames;
  const names = new Set<string>();
  for (const { definition, file, path } of project.rules) {
    const check = (): void => {
      if (names.has(definition.name)) throw invalid(`Another rule is named '${definition.name}'.`);
      names.add(definition.name);
      checkRuleTable(definition);
      const columns = rules.check(definition);
      if (columns) trial.alertColumns.set(definition.name, columns);
    };
    trial.at(path, check, file);
    for (const [index, action] of (definition.actions ?? []).entries()) {
      if (!actions.includes(action))
        trial.errors.push(file.errorAt([...path, 'actions', index], unknownName('action', action, actions)));
    }
  }
}
