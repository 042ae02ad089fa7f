import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Figure, median, ratio, summary } from '../measure.js';

const BINARY = 'build/edgehouse';
const ROUNDS = 5;
const SETTLING_MILLISECONDS = 2000;
const BARE_NODE = ['-e', "console.error('ready on'); setInterval(() => {}, 1000)"];

interface Start {
  readonly milliseconds: number;
  readonly residentBytes: number;
}

/** Starts a program, and leaves it idle for a moment after it says that it is ready. */
async function start(program: string, words: readonly string[]): Promise<Start> {
  const startedAt = performance.now();
  const child = spawn(program, words, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  try {
    await new Promise<void>((resolve, reject) => {
      child.stderr.on('data', (chunk) => String(chunk).includes('ready on') && resolve());
      closed.then(() => reject(new Error(`${program} ended before it was ready.`)), reject);
    });
    const milliseconds = performance.now() - startedAt;
    await setTimeout(SETTLING_MILLISECONDS);
    return { milliseconds, residentBytes: Number(execFileSync('ps', ['-o', 'rss=', '-p', `${child.pid}`])) * 1024 };
  } finally {
    child.kill();
    await closed;
  }
}

/** The project of `edgehouse init`, with the broker on and a data folder. */
async function startServer(): Promise<Start> {
  const project = mkdtempSync(join(tmpdir(), 'edgehouse-footprint-'));
  try {
    execFileSync(BINARY, ['init', project], { stdio: 'pipe' });
    return await start(BINARY, ['serve', project, '--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0']);
  } finally {
    rmSync(project, { recursive: true, force: true });
  }
}

function againstNode(work: string, atMost: number, ourBytes: number[], nodeBytes: number[]): Figure {
  const [ours, node] = [ourBytes, nodeBytes].map((bytes) => (median(bytes) / 1e6).toFixed(1));
  return { work, ...ratio(ourBytes, nodeBytes), atMost, detail: `${ours} MB against ${node} MB` };
}

export async function footprint(): Promise<Figure[]> {
  execFileSync(process.execPath, ['scripts/ensure.mjs', 'binary']);
  const [ours, node]: Start[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await startServer());
    node.push(await start(process.execPath, BARE_NODE));
  }
  const memory = (starts: Start[]): number[] => starts.map(({ residentBytes }) => residentBytes);
  const times = (starts: Start[]): number[] => starts.map(({ milliseconds }) => milliseconds);
  return [
    againstNode('Idle memory of the binary, against bare Node', 1.45, memory(ours), memory(node)),
    againstNode(
      'Size of the binary, against bare Node',
      1.1,
      [statSync(BINARY).size],
      [statSync(process.execPath).size],
    ),
    {
      work: 'From starting the binary until it serves',
      ...summary(times(ours)),
      unit: 'ms',
      atMost: 500,
      detail: `bare Node starts in ${Math.round(median(times(node)))} ms`,
    },
  ];
}
