import { toObjects } from '../../src/formats/objects.js';
import { gatewayChecks } from '../../src/gateway/gateway.js';
import { checkProject } from '../../src/project/check.js';
import { type ImportOptions, importWorkspace } from '../../src/project/fabric/import.js';
import type { Project } from '../../src/project/load.js';
import { Replay } from '../../src/project/replay/replay.js';
import { alertJson } from '../../src/rules/alert.js';
import { Engine } from '../../src/runtime/engine.js';
import { inputOf } from '../files/support.js';
import { projectOf } from '../project/support.js';
import { folderWith } from '../support/cli.js';

export const SCHEMA_FILE = 'Plant.Eventhouse/.children/Plant.KQLDatabase/DatabaseSchema.kql';
export const READINGS =
  '.create-merge table Readings (At:datetime, Device:string, Celsius:real, Limit:real, State:string)';

/** Imports these files, of which objects are written as JSON, and checks the project as `check` would. */
export async function imported(given: Record<string, unknown>, options?: ImportOptions) {
  const texts = Object.entries(given).map(([name, content]) => [
    name,
    typeof content === 'string' ? content : JSON.stringify(content),
  ]);
  const { files, remarks } = await importWorkspace(folderWith(Object.fromEntries(texts)), options);
  const project = projectOf(Object.fromEntries(files));
  await checkProject(new Engine(), project, gatewayChecks());
  const report = remarks.map(({ outcome, subject, reason }) => `${outcome}: ${subject}. ${reason}`).join('\n');
  return { project, config: project.config, files, report };
}

/** Feeds each table the same messages, in the order of their `At`. */
export async function replayed(project: Project, tables: string[], messages: object[], query?: string) {
  const text = messages.map((message) => JSON.stringify(message)).join('\n');
  const inputs = tables.map((table) => ({ table, input: inputOf('json', text, 10_000) }));
  const replay = await Replay.open(project, inputs, {
    time: 'At' in messages[0] ? 'todatetime(At)' : undefined,
    query,
  });
  const alerts: Record<string, unknown>[] = [];
  replay.engine.events.on('alerts', (raised) => alerts.push(...raised.map((alert) => JSON.parse(alertJson(alert)))));
  for await (const _ of replay.steps());
  const [rows] = (await replay.results()).map((result) => toObjects(result.schema, result.rows));
  return { alerts, rows };
}
