// esbuild makes a chunk for each set of entries that share some code, and every `import()` is an entry. Left alone, that
// cuts a server into twice as many files, and Node spends a tenth of the start on linking them. So an entry that is only ever
// loaded beside the gateway, or the engine, is made to import all of it, and no longer cuts it up.
import { relative, resolve, sep } from 'node:path';
import type { Plugin } from 'esbuild';

/** The first that matches an entry is its companion. A wrong line costs only time, when that entry is loaded. */
const COMPANIONS: readonly (readonly [entries: RegExp, companion: string])[] = [
  [/^src\/cli\/(bench\/index|check|demo\/index|export|import|replay|test)\.js$/, 'src/gateway/gateway.ts'],
  [/^src\/(server|net\/kafka|net\/mqtt)\//, 'src/gateway/gateway.ts'],
  [/^src\/formats\//, 'src/runtime/open.ts'],
];
/** It may be no more than a server's client. */
const LIGHT_IMPORTERS = /^src\/cli\/query\//;

function nameOf(path: string): string {
  return relative('.', path).replaceAll(sep, '/');
}

export const fewChunks: Plugin = {
  name: 'few-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind, importer, resolveDir, path }) => {
      if (kind !== 'dynamic-import' || LIGHT_IMPORTERS.test(nameOf(importer))) return undefined;
      const entry = nameOf(resolve(resolveDir, path));
      const [, companion] = COMPANIONS.find(([entries]) => entries.test(entry)) ?? [];
      return companion ? { path: entry, namespace: 'few-chunks', pluginData: companion } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'few-chunks' }, ({ path, pluginData }) => ({
      contents: `import './${pluginData}'; export * from './${path}';`,
      resolveDir: '.',
    }));
  },
};
