import { rowsOf } from '../columns/batch.js';
import { invalid } from '../core/errors.js';
import { exportScript } from '../engine/commands/export.js';
import { loadProject, type Project } from '../project/load.js';
import { openOffline } from '../project/offline.js';
import type { Recipients } from '../rules/reflex/binding.js';
import { toReflex } from '../rules/reflex/export.js';
import { Client, type ServerOptions } from './client.js';
import { counted } from './grid.js';
import { projectFolder } from './project-folder.js';
import { serverTarget } from './query/target.js';
import { plainLog, printableLines } from './terminal.js';

export interface ExportOptions extends ServerOptions {
  readonly rules?: boolean;
  readonly workspace?: string;
  readonly item?: string;
  readonly teams?: string;
}

const GUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

export async function exportCommand(directory: string | undefined, options: ExportOptions): Promise<void> {
  if (!options.rules && (options.workspace ?? options.item ?? options.teams) !== undefined) {
    throw invalid('--workspace, --item and --teams go with --rules.');
  }
  if (options.url !== undefined && directory !== undefined) throw invalid('Give a folder or --url, and not both.');
  const text = options.url === undefined ? await fromFolder(directory ?? '.', options) : await fromServer(options);
  process.stdout.write(process.stdout.isTTY ? printableLines(text) : text);
}

async function fromServer(options: ServerOptions): Promise<string> {
  const [{ schema, rows }] = await serverTarget(new Client(options))('.show database schema as csl script');
  return rowsOf(rows, schema)
    .map(([command]) => `${command}\n`)
    .join('\n');
}

async function fromFolder(directory: string, options: ExportOptions): Promise<string> {
  const project = loadProject(projectFolder(directory), { isOffline: true });
  const engine = await openOffline(project, { log: plainLog });
  await engine.close();
  const { database, clock } = engine;
  if (!options.rules) return exportScript(database);
  const { entities, exported, refusals, notes } = toReflex(
    project.rules.map(({ definition }) => definition),
    {
      catalog: database,
      workspaceId: idOf('--workspace', options.workspace, 'the Fabric workspace'),
      itemId: idOf('--item', options.item, 'the KQL database'),
      now: clock.now(),
      emails: emailsOf(project),
      teams: options.teams,
    },
  );
  for (const { rule, text } of notes) plainLog('info', `Exported '${rule}', with a difference: ${text}`);
  for (const { rule, text } of refusals) plainLog('warn', `Left out '${rule}': ${text}`);
  if (exported === 0) throw invalid('The project has no rule that Activator can express.');
  plainLog(
    'info',
    `Exported ${exported} of ${counted(project.rules.length, 'rule')}. Activator polls, so its alerts come minutes later.`,
  );
  return `${JSON.stringify(entities, null, 2)}\n`;
}

function idOf(flag: string, value: string | undefined, what: string): string {
  if (value === undefined || !GUID.test(value))
    throw invalid(`--rules needs ${flag}, the id of ${what}. It is a GUID in its URL.`);
  return value.toLowerCase();
}

/** Activator takes bare addresses. An action whose addresses wait for the environment has none to give. */
function emailsOf({ config }: Project): Map<string, Recipients> {
  const addresses = (texts: string | string[] = []): string[] => String(texts).match(/[^\s<>,;"]+@[^\s<>,;"]+/g) ?? [];
  return new Map(
    Object.entries(config.actions ?? {}).flatMap(([name, { email }]) =>
      email && !/\$\{/.test(`${email.to}${email.cc}`)
        ? [[name, { to: addresses(email.to), cc: addresses(email.cc) }]]
        : [],
    ),
  );
}
