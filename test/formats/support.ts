import { rowsOf } from '../../src/columns/batch.js';
import { BatchBuilder } from '../../src/columns/builder.js';
import { parseMapping } from '../../src/formats/mapping.js';
import { createDecoder, loadFormat } from '../../src/formats/registry.js';
import { jsonArrays } from '../../src/formats/text-encoders.js';

await loadFormat('msgpack');
await loadFormat('arrow');

/** From `name:type name:type`. */
export function schemaOf(text) {
  return text.split(' ').map((field) => ({ name: field.split(':')[0], type: field.split(':')[1] }));
}

/** From each column's path, or its properties. */
export function mappingOf(columns, kind = 'json') {
  const entries = Object.entries(columns).map(([Column, Path]) => ({
    Column,
    Properties: typeof Path === 'string' ? { Path } : Path,
  }));
  return parseMapping(kind, JSON.stringify(entries));
}

export function ingestion(columns, format, options = {}) {
  const schema = schemaOf(columns);
  const builder = new BatchBuilder(schema);
  const misfits = [];
  const decoder = createDecoder(schema, format, {
    onMisfit: ({ column, reason, count }) => misfits.push([column, reason, count]),
    ...options,
  });
  return {
    schema,
    builder,
    misfits,
    send: (payload, metadata = {}) => decoder.decode({ payload: Buffer.from(payload), ...metadata }, builder),
    rows: () => rowsOf(builder, schema),
    json: () => jsonArrays(schema, builder).map((row) => JSON.parse(row)),
  };
}

/** One message's rows, as REST would give them. */
export function decoded(columns, format, payload, options = {}, metadata = {}) {
  const table = ingestion(columns, format, options);
  table.send(payload, metadata);
  return table.json();
}
