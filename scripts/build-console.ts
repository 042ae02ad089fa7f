import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type Plugin } from 'esbuild';
import { files as demoFiles } from '../src/cli/demo/files.js';
import { licencesOf } from './licences.js';

const APP = 'src/console';

/** The browser app, as gzip in base64 by file name. */
async function buildConsole(): Promise<Record<string, string>> {
  const { outputFiles, metafile } = await build({
    entryPoints: { console: `${APP}/main.tsx`, styles: `${APP}/styles/index.css` },
    outdir: 'console',
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    loader: { '.woff2': 'file' },
  });
  const files: [string, string | Uint8Array][] = [
    ...outputFiles.map(({ path, contents }): [string, Uint8Array] => [basename(path), contents]),
    ...['index.html', 'icon.svg'].map((name): [string, Uint8Array] => [name, readFileSync(join(APP, name))]),
    ['licences.txt', licencesOf(metafile)],
  ];
  return Object.fromEntries(files.map(([name, bytes]) => [name, gzipSync(bytes, { level: 9 }).toString('base64')]));
}

/** Puts the console and the demo's project into any bundle of the program, which then needs no file beside it. */
export const embeddedFiles: Plugin = {
  name: 'embedded-files',
  setup(bundler) {
    const moduleOf = (files: object): { contents: string } => ({
      contents: `export const files = ${JSON.stringify(files)};`,
    });
    bundler.onLoad({ filter: /server[\\/]console[\\/]assets\.ts$/ }, async () => moduleOf(await buildConsole()));
    bundler.onLoad({ filter: /cli[\\/]demo[\\/]files\.ts$/ }, () => moduleOf(demoFiles));
  },
};
