import type { Batch } from '../../columns/batch.js';
import type { Column } from '../../columns/column.js';
import { EdgehouseError, invalid } from '../../core/errors.js';
import type { Schema } from '../../core/types.js';
import { compileColumn } from '../../engine/codegen/kernels.js';
import { bindExpression } from '../../engine/expressions.js';
import { Run } from '../../engine/plan/run.js';
import { sampleSchema } from '../../formats/files/infer.js';
import type { FileInput } from '../../formats/files/input.js';
import type { ReadOptions } from '../../formats/files/options.js';
import { looseName } from '../../formats/names.js';
import type { Engine } from '../../runtime/engine.js';

/** How the rows of one file get their times. */
export interface Timing {
  /** What to read: the table's columns, and after them any that only the file has and that `--time` needs. */
  readonly schema: Schema;
  /** A mapping that has those further columns too. */
  readonly options?: Pick<ReadOptions, 'mapping'>;
  readonly timesOf: (rows: Batch) => Column;
}

export async function bindTime(
  engine: Engine,
  schema: Schema,
  text: string,
  input: FileInput,
  options: ReadOptions,
): Promise<Timing> {
  try {
    return timingOver(engine, schema, text);
  } catch (error) {
    if (!(error instanceof EdgehouseError) || options.mapping?.kind === 'csv') throw error;
  }
  const names = schema.map(({ name }) => name);
  // Only a header's names match loosely.
  const comparable = input.format === 'csv' ? looseName : String;
  const stored = new Set(names.map((name) => comparable(name)));
  const fields = await sampleSchema(input, names, options);
  const needed = fields.filter(({ name }) => !stored.has(comparable(name)) && mentions(text, name));
  const timing = timingOver(engine, [...schema, ...needed], text);
  if (!options.mapping) return timing;
  const columns = [...options.mapping.columns, ...needed.map(({ name }) => ({ column: name, path: [name] }))];
  return { ...timing, options: { mapping: { kind: 'json', columns } } };
}

function mentions(expression: string, name: string): boolean {
  return /^\w+$/.test(name) ? expression.split(/\W+/).includes(name) : expression.includes(name);
}

function timingOver({ database, clock }: Engine, schema: Schema, text: string): Timing {
  const time = bindExpression({ text, name: '--time' }, { schema, stamped: false }, database);
  if (time.type !== 'datetime') {
    const conversion = time.type === 'string' || time.type === 'dynamic' ? 'todatetime' : 'unixtime_seconds_todatetime';
    throw invalid(`--time must give a datetime, not a ${time.type}. Try --time '${conversion}(${text})'.`);
  }
  const kernel = compileColumn(time);
  return { schema, timesOf: (rows) => kernel(rows, new Run(clock.now(), database.host.random)) };
}
