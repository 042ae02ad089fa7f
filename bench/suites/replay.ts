import { spawnSync } from 'node:child_process';
import { closeSync, createWriteStream, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Contender, type Figure, median, race, ratio, type Times } from '../measure.js';
import { scratchFolder } from '../sockets/program.js';
import { builtCli } from '../sockets/server.js';
import { REPORT_TIME, reportLines, reportsProject } from '../workloads/dock-reports.js';

const LINES = 2_500_000;
const ROUNDS = 5;

/** It keeps nothing, and prints how many lines there were and how often a station ran out. */
function parser(readLines: string): string {
  return `
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
const hadBikes = new Uint8Array(65536);
let [rows, emptied] = [0, 0];
function take(line) {
  const { station_id: station, num_bikes_available: bikes } = JSON.parse(line);
  if (bikes === 0) emptied += hadBikes[station];
  hadBikes[station] = bikes > 0;
  rows++;
}
${readLines}
console.log(JSON.stringify({ rows, emptied }));`;
}

/** The usual way, as Node's manual has it, and the quickest. */
const PARSERS = {
  'readline.mjs': parser(
    'for await (const line of createInterface({ input: createReadStream(process.argv[2]), crlfDelay: Infinity })) take(line);',
  ),
  'split.mjs': parser(`
let rest = '';
for await (const chunk of createReadStream(process.argv[2], 'utf8')) {
  const lines = (rest + chunk).split('\\n');
  rest = lines.pop();
  for (const line of lines) take(line);
}`),
};

const QUERY = 'Levels | summarize rows = count()';

function runTo(output: string, args: readonly string[]): void {
  const file = openSync(output, 'w');
  const { status } = spawnSync(process.execPath, args, { stdio: ['ignore', file, 'inherit'] });
  closeSync(file);
  if (status !== 0) throw new Error(`${args.join(' ')} failed.`);
}

/** Whole processes, from their start to their end. A replay either answers a query, or writes every alert to a file. */
export async function replay(): Promise<Figure[]> {
  const project = scratchFolder({ ...reportsProject(), ...PARSERS });
  const [input, output] = [join(project, 'reports.jsonl'), join(project, 'output')];
  await pipeline(reportLines(LINES), createWriteStream(input));
  const replaying = [builtCli(), 'replay', project, `Reports=${input}`, '--time', REPORT_TIME];
  const printed = (): Record<string, unknown>[] =>
    readFileSync(output, 'utf8')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  const parsing =
    (script: string): Contender =>
    () => ({
      run: () => runTo(output, [join(project, script), input]),
      result: () => printed()[0],
    });
  runTo(output, [join(project, 'split.mjs'), input]);
  const [expected] = printed();
  const times = await race(
    {
      readline: parsing('readline.mjs'),
      split: parsing('split.mjs'),
      query: () => ({
        run: () => runTo(output, [...replaying, '--query', QUERY]),
        result: () => ({ ...expected, rows: printed()[0].rows }),
      }),
      alerts: () => ({
        run: () => runTo(output, replaying),
        result: () => ({ ...expected, emptied: printed().filter(({ rule }) => rule === 'emptied').length }),
      }),
    },
    ROUNDS,
  );
  const speed = (work: string, ours: Times, theirs: Times, atLeast?: number): Figure => {
    const [ourSeconds, theirSeconds] = [ours, theirs].map((rounds) => (median(rounds) / 1000).toFixed(2));
    return { work, ...ratio(theirs, ours), atLeast, detail: `${ourSeconds} s against ${theirSeconds} s` };
  };
  const alerts = printed().length.toLocaleString('en-US');
  return [
    speed(
      'Replay of 2.5 million JSON lines with a query, against readline and JSON.parse',
      times.query,
      times.readline,
      0.9,
    ),
    speed(`The same, printing ${alerts} alerts`, times.alerts, times.readline),
    speed('Printing them, against splitting chunks and JSON.parse', times.alerts, times.split),
  ];
}
