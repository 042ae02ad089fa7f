import type { Alert } from '../rules/alert.js';
import { ByteReader, ByteWriter } from '../storage/bytes.js';
import { readData, writeData } from '../storage/data-codec.js';

const out = new ByteWriter();

/**
 * Bytes keep every value's type, have a size to bound a queue by, and hold on to no batch.
 * They are kept as a string of one byte a character, which is far lighter than a buffer for each alert.
 */
export function packAlert(alert: Alert): string {
  const { id, rule, object, time, value, message, row, state, subject, headline, context, severity } = alert;
  out.length = 0;
  writeData(out, [id, rule, object, time, value, message, row, state, subject, headline, context, severity]);
  return out.bytes.toString('latin1', 0, out.length);
}

export function unpackAlert(packed: string): Alert {
  const members = readData(new ByteReader(Buffer.from(packed, 'latin1'))) as unknown[];
  const [id, rule, object, time, value, message, row, state, subject, headline, context, severity] = members;
  return {
    id,
    rule,
    object,
    time,
    value,
    message,
    row,
    state,
    subject,
    headline,
    context,
    severity,
    actions: [],
  } as Alert;
}
