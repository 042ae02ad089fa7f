import { type BuildOptions, build, type Plugin } from 'esbuild';
import { embeddedFiles } from './build-console.js';

/** Puts the code of the thread that encodes Parquet into a bundle, as text. */
export const encoderSource: Plugin = {
  name: 'encoder-source',
  setup(bundler) {
    bundler.onLoad({ filter: /parquet[\\/]encoder-source\.ts$/ }, async () => {
      const { outputFiles } = await build({
        entryPoints: ['src/formats/parquet/encoder-worker.ts'],
        bundle: true,
        platform: 'node',
        minifyWhitespace: true,
        write: false,
      });
      return { contents: `export const source = ${JSON.stringify(outputFiles[0].text)};` };
    });
  },
};

/** Builds the thread that reads a long file for `replay`, and tells the package's bundle where it lies. */
export function readerThread(options: BuildOptions): Plugin {
  return {
    name: 'reader-thread',
    setup(bundler) {
      bundler.onLoad({ filter: /files[\\/]reader-file\.ts$/ }, async () => {
        const entryPoints = ['src/formats/files/reader-worker.ts'];
        await build({ ...options, entryPoints, outdir: `${options.outdir}/reader` });
        return { contents: "export const readerFile = new URL('reader/reader-worker.js', import.meta.url);" };
      });
    },
  };
}

/** What the package's bundle and the binary's have in common. */
export const BUNDLE_OPTIONS = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  metafile: true,
  // The notices are gathered whole by licences.ts.
  legalComments: 'none',
  plugins: [embeddedFiles, encoderSource],
} satisfies BuildOptions;

/** Large libraries that are loaded only when they are first used. All else is bundled, which is quicker to load. */
export const LAZY_LIBRARIES = [
  '@rgrove/parse-xml',
  'apache-arrow',
  'croner',
  'csv-parse/sync',
  'h3-js',
  'mqtt',
  'msgpackr/pack',
  'msgpackr/unpack',
  'nodemailer',
  'pg',
  're2js',
  's2js',
  'ws',
];
