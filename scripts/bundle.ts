import type { BuildOptions } from 'esbuild';
import { embeddedFiles } from './build-console.js';

/** What the package's bundle and the binary's have in common. */
export const BUNDLE_OPTIONS = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  metafile: true,
  // The notices are gathered whole by licences.ts.
  legalComments: 'none',
  plugins: [embeddedFiles],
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
