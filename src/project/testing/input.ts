import { BatchBuilder } from '../../columns/builder.js';
import { invalid, unknownName } from '../../core/errors.js';
import type { Misfit } from '../../formats/decoder.js';
import { createObjectDecoder } from '../../formats/objects.js';
import type { Engine } from '../../runtime/engine.js';
import { writableTable } from '../../runtime/inlet.js';

/** Stores a test's rows as one batch. A slip in them fails the test, where a gateway would store a null. */
export function ingestRows(engine: Engine, table: string, rows: readonly Record<string, unknown>[]): void {
  const { schema } = writableTable(engine.database, table);
  const names = schema.map(({ name }) => name);
  for (const key of rows.flatMap(Object.keys)) if (!names.includes(key)) throw unknownName('column', key, names);
  const batch = new BatchBuilder(schema);
  const onMisfit = ({ reason }: Misfit): never => {
    throw invalid(reason);
  };
  // Whoever writes `{}` in a test means a row of nulls.
  const records = rows.map((row) => ({ [names[0]]: null, ...row }));
  createObjectDecoder(schema, { onMisfit }).decode(records, batch);
  engine.ingest(table, batch);
}

/** Text is sent as it stands, `!!binary` as its bytes, and anything else as JSON. */
export function payloadOf(message: unknown): Uint8Array {
  if (message instanceof Uint8Array) return message;
  return new TextEncoder().encode(typeof message === 'string' ? message : JSON.stringify(message));
}
