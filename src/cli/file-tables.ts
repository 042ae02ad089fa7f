import { invalid } from '../core/errors.js';
import { change } from '../engine/commands/change.js';
import { Table } from '../engine/database/table.js';
import { FaultSummary } from '../formats/files/faults.js';
import { inferRows } from '../formats/files/infer.js';
import { type FileInput, fileOrFolderInput } from '../formats/files/input.js';
import type { FileOptions } from '../formats/files/options.js';
import { asFlag } from '../formats/settings.js';
import type { Engine } from '../runtime/engine.js';
import { Progress } from './progress.js';
import { printableLines } from './terminal.js';

export interface NamedFile {
  readonly table: string;
  readonly input: FileInput;
}

/** Reads arguments of the form TABLE=FILE. Every file is known to exist before any is read. */
export async function namedFiles(specs: readonly string[], progress: Progress): Promise<NamedFile[]> {
  const files: NamedFile[] = [];
  for (const spec of specs) {
    const [, table, path] = /^([^=]+)=(.+)$/s.exec(spec) ?? [];
    if (!table) throw invalid(`'${spec}' must name a table and a file, as in Readings=readings.csv.`);
    files.push({ table, input: await fileOrFolderInput(path, (file) => progress.watch(file)) });
  }
  return files;
}

/** Makes a table of each file, with the types that its values have. */
export async function loadFileTables(engine: Engine, specs: readonly string[], options: FileOptions): Promise<void> {
  if (options.mapping) throw invalid("--mapping needs a project's table. Use it with replay.");
  const progress = new Progress();
  const summary = new FaultSummary();
  const { database } = engine;
  try {
    for (const { table: name, input } of await namedFiles(specs, progress)) {
      if (database.tables.has(name) && !database.table(name).capacity) {
        throw invalid(`Two files are named '${name}'. Give each a name of its own, and join them with union.`);
      }
      const rows = await inferRows(input, { ...options, mapping: undefined, setting: asFlag });
      change(database, () => database.tables.set(name, Table.create(name, rows.schema)));
      for await (const batch of rows.all(summary)) engine.ingest(name, batch);
    }
  } finally {
    progress.clear();
  }
  for (const line of summary.lines()) process.stderr.write(`${printableLines(line)}\n`);
}
