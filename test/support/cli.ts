import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { build } from 'esbuild';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { encoderSource, readerThread } from '../../scripts/bundle.js';

const root = join(import.meta.dirname, '..', '..');

export type Files = Record<string, string | Uint8Array>;

export function writeFiles(directory: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
}

/** A folder that goes when the test ends. */
export function folderWith(files: Files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'edgehouse-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}

interface RunOptions {
  input?: string;
  env?: Record<string, string>;
  cwd?: string;
}

/** Bundles the CLI from its source, for the tests of one file. */
export function useCli() {
  let outdir: string;
  beforeAll(async () => {
    // Under node_modules, so that the bundle finds the dependencies.
    const cache = join(root, 'node_modules', '.cache');
    mkdirSync(cache, { recursive: true });
    outdir = mkdtempSync(join(cache, 'cli-'));
    writeFiles(outdir, { 'package.json': '{"type":"module"}' });
    const entryPoints = [join(root, 'src/cli/main.ts')];
    const options = {
      outdir,
      bundle: true,
      splitting: true,
      format: 'esm',
      platform: 'node',
      packages: 'external',
    };
    await build({ ...options, entryPoints, plugins: [encoderSource, readerThread(options)] });
  });
  afterAll(() => rmSync(outdir, { recursive: true, force: true }));

  const start = (args: string[], { env, cwd, input }: RunOptions = {}) => {
    const child = spawn(process.execPath, [join(outdir, 'main.js'), ...args], {
      cwd,
      env: { ...process.env, EDGEHOUSE_TOKEN: '', ...env },
    });
    child.stdin.on('error', () => {}).end(input);
    return child;
  };

  async function run(args: string[], options?: RunOptions) {
    const child = start(args, options);
    const [bytes, stderr, [code]] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code: code as number, stdout: bytes.toString(), stderr, bytes };
  }

  /** On free ports. It is killed when the test ends. */
  async function serve(directory: string, flags: string[] = [], options?: RunOptions) {
    const child = start(['serve', directory, '--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0', ...flags], options);
    const exited = once(child, 'close');
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await exited;
    });
    let log = '';
    child.stdout.resume();
    child.stderr.on('data', (chunk) => {
      log += chunk;
    });
    const logged = (pattern: RegExp, from = 0) =>
      vi.waitFor(() => {
        const match = pattern.exec(log.slice(from));
        if (!match) throw new Error(`The log has no ${pattern}:\n${log}`);
        return match;
      }, 30_000);
    const [, url, mqttUrl] = await logged(/ready on (http:[^\s"]+) and (mqtt:[^\s"]+)/);
    return {
      url,
      mqttUrl,
      child,
      /** Gives the line of the log that says how it went. */
      async reload() {
        const outcome = logged(/.*(?:Reloaded|not reloaded).*\n/, log.length);
        child.kill('SIGHUP');
        return (await outcome)[0];
      },
      async stop(signal: NodeJS.Signals = 'SIGTERM') {
        child.kill(signal);
        return (await exited)[0] as number | null;
      },
    };
  }

  return { run, serve };
}

export function jsonLinesOf(stdout: string) {
  return stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}
