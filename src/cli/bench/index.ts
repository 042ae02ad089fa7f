import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EdgehouseError, invalid, messageOf } from '../../core/errors.js';
import { FaultSummary } from '../../formats/files/faults.js';
import type { FileOptions } from '../../formats/files/options.js';
import { applyRules, applyScripts } from '../../project/apply.js';
import { checkProject } from '../../project/check.js';
import { folder } from '../../project/files.js';
import { loadProject, type Project } from '../../project/load.js';
import { openCursors } from '../../project/replay/inputs.js';
import { checkReferences } from '../../references/check.js';
import { OfflineReferences } from '../../references/offline.js';
import type { Engine } from '../../runtime/engine.js';
import { openEngine } from '../../runtime/open.js';
import { memoryBytesOf } from '../../storage/settings.js';
import { demoProject, loadReferences } from '../demo/project.js';
import { namedFiles } from '../file-tables.js';
import { grid } from '../grid.js';
import { Progress } from '../progress.js';
import { untilStopped } from '../signals.js';
import { plainLog } from '../terminal.js';
import { demoFeed } from './demo-feed.js';
import type { Feed } from './feed.js';
import { type Measurement, measure, type Pace } from './measure.js';
import { sampleFeed } from './sample-feed.js';
import { syntheticFeed } from './synthetic-feed.js';

export interface BenchFlags extends FileOptions, Pace {
  readonly input?: readonly string[];
  readonly json?: boolean;
}

/** The engine has no network and no outbox, so nothing listens and no action runs. */
export async function benchCommand(directory: string | undefined, flags: BenchFlags): Promise<void> {
  if (directory === undefined && flags.input)
    throw invalid("--input needs a project's folder before it, as in: bench . --input Readings=readings.csv");
  const project = loadProject(directory === undefined ? demoProject() : folder(directory), { isOffline: true });
  const stopping = new AbortController();
  void untilStopped().then(() => stopping.abort(new EdgehouseError('failed', 'Stopped.')));
  const dataDir = temporaryFolder();
  try {
    const engine = await openEngine({ dataDir, log: plainLog, memoryBytes: memoryBytesOf(project.config) });
    try {
      for (const warning of await checkProject(engine, project, [checkReferences])) plainLog('warn', warning);
      await applyScripts(engine, project);
      if (directory === undefined) await loadReferences(engine);
      const feeds = directory === undefined ? [await demoFeed(engine)] : await projectFeeds(engine, project, flags);
      applyRules(engine, project);
      plainLog('info', `Measuring for ${flags.seconds} s, with the data in ${dataDir}.`);
      const measurement = await measure(engine, feeds, flags, stopping.signal);
      process.stdout.write(flags.json ? `${JSON.stringify(measurement)}\n` : tableOf(measurement));
      warnOfIdlePolicies(engine, measurement);
    } finally {
      await engine.close();
    }
  } finally {
    rmSync(dataDir, { recursive: true, force: true });
  }
}

function temporaryFolder(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'edgehouse-bench-'));
  } catch (error) {
    throw invalid(`Cannot make a temporary folder: ${messageOf(error)}. Set TMPDIR to one that can be written.`);
  }
}

/** Loads the reference data too. As in a replay, a file for a reference table takes the place of its origin. */
async function projectFeeds(engine: Engine, project: Project, flags: BenchFlags): Promise<Feed[]> {
  const progress = new Progress();
  const faults = new FaultSummary();
  const inputs = await namedFiles(flags.input ?? [], progress);
  const references = new OfflineReferences(engine, project, inputs, ({ table }) => {
    throw invalid(`bench connects to nothing. Give the rows of '${table}' with --input ${table}=FILE.`);
  });
  await references.load();
  const samples = inputs.filter(({ table }) => !references.has(table));
  const feeds: Feed[] = [];
  for (const cursor of await openCursors(engine, project, samples, flags)) feeds.push(await sampleFeed(cursor, faults));
  progress.clear();
  for (const line of faults.lines()) plainLog('warn', line);
  if (feeds.length > 0) return feeds;

  const { database } = engine;
  const tables = new Set(project.config.sources?.map(({ table }) => database.table(table)));
  if (tables.size === 0)
    throw invalid('The project has no sources. Name a table and a sample with --input TABLE=FILE.');
  const keyed = [...database.tables.values()].filter(({ name }) => references.has(name));
  return [...tables].map((table) => syntheticFeed(table, keyed));
}

function tableOf(measurement: Measurement): string {
  const { eventsPerSecond, batchEvents, batchMilliseconds, residentMegabytes, alerts, deadLetters, rows } = measurement;
  const lines: [string, number][] = [
    ['Events a second', eventsPerSecond],
    ['Events in a batch', batchEvents],
    ['Batch latency, p50 (ms)', batchMilliseconds.p50],
    ['Batch latency, p99 (ms)', batchMilliseconds.p99],
    ['Batch latency, maximum (ms)', batchMilliseconds.max],
    ['Resident memory, peak (MB)', residentMegabytes],
    ...rows.map(({ table, rows: count }): [string, number] => [`Rows into ${table}`, count]),
    ['Alerts', alerts],
    ['Dead letters', deadLetters],
  ];
  const cells = lines.map(([name, value]) => [name, value.toLocaleString('en-US')]);
  return grid([{ name: 'Measure' }, { name: 'Value', isNumeric: true }], cells);
}

/** Messages that a policy filters out or fails on cost less than real ones. */
function warnOfIdlePolicies({ database }: Engine, { rows }: Measurement): void {
  const fed = new Set(rows.filter((entry) => entry.rows > 0).map(({ table }) => table));
  for (const { name, settings } of database.tables.values()) {
    if (fed.has(name) || !settings.updatePolicy.some(({ IsEnabled, Source }) => IsEnabled && fed.has(Source))) continue;
    plainLog('warn', `No row reached '${name}', so the figures leave out its work. Give real messages with --input.`);
  }
}
