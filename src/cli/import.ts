import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { EdgehouseError, invalid } from '../core/errors.js';
import { gatewayChecks } from '../gateway/gateway.js';
import { checkProject } from '../project/check.js';
import type { Remark } from '../project/fabric/context.js';
import { importWorkspace } from '../project/fabric/import.js';
import { folder } from '../project/files.js';
import { loadProject, type Project, scriptsAmong } from '../project/load.js';
import { Engine } from '../runtime/engine.js';
import { counted } from './grid.js';
import { refuseTaken, writeNewProject } from './new-project.js';
import { plainLog, printable } from './terminal.js';

const REPORT_NAME = 'import-report.txt';

function reportText(remarks: readonly Remark[]): string {
  const items = [...new Set(remarks.map(({ item }) => item))];
  const lines = items.flatMap((name) => [
    name,
    ...remarks
      .filter(({ item }) => item === name)
      .map(({ outcome, subject, reason }) => `  ${outcome}: ${subject}. ${reason}`),
    '',
  ]);
  return lines.map(printable).join('\n');
}

/** The project as it would be, once it has passed the checks of `check`. */
async function checked(directory: string, files: ReadonlyMap<string, string>): Promise<Project> {
  try {
    const inMemory = {
      directory,
      list: () => [...files.keys()],
      read: (name: string) => files.get(name) ?? '',
      write() {},
    };
    const project = loadProject(inMemory, { environment: {} });
    await checkProject(new Engine(), project, gatewayChecks());
    return project;
  } catch (error) {
    if (!(error instanceof EdgehouseError)) throw error;
    throw invalid(`The project would not pass 'edgehouse check', so nothing was written.\n${error.message}`);
  }
}

export async function importCommand(
  from: string,
  directory: string,
  { database }: { database?: string },
): Promise<void> {
  const there = folder(directory);
  const scripts = new Map(
    (existsSync(directory) ? scriptsAmong(there.list()) : []).map((name) => [name, there.read(name)]),
  );
  refuseTaken(directory, []);
  const { files, remarks } = await importWorkspace(from, { database, scripts });
  refuseTaken(directory, [...files.keys()]);
  const { commands, config, rules } = await checked(resolve(directory), new Map([...scripts, ...files]));
  const report = reportText(remarks);
  if (report) files.set(REPORT_NAME, report);
  writeNewProject(directory, files);
  const tiles =
    config.dashboards?.flatMap(({ tiles = [], pages = [{ tiles }] }) => pages.flatMap((page) => page.tiles)) ?? [];
  const counts = [
    counted(commands.length, 'command'),
    counted(config.sources?.length ?? 0, 'source'),
    counted(rules.length, 'rule'),
    counted(tiles.length, 'tile'),
    counted(config.savedQueries?.length ?? 0, 'saved query', 'saved queries'),
  ];
  process.stderr.write(report && `\n${report}`);
  plainLog('info', `\nImported ${counts.join(', ')}.${report && ` The list above is also in ${REPORT_NAME}.`}`);
}
