import { FaultSummary } from '../../formats/files/faults.js';
import { inferRows } from '../../formats/files/infer.js';
import { diskInput } from '../../formats/files/input.js';
import { FileRows } from '../../formats/files/rows.js';
import { asKey } from '../../formats/settings.js';
import { quoteName } from '../../parser/quote.js';
import { readText } from '../files.js';
import type { Context } from './context.js';
import { columnList } from './eventstream.js';
import { runScript } from './script.js';
import type { Workspace } from './workspace.js';

export interface SampleTable {
  readonly table: string;
  readonly command: string;
  /** Where the project keeps its copy. */
  readonly file: string;
  readonly text: string;
}

/** Makes a table with the columns of a CSV file. */
export async function importSample(
  { name: table, path, label }: Workspace['samples'][number],
  { database }: Context,
): Promise<SampleTable> {
  const text = readText(path);
  const input = await diskInput(path, label);
  const { schema } = await inferRows(input, { setting: asKey });
  // Read as the reference will read it, so that a file which would stop the gateway is refused here.
  const rows = await FileRows.open(input, schema, { setting: asKey });
  for await (const _ of rows.all(new FaultSummary()));
  const command = `.create-merge table ${quoteName(table)} (${columnList(schema)})`;
  await runScript(database, command);
  return { table, command, file: `data/${table}.csv`, text };
}
