import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { BUNDLE_OPTIONS, LAZY_LIBRARIES } from './bundle.js';
import { licencesOf } from './licences.js';

/** Optional add-ons. Each library that asks for one does without it. */
const NATIVE_ADD_ONS = ['bufferutil', 'msgpackr-extract', 'pg-native', 'utf-8-validate'];

/** Large modules that share nothing with the program, and so can stay in the binary's file until they are used. */
const SEPARATE_MODULES = {
  'console-files': resolve('src/server/console/assets.ts'),
  'http-agents': resolve('src/net/http/undici.ts'),
};
const SEPARATE_LIBRARIES = [...LAZY_LIBRARIES, 'zstddec'];

/** Leaves the separate modules, and whatever the program gets through `createRequire`, to the launcher. */
const launcher: Plugin = {
  name: 'launcher',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/.*\.js$/ }, ({ resolveDir, path }) => {
      const file = resolve(resolveDir, path.replace(/js$/, 'ts'));
      const [name] = Object.entries(SEPARATE_MODULES).find(([, source]) => source === file) ?? [];
      return name ? { path: name, external: true } : undefined;
    });
    bundler.onResolve({ filter: /^node:module$/ }, ({ path }) => ({ path, namespace: 'launcher' }));
    bundler.onLoad({ filter: /./, namespace: 'launcher' }, () => ({
      contents: 'export const createRequire = () => require;',
    }));
  },
};

/** esbuild escapes all but regular expressions. One wide character in them doubles the memory of the whole source. */
function inAscii(source: string): string {
  return source.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The form in which binary-launcher.cjs runs a part. */
function asFunction(source: string): string {
  return `(function (module, exports, require) {${source.replace(/^#!.*/, '')}\n})`;
}

async function bundlePart(
  name: string,
  options: BuildOptions,
): Promise<{ name: string; text: string; metafile: Metafile }> {
  const { outputFiles, metafile } = await build({
    ...BUNDLE_OPTIONS,
    ...options,
    format: 'cjs',
    minify: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '""' },
    external: [...SEPARATE_LIBRARIES.filter((library) => library !== name), ...NATIVE_ADD_ONS],
    metafile: true,
    write: false,
  });
  return { name, text: asFunction(inAscii(outputFiles[0].text)), metafile };
}

/** The binary's assets, by the names under which binary-launcher.cjs asks for them. */
export async function bundleParts(): Promise<Map<string, string>> {
  const parts = await Promise.all([
    bundlePart('edgehouse', { entryPoints: ['src/cli/main.ts'], plugins: [...BUNDLE_OPTIONS.plugins, launcher] }),
    ...Object.entries(SEPARATE_MODULES).map(([name, source]) => bundlePart(name, { entryPoints: [source] })),
    ...SEPARATE_LIBRARIES.map((name) =>
      bundlePart(name, { stdin: { contents: `module.exports = require('${name}');`, resolveDir: '.' } }),
    ),
  ]);
  const licences = [
    readFileSync('LICENSE', 'utf8'),
    `This file holds Node.js, whose notices are at https://github.com/nodejs/node/blob/${process.version}/LICENSE`,
    "The console's notices are at /assets/licences.txt on a running server.\n",
    licencesOf(...parts.map(({ metafile }) => metafile)),
  ];
  return new Map(parts.map(({ name, text }) => [name, text])).set('licences', licences.join('\n'));
}
