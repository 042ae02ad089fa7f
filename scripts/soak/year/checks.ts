import { deepStrictEqual } from 'node:assert';
import type { Server } from '../../../bench/sockets/server.js';
import { celsiusOf, DEVICES, MINUTES_PER_DAY, RAW_DAYS, RULES, timeOf } from './plant.js';

/** Rows count for one to this many times in a fingerprint, by device and time, so a value in the wrong row shows. */
const WEIGHTS = 97;

/** What a day of a view must add up to, worked out with no engine. */
function fingerprintOf(day: number, binMinutes: number): Record<string, number> {
  const sums = { rows: 0, samples: 0, totals: 0, percentiles: 0 };
  for (let start = day * MINUTES_PER_DAY; start < (day + 1) * MINUTES_PER_DAY; start += binMinutes) {
    for (let device = 0; device < DEVICES; device++) {
      const values = Array.from({ length: binMinutes }, (_, at) => celsiusOf((start + at) * DEVICES + device));
      const weight = 1 + ((start * DEVICES + device) % WEIGHTS);
      sums.rows++;
      sums.samples += weight * values.length;
      sums.totals += weight * values.reduce((sum, value) => sum + value);
      sums.percentiles += weight * values.sort((left, right) => left - right)[Math.ceil((95 * binMinutes) / 100) - 1];
    }
  }
  return sums;
}

export async function checkViews(server: Server, days: number): Promise<void> {
  for (const [view, binMinutes] of Object.entries({ Minutes: 1, Hours: 60 })) {
    for (let day = 0; day < days; day++) {
      const [start, end] = [day, day + 1].map((each) => `datetime(${timeOf(each * MINUTES_PER_DAY)})`);
      const found = await server.firstRow(`${view} | where Start >= ${start} and Start < ${end}
        | extend Minute = tolong((Start - datetime(${timeOf(0)})) / 1m)
        | extend Weight = 1 + (Minute * ${DEVICES} + tolong(substring(Device, strlen("sensor-")))) % ${WEIGHTS}
        | summarize rows = count(), samples = sum(Weight * Samples), totals = sum(Weight * Total), percentiles = sum(Weight * P95)`);
      const expected = fingerprintOf(day, binMinutes);
      const difference = `${JSON.stringify(found)} in place of ${JSON.stringify(expected)}`;
      deepStrictEqual(found, expected, `Day ${day + 1} of ${view} has ${difference}.`);
    }
  }
}

export async function checkTables(server: Server, days: number): Promise<void> {
  const countOf = async (query: string): Promise<number> =>
    (await server.firstRow<{ Count: number }>(`${query} | count`)).Count;
  for (const { name } of RULES) {
    const alerts = await countOf(
      `Alerts | where rule == "${name}" and ["time"] < datetime(${timeOf(days * MINUTES_PER_DAY)})`,
    );
    if (alerts !== days) throw new Error(`The rule '${name}' raised ${alerts} alerts in ${days} days.`);
  }
  for (const table of ['Raw', 'Readings']) {
    const keptDays = (await countOf(table)) / DEVICES / MINUTES_PER_DAY;
    // The clock has gone on for some minutes since the last reading.
    if (keptDays < Math.min(days, RAW_DAYS - 0.01) || keptDays > RAW_DAYS + 1)
      throw new Error(`'${table}' has ${keptDays.toFixed(2)} days of rows.`);
  }
  if ((await countOf('DeadLetters')) > 0) throw new Error('There are dead letters.');
}
