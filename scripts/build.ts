import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { type BuildOptions, build } from 'esbuild';
import { BUNDLE_OPTIONS, LAZY_LIBRARIES, readerThread } from './bundle.js';
import { fewChunks } from './few-chunks.js';
import { licencesOf } from './licences.js';

/** Bundled CommonJS libraries reach Node's own modules through `require`. */
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

const { outdir, cli } = parseArgs({
  options: { outdir: { type: 'string', default: 'dist' }, cli: { type: 'string', default: 'src/cli/main.ts' } },
}).values;

rmSync(outdir, { recursive: true, force: true });
const options = {
  ...BUNDLE_OPTIONS,
  outdir,
  splitting: true,
  format: 'esm',
  // V8 scans all source at the start, and keeps it. Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  banner: { js: REQUIRE },
  external: LAZY_LIBRARIES,
} satisfies BuildOptions;
const { metafile } = await build({
  ...options,
  entryPoints: { index: 'src/index.ts', cli },
  plugins: [...options.plugins, fewChunks, readerThread(options)],
});
writeFileSync(`${outdir}/licences.txt`, licencesOf(metafile));
chmodSync(`${outdir}/cli.js`, 0o755);
