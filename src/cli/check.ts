import { EdgehouseError } from '../core/errors.js';
import { gatewayChecks } from '../gateway/gateway.js';
import { checkProject } from '../project/check.js';
import { loadProject, type Project } from '../project/load.js';
import { loadTests } from '../project/testing/cases.js';
import { checkReferenceFiles } from '../references/check.js';
import { Engine } from '../runtime/engine.js';
import { readStoredSchema } from '../runtime/stored-schema.js';
import { allOf } from '../settings/settings-file.js';
import { counted } from './grid.js';
import { defaultDataFolder, projectFolder } from './project-folder.js';
import { plainLog } from './terminal.js';

export async function checkCommand(directory: string, { data }: { data?: string }): Promise<void> {
  const files = projectFolder(directory);
  const errors: EdgehouseError[] = [];
  const noting = async <T>(check: () => T[] | Promise<T[]>): Promise<T[]> => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      errors.push(error);
      return [];
    }
  };
  const project = loadProject(files, { mistakes: errors });
  // A gateway starts without these files, on its last good versions. Here there are none to fall back on.
  const checks = [...gatewayChecks(), ...(errors.length === 0 ? [checkReferenceFiles] : [])];
  const warnings = await noting(() => checkProject(new Engine(), project, checks));
  if (errors.length === 0) warnings.push(...(await noting(() => checkStored(project, directory, data))));
  const tests = await noting(() => loadTests(files));
  for (const warning of new Set(warnings)) plainLog('warn', warning);
  if (errors.length > 0) throw allOf(errors);
  const counts = [
    counted(project.commands.length, 'command'),
    counted(project.config.sources?.length ?? 0, 'source'),
    counted(project.rules.length, 'rule'),
    counted(project.actionNames.length, 'action'),
    counted(tests.length, 'test'),
  ];
  process.stdout.write(`No errors in ${counts.join(', ')}.\n`);
}

/** A project that is sound by itself may still be one that the stored tables cannot be changed to. */
async function checkStored(project: Project, directory: string, data: string | undefined): Promise<string[]> {
  const path = data ?? defaultDataFolder(directory);
  const stored = await readStoredSchema(path);
  if (!stored)
    return data === undefined ? [] : [`${path} holds no data, so there is no stored schema to compare with.`];
  try {
    return await checkProject(stored, project, gatewayChecks());
  } catch (error) {
    if (!(error instanceof EdgehouseError)) throw error;
    throw new EdgehouseError(error.kind, `The project does not fit the data in ${path}.\n${error.message}`);
  }
}
