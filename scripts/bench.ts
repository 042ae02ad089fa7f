import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { encoderSource } from './bundle.js';

const OUTDIR = 'bench/build/harness';

function run(command: string, args: readonly string[], output: 'inherit' | NodeJS.WriteStream): void {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', output, 'inherit'] });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

// npm writes this file last, so an install that was cut short is done again.
if (!existsSync('bench/node_modules/.package-lock.json'))
  run('npm', ['ci', '--prefix', 'bench', '--ignore-scripts', '--no-audit', '--no-fund'], process.stderr);

// Bundled, as the product is: a loader's indirection between modules would be measured too.
rmSync(OUTDIR, { recursive: true, force: true });
await build({
  entryPoints: ['bench/main.ts'],
  outdir: OUTDIR,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  plugins: [encoderSource],
});
run(process.execPath, [`${OUTDIR}/main.js`, ...process.argv.slice(2)], 'inherit');
