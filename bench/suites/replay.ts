import { spawnSync } from 'node:child_process';
import { closeSync, createWriteStream, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Figure, median, race, ratio } from '../measure.js';
import { scratchFolder } from '../sockets/program.js';
import { builtCli } from '../sockets/server.js';
import { REPORT_TIME, reportLines, reportsProject } from '../workloads/dock-reports.js';

const LINES = 2_500_000;
const ROUNDS = 7;

/** Splitting each chunk is quicker than `readline`. It keeps nothing, and prints how often a station ran out. */
const PARSE_LINES = `
const hadBikes = new Uint8Array(65536);
let emptied = 0;
let rest = '';
for await (const chunk of (await import('node:fs')).createReadStream(process.argv[2], 'utf8')) {
  const lines = (rest + chunk).split('\\n');
  rest = lines.pop();
  for (const line of lines) {
    const { station_id: station, num_bikes_available: bikes } = JSON.parse(line);
    if (bikes === 0) emptied += hadBikes[station];
    hadBikes[station] = bikes > 0;
  }
}
console.log(emptied);`;

function runTo(output: string, args: readonly string[]): void {
  const file = openSync(output, 'w');
  const { status } = spawnSync(process.execPath, args, { stdio: ['ignore', file, 'inherit'] });
  closeSync(file);
  if (status !== 0) throw new Error(`${args.join(' ')} failed.`);
}

/** Whole processes, from their start to their end. The replay writes every alert to a file. */
export async function replay(): Promise<Figure[]> {
  const project = scratchFolder({ ...reportsProject(), 'parse.mjs': PARSE_LINES });
  const [input, output] = [join(project, 'reports.jsonl'), join(project, 'output')];
  await pipeline(reportLines(LINES), createWriteStream(input));
  const cli = builtCli();
  const printed = (): string[] => readFileSync(output, 'utf8').trimEnd().split('\n');
  const { parsing, ours } = await race(
    {
      parsing: () => ({
        run: () => runTo(output, [join(project, 'parse.mjs'), input]),
        result: () => Number(printed()),
      }),
      ours: () => ({
        run: () => runTo(output, [cli, 'replay', project, `Reports=${input}`, '--time', REPORT_TIME]),
        result: () => printed().filter((line) => JSON.parse(line).rule === 'emptied').length,
      }),
    },
    ROUNDS,
  );
  const [ourSeconds, theirSeconds] = [ours, parsing].map((times) => (median(times) / 1000).toFixed(2));
  return [
    {
      work: 'Replay of 2.5 million JSON lines, against a process that parses them',
      ...ratio(parsing, ours),
      atLeast: 0.9,
      detail: `${ourSeconds} s with ${printed().length.toLocaleString('en-US')} alerts against ${theirSeconds} s`,
    },
  ];
}
