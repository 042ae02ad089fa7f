import { type ChildProcessByStdio, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

const PATIENCE_MILLISECONDS = 120_000;
const KEPT_OUTPUT = 8192;

const cleanUps: (() => unknown)[] = [];
process.on('exit', () => {
  for (const cleanUp of cleanUps.reverse()) cleanUp();
});
for (const signal of ['SIGINT', 'SIGTERM'] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

/** Nothing that a run starts or writes outlasts it, even when it fails. Only the synchronous part runs. */
export function atExit(cleanUp: () => unknown): void {
  cleanUps.push(cleanUp);
}

export function scratchFolder(files: Readonly<Record<string, string>> = {}, parent = tmpdir()): string {
  mkdirSync(parent, { recursive: true });
  const directory = mkdtempSync(join(parent, 'edgehouse-bench-'));
  atExit(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

/** Rejects if the work takes so long that something must have been lost. */
export async function inTime<T>(what: string, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Gave up waiting for ${what}.`)), PATIENCE_MILLISECONDS);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** A Node program in a process of its own. */
export class Program {
  private readonly child: ChildProcessByStdio<null, Readable, Readable>;
  private readonly closed: Promise<unknown[]>;
  private log = '';
  private isStopping = false;

  constructor(args: readonly string[], variables: Readonly<Record<string, string>> = {}) {
    this.child = spawn(process.execPath, args, {
      stdio: ['ignore', 'pipe', 'pipe'],
      env: { ...process.env, ...variables },
    });
    this.child.stdout.resume();
    this.child.stderr.on('data', (chunk) => {
      this.log = `${this.log}${chunk}`.slice(-KEPT_OUTPUT);
    });
    this.closed = once(this.child, 'close');
    this.child.on('close', () => {
      if (!this.isStopping) throw new Error(`${args.join(' ')} ended by itself:\n${this.log}`);
    });
    atExit(() => this.child.kill('SIGKILL'));
  }

  /** Waits for a match in its standard error. */
  async logged(pattern: RegExp): Promise<RegExpExecArray> {
    for (;;) {
      const match = pattern.exec(this.log);
      if (match) return match;
      await inTime(`${pattern} in the log`, once(this.child.stderr, 'data'));
    }
  }

  /** Passes on the lines of its standard output, until the function that it gives is called. */
  follow(hear: (line: string) => void): () => void {
    const lines = createInterface({ input: this.child.stdout }).on('line', hear);
    return () => {
      lines.close();
      this.child.stdout.resume();
    };
  }

  residentMegabytes(): number {
    if (process.platform === 'linux') return this.statusMegabytes('VmRSS');
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.child.pid)], { encoding: 'utf8' })) / 1024;
  }

  /** The most that it has ever had. It needs Linux. */
  peakResidentMegabytes(): number {
    return this.statusMegabytes('VmHWM');
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.isStopping = true;
    this.child.kill(signal);
    const [code] = await inTime('a program to stop', this.closed);
    if (code) throw new Error(`A program stopped with code ${code}:\n${this.log}`);
  }

  private statusMegabytes(field: string): number {
    const status = readFileSync(`/proc/${this.child.pid}/status`, 'utf8');
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
  }
}
