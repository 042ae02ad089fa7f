import { rowsOf } from '../../columns/batch.js';
import { invalid } from '../../core/errors.js';
import { type Schema, TICKS_PER_SECOND, type Ticks } from '../../core/types.js';
import type { FaultSummary } from '../../formats/files/faults.js';
import { jsonValue } from '../../formats/text-encoders.js';
import type { Cursor } from '../../project/replay/cursor.js';
import { checkedDatetime } from '../../values/datetime.js';
import type { Value } from '../../values/value.js';
import { type Feed, objectText } from './feed.js';

/** The rest of a longer file is not read. */
const SAMPLE_ROWS = 100_000;

/** A file's rows, over and over. Each time round, its datetimes start where they ended, so that no row is late. */
export async function sampleFeed(cursor: Cursor, faults: FaultSummary): Promise<Feed> {
  const { name: table, schema } = cursor.table;
  const rows = await readSample(cursor, faults);
  if (rows.length === 0)
    throw invalid(`${cursor.input.name} has no row for '${table}'. ${faults.lines().join(' ')}`.trim());
  const lap = lapOf(schema, rows);
  let sent = 0;
  return {
    table,
    next() {
      const shift = lap * BigInt(Math.floor(sent / rows.length));
      const values = rows[sent++ % rows.length].map((value, index) => {
        const { type } = schema[index];
        if (type !== 'datetime' || value === null) return jsonValue(value, type);
        return jsonValue(checkedDatetime((value as Ticks) + shift) ?? value, type);
      });
      return objectText(schema, values);
    },
  };
}

async function readSample(cursor: Cursor, faults: FaultSummary): Promise<Value[][]> {
  const rows: Value[][] = [];
  try {
    while (!cursor.isDone && rows.length < SAMPLE_ROWS) {
      await cursor.refill();
      for (const fault of cursor.faults.splice(0)) faults.add(fault);
      if (cursor.rows.length > 0) for (const row of rowsOf(cursor.rows, cursor.table.schema)) rows.push(row);
    }
  } finally {
    await cursor.close();
  }
  return rows.slice(0, SAMPLE_ROWS);
}

/** A little more than the widest of the datetime columns spans. */
function lapOf(schema: Schema, rows: readonly Value[][]): Ticks {
  const larger = (first: Ticks, second: Ticks): Ticks => (first > second ? first : second);
  const smaller = (first: Ticks, second: Ticks): Ticks => (first < second ? first : second);
  const spans = schema.map(({ type }, column) => {
    const times = type === 'datetime' ? rows.flatMap((row) => (row[column] as Ticks | null) ?? []) : [];
    return times.length === 0 ? 0n : times.reduce(larger) - times.reduce(smaller);
  });
  return spans.reduce(larger) + TICKS_PER_SECOND;
}
